/* reins serve */
#include "chat/thinking.h"
#include "cli/input/preset_folder.h"
#include "cli/input/text_file.h"
#include "cli/report.h"
#include "cli/session.h"
#include "core/clock.h"
#include "core/slice.h"
#include "server/server.h"

/* Once the model is loaded, signals set these, since `interrupted` would cut a forward pass short.
 */
static volatile sig_atomic_t draining, stopping;

static void note_signal(int signal_number) {
    stopping = draining || signal_number == SIGINT;
    draining = 1;
}

static void handle_signals(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static void pause_briefly(void) {
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
}

static void serve_until_signalled(server *running, const reins_options *options) {
    handle_signals(note_signal);
    report("listening on %s", server_url(running));
    report_never_wait();
    while (!draining) {
        pause_briefly();
    }
    server_drain(running);
    int32_t seconds = options_int(options, OPT_drain_timeout);
    if (!stopping && !server_is_idle(running)) {
        report("open requests have %d s to finish; another signal ends them now", seconds);
    }
    for (double until = clock_ms() + seconds * 1e3;
         !stopping && !server_is_idle(running) && clock_ms() < until;) {
        pause_briefly();
    }
    handle_signals(SIG_DFL);
}

static reins_status read_key_file(reins_options *options, const char *path, reins_error *error) {
    size_t before = string_list_count(&options->texts[OPT_api_key]);
    buffer text = {0};
    reins_status status = text_file_read(path, &text, error);
    for (slice rest = {text.at, text.count}, line;
         status == REINS_OK && slice_line(&rest, &line);) {
        line = slice_trim(line);
        if (line.size > 0 && line.bytes[0] != '#') {
            status = options_set(options, OPT_api_key, line, error);
        }
    }
    array_free(&text);
    if (status == REINS_OK && string_list_count(&options->texts[OPT_api_key]) == before) {
        return error_input(error, "%s holds no key", path);
    }
    return status;
}

static reins_status read_defaults(invocation *call, reins_error *error) {
    reins_options *options = call->options;
    TRY(preset_load(&call->preset, options, stderr, error));
    preset_leave_out(&call->preset, "prompt " PRESET_CHAT_FIELDS, "each request brings its own");
    const string_list *key_files = &options->texts[OPT_api_key_file];
    for (size_t i = 0; i < string_list_count(key_files); i++) {
        TRY(read_key_file(options, string_list_get(key_files, i).bytes, error));
    }
    TRY(grammar_source_read(&(grammar_source){0}, call, error));
    json_t *variables = NULL;
    const char *name = call->preset.gave[OPT_chat_template_kwargs] ? "chat_template_kwargs"
                                                                   : "--chat-template-kwargs";
    reins_status status = thinking_read_variables(options, name, &variables, error);
    json_decref(variables);
    return status;
}

static reins_status serve(invocation *call, session *loaded, json_t *presets, server **running,
                          reins_error *error) {
    TRY(read_defaults(call, error));
    const string_list *folders = &call->options->texts[OPT_preset_dir];
    for (size_t i = 0; i < string_list_count(folders); i++) {
        TRY(preset_folder_read(string_list_get(folders, i).bytes, presets, error));
    }
    /* First, so that a port in use costs no wait for the model. */
    TRY(server_listen(call->options, report_note, running, error));
    TRY(session_open(loaded, call, false, error));
    server_setup setup = {loaded->model, loaded->draft_model, call->options, loaded->model_path.at,
                          presets};
    TRY(server_start(*running, setup, error));
    if (!*call->interrupted) {
        serve_until_signalled(*running, call->options);
    }
    return REINS_OK;
}

reins_status command_serve(invocation *call, reins_error *error) {
    session loaded = {0};
    server *running = NULL;
    /* A log that nobody reads any more must not end the server. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    json_t *presets = json_object();
    reins_status status =
        presets ? serve(call, &loaded, presets, &running, error) : error_memory(error);
    server_close(running);
    json_decref(presets);
    session_close(&loaded);
    return status;
}
