/* Presets and lists, read by the code that reads them for the program and the server. */
#include "binding.h"

#include "core/slice.h"
#include "request/fields.h"
#include "request/list_text.h"

/* These leave an exception set if they fail, and do nothing once one is. */

static void append(PyObject *list, PyObject *item) {
    if (item) {
        (void)PyList_Append(list, item);
        Py_DECREF(item);
    }
}

static void add_pair(PyObject *pairs, option_id id, slice value) {
    if (!PyErr_Occurred()) {
        append(pairs,
               Py_BuildValue("sy#", option_table[id].name, value.bytes, (Py_ssize_t)value.size));
    }
}

static void add_entries(PyObject *pairs, const reins_options *options, option_id id, size_t first,
                        size_t end) {
    for (size_t i = first; i < end; i++) {
        add_pair(pairs, id, string_list_get(&options->texts[id], i));
    }
}

/* An allowlist's stages are told by the order of its rules and keywords. */
static void add_allowlist(PyObject *pairs, const reins_options *options) {
    size_t added = 0;
    for (size_t stage = 0; stage < options->rules_before_keyword.count; stage++) {
        size_t end = options->rules_before_keyword.at[stage];
        add_entries(pairs, options, OPT_allowlist_unicode_rule, added, end);
        add_entries(pairs, options, OPT_allowlist_keyword, stage, stage + 1);
        added = end;
    }
    add_entries(pairs, options, OPT_allowlist_unicode_rule, added,
                string_list_count(&options->texts[OPT_allowlist_unicode_rule]));
}

static void add_option(PyObject *pairs, const reins_options *options, option_id id) {
    option_type type = option_table[id].type;
    if (type == OPTION_TEXT || type == OPTION_LIST) {
        add_entries(pairs, options, id, 0, string_list_count(&options->texts[id]));
    } else if (type == OPTION_CHOICE) {
        add_pair(pairs, id, option_choice(id, options_int(options, id)));
    } else if (!PyErr_Occurred()) {
        char *text = PyOS_double_to_string(options->number[id], 'r', 0, 0, NULL);
        add_pair(pairs, id, slice_of(text ? text : ""));
        PyMem_Free(text);
    }
}

/* A new list of (name, bytes) that would set the options as they are. */
static PyObject *pairs_of(const reins_options *options) {
    PyObject *pairs = PyList_New(0);
    add_allowlist(pairs, options);
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (options->given[id] && id != OPT_allowlist_unicode_rule && id != OPT_allowlist_keyword) {
            add_option(pairs, options, id);
        }
    }
    if (PyErr_Occurred()) {
        Py_CLEAR(pairs);
    }
    return pairs;
}

static void note_unread(void *names, const char *name) {
    if (!PyErr_Occurred()) {
        append(names, PyUnicode_FromString(name));
    }
}

PyObject *read_preset(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *text;
    Py_ssize_t size;
    PyObject *unread;
    handle *vocab = NULL;
    if (!PyArg_ParseTuple(arguments, "y#O!|O!", &text, &size, &PyList_Type, &unread, vocab_type,
                          &vocab)) {
        return NULL;
    }
    reins_options *options = reins_options_new();
    request_body body = {0};
    reins_error error = {.status = REINS_ERROR_MEMORY};
    bool is_read = options && body_parse(&body, (slice){text, (size_t)size}, &error) == REINS_OK &&
                   fields_apply(&body, vocab ? vocab->vocab : NULL, options, note_unread, unread,
                                &error) == REINS_OK;
    PyObject *pairs = succeeded(is_read, &error) && options ? pairs_of(options) : NULL;
    body_free(&body);
    reins_options_free(options);
    return pairs;
}

PyObject *read_list(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    const char *text;
    int has_patterns;
    if (!PyArg_ParseTuple(arguments, "ssp", &name, &text, &has_patterns)) {
        return NULL;
    }
    reins_options *options = reins_options_new();
    reins_error error = {.status = REINS_ERROR_MEMORY};
    option_id list = has_patterns ? OPT_banned_regex : OPT_banned_strings;
    bool is_read =
        options && list_text_load(name, slice_of(text), options, list, &error) == REINS_OK;
    PyObject *pairs = succeeded(is_read, &error) && options ? pairs_of(options) : NULL;
    reins_options_free(options);
    return pairs;
}
