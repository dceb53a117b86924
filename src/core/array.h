/* Growable arrays. A zeroed one is empty. Growth returns false when memory runs out, and leaves the
 * array as it was. */
#ifndef REINS_ARRAY_H
#define REINS_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses): a type can't take them */                 \
        size_t count, capacity;                                                                    \
    }

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof((fixed)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Makes room for `total` elements in all. */
#define array_reserve(array, total)                                                                \
    (((array)->at && (total) <= (array)->capacity) ||                                              \
     array_grow((void *)&(array)->at, &(array)->capacity, (total), sizeof *(array)->at))

/* Makes room for `extra` more elements. */
#define array_room(array, extra) array_reserve(array, (array)->count + (extra))

#define array_push(array, ...)                                                                     \
    (array_room(array, 1) && ((array)->at[(array)->count++] = (__VA_ARGS__), true))

#define array_last(array) (&(array)->at[(array)->count - 1])

#define array_bytes(array) ((array)->capacity * sizeof *(array)->at)

#define array_free(array) free((void *)(array)->at)

bool array_grow(void *at, size_t *capacity, size_t total, size_t element_size);

/* Bytes that someone else owns. */
typedef struct {
    const char *bytes;
    size_t size;
} slice;

typedef ARRAY(char) buffer;

/* Appends bytes, and keeps a NUL after them. */
bool buffer_append(buffer *to, const char *bytes, size_t size);

/* Strings stored end to end, each followed by a NUL. */
typedef struct {
    buffer bytes;
    ARRAY(size_t) ends;
} string_list;

bool string_list_add(string_list *list, const char *bytes, size_t size);
void string_list_free(string_list *list);

static inline size_t string_list_count(const string_list *list) {
    return list->ends.count;
}

/* Valid until the list grows. */
static inline slice string_list_get(const string_list *list, size_t index) {
    size_t start = index == 0 ? 0 : list->ends.at[index - 1] + 1;
    return (slice){list->bytes.at + start, list->ends.at[index] - start};
}

#endif
