/* What the files of the extension module share. The module is private: python/reins wraps it, and
 * _core.pyi there has its signatures. */
#ifndef REINS_BINDING_H
#define REINS_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "reins.h"

#include <stdbool.h>

/* Owns one object of libreins. Its references never change, so like a tuple it needs no tp_clear,
 * and the collector can't free a parent before its child. */
typedef struct {
    PyObject base;
    union {
        reins_vocab *vocab;
        reins_rules *rules;
        reins_generation *generation;
    };
    reins_grammar *grammar; /* of rules; may be NULL */
    PyObject *parent;       /* what must outlive the object, or NULL */
    PyObject *callback;     /* a vocabulary's tokenizer or a generation's trace, or NULL */
    int32_t width;          /* tokens in the vocabulary */
    bool busy;              /* a call on the generation is under way */
} handle;

#define HANDLE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION)

extern PyType_Spec vocab_spec, rules_spec, generation_spec;
extern PyObject *vocab_type, *rules_type, *generation_type;

/* A handle with no object yet. `parent` may be NULL, and `callback` None. */
handle *handle_new(PyObject *type, handle *parent, PyObject *callback);
int handle_traverse(handle *self, visitproc visit, void *arg);
/* The rest of tp_dealloc, once the object of libreins is freed. */
void handle_free(handle *self);

/* Whether a call ended well. If not, an exception is set: a callback's, else one for `error`. */
bool succeeded(bool ok, const reins_error *error);

/* From a list of (name, bytes). Returns NULL with an exception set on failure. */
reins_options *options_from(PyObject *pairs);

/* Borrows a row of 4-byte items in this struct format, and counts them. */
bool borrow_row(PyObject *object, const char *format, Py_buffer *view, int32_t *count);

PyObject *new_vocab(PyObject *module, PyObject *arguments);
PyObject *new_rules(PyObject *module, PyObject *arguments);
PyObject *check_options(PyObject *module, PyObject *arguments);
PyObject *spell(PyObject *module, PyObject *arguments);
PyObject *read_preset(PyObject *module, PyObject *arguments);
PyObject *read_list(PyObject *module, PyObject *arguments);
PyObject *new_generation(PyObject *module, PyObject *arguments);

#endif
