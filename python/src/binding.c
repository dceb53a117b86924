#include "binding.h"

#include <string.h>

handle *handle_new(PyObject *type, handle *parent, PyObject *callback) {
    handle *self = (handle *)PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (self) {
        self->parent = Py_XNewRef((PyObject *)parent);
        self->callback = callback == Py_None ? NULL : Py_NewRef(callback);
        self->width = parent ? parent->width : 0;
    }
    return self;
}

int handle_traverse(handle *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(&self->base));
    Py_VISIT(self->parent);
    Py_VISIT(self->callback);
    return 0;
}

void handle_free(handle *self) {
    PyObject *type = (PyObject *)Py_TYPE(&self->base);
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->parent);
    Py_XDECREF(self->callback);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

bool succeeded(bool ok, const reins_error *error) {
    if (ok || PyErr_Occurred()) {
        return ok && !PyErr_Occurred();
    }
    PyObject *errors = PyImport_ImportModule("reins._errors");
    if (errors) {
        Py_XDECREF(PyObject_CallMethod(errors, "fail", "isii", (int)error->status, error->message,
                                       error->line, error->column));
        Py_DECREF(errors);
    }
    return false;
}

static bool set_option(reins_options *options, PyObject *pair) {
    const char *name;
    const char *value;
    Py_ssize_t size;
    reins_error error;
    return pair && PyArg_ParseTuple(pair, "sy#", &name, &value, &size) &&
           succeeded(reins_options_set(options, name, value, (size_t)size, &error) == REINS_OK,
                     &error);
}

reins_options *options_from(PyObject *pairs) {
    reins_options *options = reins_options_new();
    if (!options) {
        PyErr_NoMemory();
        return NULL;
    }
    for (Py_ssize_t i = 0; i < PyList_Size(pairs); i++) {
        if (!set_option(options, PyList_GetItem(pairs, i))) {
            reins_options_free(options);
            return NULL;
        }
    }
    return options;
}

bool borrow_row(PyObject *object, const char *format, Py_buffer *view, int32_t *count) {
    if (PyObject_GetBuffer(object, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
        return false;
    }
    if (view->ndim != 1 || strcmp(view->format, format) != 0 || view->shape[0] > INT32_MAX) {
        PyErr_Format(PyExc_TypeError, "expected one row in the format '%s'", format);
        PyBuffer_Release(view);
        return false;
    }
    *count = (int32_t)view->shape[0];
    return true;
}
