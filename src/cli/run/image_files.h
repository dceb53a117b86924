/* The images that `reins run` is given with --image. */
#ifndef REINS_IMAGE_FILES_H
#define REINS_IMAGE_FILES_H

#include "chat/images.h"

/* Zeroed, it has none. */
typedef struct {
    string_list contents;
    buffer marks; /* one for each, in order */
    buffer text;  /* the last that image_files_put_in made */
} image_files;

/* Reads the files, and adds them to `images`, which borrows them. */
reins_status image_files_read(image_files *self, const reins_options *options, image_list *images,
                              reins_error *error);

/* Points `*text` at a copy that has the images: one at each MEDIA_MARKER, and else at its start. */
reins_status image_files_put_in(image_files *self, const image_list *images, slice *text,
                                reins_error *error);

void image_files_free(image_files *self);

#endif
