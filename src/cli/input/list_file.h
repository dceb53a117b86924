/* Ban lists in files. */
#ifndef REINS_LIST_FILE_H
#define REINS_LIST_FILE_H

#include "core/options.h"

/* Adds the file's entries to banned_strings or banned_regex. */
reins_status list_file_load(const char *path, reins_options *options, option_id list,
                            reins_error *error);

#endif
