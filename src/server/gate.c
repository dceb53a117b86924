#include "server/gate.h"

#include "core/error.h"
#include "core/slice.h"

#include <strings.h>

static reins_status split_entries(const reins_options *options, option_id id, string_list *out,
                                  reins_error *error) {
    for (size_t i = 0; i < string_list_count(&options->texts[id]); i++) {
        slice rest = string_list_get(&options->texts[id], i);
        for (slice entry; slice_split(&rest, ",", &entry);) {
            entry = slice_trim(entry);
            entry.size -= id == OPT_cors_origin && slice_ends_with(entry, "/");
            if (entry.size > 0 && !string_list_add(out, entry.bytes, entry.size)) {
                return error_memory(error);
            }
        }
    }
    return REINS_OK;
}

/* What follows the scheme, or NULL. */
static const char *authority_of(const char *origin) {
    const char *mark = strstr(origin, "://");
    return mark ? mark + strlen("://") : NULL;
}

reins_status gate_read(gate *self, const reins_options *options, reins_error *error) {
    TRY(split_entries(options, OPT_api_key, &self->keys, error));
    if (options->given[OPT_api_key] && string_list_count(&self->keys) == 0) {
        return error_input(error, "--api-key holds no key");
    }
    TRY(split_entries(options, OPT_cors_origin, &self->origins, error));
    for (size_t i = 0; i < string_list_count(&self->origins); i++) {
        const char *origin = string_list_get(&self->origins, i).bytes;
        const char *authority = authority_of(origin);
        if (authority ? strpbrk(authority, "/*") != NULL
                      : strcmp(origin, "*") != 0 && strcmp(origin, "null") != 0) {
            return error_input(error,
                               "--cors-origin takes a scheme and a host, as in "
                               "https://example.org:8443, or null or *, not \"%.80s\"",
                               origin);
        }
    }
    return REINS_OK;
}

void gate_free(gate *self) {
    string_list_free(&self->keys);
    string_list_free(&self->origins);
}

/* In a time that doesn't tell how much of a key was right. */
static size_t number_of(const gate *self, slice offered) {
    size_t found = 0;
    for (size_t i = 0; i < string_list_count(&self->keys); i++) {
        slice key = string_list_get(&self->keys, i);
        volatile size_t difference = key.size ^ offered.size;
        for (size_t at = 0; at < offered.size; at++) {
            difference |= (uint8_t)(offered.bytes[at] ^ key.bytes[at % key.size]);
        }
        found = difference == 0 ? i + 1 : found;
    }
    return found;
}

size_t gate_key_number(const gate *self, const http_call *call) {
    static const char scheme[] = "Bearer ";
    const char *authorization = http_header(call, "Authorization");
    const char *plain = http_header(call, "X-Api-Key");
    if (authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0) {
        authorization += strlen(scheme);
    }
    size_t number = authorization ? number_of(self, slice_trim(slice_of(authorization))) : 0;
    return number == 0 && plain ? number_of(self, slice_trim(slice_of(plain))) : number;
}

bool gate_accepts_key(const gate *self, const http_call *call) {
    return string_list_count(&self->keys) == 0 || gate_key_number(self, call) > 0;
}

static bool is_named(const gate *self, const char *origin) {
    bool found = false;
    for (size_t i = 0; i < string_list_count(&self->origins); i++) {
        const char *named = string_list_get(&self->origins, i).bytes;
        found |= strcmp(named, "*") == 0 || strcasecmp(named, origin) == 0;
    }
    return found;
}

/* Anyone can point a name of their own at 127.0.0.1, and their page then has this server's origin.
 */
static bool is_safe_host(const char *host) {
    size_t size = strcspn(host, ":");
    return host[0] == '[' || strspn(host, "0123456789.") == size ||
           slice_is_name((slice){host, size}, slice_of("localhost"));
}

bool gate_accepts_origin(const gate *self, const http_call *call) {
    const char *origin = http_header(call, "Origin");
    if (!origin || is_named(self, origin)) {
        return true;
    }
    const char *host = http_header(call, "Host");
    const char *authority = authority_of(origin);
    return host && authority && strcasecmp(authority, host) == 0 &&
           (!http_is_local(call->listener) || is_safe_host(host));
}

void gate_add_headers(const gate *self, http_call *call) {
    const char *origin = http_header(call, "Origin");
    if (string_list_count(&self->origins) > 0) {
        http_add_header(call, "Vary", "Origin");
    }
    if (!origin || !is_named(self, origin)) {
        return;
    }
    http_add_header(call, "Access-Control-Allow-Origin", origin);
    if (strcmp(call->method, "OPTIONS") == 0) {
        http_add_header(call, "Access-Control-Allow-Methods", "GET, POST");
        http_add_header(call, "Access-Control-Allow-Headers",
                        http_header(call, "Access-Control-Request-Headers"));
        http_add_header(call, "Access-Control-Max-Age", "600");
    }
}
