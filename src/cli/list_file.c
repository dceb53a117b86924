#include "cli/list_file.h"

#include "cli/list_skim.h"
#include "cli/report.h"
#include "cli/text_file.h"
#include "core/number.h"
#include "core/script/reader.h"
#include "core/slice.h"

typedef struct {
    const char *path;
    reins_options *options;
    option_id list;
    reins_error *error;
} loader;

/* Whether the text is a number, or a comment, after any separators of a table's columns. */
static bool is_annotation(slice text) {
    text = slice_trim(text);
    text =
        slice_trim(slice_from(text, slice_starts_with(text, ",") || slice_starts_with(text, ";")));
    double number;
    return number_parse(text, &number) || slice_starts_with(text, "#") ||
           slice_starts_with(text, "//");
}

/* Why a line that isn't in double quotes is more likely a piece of another format, or NULL. */
static const char *doubt_bare(slice line, slice without_comma) {
    slice entry = line;
    slice rest = line;
    slice_split(&rest, "\t", &entry);
    if (is_annotation(rest)) {
        return "more than an entry on this line; remove the other column";
    }
    if (slice_starts_with(line, "```") && line.size > 3) {
        return "a Markdown fence; remove it, or put it in double quotes to ban it";
    }
    if (slice_starts_with(line, "[\"") || slice_starts_with(line, "[[") ||
        slice_is_name(line, slice_of("["))) {
        return "JSON after other lines; a JSON list must be the whole file";
    }
    if (slice_is_between(without_comma, "'", "'") || slice_is_between(without_comma, "“", "”")) {
        return "single or typographic quotes around an entry; use straight double ones, outside "
               "these if they are to be banned too";
    }
    return NULL;
}

/* Takes the quotes off a line, or returns why the line is ambiguous. */
static const char *unquote(slice *line) {
    slice quoted =
        slice_ends_with(*line, ",") ? slice_trim((slice){line->bytes, line->size - 1}) : *line;
    if (!slice_starts_with(*line, "\"")) {
        return doubt_bare(*line, quoted);
    }
    slice after = slice_from(*line, 1);
    if (!slice_contains(after, slice_of("\""))) {
        return "this quote is never closed";
    }
    if (!slice_ends_with(quoted, "\"")) {
        /* It may only start with a quotation: "I know," she said */
        slice_split(&after, "\"", &quoted);
        return is_annotation(after)
                   ? "more than an entry on this line; remove what follows the quotes"
                   : NULL;
    }
    *line = (slice){quoted.bytes + 1, quoted.size - 2};
    if (slice_contains(*line, slice_of("\",\"")) || slice_contains(*line, slice_of("\", \""))) {
        return "several entries on one line; give each its own, or put [ and ] around the list";
    }
    return NULL;
}

static reins_status load_lines(const loader *self, slice text) {
    slice line;
    for (int number = 1; slice_line(&text, &line); number++) {
        line = slice_trim(line);
        if (line.size == 0) {
            continue;
        }
        const char *doubt = unquote(&line);
        if (doubt) {
            return error_input(self->error, "%s:%d: %s", self->path, number, doubt);
        }
        reins_status status = options_set(self->options, self->list, line, self->error);
        if (status != REINS_OK) {
            return error_set(self->error, status, "%s:%d: %s", self->path, number,
                             self->error->message);
        }
    }
    return REINS_OK;
}

static reins_status take_array(const loader *self, const json_t *array, string_list *entries) {
    if (!json_is_array(array)) {
        return error_input(self->error, "%s: a JSON list is an array, not an object", self->path);
    }
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *entry = json_array_get(array, i);
        entry = json_is_array(entry) ? json_array_get(entry, 0) : entry;
        if (!json_is_string(entry)) {
            return error_input(
                self->error, "%s: entry %zu is neither a string nor an array that starts with one",
                self->path, i + 1);
        }
        if (!string_list_add(entries, json_string_value(entry), json_string_length(entry))) {
            return error_memory(self->error);
        }
    }
    return REINS_OK;
}

static reins_status parse_json(const loader *self, slice text, string_list *entries) {
    if (list_skim(text, entries)) {
        return REINS_OK;
    }
    string_list_free(entries);
    json_error_t fault;
    json_t *root = json_loadb(text.bytes, text.size, JSON_DECODE_INT_AS_REAL, &fault);
    if (!root) {
        return error_input(self->error, "%s:%d:%d: not valid JSON: %s", self->path, fault.line,
                           fault.column, fault.text);
    }
    reins_status status = take_array(self, root, entries);
    json_decref(root);
    return status;
}

static reins_status load_json(const loader *self, slice text) {
    string_list entries = {0};
    reins_status status = parse_json(self, text, &entries);
    for (size_t i = 0; status == REINS_OK && i < string_list_count(&entries); i++) {
        status = options_set(self->options, self->list, string_list_get(&entries, i), self->error);
        if (status != REINS_OK) {
            (void)error_set(self->error, status, "%s: entry %zu: %s", self->path, i + 1,
                            self->error->message);
        }
    }
    string_list_free(&entries);
    return status;
}

/* A first line such as [laughs] is an entry, not the start of JSON. */
static bool is_json(slice text) {
    text = slice_trim(text);
    if (!slice_starts_with(text, "[") && !slice_starts_with(text, "{")) {
        return false;
    }
    slice inside = slice_trim(slice_from(text, 1));
    return inside.size == 0 || text.bytes[1] == '\n' || strchr("\"'[]}", inside.bytes[0]) ||
           slice_starts_with(text, "[{") || typographic_quote(inside) > 0;
}

reins_status list_file_load(const char *path, reins_options *options, option_id list,
                            reins_error *error) {
    loader self = {path, options, list, error};
    size_t before = string_list_count(&options->texts[list]);
    buffer contents = {0};
    reins_status status = text_file_read(path, &contents, error);
    if (status == REINS_OK) {
        slice text = {contents.at, contents.count};
        status = is_json(text) ? load_json(&self, text) : load_lines(&self, text);
    }
    array_free(&contents);
    if (status == REINS_OK && string_list_count(&options->texts[list]) == before) {
        report("warning: %s has no entries", path);
    }
    return status;
}
