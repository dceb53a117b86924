#include "reference_text.h"

enum { LETTERS_MAX = 2 * TOKENS_MAX * TEXT_MAX };

/* One letter after folding: its UTF-8 bytes as a number. */
typedef struct {
    uint32_t code;
    int token; /* where its character starts */
} letter;

typedef struct {
    letter letters[LETTERS_MAX];
    int count;
    uint32_t pending; /* the bytes of an unfinished character */
    int pending_token, missing;
    buffer *delivered; /* may be NULL */
} view;

static void add_character(view *self, uint32_t code, int token) {
    static const uint32_t folds[][2] = {
        {'A', 'a'}, {0xC389, 0xC3A9}, {0xE28099, '\''}, {0xC39F, 's'}};
    for (int shift = 24; self->delivered && shift >= 0; shift -= 8) {
        must(code >> shift == 0 ||
             buffer_append(self->delivered, &(char){(char)(code >> shift)}, 1));
    }
    letter folded = {code, token};
    for (size_t i = 0; i < COUNT_OF(folds); i++) {
        folded.code = code == folds[i][0] ? folds[i][1] : folded.code;
    }
    /* Loose bytes can join into the other Latin-1 capitals. */
    folded.code += folded.code >= 0xC380 && folded.code <= 0xC39E ? 0x20 : 0;
    self->letters[self->count++] = folded;
    if (code == 0xC39F) {
        self->letters[self->count++] = folded;
    }
}

static void give_up_pending(view *self) {
    if (self->missing > 0) {
        add_character(self, 0xEFBFBD, self->pending_token);
        self->missing = 0;
    }
}

/* The world's only lead bytes are C3, E2, E6 and EF, after which any continuation byte is valid. */
static void add_byte(view *self, uint8_t byte, int token) {
    bool continues = byte >= 0x80 && byte <= 0xBF;
    if (continues && self->missing > 0) {
        self->pending = self->pending << 8 | byte;
        if (--self->missing == 0) {
            add_character(self, self->pending, self->pending_token);
        }
        return;
    }
    give_up_pending(self);
    if (byte < 0x80 || continues || byte == 0xFF) {
        add_character(self, byte < 0x80 ? byte : 0xEFBFBD, token);
    } else {
        self->pending = byte;
        self->pending_token = token;
        self->missing = byte < 0xE0 ? 1 : 2;
    }
}

static void read_tokens(view *self, const world *in, const token_list *tokens, size_t cut,
                        bool ending) {
    self->count = self->missing = 0;
    for (size_t i = 0; i < tokens->count; i++) {
        slice piece = vocab_text(in->vocab, tokens->at[i]);
        size_t size = MIN(piece.size, cut);
        if (vocab_is(in->vocab, tokens->at[i], REINS_PIECE_SPECIAL)) {
            give_up_pending(self);
            bool shown =
                !strcmp(string_list_get(&in->pieces, (size_t)tokens->at[i]).bytes, "<t>") ||
                (options_on(in->options, OPT_special) && piece.bytes[2] == 'h');
            must(!self->delivered || buffer_append(self->delivered, piece.bytes, shown ? size : 0));
        } else {
            for (size_t at = 0; at < size; at++) {
                add_byte(self, (uint8_t)piece.bytes[at], (int)i);
            }
        }
        if (piece.size > cut) {
            break;
        }
        cut -= piece.size;
    }
    if (ending) {
        give_up_pending(self);
    }
}

void reference_delivered(const world *in, const token_list *tokens, size_t cut, bool ending,
                         buffer *out) {
    view text;
    text.delivered = out;
    read_tokens(&text, in, tokens, cut, ending);
}

/* Loose bytes also join into letters from C3, into symbols from E2 and into Han from E6. */
static bool is_word(letter of) {
    return (of.code >= 'a' && of.code <= 'z') || of.code >> 8 == 0xC3;
}

typedef enum { DIFFERS, MIGHT_MATCH, MATCHES } fit;

static fit fit_at(const world *in, const view *text, int start, const view *ban, bool ending) {
    bool words = options_chose(in->options, OPT_ban_match, "word");
    if (words && is_word(ban->letters[0]) && start > 0 && is_word(text->letters[start - 1])) {
        return DIFFERS;
    }
    for (int i = 0; i < ban->count; i++) {
        if (start + i == text->count) {
            return MIGHT_MATCH;
        }
        if (text->letters[start + i].code != ban->letters[i].code) {
            return DIFFERS;
        }
    }
    if (!words || !is_word(ban->letters[ban->count - 1])) {
        return MATCHES;
    }
    if (start + ban->count == text->count) {
        return ending ? MATCHES : MIGHT_MATCH;
    }
    return is_word(text->letters[start + ban->count]) ? DIFFERS : MATCHES;
}

/* The token of the first letter at which some ban fits as `wanted`, or -1. */
static int first_fit(const world *in, const view *text, bool ending, fit wanted) {
    int first = text->count;
    for (int b = 0; b < in->ban_count; b++) {
        view ban;
        ban.delivered = NULL;
        ban.count = ban.missing = 0;
        for (size_t i = 0; i < in->bans[b].size; i++) {
            add_byte(&ban, (uint8_t)in->bans[b].bytes[i], 0);
        }
        must(ban.count > 0);
        for (int start = 0; start < first; start++) {
            first = fit_at(in, text, start, &ban, ending) == wanted ? start : first;
        }
    }
    return first < text->count ? text->letters[first].token : -1;
}

int reference_ban(const world *in, const token_list *tokens, size_t cut, bool ending) {
    view text;
    text.delivered = NULL;
    read_tokens(&text, in, tokens, cut, ending);
    return first_fit(in, &text, ending, MATCHES);
}

size_t reference_size(const world *in, const token_list *tokens, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++) {
        size += vocab_text(in->vocab, tokens->at[i]).size;
    }
    return size;
}

static size_t spell_out(const world *in, const token_list *tokens, char *out) {
    size_t size = 0;
    for (size_t i = 0; i < tokens->count; i++) {
        slice piece = vocab_text(in->vocab, tokens->at[i]);
        memcpy(out + size, piece.bytes, piece.size);
        size += piece.size;
    }
    return size;
}

bool reference_stop(const world *in, const token_list *tokens, size_t *start, size_t *end) {
    char bytes[LETTERS_MAX];
    size_t size = spell_out(in, tokens, bytes);
    for (*end = 1; *end <= size; ++*end) {
        for (*start = *end - MIN(*end, TEXT_MAX); *start < *end; ++*start) {
            for (int s = 0; s < in->stop_count; s++) {
                if (in->stops[s].size == *end - *start &&
                    !memcmp(bytes + *start, in->stops[s].bytes, in->stops[s].size)) {
                    return true;
                }
            }
        }
    }
    return false;
}

static int safe_from_stops(const world *in, const token_list *tokens) {
    char bytes[LETTERS_MAX];
    size_t size = spell_out(in, tokens, bytes);
    size_t open = 0;
    for (int s = 0; s < in->stop_count; s++) {
        for (size_t part = 1; part < in->stops[s].size && part <= size; part++) {
            open = !memcmp(bytes + size - part, in->stops[s].bytes, part) ? MAX(open, part) : open;
        }
    }
    int safe = (int)tokens->count;
    while (reference_size(in, tokens, safe) > size - open) {
        safe--;
    }
    return safe;
}

int reference_safe(const world *in, const token_list *tokens, bool for_bans, int most) {
    view text;
    text.delivered = NULL;
    read_tokens(&text, in, tokens, UNCUT, false);
    int safe = safe_from_stops(in, tokens);
    safe = MIN(safe, most);
    int open = for_bans ? first_fit(in, &text, false, MIGHT_MATCH) : -1;
    safe = open >= 0 ? MIN(safe, open) : safe;
    safe = text.missing > 0 ? MIN(safe, text.pending_token) : safe;
    for (;; safe--) {
        read_tokens(&text, in, &(token_list){tokens->at, (size_t)safe, 0}, UNCUT, false);
        if (first_fit(in, &text, true, MATCHES) < 0) {
            return safe;
        }
    }
}
