#include "binding.h"

#include "core/options.h"

PyObject *vocab_type, *rules_type, *generation_type;

static PyMethodDef functions[] = {
    {"new_vocab", new_vocab, METH_VARARGS, NULL},
    {"new_rules", new_rules, METH_VARARGS, NULL},
    {"check_options", check_options, METH_VARARGS, NULL},
    {"new_generation", new_generation, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "reins._core", .m_size = -1,
                                 .m_methods = functions};

static bool add_type(PyObject *module, PyType_Spec *spec, PyObject **type) {
    *type = PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, (PyTypeObject *)*type) == 0;
}

/* For each name or alias of an option: it, the option's name, and whether that is a list, a rule.
 */
static bool add_options(PyObject *module) {
    PyObject *rows = PyList_New(0);
    bool whole = rows != NULL;
    for (option_id id = 0; whole && id < LIBRARY_OPTION_COUNT; id++) {
        for (option_spelling each = {0}; whole && option_next_spelling(id, &each);) {
            PyObject *row =
                Py_BuildValue("s#sii", each.text.bytes, (Py_ssize_t)each.text.size,
                              option_table[id].name, option_table[id].type == OPTION_LIST,
                              option_group_of(id) == option_group_of(OPT_script));
            whole = row && (each.is_flag || PyList_Append(rows, row) == 0);
            Py_XDECREF(row);
        }
    }
    whole = whole && PyModule_AddObjectRef(module, "OPTIONS", rows) == 0;
    Py_XDECREF(rows);
    return whole;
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
