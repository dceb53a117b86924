/* The images of a request, still undecoded. A mark stands for each in the text, and follows it
 * through the chat template. The marks are random, so no text can forge one. */
#ifndef REINS_IMAGES_H
#define REINS_IMAGES_H

#include "engine/backend.h"

#include <jansson.h>

enum {
    IMAGES_MAX = 100,
    IMAGE_BYTES_MAX = 20 << 20,
    IMAGE_PIXELS_MAX = 50000000,
    IMAGES_PIXELS_MAX = 400000000, /* of one request */
    IMAGE_ASPECT_MAX = 200,        /* one side to the other */
};

/* What stands for an image in llama.cpp's raw prompts. */
#define MEDIA_MARKER "<__media__>"

typedef struct {
    slice data; /* borrowed */
    bool is_base64;
    const char *name; /* for messages; NULL calls it by its number */
} given_image;

/* Zeroed, it is empty. */
typedef struct {
    ARRAY(given_image) all;
    char mark[32]; /* how each one's mark starts */
} image_list;

/* Adds an image, and appends its mark to `text`. */
reins_status images_add(image_list *self, given_image image, buffer *text, reins_error *error);

/* The same for base64, bare or in a data: URL. Any other URL is refused. */
reins_status images_add_inline(image_list *self, slice data, buffer *text, reins_error *error);

/* Adds an image for each entry of a JSON array of such strings, which may be NULL. Messages call it
 * `name`. */
reins_status images_add_array(image_list *self, const json_t *array, const char *name, buffer *text,
                              reins_error *error);

typedef struct {
    size_t start, end; /* of the mark in the text */
    size_t index;
} image_place;

/* Finds the first mark. `self` may be NULL. */
bool images_find(const image_list *self, slice text, image_place *found);
size_t images_count_marks(const image_list *self, slice text);

/* Appends the text with the next of `marks` in place of each MEDIA_MARKER. They must be as many. */
reins_status images_put_at_markers(const image_list *self, slice marks, slice text, buffer *out,
                                   reins_error *error);

/* Appends the text with MEDIA_MARKER for each mark. Returns false if memory runs out. */
bool images_show_marks(const image_list *self, slice text, buffer *out);

/* Decodes an image, and appends it to the prompt as the model's `read_image` does. Its pixels are
 * added to the request's `*pixel_count`. */
reins_status images_read(const image_list *self, size_t index, backend *model,
                         input_sequence *prompt, uint64_t *pixel_count, reins_error *error);

#endif
