#include "core/grammar/layout.h"

#include <string.h>

void layout_reset(json_layout *self) {
    *self = (json_layout){.text = self->text,
                          .spaces_colons = true,
                          .spaces_commas = true,
                          .breaks_objects = true,
                          .indent_byte = ' ',
                          .indent_size = 2};
    self->text.count = 0;
}

static bool is_one_of(char byte, const char *set) {
    return byte != '\0' && strchr(set, byte);
}

static int innermost(const json_layout *self) {
    return self->depth > 0 ? MIN(self->depth, LAYOUT_DEPTH_MAX) : 0;
}

/* Of the white space at the text's end: how much follows its last line break, or -1 if it has none.
 */
static int indent_so_far(const json_layout *self) {
    for (size_t at = self->text.count; at > self->blank_start; at--) {
        if (self->text.at[at - 1] == '\n') {
            return (int)(self->text.count - at);
        }
    }
    return -1;
}

/* From the white space before `next`. */
static void learn_habits(json_layout *self, char next) {
    json_container *in = &self->open[innermost(self)];
    bool has_blank = self->blank_start < self->text.count;
    int indent = indent_so_far(self);
    if (self->last == ':') {
        self->spaces_colons = has_blank;
        self->spaces_commas &= has_blank;
    } else if (self->last == ',' && indent < 0) {
        self->spaces_commas = has_blank;
    } else if (is_one_of(self->last, "{[") && !is_one_of(next, "}]")) {
        in->is_multiline = indent >= 0;
        *(in->is_object ? &self->breaks_objects : &self->breaks_arrays) = in->is_multiline;
        self->has_seen_array |= !in->is_object;
    }
    if (indent >= 0 && !is_one_of(next, "}]")) {
        if (self->depth == 1 && is_one_of(self->last, "{[")) {
            self->indent_size = indent;
        }
        in->indent = indent;
        self->indent_byte = *array_last(&self->text) == '\t' ? '\t' : ' ';
    }
}

static void take_in_string(json_layout *self, char byte) {
    if (byte == '"' && !self->is_escaped) {
        self->in_string = false;
        if (self->is_key) {
            self->open[innermost(self)].key_start = self->string_start;
            self->open[innermost(self)].key_size = self->text.count - self->string_start;
        }
    }
    self->is_escaped = byte == '\\' && !self->is_escaped;
}

static void take_outside(json_layout *self, char byte) {
    json_container outer = self->open[innermost(self)];
    if (self->depth > 0) {
        learn_habits(self, byte);
    }
    if (is_one_of(byte, "{[")) {
        /* Calls are mostly on one line, unlike answers. */
        self->breaks_objects &= self->depth > 0 || self->last == '\0';
        self->depth++;
        self->open[innermost(self)] = (json_container){.is_object = byte == '{',
                                                       .indent = outer.indent + self->indent_size,
                                                       .key_start = outer.key_start,
                                                       .key_size = outer.key_size};
    } else if (is_one_of(byte, "}]") && self->depth > 0) {
        self->depth--;
    } else if (byte == '"' && self->depth > 0) {
        self->in_string = true;
        self->is_key = outer.is_object && is_one_of(self->last, "{,");
        self->string_start = self->text.count + 1;
    }
    self->last = byte;
}

bool layout_append(json_layout *self, slice text) {
    if (!array_room(&self->text, text.size)) {
        return false;
    }
    for (const char *byte = text.bytes; byte < text.bytes + text.size; byte++) {
        bool is_blank = !self->in_string && is_one_of(*byte, " \t\r\n");
        if (self->in_string) {
            take_in_string(self, *byte);
        } else if (!is_blank) {
            take_outside(self, *byte);
        }
        self->text.at[self->text.count++] = *byte;
        self->blank_start = is_blank ? self->blank_start : self->text.count;
    }
    return true;
}

slice layout_last_key(const json_layout *self) {
    const json_container *in = &self->open[innermost(self)];
    return (slice){self->text.at + in->key_start, in->key_size};
}

static bool starts_line(const json_layout *self, char next) {
    const json_container *in = &self->open[innermost(self)];
    if (!is_one_of(self->last, "{[")) {
        return in->is_multiline && (self->last == ',' || is_one_of(next, "}]"));
    }
    bool by_habit = in->is_object || (!self->has_seen_array && next == '{') ? self->breaks_objects
                                                                            : self->breaks_arrays;
    return indent_so_far(self) >= 0 || (by_habit && !is_one_of(next, "}]"));
}

char layout_blank_before(const json_layout *self, char next) {
    bool has_blank = self->blank_start < self->text.count;
    if (self->depth == 0) { /* between a call's tag and its JSON */
        return has_blank || self->last == '\0' ? '\0' : '\n';
    }
    if (!starts_line(self, next)) {
        bool spaces =
            self->last == ':' ? self->spaces_colons : self->last == ',' && self->spaces_commas;
        return spaces && !has_blank ? ' ' : '\0';
    }
    int indent = indent_so_far(self);
    int wanted = self->open[innermost(self) - is_one_of(next, "}]")].indent;
    return (char)(indent < 0 ? '\n' : indent < wanted ? self->indent_byte : '\0');
}
