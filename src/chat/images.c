#include "chat/images.h"

#include "chat/fields.h"
#include "chat/rust/exports.h"
#include "core/error.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <strings.h>
#include <sys/random.h>

/* A mark is the list's, then the image's index in two digits, then this. */
#define MARK_END "__>"
enum { INDEX_DIGITS = 2 };
_Static_assert(IMAGES_MAX <= 100, "an index has two digits");

reins_status images_add(image_list *self, given_image image, buffer *text, reins_error *error) {
    if (self->all.count == IMAGES_MAX) {
        return error_input(error, "a request can have at most %d images", IMAGES_MAX);
    }
    if ((image.is_base64 ? image.data.size / 4 * 3 : image.data.size) > IMAGE_BYTES_MAX) {
        return error_input(error, "image %zu is larger than %d MiB", self->all.count + 1,
                           IMAGE_BYTES_MAX >> 20);
    }
    if (self->all.count == 0) {
        uint64_t bits;
        if (getentropy(&bits, sizeof bits) != 0) {
            return error_failed(error, "the system has no random numbers to give");
        }
        (void)snprintf(self->mark, sizeof self->mark, "<__media_%016" PRIx64 "_", bits);
    }
    char mark[2 * sizeof self->mark];
    int size = snprintf(mark, sizeof mark, "%s%02zu" MARK_END, self->mark, self->all.count);
    return array_push(&self->all, image) && buffer_append(text, mark, (size_t)size)
               ? REINS_OK
               : error_memory(error);
}

reins_status images_add_inline(image_list *self, slice data, buffer *text, reins_error *error) {
    data = slice_strip_start(data);
    bool is_data_url = data.size > strlen("data:") && strncasecmp(data.bytes, "data:", 5) == 0;
    const char *comma = is_data_url ? memchr(data.bytes, ',', data.size) : NULL;
    if (comma) {
        data = slice_from(data, (size_t)(comma + 1 - data.bytes));
    } else if (memchr(data.bytes, ':', data.size)) {
        return error_input(error,
                           "image %zu: Reins opens no URL; send the image itself, as "
                           "data:image/png;base64,...",
                           self->all.count + 1);
    }
    return images_add(self, (given_image){data, .is_base64 = true}, text, error);
}

reins_status images_add_array(image_list *self, const json_t *array, const char *name, buffer *text,
                              reins_error *error) {
    for (size_t i = 0; array && i < (json_is_array(array) ? json_array_size(array) : 1); i++) {
        const json_t *entry = json_array_get(array, i);
        TRY(json_is_string(entry)
                ? images_add_inline(self, string_of(entry), text, error)
                : error_input(error, "%s must be an array of base64 strings", name));
    }
    return REINS_OK;
}

/* ---- Marks ---- */

bool images_find(const image_list *self, slice text, image_place *found) {
    size_t size = self && self->all.count > 0 ? strlen(self->mark) : 0;
    const char *at =
        size > 0 && text.size > 0 ? memmem(text.bytes, text.size, self->mark, size) : NULL;
    if (!at) {
        return false;
    }
    found->start = (size_t)(at - text.bytes);
    found->end = found->start + size + INDEX_DIGITS + strlen(MARK_END);
    /* A template may have cut it short. */
    if (found->end > text.size || !isdigit((uint8_t)at[size]) || !isdigit((uint8_t)at[size + 1])) {
        return false;
    }
    found->index = 10 * (size_t)(at[size] - '0') + (size_t)(at[size + 1] - '0');
    return found->index < self->all.count;
}

size_t images_count_marks(const image_list *self, slice text) {
    size_t count = 0;
    for (image_place place; images_find(self, text, &place); text = slice_from(text, place.end)) {
        count++;
    }
    return count;
}

reins_status images_put_at_markers(const image_list *self, slice marks, slice text, buffer *out,
                                   reins_error *error) {
    for (image_place place;; marks = slice_from(marks, place.end)) {
        const char *marker = memmem(text.bytes, text.size, MEDIA_MARKER, strlen(MEDIA_MARKER));
        if (images_find(self, marks, &place) != (marker != NULL)) {
            return error_input(error, "the prompt must have one " MEDIA_MARKER " for each image");
        }
        size_t before = marker ? (size_t)(marker - text.bytes) : text.size;
        if (!buffer_append(out, text.bytes, before) ||
            (marker && !buffer_append(out, marks.bytes, place.end))) {
            return error_memory(error);
        }
        if (!marker) {
            return REINS_OK;
        }
        text = slice_from(text, before + strlen(MEDIA_MARKER));
    }
}

bool images_show_marks(const image_list *self, slice text, buffer *out) {
    for (image_place place; images_find(self, text, &place); text = slice_from(text, place.end)) {
        if (!buffer_append(out, text.bytes, place.start) ||
            !buffer_append(out, MEDIA_MARKER, strlen(MEDIA_MARKER))) {
            return false;
        }
    }
    return buffer_append(out, text.bytes, text.size);
}

/* ---- Decoding ---- */

typedef struct {
    backend *model;
    input_sequence *prompt;
    uint32_t size[2];
    reins_status status;
    reins_error cause;
} decoding;

static void take_pixels(void *user, slice rgb) {
    decoding *self = user;
    uint32_t width = self->size[0];
    uint32_t height = self->size[1];
    if (MAX(width, height) > (uint64_t)IMAGE_ASPECT_MAX * MIN(width, height)) {
        self->status = error_input(
            &self->cause, "it has %u x %u pixels; one side may be at most %d times the other",
            width, height, IMAGE_ASPECT_MAX);
    } else if (self->model->read_image) {
        self->status = self->model->read_image(self->model, (image_pixels){width, height, rgb},
                                               self->prompt, &self->cause);
    }
}

static void take_fault(void *user, int32_t line, slice message) {
    (void)line;
    decoding *self = user;
    self->status = error_input(&self->cause, "%.*s", (int)message.size, message.bytes);
}

reins_status images_read(const image_list *self, size_t index, backend *model,
                         input_sequence *prompt, uint64_t *pixel_count, reins_error *error) {
    /* A small file can decode to hundreds of megabytes, so only one does at a time. */
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    /* `check` opens only the vocabulary, which has no context. It can still try the file. */
    if (!model->read_image && model->context_size > 0) {
        return error_input(error, "image input is not supported: the model has no projector; give "
                                  "it one with --mmproj");
    }
    given_image image = self->all.at[index];
    decoding read = {.model = model, .prompt = prompt};
    pthread_mutex_lock(&turn);
    picture_decode(image.data, image.is_base64, IMAGE_PIXELS_MAX, read.size,
                   &(rust_reply){&read, take_pixels, take_fault});
    pthread_mutex_unlock(&turn);
    *pixel_count += (uint64_t)read.size[0] * read.size[1];
    if (read.status == REINS_OK) {
        return *pixel_count <= IMAGES_PIXELS_MAX
                   ? REINS_OK
                   : error_input(error, "the images have more than %d pixels together",
                                 IMAGES_PIXELS_MAX);
    }
    return image.name
               ? error_set(error, read.status, "%s: %s", image.name, read.cause.message)
               : error_set(error, read.status, "image %zu: %s", index + 1, read.cause.message);
}
