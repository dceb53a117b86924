#include "cli/terminal.h"

#include "core/array.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool is_terminal(FILE *file) {
    return isatty(fileno(file));
}

bool terminal_is_capable(FILE *file) {
    const char *kind = getenv("TERM");
    return is_terminal(file) && kind && kind[0] != '\0' && strcmp(kind, "dumb") != 0;
}

bool terminal_has_styles(FILE *file) {
    const char *refusal = getenv("NO_COLOR");
    return (!refusal || refusal[0] == '\0') && terminal_is_capable(file);
}

void terminal_style(FILE *file, const char *style) {
    if (terminal_has_styles(file)) {
        (void)fputs(style, file);
    }
}

const char *style_of_phase(int32_t phase) {
    static const char *const colours[] = {"\033[36m", "\033[33m", "\033[32m", "\033[35m",
                                          "\033[94m"};
    return phase <= 1 ? "" : colours[(size_t)(phase - 2) % COUNT_OF(colours)];
}

int terminal_width(FILE *file) {
    struct winsize size;
    return ioctl(fileno(file), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
