#include "cli/input/flags.h"
#include "cli/report.h"
#include "cli/usage/help.h"
#include "core/source_name.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_SIGNALLED = 128 };

const command commands[] = {
    {"run", COMMAND_RUN, NULL, "generate from -p, -f or a pipe; with no prompt, chat", command_run},
    {"check", COMMAND_CHECK, "FILE...", "report errors and likely mistakes in rules or a script",
     command_check},
    {"explain", COMMAND_EXPLAIN, NULL, "show what the controls would do to a given text",
     command_explain},
    {"serve", COMMAND_SERVE, NULL, "serve a model to chat front ends, agents and the playground",
     command_serve},
    {"phrases", COMMAND_PHRASES, "FILE...", "list the phrases that a model overuses in saved chats",
     command_phrases},
    {"bench", COMMAND_BENCH, NULL, "time the sampler and the bans beside libllama", command_bench},
    {"completion", 0, "bash|zsh|fish", "print the script that completes these commands in a shell",
     command_completion},
    {"man", 0, NULL, "print the manual page", command_man},
    {0},
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number) {
    interrupted = signal_number;
}

/* The first Ctrl-C winds down, and a second one ends the process at once. */
static void catch_interrupts(void) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static void explain_bus_error(int signal_number) {
    static const char message[] = "reins: error: a part of the model can't be read any more; its "
                                  "file was cut short or overwritten, or its disk has failed\n";
    (void)signal_number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILED);
}

/* The model's file is mapped into memory, so a failure to read it comes as this signal. */
static void catch_bus_errors(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = explain_bus_error}, NULL);
}

/* If a standard stream is closed, the next file to be opened takes its number and gets its text.
 * Opened the wrong way round, /dev/null holds the number, and any use of it still fails. */
static void reserve_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0) {
            (void)open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
        }
    }
}

static void print_usage(FILE *to) {
    (void)fputs("Exact control over what a language model writes.\n\n"
                "Usage: reins COMMAND [options]\n\n",
                to);
    for (const command *each = commands; each->name; each++) {
        (void)fprintf(to, "  %-12s%s\n", each->name, each->summary);
    }
    (void)fputs("\n`reins help COMMAND` has its examples and options.\n", to);
}

static void print_version(void) {
    printf("reins %s\n", reins_version());
}

const char *invocation_rules_name(const invocation *call, int32_t index) {
    const preset *owner = preset_with_rules(&call->preset, &index);
    return owner ? owner->path
           : call->rule_paths.at && (size_t)index < call->rule_paths.count
               ? call->rule_paths.at[index]
               : NULL;
}

void invocation_report(const invocation *call, FILE *to, const reins_error *finding) {
    if (preset_report(&call->preset, to, finding)) {
        return;
    }
    reins_error bare = *finding;
    source_name from =
        bare.line > 0 ? source_take_name(&bare) : (source_name){.option = OPT_script};
    bool is_extra = from.option == OPT_extra_scripts && call->extra_script_paths.at &&
                    (size_t)from.index < call->extra_script_paths.count;
    report_finding(to,
                   from.option == OPT_rules ? invocation_rules_name(call, from.index)
                   : is_extra               ? call->extra_script_paths.at[from.index]
                                            : call->script_path,
                   &bare);
}

static reins_status perform(invocation *call, char **arguments, reins_error *error) {
    if (!call->options) {
        return error_memory(error);
    }
    TRY(flags_read(call, arguments, error));
    if (options_on(call->options, OPT_help)) {
        const command *asked = call->command;
        printf("Usage: reins %s%s%s%s\n  %s\n", asked->name, asked->bit ? " [options]" : "",
               asked->operands ? " " : "", asked->operands ? asked->operands : "", asked->summary);
        help_print(primer_of(asked->name), asked->bit);
    } else if (options_on(call->options, OPT_version)) {
        print_version();
    } else {
        TRY(call->command->run(call, error));
    }
    return check_written(stdout, "the output", error);
}

static int exit_status_of(const command *chosen, char **arguments) {
    invocation call = {
        .command = chosen, .options = reins_options_new(), .interrupted = &interrupted};
    reins_error error = {0};
    catch_interrupts();
    catch_bus_errors();
    reins_status status = perform(&call, arguments, &error);
    if (!interrupted && status != REINS_OK && error.message[0] != '\0') {
        invocation_report(&call, stderr, &error);
    }
    preset_free(&call.preset);
    reins_options_free(call.options);
    array_free(&call.operands);
    array_free(&call.rule_paths);
    array_free(&call.extra_script_paths);
    if (interrupted) {
        report("interrupted");
        return EXIT_SIGNALLED + interrupted;
    }
    return status == REINS_OK ? 0 : status == REINS_ERROR_INPUT ? EXIT_BAD_INPUT : EXIT_FAILED;
}

static bool asks_for_help(const char *word) {
    return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

int main(int argc, char **argv) {
    reserve_standard_streams();
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    bool wants_help = asks_for_help(argv[1]);
    if (wants_help && (argc == 2 || argv[2][0] == '-' || asks_for_help(argv[2]))) {
        print_usage(stdout);
        return 0;
    }
    const char *name = argv[wants_help ? 2 : 1];
    for (const command *each = commands; each->name; each++) {
        if (strcmp(name, each->name) == 0) {
            return exit_status_of(each, wants_help ? (char *[]){"--help", NULL} : argv + 2);
        }
    }
    if (strcmp(name, "--version") == 0) {
        print_version();
        return 0;
    }
    report("error: unknown command \"%.80s\"; see `reins --help`", name);
    return EXIT_BAD_INPUT;
}
