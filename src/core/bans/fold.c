#include "core/bans/fold.h"

#include "core/utf8.h"

#include <utf8proc.h>

bool is_word_character(int32_t character) {
    const utf8proc_property_t *property = utf8proc_get_property(character);
    /* Han and kana are the wide letters, and so is Hangul, which does have spaces. */
    bool hangul = character >= 0xAC00 && character <= 0xD7A3;
    return character == '_' || hangul ||
           (property->category >= UTF8PROC_CATEGORY_LU &&
            property->category <= UTF8PROC_CATEGORY_NO && property->charwidth < 2);
}

bool fold_ends_in_word(const char *text, size_t size) {
    return size > 0 && is_word_character(utf8_previous(text, &size));
}

static void append_folded(int32_t character, folded *out) {
    if (character == 0x2018 || character == 0x2019) {
        character = '\'';
    } else if (character == 0x201C || character == 0x201D) {
        character = '"';
    }
    if (character < 0x80) {
        bool upper = character >= 'A' && character <= 'Z';
        out->bytes[out->size++] = (uint8_t)(upper ? character - 'A' + 'a' : character);
        return;
    }
    int32_t parts[4]; /* no character folds to more than 3 */
    ptrdiff_t count = utf8proc_decompose_char(character, parts, 4, UTF8PROC_CASEFOLD, NULL);
    for (ptrdiff_t i = 0; i < count && i < 4; i++) {
        out->size += utf8_encode(parts[i], (char *)out->bytes + out->size);
    }
}

void fold_next(const char *text, size_t *offset, bool words, folded *out) {
    bool was_in_word = words && fold_ends_in_word(text, *offset);
    int32_t character = utf8_next(text, offset);
    out->size = 0;
    if (words && is_word_character(character) != was_in_word) {
        out->bytes[out->size++] = was_in_word ? FOLD_WORD_END : FOLD_WORD_START;
    }
    append_folded(character, out);
}

size_t fold_step_back(const char *text, size_t offset, bool words, ptrdiff_t count) {
    while (count > 0) {
        utf8_previous(text, &offset);
        size_t next = offset;
        folded character;
        fold_next(text, &next, words, &character);
        count -= (ptrdiff_t)character.size;
    }
    return offset;
}
