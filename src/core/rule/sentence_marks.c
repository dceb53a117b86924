#include "core/rule/sentence_marks.h"

#include "core/rule/characters.h"
#include "core/slice.h"
#include "core/utf8.h"

/* The most bytes that are looked at on either side of a mark. */
enum { LOOK_MAX = 160, SPEECH_TAG_MAX = 8 };

/* Abbreviations that lead into the next word. */
static const char leading[] =
    "Mr Mrs Ms Mx Messrs Mme Mlle Prof Rev Fr Hon Pres Gov Sen Rep Amb Gen Col Maj Capt Cmdr Adm "
    "Lt "
    "Sgt Cpl Pvt Det Insp Supt Mt e.g E.g i.e I.e eg ie cf Cf vs Vs v viz approx ca esp incl";
/* Those that may end a sentence too. So may an initial, and any with a full stop inside. */
static const char ambiguous[] =
    "Dr St Jr Sr Esq Inc Ltd Corp Co co Bros Dept Univ Assn Ave Blvd Rd Ft ft al mt st dr mr mrs";
/* Those that lead into a number. */
static const char numbering[] =
    "No Nos no N° Nº p pp pg Fig Figs fig Vol vol Ch ch Chap Sec sec Art Eq Ex Ref Apt Tel Rm Op "
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec est ext";
static const char starters[] =
    "A An The This That These Those There Here I He She It We You They His Her Its My Our Your "
    "Their "
    "And But Or So Yet Then Now However Still Also Meanwhile Later Today If When While As After "
    "Before Since Because Although Though In On At For From With By To What Why How Who Where "
    "Which "
    "Is Are Was Were Do Does Did Has Have Had Can Could Would Should Not Some Many Most All Both "
    "Each Every One Please Let Thanks Yes";
static const char pronouns[] = "He She It We You They The";
static const char speech_verbs[] =
    "said says asked asks replied replies answered cried cries shouted shouts yelled yells called "
    "whispered whispers exclaimed exclaims muttered mutters murmured snapped demanded added "
    "screamed";

/* Reads on from a mark, and notes whether it wanted more text than there is. */
typedef struct {
    slice text;
    size_t at;
    bool ran_out;
} lookahead;

static int32_t peek(lookahead *self) {
    self->ran_out |= self->at == self->text.size;
    return character_at(self->text, self->at);
}

static void advance(lookahead *self) {
    utf8_next(self->text.bytes, &self->at);
}

static bool skip(lookahead *self, bool (*is_skipped)(int32_t)) {
    size_t start = self->at;
    while (is_skipped(peek(self))) {
        advance(self);
    }
    return self->at > start;
}

static bool is_blank(int32_t character) {
    return character != '\n' && is_space(character);
}

static slice take_word(lookahead *self) {
    size_t start = self->at;
    skip(self, is_spaced_letter);
    return (slice){self->text.bytes + start, self->at - start};
}

static bool is_wide_mark(int32_t character) {
    return is_one_of(character, L"。！？｡");
}

bool is_sentence_mark(int32_t character) {
    return character < 0x80 ? character == '.' || character == '!' || character == '?'
                            : is_wide_mark(character) || is_one_of(character, L"…‽؟۔।॥։።");
}

/* The word before a full stop, with any others that it has inside. */
static slice word_before(slice text, size_t offset) {
    size_t start = offset;
    while (offset - start < LOOK_MAX && (is_spaced_letter(character_before(text, start)) ||
                                         is_one_of(character_before(text, start), L".°"))) {
        utf8_previous(text.bytes, &start);
    }
    return (slice){text.bytes + start, offset - start};
}

/* J, U.S, a.m and Ph.D, but not 3.14 or example.com. */
static bool is_initials(slice word) {
    size_t parts = 0;
    bool are_short = !is_digit(character_at(word, 0));
    for (slice rest = word, part; slice_split(&rest, ".", &part); parts++) {
        are_short &= part.size > 0 && utf8_length(part.bytes, part.size) <= 2;
    }
    return parts > 1 ? are_short
                     : utf8_length(word.bytes, word.size) == 1 && is_upper(character_at(word, 0));
}

/* As in "1.", "b." and "## 2.1." at the start of a line or a sentence. */
static bool numbers_an_item(slice text, slice word) {
    size_t start = (size_t)(word.bytes - text.bytes);
    for (size_t least = start - MIN(start, LOOK_MAX);
         start > least && is_one_of(character_before(text, start), L" \t#*(-•⁃");) {
        utf8_previous(text.bytes, &start);
    }
    bool is_number = word.size > 0 && word.size <= strlen("10.10");
    for (size_t i = 0; i < word.size; i++) {
        is_number &= is_digit(word.bytes[i]) || word.bytes[i] == '.';
    }
    return character_before(text, start) == '\n' &&
           (is_number || word.size == 1 || slice_is_among(word, "II III IV VI VII ii iii iv"));
}

/* A word that has a full stop straight after it is an initial, as the A in "J. A. Hale" is. */
bool is_sentence_starter(slice word) {
    return slice_is_among(word, starters);
}

static bool starts_sentence(lookahead *ahead) {
    return is_sentence_starter(take_word(ahead)) && peek(ahead) != '.';
}

/* As in `"Go!" Ann said.` */
static bool is_speech_tag(lookahead *ahead) {
    slice subject = take_word(ahead);
    return !slice_is_among(subject, pronouns) && skip(ahead, is_blank) &&
           slice_is_among(take_word(ahead), speech_verbs);
}

/* As in 「行け！」と言った and “走吧！”他说。 */
static bool is_wide_speech_tag(lookahead *ahead) {
    if (is_one_of(peek(ahead), L"とっ")) {
        return true;
    }
    int32_t last = 0;
    for (int count = 0; count < SPEECH_TAG_MAX && is_unspaced_letter(peek(ahead)); count++) {
        last = peek(ahead);
        advance(ahead);
    }
    return is_one_of(last, L"说說道问問喊叫答") && is_one_of(peek(ahead), L"。，");
}

/* Those of a sentence that starts in lower case may go on in it, as people chat. */
static bool is_in_lower_case(slice text) {
    lookahead first = {text, 0, false};
    first.text.size = utf8_valid_prefix(text.bytes, MIN(text.size, LOOK_MAX));
    skip(&first, is_space);
    return is_lower(peek(&first));
}

/* `ahead` is at the first letter of the next word, after a space. */
static bool full_stop_ends(lookahead *ahead, slice word) {
    if (slice_is_among(word, ambiguous) || is_initials(word)) {
        return is_upper(peek(ahead)) && starts_sentence(ahead);
    }
    if (slice_is_among(word, numbering) && is_digit(peek(ahead))) {
        return false;
    }
    return !is_lower(peek(ahead)) ||
           (is_in_lower_case(ahead->text) && !slice_is_among(word, "etc"));
}

typedef struct {
    int dots;       /* ellipsis characters count three, however many they are */
    bool has_other; /* such as ! or ? */
    bool is_wide, closes_quote;
    size_t end;
} mark_run;

/* Takes the marks, also those of a spaced ellipsis, and then what closes after them. */
static mark_run take_marks(lookahead *ahead) {
    mark_run run = {0};
    for (int32_t mark; is_sentence_mark(mark = peek(ahead));) {
        run.dots = mark == L'…' ? MAX(run.dots, 3) : run.dots + (mark == '.');
        run.has_other |= mark != '.' && mark != L'…';
        run.is_wide |= is_wide_mark(mark);
        advance(ahead);
        run.end = ahead->at;
        if (mark == '.' && peek(ahead) == ' ') {
            advance(ahead);
            ahead->at = peek(ahead) == '.' ? ahead->at : run.end;
        }
    }
    for (;;) {
        bool is_spaced = !run.is_wide && skip(ahead, is_blank); /* as French has before » */
        int32_t mark = peek(ahead);
        if (is_spaced ? mark != L'»' : !is_closing_mark(mark) && (mark != L'“' || run.is_wide)) {
            ahead->at = run.end;
            return run;
        }
        run.closes_quote |= !is_one_of(mark, L"*_)]）】");
        advance(ahead);
        run.end = ahead->at;
    }
}

static bool ends_before_text(lookahead *ahead, mark_run run, slice word) {
    bool is_full_stop = run.dots == 1 && !run.has_other;
    if (!skip(ahead, is_blank) && peek(ahead) != '\n' && !is_unspaced_letter(peek(ahead))) {
        /* 3.14 and example.com, but "It was late.She left" has only lost a space. */
        return is_full_stop && word.size > 2 && is_upper(peek(ahead)) && starts_sentence(ahead) &&
               is_one_of(peek(ahead), L" '’");
    }
    skip(ahead, is_opening_mark);
    int32_t next = peek(ahead);
    if (next == '\n' || next == NO_CHARACTER) {
        return true;
    }
    if (is_full_stop) {
        return run.closes_quote ? !is_lower(next) : full_stop_ends(ahead, word);
    }
    if (!run.has_other && run.dots < 4) {
        return is_upper(next) && !slice_is_among(take_word(ahead), "I");
    }
    return is_lower(next) ? !run.closes_quote && is_in_lower_case(ahead->text)
                          : !run.closes_quote || !is_upper(next) || !is_speech_tag(ahead);
}

sentence_end sentence_end_at(slice text, size_t offset, text_future future) {
    if (text.size - offset > LOOK_MAX) {
        text.size = offset + utf8_valid_prefix(text.bytes + offset, LOOK_MAX);
        future = TEXT_ENDS;
    }
    slice word = word_before(text, offset);
    bool is_full_stop = text.bytes[offset] == '.';
    if (is_full_stop && (slice_is_among(word, leading) || numbers_an_item(text, word))) {
        return (sentence_end){false, true, offset + 1};
    }
    lookahead ahead = {text, offset, false};
    mark_run run = take_marks(&ahead);
    sentence_end found = {.offset = run.end};
    if (is_one_of(character_before(text, offset), L"([")) { /* as in (?) and [...] */
        found.ends = false;
    } else if (run.is_wide) {
        found.ends = !run.closes_quote || !is_wide_speech_tag(&ahead);
    } else if (peek(&ahead) == NO_CHARACTER) {
        found.ends =
            future == TEXT_ENDS || (!slice_is_among(word, ambiguous) && !is_initials(word));
    } else {
        found.ends = ends_before_text(&ahead, run, word);
    }
    found.is_final = !ahead.ran_out || future == TEXT_ENDS;
    return found;
}
