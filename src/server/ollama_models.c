/* How Ollama's API describes models: /api/tags, /api/ps, /api/show and /api/version. */
#include "chat/fields.h"
#include "chat/thinking.h"
#include "core/error.h"
#include "server/routes.h"

#include <inttypes.h>
#include <time.h>
#include <xxhash.h>

/* Clients choose their features by it. This release has thinking, tool streams and logprobs. */
#define OLLAMA_VERSION "0.12.11"

json_t *ollama_time_json(json_int_t seconds) {
    struct tm parts;
    char text[sizeof "2000-01-01T00:00:00Z"];
    return gmtime_r(&(time_t){(time_t)seconds}, &parts) &&
                   strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts) > 0
               ? json_string(text)
               : NULL;
}

static json_t *details_json(const model_facts *facts) {
    bool is_large = facts->parameters >= 1000000000;
    json_t *size = json_sprintf(is_large ? "%.1fB" : "%.2fM",
                                (double)facts->parameters / (is_large ? 1e9 : 1e6));
    return json_pack("{ss ss ss s[s] so ss}", "parent_model", "", "format", "gguf", "family",
                     facts->architecture, "families", facts->architecture, "parameter_size", size,
                     "quantization_level", facts->file_type);
}

static json_t *capabilities_json(const server *at) {
    const backend *model = at->setup.model;
    const template_profile *profile = at->planner.profile;
    bool has_tools = profile->can.tools || profile->for_tools;
    bool reasons = thinking_tags(at->setup.defaults, model->vocab).size > 0;
    return json_pack("[s s* s* s* s*]", "completion", has_tools ? "tools" : NULL,
                     reasons ? "thinking" : NULL, model->read_image ? "vision" : NULL,
                     model->infill.exist ? "insert" : NULL);
}

/* The digest only tells the entries apart: hashing the weights would take minutes. */
static json_t *entry_json(const server *at, const char *preset) {
    const model_facts *facts = &at->setup.model->facts;
    json_t *name = server_model_id(at, preset);
    XXH128_hash_t digest =
        XXH3_128bits_withSeed(string_of(name).bytes, string_of(name).size, (uint64_t)facts->bytes);
    return json_pack("{sO so so sI so so so}", "name", name, "model", name, "modified_at",
                     ollama_time_json(at->started), "size", (json_int_t)facts->bytes, "digest",
                     json_sprintf("%016" PRIx64 "%016" PRIx64, digest.high64, digest.low64),
                     "details", details_json(facts), "capabilities", capabilities_json(at));
}

reins_status route_ollama_tags(http_request *self, reins_error *error) {
    json_t *models = json_pack("[o]", entry_json(self->server, NULL));
    const char *preset;
    json_t *text;
    json_object_foreach(self->server->presets, preset, text) {
        json_array_append_new(models, entry_json(self->server, preset));
    }
    return http_request_send(self, json_pack("{so}", "models", models), error);
}

reins_status route_ollama_running(http_request *self, reins_error *error) {
    json_t *loaded =
        object_with(entry_json(self->server, NULL),
                    json_pack("{ss si}", "expires_at", "2318-01-01T00:00:00Z", "context_length",
                              self->server->setup.model->context_size));
    return http_request_send(self, json_pack("{s[o]}", "models", loaded), error);
}

/* Clients size their prompts by the context length, so it is the server's and not the model's. */
reins_status route_ollama_show(http_request *self, reins_error *error) {
    const server *at = self->server;
    const backend *model = at->setup.model;
    const char *architecture = model->facts.architecture;
    json_t *info = json_pack("{ss ss sI s+i s+I}", "general.architecture", architecture,
                             "general.basename", server_model_name(at), "general.parameter_count",
                             (json_int_t)model->facts.parameters, architecture, ".context_length",
                             model->context_size, architecture, ".embedding_length",
                             (json_int_t)model->facts.width);
    json_t *shown =
        json_pack("{ss so so so so so so}", "modelfile", "", "parameters",
                  json_sprintf("num_ctx %d", model->context_size), "template",
                  json_of_bytes(template_profile_source(at->planner.profile)), "details",
                  details_json(&model->facts), "model_info", info, "capabilities",
                  capabilities_json(at), "modified_at", ollama_time_json(at->started));
    return http_request_send(self, shown, error);
}

reins_status route_ollama_version(http_request *self, reins_error *error) {
    return http_request_send(
        self, json_pack("{ss ss}", "version", OLLAMA_VERSION, "build", SERVER_BUILD), error);
}
