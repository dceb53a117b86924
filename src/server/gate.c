#include "server/gate.h"

#include "core/error.h"
#include "core/slice.h"

#include <strings.h>
#include <unistd.h>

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

/* Without the port, and without the dot that may end a full name. */
static slice name_in(const char *authority) {
    slice name = {authority, authority[0] == '[' ? strlen(authority) : strcspn(authority, ":")};
    name.size -= slice_ends_with(name, ".");
    return name;
}

/* Beside --allowed-host, the server goes by its machine's name and by that of --host. */
static reins_status read_hosts(gate *self, const reins_options *options, reins_error *error) {
    TRY(split_entries(options, OPT_allowed_host, &self->hosts, error));
    for (size_t i = 0; i < string_list_count(&self->hosts); i++) {
        const char *host = string_list_get(&self->hosts, i).bytes;
        if (strcmp(host, "*") != 0 && strpbrk(host, "/* ")) {
            return error_input(error,
                               "--allowed-host takes a host's name, as in llm.example.org, or *, "
                               "not \"%.80s\"",
                               host);
        }
    }
    TRY(split_entries(options, OPT_host, &self->hosts, error));
    char machine[256] = "";
    (void)gethostname(machine, sizeof machine - 1);
    return string_list_add(&self->hosts, machine, strlen(machine)) ? REINS_OK : error_memory(error);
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
    return read_hosts(self, options, error);
}

void gate_free(gate *self) {
    string_list_free(&self->keys);
    string_list_free(&self->origins);
    string_list_free(&self->hosts);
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

static bool is_same_name(slice one, slice other) {
    return one.size == other.size && strncasecmp(one.bytes, other.bytes, one.size) == 0;
}

/* Whether it is an address, or under a top-level domain that the public DNS doesn't have. Docker's
 * host.docker.internal is. */
static bool is_private_name(slice name) {
    slice domain = slice_after_last(name, slice_of("."));
    domain = domain.bytes ? domain : name;
    return name.bytes[0] == '[' || strspn(name.bytes, "0123456789.") >= name.size ||
           is_same_name(domain, slice_of("localhost")) || is_same_name(domain, slice_of("local")) ||
           is_same_name(domain, slice_of("internal"));
}

static bool is_known_host(const gate *self, const char *host) {
    slice name = name_in(host);
    bool found = is_private_name(name);
    for (size_t i = 0; i < string_list_count(&self->hosts); i++) {
        const char *known = string_list_get(&self->hosts, i).bytes;
        found |= strcmp(known, "*") == 0 || is_same_name(name_in(known), name);
    }
    for (size_t i = 0; i < string_list_count(&self->origins); i++) {
        const char *authority = authority_of(string_list_get(&self->origins, i).bytes);
        found |= authority && is_same_name(name_in(authority), name);
    }
    return found;
}

bool gate_accepts_host(const gate *self, const http_call *call) {
    const char *host = http_header(call, "Host");
    return !host || !http_is_local(call->listener) || is_known_host(self, host) ||
           gate_key_number(self, call) > 0;
}

bool gate_accepts_origin(const gate *self, const http_call *call) {
    const char *origin = http_header(call, "Origin");
    if (!origin || is_named(self, origin)) {
        return true;
    }
    const char *host = http_header(call, "Host");
    const char *authority = authority_of(origin);
    return host && authority && strcasecmp(authority, host) == 0 &&
           (!http_is_local(call->listener) || is_known_host(self, host));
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
