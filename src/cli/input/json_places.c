#include "cli/input/json_places.h"

#include "core/slice.h"

typedef struct {
    slice rest;
    source_place at;
} scanner;

static void advance(scanner *self, size_t size) {
    for (; size > 0 && self->rest.size > 0; size--) {
        char byte = self->rest.bytes[0];
        self->at.line += byte == '\n';
        self->at.column = byte == '\n' ? 1 : self->at.column + ((byte & 0xC0) != 0x80);
        self->rest = slice_from(self->rest, 1);
    }
}

static bool is_at(const scanner *self, const char *text) {
    return slice_starts_with(self->rest, text);
}

/* Moves past one character of a string, however it is written. */
static void skip_character(scanner *self) {
    bool is_pair = (is_at(self, "\\ud") || is_at(self, "\\uD")) && self->rest.bytes[3] >= '8';
    advance(self, is_pair ? 12 : is_at(self, "\\u") ? 6 : is_at(self, "\\") ? 2 : 1);
    while (self->rest.size > 0 && (self->rest.bytes[0] & 0xC0) == 0x80) {
        advance(self, 1);
    }
}

static bool is_in_string(const scanner *self) {
    return self->rest.size > 0 && !is_at(self, "\"");
}

static slice read_string(scanner *self) {
    advance(self, 1);
    const char *start = self->rest.bytes;
    while (is_in_string(self)) {
        advance(self, self->rest.bytes[0] == '\\' ? 2 : 1);
    }
    slice text = {start, (size_t)(self->rest.bytes - start)};
    advance(self, 1);
    return text;
}

bool json_members_of(slice text, json_member_list *members) {
    scanner from = {text, {1, 1}};
    json_member last = {0};
    for (int depth = 0; from.rest.size > 0;) {
        char byte = from.rest.bytes[0];
        if (byte == '"') {
            last.place = from.at;
            last.name = read_string(&from);
            continue;
        }
        advance(&from, 1);
        depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        last.value = from.rest;
        if (byte == ':' && depth == 1 && !array_push(members, last)) {
            return false;
        }
    }
    return true;
}

/* Moves into the value's next string. Returns false if it has no more. */
static bool open_string(scanner *self) {
    while (self->rest.size > 0 && !is_at(self, "\"") && !is_at(self, "]") && !is_at(self, "}")) {
        advance(self, 1);
    }
    bool found = is_at(self, "\"");
    advance(self, 1);
    return found;
}

static bool is_before(source_place a, source_place b) {
    return a.line < b.line || (a.line == b.line && a.column < b.column);
}

source_place json_place_within(const json_member *member, source_place inner) {
    const char *opening = member->name.bytes - 1;
    scanner from = {{opening, (size_t)(member->value.bytes - opening) + member->value.size},
                    member->place};
    read_string(&from);
    for (source_place at = {1, 1}; open_string(&from); at = (source_place){at.line + 1, 1}) {
        for (; is_in_string(&from) && is_before(at, inner); skip_character(&from)) {
            bool ends_line =
                is_at(&from, "\\n") || (is_at(&from, "\\r") && !is_at(&from, "\\r\\n"));
            at =
                ends_line ? (source_place){at.line + 1, 1} : (source_place){at.line, at.column + 1};
        }
        if (at.line >= inner.line) {
            return from.at;
        }
        advance(&from, 1);
    }
    return member->place;
}
