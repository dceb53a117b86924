#include "core/array.h"

#include <stdint.h>
#include <string.h>

bool array_grow(void *at, size_t *capacity, size_t total, size_t element_size) {
    /* A large array is moved by remapping its pages, so it can afford smaller steps and less slack.
     */
    size_t wanted = MAX(total, *capacity + MAX(MIN(*capacity / 2, 4096), *capacity / 8) + 8);
    if (wanted > SIZE_MAX / element_size) {
        return false;
    }
    /* `at` points to a pointer of some other type, so it is moved by memcpy. */
    void *elements;
    memcpy((void *)&elements, at, sizeof elements);
    void *grown = realloc(elements, wanted * element_size);
    if (!grown) {
        return false;
    }
    memcpy(at, (const void *)&grown, sizeof grown);
    *capacity = wanted;
    return true;
}

bool buffer_append(buffer *to, const char *bytes, size_t size) {
    if (!array_room(to, size + 1)) {
        return false;
    }
    if (size > 0) {
        memcpy(to->at + to->count, bytes, size);
    }
    to->count += size;
    to->at[to->count] = '\0';
    return true;
}

bool string_list_add(string_list *list, const char *bytes, size_t size) {
    if (!array_room(&list->ends, 1) || !buffer_append(&list->bytes, bytes, size)) {
        return false;
    }
    list->ends.at[list->ends.count++] = list->bytes.count++;
    return true;
}

void string_list_free(string_list *list) {
    array_free(&list->bytes);
    array_free(&list->ends);
    *list = (string_list){0};
}
