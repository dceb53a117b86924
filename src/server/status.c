/* GET /health, /v1/models, /props and /slots */
#include "core/error.h"
#include "core/slice.h"
#include "server/presets.h"
#include "server/routes.h"
#include "server/settings.h"

reins_status route_health(http_request *self, reins_error *error) {
    const server *at = self->server;
    if (at->stage == STAGE_DRAINING) {
        return http_request_refuse(self, REFUSED_UNAVAILABLE, error, SHUTTING_DOWN);
    }
    double seconds = scheduler_step_ms(at->scheduler) / 1e3;
    return seconds > options_int(at->setup.defaults, OPT_health_timeout)
               ? http_request_refuse(self, REFUSED_UNAVAILABLE, error,
                                     "the engine has been at one step for %.0f s", seconds)
               : http_request_send(self, json_pack("{ss}", "status", "ok"), error);
}

static json_t *model_of(const server *at, const char *preset) {
    const backend *model = at->setup.model;
    const model_facts *facts = &model->facts;
    json_t *meta = json_pack(
        "{sI si si sI sI sI sI ss}", "vocab_type", (json_int_t)facts->vocab_type, "n_vocab",
        model->vocab->count, "n_ctx", model->context_size, "n_ctx_train",
        (json_int_t)facts->trained_context, "n_embd", (json_int_t)facts->width, "n_params",
        (json_int_t)facts->parameters, "size", (json_int_t)facts->bytes, "ftype", facts->file_type);
    bool has_aliases = at->setup.defaults->given[OPT_alias] && !preset;
    return json_pack("{so so s[] ss sI ss so s{s[s s*] s[s]}}", "id", server_model_id(at, preset),
                     "aliases", has_aliases ? json_deep_copy(at->names) : json_array(), "tags",
                     "object", "model", "created", at->started, "owned_by", "reins", "meta", meta,
                     "architecture", "input_modalities", "text", model->read_image ? "image" : NULL,
                     "output_modalities", "text");
}

/* llama-server gives Ollama's list beside OpenAI's. */
static json_t *as_ollama_lists_it(const server *at, const char *preset) {
    json_t *name = server_model_id(at, preset);
    json_t *details =
        json_pack("{ss ss ss s[s] ss ss}", "parent_model", "", "format", "gguf", "family", "",
                  "families", "", "parameter_size", "", "quantization_level", "");
    return json_pack("{sO so ss ss ss ss ss s[s] s[s s*] ss so}", "name", name, "model", name,
                     "modified_at", "", "size", "", "digest", "", "type", "model", "description",
                     "", "tags", "", "capabilities", "completion",
                     at->setup.model->read_image ? "multimodal" : NULL, "parameters", "", "details",
                     details);
}

reins_status route_models(http_request *self, reins_error *error) {
    const server *at = self->server;
    json_t *data = json_pack("[o]", model_of(at, NULL));
    json_t *models = json_pack("[o]", as_ollama_lists_it(at, NULL));
    const char *preset;
    json_t *text;
    json_object_foreach(at->presets, preset, text) {
        json_array_append_new(data, model_of(at, preset));
        json_array_append_new(models, as_ollama_lists_it(at, preset));
    }
    return http_request_send(
        self, json_pack("{ss so so}", "object", "list", "data", data, "models", models), error);
}

reins_status route_model(http_request *self, reins_error *error) {
    const char *asked = self->call->path + self->server->prefix.count + strlen("/v1/models/");
    for (size_t i = 0; i < json_array_size(self->server->names); i++) {
        const char *name = json_string_value(json_array_get(self->server->names, i));
        const char *rest = slice_starts_with(slice_of(asked), name) ? asked + strlen(name) : "-";
        const char *preset =
            *rest == ':' ? presets_find(self->server->presets, slice_of(rest + 1)) : NULL;
        if (*rest == '\0' || preset) {
            return http_request_send(self, model_of(self->server, preset), error);
        }
    }
    return http_request_refuse(self, REFUSED_PATH, error,
                               "there is no model \"%.80s\", only \"%.80s\"", asked,
                               server_model_name(self->server));
}

reins_status route_props(http_request *self, reins_error *error) {
    const server *at = self->server;
    const backend *model = at->setup.model;
    const reins_options *defaults = at->setup.defaults;
    json_t *settings = json_pack("{so si}", "params",
                                 settings_of_numbers(defaults->number, order_of_options(defaults)),
                                 "n_ctx", model->context_size);
    json_t *props = json_pack(
        "{so si ss so ss s{sb sb sb} ss sb sb sb so so so so ss sb sb}",
        "default_generation_settings", settings, "total_slots", model->sequence_count,
        "model_alias", server_model_name(at), "model_path",
        json_of_bytes(slice_of(at->setup.model_path)), "model_ftype", model->facts.file_type,
        "modalities", "vision", model->read_image != NULL, "video", false, "audio", false,
        "media_marker", MEDIA_MARKER, "endpoint_slots", options_on(defaults, OPT_slots),
        "endpoint_props", false, "endpoint_metrics", options_on(defaults, OPT_metrics),
        "chat_template", json_of_bytes(template_profile_source(at->planner.profile)),
        "chat_template_caps", template_profile_abilities(at->planner.profile), "bos_token",
        json_of_bytes(model->chat.bos), "eos_token", json_of_bytes(model->chat.eos), "build_info",
        SERVER_BUILD, "is_sleeping", false, "reproducible", model->is_reproducible);
    return http_request_send(self, props, error);
}

static json_t *slot_of(const server *at, int32_t index) {
    slot_state state = scheduler_slot(at->scheduler, index);
    json_t *slot = json_pack("{si si sb sb}", "id", index, "n_ctx", at->setup.model->context_size,
                             "speculative", at->setup.model->can_rewind && state.drafts,
                             "is_processing", state.is_busy);
    if (state.task_number > 0) {
        int32_t most = (int32_t)state.numbers[OPT_max_tokens];
        json_object_update_new(
            slot,
            json_pack("{sI si si si so s[{sb si si}]}", "id_task", (json_int_t)state.task_number,
                      "n_prompt_tokens", state.prompt_length, "n_prompt_tokens_cache",
                      state.prompt_cached, "n_prompt_tokens_processed", state.prompt_decoded,
                      "params", settings_of_numbers(state.numbers, state.samplers), "next_token",
                      "has_next_token", state.is_busy, "n_remain",
                      most < 0 ? -1 : most - state.generated, "n_decoded", state.generated));
    }
    return slot;
}

reins_status route_slots(http_request *self, reins_error *error) {
    if (!options_on(self->server->setup.defaults, OPT_slots)) {
        return http_request_refuse(self, REFUSED_UNSUPPORTED, error,
                                   "/slots is off, by --no-slots");
    }
    int32_t count = self->server->setup.model->sequence_count;
    if (http_argument(self->call, "fail_on_no_slot") &&
        scheduler_count(self->server->scheduler).running == count) {
        return http_request_refuse(self, REFUSED_UNAVAILABLE, error, "no slot is free");
    }
    json_t *all = json_array();
    for (int32_t index = 0; index < count; index++) {
        json_array_append_new(all, slot_of(self->server, index));
    }
    return http_request_send(self, all, error);
}
