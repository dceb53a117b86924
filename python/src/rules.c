/* The vocabulary and the rules, which are immutable. Rules compile without the GIL. */
#include "binding.h"

#include "core/vocab.h"

#include <string.h>

static int32_t copy_tokens(PyObject *row, reins_token *tokens, int32_t capacity) {
    Py_buffer view;
    int32_t count;
    if (!row || !borrow_row(row, "i", &view, &count)) {
        return -1;
    }
    if (count <= capacity) {
        memcpy(tokens, view.buf, (size_t)view.len);
    }
    PyBuffer_Release(&view);
    return count <= capacity ? count : -1;
}

/* An exception stays set, and is raised when the library returns. */
static int32_t tokenize(void *user, const char *text, size_t size, reins_token *tokens,
                        int32_t capacity) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *row =
        PyErr_Occurred() ? NULL : PyObject_CallFunction(user, "y#", text, (Py_ssize_t)size);
    int32_t count = copy_tokens(row, tokens, capacity);
    Py_XDECREF(row);
    PyGILState_Release(gil);
    return count;
}

static bool read_pieces(PyObject *list, reins_piece *pieces, int32_t count) {
    for (int32_t token = 0; token < count; token++) {
        reins_piece *piece = &pieces[token];
        Py_ssize_t size;
        if (!PyArg_ParseTuple(PyList_GetItem(list, token), "y#I", &piece->bytes, &size,
                              &piece->flags)) {
            return false;
        }
        if (size > INT32_MAX) {
            PyErr_Format(PyExc_OverflowError, "token %d is longer than 2 GiB", token);
            return false;
        }
        piece->size = (uint32_t)size;
    }
    return true;
}

static bool fill_vocab(handle *self, PyObject *list) {
    self->width = (int32_t)Py_MIN(PyList_Size(list), INT32_MAX);
    reins_piece *pieces = PyMem_Calloc((size_t)self->width, sizeof *pieces);
    reins_error error = {.status = REINS_ERROR_MEMORY};
    if (pieces && read_pieces(list, pieces, self->width)) {
        self->vocab = reins_vocab_new(pieces, self->width, self->callback ? tokenize : NULL,
                                      self->callback, &error);
    }
    PyMem_Free(pieces);
    return succeeded(self->vocab, &error);
}

PyObject *new_vocab(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *pieces;
    PyObject *tokenizer;
    if (!PyArg_ParseTuple(arguments, "O!O", &PyList_Type, &pieces, &tokenizer)) {
        return NULL;
    }
    handle *self = handle_new(vocab_type, NULL, tokenizer);
    if (self && !fill_vocab(self, pieces)) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

PyObject *spell(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *vocab;
    const char *text;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O!y#", vocab_type, &vocab, &text, &size)) {
        return NULL;
    }
    token_list tokens = {0};
    reins_error error;
    reins_status status = vocab_spell(vocab->vocab, (slice){text, (size_t)size}, &tokens, &error);
    PyObject *packed =
        succeeded(status == REINS_OK, &error)
            ? PyBytes_FromStringAndSize((const char *)tokens.at,
                                        (Py_ssize_t)(tokens.count * sizeof *tokens.at))
            : NULL;
    array_free(&tokens);
    return packed;
}

/* `gbnf` is empty for no grammar. */
static bool compile(handle *self, const reins_vocab *vocab, const reins_options *options,
                    slice gbnf) {
    reins_error error;
    PyThreadState *thread = PyEval_SaveThread();
    self->rules = reins_rules_new(vocab, options, &error);
    if (self->rules && gbnf.size > 0) {
        self->grammar = reins_grammar_new(vocab, gbnf.bytes, gbnf.size, &error);
    }
    PyEval_RestoreThread(thread);
    return succeeded(self->rules && (gbnf.size == 0 || self->grammar), &error);
}

PyObject *new_rules(PyObject *Py_UNUSED(module), PyObject *arguments) {
    handle *vocab;
    PyObject *pairs;
    const char *gbnf;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O!O!y#", vocab_type, &vocab, &PyList_Type, &pairs, &gbnf,
                          &size)) {
        return NULL;
    }
    reins_options *options = options_from(pairs);
    handle *self = options ? handle_new(rules_type, vocab, Py_None) : NULL;
    if (self && !compile(self, vocab->vocab, options, (slice){gbnf, (size_t)size})) {
        Py_CLEAR(self);
    }
    reins_options_free(options);
    return (PyObject *)self;
}

static void report(void *user, const reins_error *finding) {
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!PyErr_Occurred()) {
        Py_XDECREF(PyObject_CallFunction(user, "isii", (int)finding->status, finding->message,
                                         finding->line, finding->column));
    }
    PyGILState_Release(gil);
}

PyObject *check_options(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *pairs;
    PyObject *sink;
    handle *vocab = NULL;
    if (!PyArg_ParseTuple(arguments, "O!O|O!", &PyList_Type, &pairs, &sink, vocab_type, &vocab)) {
        return NULL;
    }
    reins_options *options = options_from(pairs);
    if (options) {
        PyThreadState *thread = PyEval_SaveThread();
        (void)reins_check(vocab ? vocab->vocab : NULL, options, report, sink);
        PyEval_RestoreThread(thread);
        reins_options_free(options);
    }
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static void free_vocab(handle *self) {
    reins_vocab_free(self->vocab);
    handle_free(self);
}

static void free_rules(handle *self) {
    reins_rules_free(self->rules);
    reins_grammar_free(self->grammar);
    handle_free(self);
}

static PyType_Slot vocab_slots[] = {
    {Py_tp_dealloc, free_vocab}, {Py_tp_traverse, handle_traverse}, {0}};
static PyType_Slot rules_slots[] = {
    {Py_tp_dealloc, free_rules}, {Py_tp_traverse, handle_traverse}, {0}};

PyType_Spec vocab_spec = {"reins._core.Vocab", sizeof(handle), 0, HANDLE_FLAGS, vocab_slots};
PyType_Spec rules_spec = {"reins._core.Rules", sizeof(handle), 0, HANDLE_FLAGS, rules_slots};
