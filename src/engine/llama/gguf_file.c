#include "engine/llama/gguf_file.h"

#include "core/slice.h"
#include "engine/llama/log.h"

#include <errno.h>
#include <gguf.h>
#include <limits.h>
#include <llama.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

static reins_status check_start(const char *kind, const char *path, size_t *file_size,
                                reins_error *error) {
    struct stat status;
    if (stat(path, &status) != 0) {
        return error_input(error, "can't open the %s %s: %s", kind, path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return error_input(error, "the %s %s is a %s, not a GGUF file", kind, path,
                           S_ISDIR(status.st_mode) ? "directory" : "pipe or device");
    }
    FILE *file = fopen(path, "rb");
    if (!file) {
        return error_input(error, "can't open the %s %s: %s", kind, path, strerror(errno));
    }
    char magic[sizeof GGUF_MAGIC - 1];
    size_t size = fread(magic, 1, sizeof magic, file);
    (void)fclose(file);
    if (size == 0) {
        return error_input(error, "the %s %s is empty", kind, path);
    }
    if (memcmp(magic, GGUF_MAGIC, size) != 0) {
        return error_input(error, "the %s %s is not a GGUF file", kind, path);
    }
    *file_size = (size_t)status.st_size;
    return REINS_OK;
}

reins_status gguf_file_check(const char *kind, const char *path, reins_error *error) {
    size_t size = 0;
    return check_start(kind, path, &size, error);
}

static reins_status refuse_header(const char *kind, const char *path, reins_error *error) {
    const char *reason = log_reason();
    /* Whole files of another format version, or with a fork's quantisations, also fail here. */
    if (strstr(reason, "invalid ggml type") || strstr(reason, "version")) {
        return error_input(error, "the %s %s is in a format that this libllama can't read: %s",
                           kind, path, reason);
    }
    return error_input(error, "the %s %s is truncated or damaged in its header: %s", kind, path,
                       reason);
}

static size_t expected_size(const struct gguf_context *header) {
    size_t size = 0;
    for (int64_t i = 0; i < gguf_get_n_tensors(header); i++) {
        size_t start = gguf_get_data_offset(header) + gguf_get_tensor_offset(header, i);
        size = MAX(size, start + gguf_get_tensor_size(header, i));
    }
    return size;
}

static int32_t part_count(const struct gguf_context *header) {
    int64_t key = gguf_find_key(header, "split.count");
    bool split = key >= 0 && gguf_get_kv_type(header, key) == GGUF_TYPE_UINT16;
    return split ? gguf_get_val_u16(header, key) : 1;
}

static reins_status sample_weights(const char *kind, const char *path, size_t start, size_t end,
                                   uint64_t *sum, reins_error *error) {
    enum { PLACES = 1000, PLACE_BYTES = 1024 };
    FILE *file = fopen(path, "rb");
    bool is_read = file != NULL;
    for (size_t i = 0; is_read && i < PLACES && start < end; i++) {
        unsigned char bytes[PLACE_BYTES];
        size_t at = start + (end - start) / PLACES * i;
        size_t size = MIN(sizeof bytes, end - at);
        is_read = fseeko(file, (off_t)at, SEEK_SET) == 0 && fread(bytes, 1, size, file) == size;
        *sum = is_read ? XXH3_64bits_withSeed(bytes, size, *sum) : 0;
    }
    if (file) {
        (void)fclose(file);
    }
    return is_read ? REINS_OK : error_input(error, "can't read the %s %s", kind, path);
}

/* `sum` may be NULL. */
static reins_status diagnose_part(const char *kind, const char *path, int32_t *parts, uint64_t *sum,
                                  reins_error *error) {
    size_t size = 0;
    TRY(check_start(kind, path, &size, error));
    log_forget();
    struct gguf_context *header =
        gguf_init_from_file(path, (struct gguf_init_params){.no_alloc = true});
    if (!header) {
        return refuse_header(kind, path, error);
    }
    size_t expected = expected_size(header);
    size_t start = gguf_get_data_offset(header);
    *parts = part_count(header);
    gguf_free(header);
    if (size < expected) {
        return error_input(error, "the %s %s is truncated: it has %zu of its %zu bytes", kind, path,
                           size, expected);
    }
    return sum ? sample_weights(kind, path, start, expected, sum, error) : REINS_OK;
}

reins_status gguf_file_diagnose(const char *kind, const char *path, reins_error *error) {
    return gguf_file_checksum(kind, path, NULL, error);
}

reins_status gguf_file_checksum(const char *kind, const char *path, uint64_t *sum,
                                reins_error *error) {
    int32_t parts = 1;
    TRY(diagnose_part(kind, path, &parts, sum, error));
    char prefix[PATH_MAX];
    if (parts > 1 && llama_split_prefix(prefix, sizeof prefix, path, 0, parts) > 0) {
        for (int32_t i = 1; i < parts; i++) {
            char part[PATH_MAX];
            int32_t ignored = 0;
            llama_split_path(part, sizeof part, prefix, i, parts);
            TRY(diagnose_part("model's part", part, &ignored, sum, error));
        }
    }
    return REINS_OK;
}

bool gguf_file_has_tested_head(const char *path) {
    static const char *const keys[] = {"qwen35.nextn_predict_layers",
                                       "qwen35moe.nextn_predict_layers"};
    struct gguf_context *file =
        gguf_init_from_file(path, (struct gguf_init_params){.no_alloc = true});
    if (!file) {
        return false;
    }
    bool is_announced = false;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        int64_t key = gguf_find_key(file, keys[i]);
        is_announced |= key >= 0 && gguf_get_kv_type(file, key) == GGUF_TYPE_UINT32 &&
                        gguf_get_val_u32(file, key) > 0;
    }
    /* Some files announce a layer that was left out. A split file's is in its last part. */
    bool is_there = gguf_find_key(file, "split.count") >= 0;
    for (int64_t i = 0; i < gguf_get_n_tensors(file); i++) {
        is_there |= strstr(gguf_get_tensor_name(file, i), ".nextn.eh_proj.") != NULL;
    }
    gguf_free(file);
    return is_announced && is_there;
}
