#include "cli/input/list_file.h"

#include "cli/input/text_file.h"
#include "cli/report.h"
#include "request/list_text.h"

reins_status list_file_load(const char *path, reins_options *options, option_id list,
                            reins_error *error) {
    size_t before = string_list_count(&options->texts[list]);
    buffer text = {0};
    reins_status status = text_file_read(path, &text, error);
    if (status == REINS_OK) {
        status = list_text_load(path, (slice){text.at, text.count}, options, list, error);
    }
    array_free(&text);
    if (status == REINS_OK && string_list_count(&options->texts[list]) == before) {
        report("warning: %s has no entries", path);
    }
    return status;
}
