/* A generation. It draws without the GIL and calls its trace, so each method first makes sure that
 * no other is under way. */
#include "binding.h"

static bool is_idle(const handle *self) {
    if (self->busy) {
        PyErr_SetString(PyExc_RuntimeError,
                        "the generation is in use, by another thread or by its own trace");
    }
    return !self->busy;
}

static PyThreadState *enter(handle *self) {
    self->busy = true;
    return PyEval_SaveThread();
}

static void leave(handle *self, PyThreadState *thread) {
    PyEval_RestoreThread(thread);
    self->busy = false;
}

/* An exception stays set, and is raised when the library returns. */
static void trace(void *user, const char *json, size_t size) {
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!PyErr_Occurred()) {
        Py_XDECREF(PyObject_CallFunction(user, "s#", json, (Py_ssize_t)size));
    }
    PyGILState_Release(gil);
}

static bool start(handle *self, const handle *rules, const reins_options *options,
                  PyObject *prompt) {
    Py_buffer view;
    int32_t count;
    if (!borrow_row(prompt, "i", &view, &count)) {
        return false;
    }
    reins_error error;
    PyThreadState *thread = enter(self);
    self->generation = reins_generation_new(rules->rules, options, view.buf, count, &error);
    bool is_whole = self->generation &&
                    (!rules->grammar || reins_generation_use_grammar(
                                            self->generation, rules->grammar, &error) == REINS_OK);
    leave(self, thread);
    PyBuffer_Release(&view);
    if (self->generation && self->callback) {
        reins_generation_trace(self->generation, trace, self->callback);
    }
    return succeeded(is_whole, &error);
}

PyObject *new_generation(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *rules;
    PyObject *pairs;
    PyObject *prompt;
    PyObject *sink;
    if (!PyArg_ParseTuple(arguments, "O!O!OO", rules_type, &rules, &PyList_Type, &pairs, &prompt,
                          &sink)) {
        return NULL;
    }
    reins_options *options = options_from(pairs);
    handle *self = options ? handle_new(generation_type, rules, sink) : NULL;
    if (self && !start(self, rules, options, prompt)) {
        Py_CLEAR(self);
    }
    reins_options_free(options);
    return (PyObject *)self;
}

static PyObject *copy(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    handle *self = (handle *)object;
    handle *twin = handle_new(generation_type, (handle *)self->parent, Py_None);
    reins_error error = {0};
    if (twin && is_idle(self)) {
        twin->generation = reins_generation_clone(self->generation, &error);
    }
    if (twin && !succeeded(twin->generation, &error)) {
        Py_CLEAR(twin);
    }
    return (PyObject *)twin;
}

/* Proposes what follows `tokens`, or samples if there are none. */
static PyObject *choose(handle *self, const Py_buffer *tokens, int32_t count, PyObject *logits) {
    Py_buffer row;
    int32_t width;
    if (!borrow_row(logits, "f", &row, &width)) {
        return NULL;
    }
    reins_step step = {0};
    reins_error error = {.status = REINS_ERROR_INPUT};
    reins_status status = error.status;
    if (width != self->width) {
        PyOS_snprintf(error.message, sizeof error.message,
                      "there are %d logits, but the vocabulary has %d tokens", width, self->width);
    } else if (is_idle(self)) {
        PyThreadState *thread = enter(self);
        status = tokens ? reins_generation_propose(self->generation, tokens->buf, count, row.buf,
                                                   &step, &error)
                        : reins_generation_sample(self->generation, row.buf, &step, &error);
        leave(self, thread);
    }
    PyBuffer_Release(&row);
    return succeeded(status == REINS_OK, &error)
               ? Py_BuildValue("iii", step.position, step.token, (int)step.finish)
               : NULL;
}

static PyObject *sample(PyObject *object, PyObject *logits) {
    return choose((handle *)object, NULL, 0, logits);
}

static PyObject *propose(PyObject *object, PyObject *arguments) {
    PyObject *given;
    PyObject *logits;
    Py_buffer tokens;
    int32_t count;
    if (!PyArg_ParseTuple(arguments, "OO", &given, &logits) ||
        !borrow_row(given, "i", &tokens, &count)) {
        return NULL;
    }
    PyObject *step = choose((handle *)object, &tokens, count, logits);
    PyBuffer_Release(&tokens);
    return step;
}

static PyObject *follow(handle *self, PyObject *argument,
                        reins_status (*change)(reins_generation *, int32_t, reins_error *)) {
    int number;
    if (!PyArg_Parse(argument, "i", &number) || !is_idle(self)) {
        return NULL;
    }
    reins_error error;
    PyThreadState *thread = enter(self);
    reins_status status = change(self->generation, number, &error);
    leave(self, thread);
    return succeeded(status == REINS_OK, &error) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *accept_token(PyObject *object, PyObject *token) {
    return follow((handle *)object, token, reins_generation_accept);
}

static PyObject *rewind_to(PyObject *object, PyObject *position) {
    return follow((handle *)object, position, reins_generation_rewind);
}

static PyObject *explain(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    handle *self = (handle *)object;
    if (!is_idle(self)) {
        return NULL;
    }
    reins_error error;
    PyThreadState *thread = enter(self);
    reins_status status = reins_generation_explain(self->generation, &error);
    leave(self, thread);
    return succeeded(status == REINS_OK, &error) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *cancel(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    handle *self = (handle *)object;
    if (is_idle(self)) {
        PyThreadState *thread = enter(self);
        reins_generation_cancel(self->generation);
        leave(self, thread);
    }
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *release_part(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    handle *self = (handle *)object;
    if (!is_idle(self)) {
        return NULL;
    }
    size_t size;
    reins_part part = REINS_PART_ANSWER;
    const char *text = reins_generation_release_part(self->generation, &size, &part);
    /* Decoded before the tuple is made, which may start the collector, and so another thread. */
    return Py_BuildValue("iN", (int)part, PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, NULL));
}

static PyObject *packed_tokens(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    handle *self = (handle *)object;
    if (!is_idle(self)) {
        return NULL;
    }
    int32_t count;
    const reins_token *tokens = reins_generation_tokens(self->generation, &count);
    return PyBytes_FromStringAndSize((const char *)tokens, count * (Py_ssize_t)sizeof *tokens);
}

static PyObject *packed_choices(PyObject *object, PyObject *argument) {
    handle *self = (handle *)object;
    int position;
    if (!PyArg_Parse(argument, "i", &position) || !is_idle(self)) {
        return NULL;
    }
    int32_t count;
    const reins_choice *choices = reins_generation_choices(self->generation, position, &count);
    return PyBytes_FromStringAndSize((const char *)choices, count * (Py_ssize_t)sizeof *choices);
}

static PyObject *figure(PyObject *object, PyObject *argument) {
    handle *self = (handle *)object;
    const char *name;
    return PyArg_Parse(argument, "s", &name) && is_idle(self)
               ? PyLong_FromLongLong(reins_generation_stat(self->generation, name))
               : NULL;
}

static void free_generation(handle *self) {
    reins_generation_free(self->generation);
    handle_free(self);
}

static PyMethodDef methods[] = {
    {"copy", copy, METH_NOARGS, NULL},
    {"sample", sample, METH_O, NULL},
    {"propose", propose, METH_VARARGS, NULL},
    {"accept", accept_token, METH_O, NULL},
    {"rewind", rewind_to, METH_O, NULL},
    {"explain", explain, METH_NOARGS, NULL},
    {"cancel", cancel, METH_NOARGS, NULL},
    {"release_part", release_part, METH_NOARGS, NULL},
    {"packed_tokens", packed_tokens, METH_NOARGS, NULL},
    {"packed_choices", packed_choices, METH_O, NULL},
    {"stat", figure, METH_O, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, free_generation},
                              {Py_tp_traverse, handle_traverse},
                              {Py_tp_methods, methods},
                              {0}};

PyType_Spec generation_spec = {"reins._core.Generation", sizeof(handle), 0, HANDLE_FLAGS, slots};
