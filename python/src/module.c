#include "binding.h"

PyObject *vocab_type, *rules_type, *generation_type;

static PyMethodDef functions[] = {
    {"new_vocab", new_vocab, METH_VARARGS, NULL},
    {"new_rules", new_rules, METH_VARARGS, NULL},
    {"check_options", check_options, METH_VARARGS, NULL},
    {"spell", spell, METH_VARARGS, NULL},
    {"read_preset", read_preset, METH_VARARGS, NULL},
    {"read_list", read_list, METH_VARARGS, NULL},
    {"new_generation", new_generation, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "reins._core", .m_size = -1,
                                 .m_methods = functions};

static bool add_type(PyObject *module, PyType_Spec *spec, PyObject **type) {
    *type = PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, (PyTypeObject *)*type) == 0;
}

/* A row is the spelling, the option's name, and whether that is a list and whether a rule. */
static void add_option(void *rows, const char *spelling, size_t size, const char *name,
                       uint32_t traits) {
    PyObject *row = PyErr_Occurred() ? NULL
                                     : Py_BuildValue("s#sii", spelling, (Py_ssize_t)size, name,
                                                     (traits & REINS_OPTION_LIST) != 0,
                                                     (traits & REINS_OPTION_RULE) != 0);
    if (row) {
        (void)PyList_Append(rows, row); /* a failure leaves its exception set */
        Py_DECREF(row);
    }
}

static bool add_options(PyObject *module) {
    PyObject *rows = PyList_New(0);
    reins_options_list(add_option, rows);
    bool added = !PyErr_Occurred() && PyModule_AddObjectRef(module, "OPTIONS", rows) == 0;
    Py_XDECREF(rows);
    return added;
}

PyMODINIT_FUNC PyInit__core(void); // NOLINT(misc-use-internal-linkage): Python calls it

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module || !add_options(module) || !add_type(module, &vocab_spec, &vocab_type) ||
        !add_type(module, &rules_spec, &rules_type) ||
        !add_type(module, &generation_spec, &generation_type) ||
        PyModule_AddStringConstant(module, "VERSION", reins_version()) != 0 ||
        PyModule_AddIntMacro(module, REINS_PIECE_SPECIAL) != 0 ||
        PyModule_AddIntMacro(module, REINS_PIECE_HIDDEN) != 0 ||
        PyModule_AddIntMacro(module, REINS_PIECE_END) != 0) {
        Py_XDECREF(module);
        return NULL;
    }
    return module;
}
