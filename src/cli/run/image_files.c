#include "cli/run/image_files.h"

#include "cli/input/text_file.h"
#include "core/error.h"
#include "core/options.h"
#include "core/slice.h"

reins_status image_files_read(image_files *self, const reins_options *options, image_list *images,
                              reins_error *error) {
    const string_list *paths = &options->texts[OPT_image];
    for (size_t i = 0; i < MIN(string_list_count(paths), IMAGES_MAX + 1); i++) {
        buffer file = {0};
        reins_status status = file_read(string_list_get(paths, i).bytes, &file, error);
        if (status == REINS_OK && !string_list_add(&self->contents, file.at, file.count)) {
            status = error_memory(error);
        }
        array_free(&file);
        TRY(status);
    }
    /* Only now, since the contents move while the list grows. */
    for (size_t i = 0; i < string_list_count(&self->contents); i++) {
        given_image image = {string_list_get(&self->contents, i),
                             .name = string_list_get(paths, i).bytes};
        TRY(images_add(images, image, &self->marks, error));
    }
    return REINS_OK;
}

reins_status image_files_put_in(image_files *self, const image_list *images, slice *text,
                                reins_error *error) {
    if (self->marks.count == 0) {
        return REINS_OK;
    }
    slice marks = {self->marks.at, self->marks.count};
    self->text.count = 0;
    if (slice_contains(*text, slice_of(MEDIA_MARKER))) {
        TRY(images_put_at_markers(images, marks, *text, &self->text, error));
    } else if (!buffer_append(&self->text, marks.bytes, marks.size) ||
               !buffer_append(&self->text, text->bytes, text->size)) {
        return error_memory(error);
    }
    *text = (slice){self->text.at, self->text.count};
    return REINS_OK;
}

void image_files_free(image_files *self) {
    string_list_free(&self->contents);
    array_free(&self->marks);
    array_free(&self->text);
}
