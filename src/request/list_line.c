#include "request/list_line.h"

#include "core/number.h"
#include "core/script/reader.h"
#include "core/slice.h"

static bool starts_with_any(slice text, const char *bytes) {
    return text.size > 0 && strchr(bytes, text.bytes[0]);
}

/* The offset of the first of `bytes` that no backslash escapes, or the text's size. */
static size_t find_unescaped(slice text, const char *bytes) {
    size_t at = 0;
    while (at < text.size && !strchr(bytes, text.bytes[at])) {
        at += text.bytes[at] == '\\' ? 2 : 1;
    }
    return MIN(at, text.size);
}

static bool separates_strings(slice text) {
    return slice_contains(text, slice_of("\",\"")) || slice_contains(text, slice_of("\", \""));
}

/* After an opening bracket: whether a quote starts a string, and is not one of a class's members.
 * A class has no reason to hold a quote twice, and ends at a ] that nothing else opened. */
static bool starts_string(slice text) {
    size_t typographic = typographic_quote(text);
    if (typographic == 0 && !starts_with_any(text, "\"'")) {
        return false;
    }
    slice after = slice_from(text, MAX(typographic, 1));
    slice rest = slice_from(after, find_unescaped(after, "[]"));
    slice inside =
        slice_starts_with(rest, "]") ? (slice){after.bytes, after.size - rest.size} : after;
    if (typographic > 0) {
        return !starts_with_any(inside, "\"'") && typographic_quote(inside) == 0 &&
               (slice_contains(inside, slice_of("”")) || slice_contains(inside, slice_of("’")));
    }
    return slice_contains(inside, (slice){text.bytes, 1}) || separates_strings(text);
}

bool list_line_opens_json(slice line, list_kind kind) {
    if (!starts_with_any(line, "[{")) {
        return false;
    }
    slice inside = slice_trim(slice_from(line, 1));
    if (kind == LIST_OF_PHRASES) {
        return inside.size == 0 || starts_with_any(inside, "\"'[]}") ||
               slice_starts_with(line, "[{") || typographic_quote(inside) > 0;
    }
    bool closes_at_once = inside.size == 1 && starts_with_any(inside, "]}");
    inside = slice_trim(slice_from(inside, starts_with_any(inside, "[{")));
    return closes_at_once || inside.size == 0 || starts_string(inside);
}

/* Whether the text is a number, or a comment, after any separators of a table's columns. */
static bool is_annotation(slice text) {
    text = slice_trim(text);
    text = slice_trim(slice_from(text, starts_with_any(text, ",;")));
    double number;
    return number_parse(text, &number) || slice_starts_with(text, "#") ||
           slice_starts_with(text, "//");
}

/* As JavaScript writes a pattern: /delve/gi */
static bool is_between_slashes(slice text) {
    while (text.size > 0 && strchr("gimsux", text.bytes[text.size - 1])) {
        text.size--;
    }
    return slice_is_between(text, "/", "/");
}

static const char *doubt_bare_pattern(slice line) {
    if (is_between_slashes(line)) {
        return "slashes around a pattern; remove them and write /i as (?i) in front, or write \\/ "
               "to match a slash";
    }
    if (slice_is_between(line, "r\"", "\"") || slice_is_between(line, "r'", "'")) {
        return "a Python string; write the pattern bare, or in double quotes with no r";
    }
    return NULL;
}

static const char *doubt_bare(slice line, slice without_comma, list_kind kind) {
    slice entry = line;
    slice rest = line;
    slice_split(&rest, "\t", &entry);
    if (is_annotation(rest)) {
        return "more than an entry on this line; remove the other column";
    }
    if (slice_starts_with(line, "```") && line.size > 3) {
        return "a Markdown fence; remove it, or put it in double quotes to ban it";
    }
    if (kind == LIST_OF_PATTERNS
            ? list_line_opens_json(line, kind)
            : slice_starts_with(line, "[\"") || slice_starts_with(line, "[[") ||
                  slice_is_name(line, slice_of("["))) {
        return "JSON after other lines; a JSON list must be the whole file";
    }
    if (slice_is_between(without_comma, "'", "'") || slice_is_between(without_comma, "“", "”")) {
        return "single or typographic quotes around an entry; use straight double ones, outside "
               "these if they are to be banned too";
    }
    return kind == LIST_OF_PATTERNS ? doubt_bare_pattern(without_comma) : NULL;
}

/* Whether every backslash is doubled as in JSON, and one of them would then make \b or the like. */
static bool has_doubled_escapes(slice pattern) {
    bool found = false;
    for (const char *at; (at = memchr(pattern.bytes, '\\', pattern.size));) {
        pattern = slice_from(pattern, (size_t)(at - pattern.bytes));
        if (!slice_starts_with(pattern, "\\\\") && !slice_starts_with(pattern, "\\\"")) {
            return false;
        }
        found |= pattern.bytes[1] == '\\' && starts_with_any(slice_from(pattern, 2), "bBdDsSwW.");
        pattern = slice_from(pattern, 2);
    }
    return found;
}

static const char *doubt_quoted_pattern(slice pattern) {
    if (has_doubled_escapes(pattern)) {
        return "doubled backslashes, which quotes keep as they are; write them singly, or drop the "
               "quotes to match a backslash";
    }
    /* "[^"]+" is meant to match a quotation. Without its quotes it matches nearly anything. */
    size_t quote = find_unescaped(pattern, "\"");
    if (quote < pattern.size && slice_ends_with((slice){pattern.bytes, quote}, "[^")) {
        return "the outer quotes may be part of this pattern; write \\\" for each quote that it "
               "should match";
    }
    return NULL;
}

const char *list_line_read(slice *line, list_kind kind) {
    slice quoted =
        slice_ends_with(*line, ",") ? slice_trim((slice){line->bytes, line->size - 1}) : *line;
    if (!slice_starts_with(*line, "\"")) {
        return doubt_bare(*line, quoted, kind);
    }
    slice after = slice_from(*line, 1);
    if (!slice_contains(after, slice_of("\""))) {
        return kind == LIST_OF_PATTERNS ? "this quote is never closed; write \\\" to match one"
                                        : "this quote is never closed";
    }
    if (!slice_ends_with(quoted, "\"")) {
        /* It may only start with a quotation: "I know," she said */
        slice_split(&after, "\"", &quoted);
        return is_annotation(after)
                   ? "more than an entry on this line; remove what follows the quotes"
                   : NULL;
    }
    *line = (slice){quoted.bytes + 1, quoted.size - 2};
    if (separates_strings(*line)) {
        return "several entries on one line; give each its own, or put [ and ] around the list";
    }
    return kind == LIST_OF_PATTERNS ? doubt_quoted_pattern(*line) : NULL;
}
