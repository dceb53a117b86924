#include "cli/flags.h"

#include "cli/help.h"
#include "cli/list_file.h"
#include "cli/text_file.h"
#include "core/error.h"
#include "core/escape.h"
#include "core/slice.h"

typedef struct {
    option_id id;
    const char *value;
} flag;

typedef ARRAY(flag) flag_list;

static reins_status unknown_flag(const invocation *call, slice name, reins_error *error) {
    size_t dashes = slice_starts_with(name, "--") ? 2 : 1;
    const char *nearest = option_suggest(slice_from(name, dashes), OPTION_COUNT);
    char spelled[FLAG_BYTES_MAX];
    if (nearest && name.size > 3) {
        return error_input(error, "unknown flag %.*s; did you mean %s?",
                           EXCERPT(name.bytes, name.size), flag_of(slice_of(nearest), spelled));
    }
    return error_input(error, "unknown flag %.*s; see `reins %s --help`",
                       EXCERPT(name.bytes, name.size), call->command->name);
}

/* ik_llama.cpp's -fa stands alone, and llama.cpp's takes a value. */
static bool stands_for_on(option_id id, const char *next) {
    return id == OPT_flash_attn && (!next || next[0] == '-');
}

/* Reads one flag and its value, and moves `*next` past them. */
static reins_status read_flag(const invocation *call, char ***next, flag *out, reins_error *error) {
    const char *argument = *(*next)++;
    const char *equals = strchr(argument, '=');
    slice name = {argument, equals ? (size_t)(equals - argument) : strlen(argument)};
    bool negates = false;
    option_id id = option_find(name, &negates);
    if (id == OPTION_NONE) {
        return unknown_flag(call, name, error);
    }
    if (!(option_group_of(id)->commands & call->command->bit)) {
        return error_input(error, "`reins %s` doesn't take %.*s", call->command->name,
                           EXCERPT(name.bytes, name.size));
    }
    if (equals && negates) {
        return error_input(error, "%.*s takes no value", EXCERPT(name.bytes, name.size));
    }
    *out = (flag){id, equals ? equals + 1 : negates ? "off" : "on"};
    if (!equals && option_table[id].type != OPTION_SWITCH && !stands_for_on(id, **next)) {
        if (!**next) {
            return error_input(error, "%s needs a value: %s", argument, option_table[id].value);
        }
        out->value = *(*next)++;
    }
    return REINS_OK;
}

static reins_status read_arguments(invocation *call, char **next, flag_list *flags,
                                   reins_error *error) {
    for (bool only_operands = false; *next;) {
        if (!only_operands && strcmp(*next, "--") == 0) {
            only_operands = true;
            next++;
        } else if (!only_operands && (*next)[0] == '-') {
            flag found;
            TRY(read_flag(call, &next, &found, error));
            if (!array_push(flags, found)) {
                return error_memory(error);
            }
        } else if (!call->command->operands) {
            return error_input(error, "unexpected argument \"%.80s\"; see `reins %s --help`", *next,
                               call->command->name);
        } else if (!array_push(&call->operands, *next++)) {
            return error_memory(error);
        }
    }
    return REINS_OK;
}

reins_status flags_load_script(invocation *call, const char *path, reins_error *error) {
    buffer source = {0};
    reins_status status = file_read(path, &source, error);
    if (status == REINS_OK) {
        call->script_path = path;
        status = options_set(call->options, OPT_script, (slice){source.at, source.count}, error);
    }
    array_free(&source);
    return status;
}

/* As in llama.cpp, a backslash that starts no escape stands for itself. */
static reins_status set_unescaped(reins_options *options, flag given, reins_error *error) {
    slice rest = slice_of(given.value);
    char *text = malloc(rest.size + 1);
    if (!text) {
        return error_memory(error);
    }
    size_t size = 0;
    for (; rest.size > 0; size++) {
        text[size] = rest.bytes[0];
        size_t escape = escape_read(rest, &text[size]);
        rest = slice_from(rest, MAX(escape, 1));
    }
    reins_status status = options_set(options, given.id, (slice){text, size}, error);
    free(text);
    return status;
}

static reins_status apply_flag(invocation *call, flag given, reins_error *error) {
    unsigned traits = option_table[given.id].traits;
    if (traits & FLAG_READS_FILE) {
        return call->script_path ? error_input(error, "there can be only one script")
                                 : flags_load_script(call, given.value, error);
    }
    if ((traits & FLAG_TAKES_ESCAPES) && options_on(call->options, OPT_escape)) {
        return set_unescaped(call->options, given, error);
    }
    TRY(options_set(call->options, given.id, slice_of(given.value), error));
    if (given.id == OPT_banned_string_file) {
        return list_file_load(given.value, call->options, OPT_banned_strings, error);
    }
    if (given.id == OPT_banned_regex_file) {
        return list_file_load(given.value, call->options, OPT_banned_regex, error);
    }
    return REINS_OK;
}

reins_status flags_read(invocation *call, char **arguments, reins_error *error) {
    flag_list flags = {0};
    reins_status status = read_arguments(call, arguments, &flags, error);
    /* Switches first, since --no-escape bears on flags that stand before it. */
    for (int switches = 1; switches >= 0; switches--) {
        for (size_t i = 0; status == REINS_OK && i < flags.count; i++) {
            if ((option_table[flags.at[i].id].type == OPTION_SWITCH) == switches) {
                status = apply_flag(call, flags.at[i], error);
            }
        }
    }
    array_free(&flags);
    return status;
}
