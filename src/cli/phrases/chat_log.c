#include "cli/phrases/chat_log.h"

#include "chat/fields.h"
#include "chat/json_text.h"
#include "cli/input/text_file.h"
#include "core/error.h"
#include "core/reasoning/known.h"

enum { LOG_BYTES_MAX = 256 << 20 };

typedef struct {
    const char *path;
    bool is_baseline;
    corpus *into;
    slice text;
    size_t offset; /* of the JSON value that is being read */
    reins_error *error;
} log_reader;

static size_t line_of(const log_reader *self) {
    size_t line = 1;
    for (size_t at = 0; at < self->offset; at++) {
        line += self->text.bytes[at] == '\n';
    }
    return line;
}

/* Clients that have no field for reasoning leave it in the reply. */
static slice after_reasoning(slice text) {
    for (const known_markup *row = known_markups; row <= KNOWN_DEFAULT; row++) {
        const char *closing = row->tags ? strchr(row->tags, ',') + 1 : NULL;
        if (closing && slice_contains(text, slice_of(closing))) {
            text = slice_strip_start(slice_after_last(text, slice_of(closing)));
        }
    }
    return text;
}

static reins_status add_text(const log_reader *self, slice text, text_author author) {
    return corpus_add(self->into, after_reasoning(text), self->is_baseline ? BY_BASELINE : author)
               ? REINS_OK
               : error_memory(self->error);
}

static reins_status add_speaker(const log_reader *self, const json_t *message) {
    return corpus_add_name(self->into, string_of(member_of(message, "name")))
               ? REINS_OK
               : error_memory(self->error);
}

/* ---- JSON ---- */

/* A hidden message is marked as the system's, and a generated one has a time. */
static reins_status read_tavern_message(const log_reader *self, const json_t *message) {
    bool is_models =
        !json_is_true(member_of(message, "is_user")) &&
        (!json_is_true(member_of(message, "is_system")) || member_of(message, "gen_started"));
    TRY(add_speaker(self, message));
    return add_text(self, string_of(member_of(message, "mes")), is_models ? BY_MODEL : BY_USER);
}

static reins_status read_openai_message(const log_reader *self, const json_t *message) {
    slice role = slice_trim(string_of(member_of(message, "role")));
    text_author author = slice_is_name(role, slice_of("assistant")) ? BY_MODEL : BY_USER;
    const json_t *content = member_of(message, "content");
    TRY(add_speaker(self, message));
    for (size_t i = 0; i < json_array_size(content); i++) {
        const json_t *part = json_array_get(content, i);
        TRY(add_text(self, string_of(json_is_string(part) ? part : member_of(part, "text")),
                     author));
    }
    return add_text(self, string_of(content), author);
}

// NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth
static reins_status read_value(const log_reader *self, const json_t *value) {
    static const char *const holders[] = {"messages", "choices", "message"};
    for (size_t i = 0; i < json_array_size(value); i++) {
        TRY(read_value(self, json_array_get(value, i)));
    }
    if (json_is_string(member_of(value, "mes"))) {
        return read_tavern_message(self, value);
    }
    if (json_is_string(member_of(value, "role"))) {
        return read_openai_message(self, value);
    }
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        if (member_of(value, holders[i])) {
            return read_value(self, member_of(value, holders[i]));
        }
    }
    bool is_header = member_of(value, "chat_metadata") || member_of(value, "user_name");
    return is_header || json_is_array(value)
               ? REINS_OK
               : error_input(self->error,
                             "%s:%zu: this JSON is not a chat; a message has \"mes\", as "
                             "SillyTavern saves it, or \"role\" and \"content\"",
                             self->path, line_of(self));
}

static reins_status read_json(log_reader *self) {
    size_t flags = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL;
    for (slice rest = self->text; (rest = slice_strip_start(rest)).size > 0;) {
        self->offset = self->text.size - rest.size;
        json_error_t fault;
        json_t *value = json_loadb(rest.bytes, rest.size, flags, &fault);
        if (!value) {
            return error_input(self->error, "%s:%zu: not valid JSON: %s", self->path,
                               line_of(self) + (size_t)MAX(fault.line - 1, 0), fault.text);
        }
        reins_status status = read_value(self, value);
        json_decref(value);
        TRY(status);
        rest = slice_from(rest, (size_t)fault.position);
    }
    return REINS_OK;
}

static bool is_json(const char *path, slice text) {
    slice extension = slice_after_last(slice_of(path), slice_of("."));
    if (slice_is_name(extension, slice_of("json")) || slice_is_name(extension, slice_of("jsonl"))) {
        return true;
    }
    text = slice_strip_start(text);
    slice inside = slice_strip_start(slice_from(text, text.size > 0));
    const char *openers = slice_starts_with(text, "{")   ? "\"}"
                          : slice_starts_with(text, "[") ? "{]"
                                                         : "";
    return slice_starts_with(text, "[[{") || (inside.size > 0 && strchr(openers, inside.bytes[0]));
}

/* ---- Plain text ---- */

/* Each paragraph counts as a reply. A blank line in a block of code parts nothing. */
static reins_status read_paragraphs(const log_reader *self) {
    slice rest = self->text;
    slice paragraph = {rest.bytes, 0};
    bool in_code = false;
    for (slice line; slice_line(&rest, &line);) {
        in_code ^= slice_starts_with(slice_trim(line), "```");
        if (slice_trim(line).size == 0 && !in_code) {
            TRY(add_text(self, paragraph, BY_MODEL));
            paragraph.size = 0;
        } else {
            paragraph.bytes = paragraph.size > 0 ? paragraph.bytes : slice_trim(line).bytes;
            paragraph.size = (size_t)(line.bytes + line.size - paragraph.bytes);
        }
    }
    return add_text(self, paragraph, BY_MODEL);
}

reins_status chat_log_read(const char *path, bool is_baseline, corpus *into, reins_error *error) {
    buffer file = {0};
    reins_status status = text_file_read_up_to(path, LOG_BYTES_MAX, &file, error);
    log_reader reader = {path, is_baseline, into, {file.at, file.count}, 0, error};
    if (status == REINS_OK && is_json(path, reader.text)) {
        buffer mended = {0};
        bool is_mended = json_text_mend(reader.text, &mended);
        array_free(&file);
        file = mended;
        reader.text = (slice){file.at, file.count};
        status = is_mended ? read_json(&reader) : error_memory(error);
    } else if (status == REINS_OK) {
        status = read_paragraphs(&reader);
    }
    array_free(&file);
    return status;
}
