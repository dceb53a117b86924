#include "cli/input/text_file.h"

#include "core/error.h"
#include "core/slice.h"
#include "core/utf8.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

enum { FILE_BYTES_MAX = 32 << 20, CHUNK = 1 << 16 };

static const char *name_of(const char *path) {
    return path ? path : "standard input";
}

static reins_status read_all(FILE *file, const char *name, size_t limit, buffer *out,
                             reins_error *error) {
    do {
        char chunk[CHUNK];
        if (!buffer_append(out, chunk, fread(chunk, 1, sizeof chunk, file))) {
            return error_memory(error);
        }
        if (ferror(file)) {
            return error_input(error, "can't read %s: %s", name, strerror(errno));
        }
        if (out->count > limit) {
            return error_input(error, "%s is larger than %zu MiB", name, limit >> 20);
        }
    } while (!feof(file));
    return REINS_OK;
}

static reins_status read_up_to(const char *path, size_t limit, buffer *out, reins_error *error) {
    FILE *file = path ? fopen(path, "rb") : stdin;
    if (!file) {
        return error_input(error, "can't open %s: %s", path, strerror(errno));
    }
    reins_status status = read_all(file, name_of(path), limit, out, error);
    if (path) {
        (void)fclose(file);
    }
    return status;
}

reins_status file_read(const char *path, buffer *out, reins_error *error) {
    return read_up_to(path, FILE_BYTES_MAX, out, error);
}

reins_status text_file_read(const char *path, buffer *out, reins_error *error) {
    return text_file_read_up_to(path, FILE_BYTES_MAX, out, error);
}

reins_status text_file_read_up_to(const char *path, size_t limit, buffer *out, reins_error *error) {
    TRY(read_up_to(path, limit, out, error));
    size_t valid = strnlen(out->at, utf8_valid_prefix(out->at, out->count));
    if (valid < out->count) {
        size_t line = 1;
        for (size_t at = 0; at < valid; at++) {
            line += out->at[at] == '\n';
        }
        return error_input(error, "%s:%zu: byte 0x%02X is not UTF-8 text; save the file as UTF-8",
                           name_of(path), line, (uint8_t)out->at[valid]);
    }
    const char *rest = out->at + (slice_starts_with((slice){out->at, valid}, "\uFEFF") ? 3 : 0);
    size_t kept = 0;
    while (*rest) {
        rest += rest[0] == '\r' && rest[1] == '\n';
        size_t size = 1 + strcspn(rest + 1, "\r");
        memmove(out->at + kept, rest, size);
        kept += size;
        rest += size;
    }
    out->count = kept;
    out->at[kept] = '\0';
    return REINS_OK;
}

bool file_is_standard_input(const char *path) {
    struct stat input;
    struct stat file;
    return fstat(fileno(stdin), &input) == 0 && stat(path, &file) == 0 &&
           input.st_dev == file.st_dev && input.st_ino == file.st_ino;
}
