#include "engine/llama/metadata.h"

#include "core/error.h"
#include "core/number.h"
#include "core/slice.h"
#include "engine/llama/entries.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct llama_model_kv_override override;

static bool copy_text(slice text, char *out, size_t capacity) {
    if (text.size >= capacity) {
        return false;
    }
    memcpy(out, text.bytes, text.size);
    out[text.size] = '\0';
    return true;
}

/* Returns what the value should have been, or NULL if it is right. */
static const char *read_value(slice type, slice value, override *entry) {
    double number = 0;
    bool is_number = number_parse(value, &number) && isfinite(number);
    if (slice_is_name(type, slice_of("int"))) {
        bool whole = is_number && number == floor(number) && fabs(number) <= 0x1p53;
        entry->tag = LLAMA_KV_OVERRIDE_TYPE_INT;
        entry->val_i64 = whole ? (int64_t)number : 0;
        return whole ? NULL : "a whole number";
    }
    if (slice_is_name(type, slice_of("float"))) {
        entry->tag = LLAMA_KV_OVERRIDE_TYPE_FLOAT;
        entry->val_f64 = number;
        return is_number ? NULL : "a number";
    }
    if (slice_is_name(type, slice_of("bool"))) {
        entry->tag = LLAMA_KV_OVERRIDE_TYPE_BOOL;
        entry->val_bool = slice_is_name(value, slice_of("true"));
        return entry->val_bool || slice_is_name(value, slice_of("false")) ? NULL : "true or false";
    }
    if (slice_is_name(type, slice_of("str"))) {
        entry->tag = LLAMA_KV_OVERRIDE_TYPE_STR;
        return copy_text(value, entry->val_str, sizeof entry->val_str) ? NULL
                                                                       : "a text under 128 bytes";
    }
    return "KEY=TYPE:VALUE, where TYPE is int, float, bool or str";
}

static const char *read_override(slice text, override *entry) {
    slice key = {"", 0};
    slice type = {"", 0};
    if (!slice_split(&text, "=", &key) || key.size == 0 || !slice_split(&text, ":", &type)) {
        return "KEY=TYPE:VALUE";
    }
    if (!copy_text(key, entry->key, sizeof entry->key)) {
        return "a key under 128 bytes";
    }
    return read_value(type, text, entry);
}

reins_status metadata_read_overrides(metadata *self, const reins_options *options,
                                     reins_error *error) {
    entry_cursor cursor = {.options = options, .id = OPT_override_kv};
    for (slice text; entries_next(&cursor, &text);) {
        override entry = {0};
        const char *expected = read_override(text, &entry);
        if (expected) {
            return error_input(error, "override_kv needs %s, not \"%.*s\"", expected,
                               EXCERPT(text.bytes, text.size));
        }
        if (!array_room(&self->overrides, 2)) {
            return error_memory(error);
        }
        self->overrides.at[self->overrides.count++] = entry;
        self->overrides.at[self->overrides.count] = (override){0};
    }
    return REINS_OK;
}

void metadata_free(metadata *self) {
    array_free(&self->overrides);
}

/* Where a key is overridden twice, libllama takes the first. */
static const override *find_override(const metadata *self, const char *key) {
    for (size_t i = 0; i < self->overrides.count; i++) {
        if (strcmp(self->overrides.at[i].key, key) == 0) {
            return &self->overrides.at[i];
        }
    }
    return NULL;
}

bool metadata_key(const metadata *self, size_t index, char key[METADATA_TEXT_MAX]) {
    if (index < self->overrides.count) {
        return copy_text(slice_of(self->overrides.at[index].key), key, METADATA_TEXT_MAX);
    }
    int32_t in_file = (int32_t)(index - self->overrides.count);
    return llama_model_meta_key_by_index(self->model, in_file, key, METADATA_TEXT_MAX) >= 0;
}

bool metadata_text(const metadata *self, const char *key, char text[METADATA_TEXT_MAX]) {
    const override *entry = find_override(self, key);
    if (!entry) {
        return llama_model_meta_val_str(self->model, key, text, METADATA_TEXT_MAX) >= 0;
    }
    switch (entry->tag) {
    case LLAMA_KV_OVERRIDE_TYPE_INT:
        (void)snprintf(text, METADATA_TEXT_MAX, "%" PRId64, entry->val_i64);
        break;
    case LLAMA_KV_OVERRIDE_TYPE_FLOAT:
        number_format(entry->val_f64, text);
        break;
    case LLAMA_KV_OVERRIDE_TYPE_BOOL:
        (void)snprintf(text, METADATA_TEXT_MAX, "%s", entry->val_bool ? "true" : "false");
        break;
    case LLAMA_KV_OVERRIDE_TYPE_STR:
        (void)snprintf(text, METADATA_TEXT_MAX, "%s", entry->val_str);
        break;
    }
    return true;
}

bool metadata_architecture_text(const metadata *self, const char *key,
                                char text[METADATA_TEXT_MAX]) {
    char full[2 * METADATA_TEXT_MAX];
    metadata_text(self, "general.architecture", text);
    (void)snprintf(full, sizeof full, "%s.%s", text, key);
    return metadata_text(self, full, text);
}

double metadata_architecture_number(const metadata *self, const char *key) {
    char text[METADATA_TEXT_MAX];
    double number = 0;
    bool found = metadata_architecture_text(self, key, text);
    return found && number_parse(slice_of(text), &number) ? number : 0;
}

const char *metadata_chat_template(const metadata *self) {
    const override *entry = find_override(self, "tokenizer.chat_template");
    const char *source = entry && entry->tag == LLAMA_KV_OVERRIDE_TYPE_STR
                             ? entry->val_str
                             : llama_model_chat_template(self->model, NULL);
    return source && source[0] != '\0' ? source : NULL;
}
