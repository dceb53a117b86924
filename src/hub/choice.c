#include "hub/choice.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* ---- What a file's name tells ---------------------------------------------------------------- */

/* A split GGUF's part is named STEM-00002-of-00005.gguf. Any other file is part 1 of 1. */
typedef struct {
    int stem_size;
    long part, parts;
} split;

static split split_of(const char *path) {
    static const char pattern[] = "-#####-of-#####.gguf";
    const split whole = {0, 1, 1};
    if (strlen(path) < strlen(pattern)) {
        return whole;
    }
    const char *tail = path + strlen(path) - strlen(pattern);
    for (size_t i = 0; pattern[i]; i++) {
        if (pattern[i] == '#' ? !isdigit((unsigned char)tail[i]) : tail[i] != pattern[i]) {
            return whole;
        }
    }
    return (split){(int)(tail - path), strtol(tail + strlen("-"), NULL, 10),
                   strtol(tail + strlen("-#####-of-"), NULL, 10)};
}

/* Draft heads are trained for one model, lie beside it, and can't run alone. */
static const char *const HEADS[] = {"mtp", "eagle", "eagle3", "dflash", "dspark"};

static bool starts_with_word(const char *text, const char *word) {
    return strncasecmp(text, word, strlen(word)) == 0 &&
           !isalnum((unsigned char)text[strlen(word)]);
}

static bool has_word(const char *path, const char *word) {
    for (const char *at = path; *at; at++) {
        if ((at == path || !isalnum((unsigned char)at[-1])) && starts_with_word(at, word)) {
            return true;
        }
    }
    return false;
}

static bool is_gguf(const hub_file *file) {
    const char *extension = strrchr(file->path, '.');
    return extension && strcasecmp(extension, ".gguf") == 0;
}

static bool is_projector(const hub_file *file) {
    return is_gguf(file) && strcasestr(path_name(file->path), "mmproj");
}

/* Vision projectors and importance matrices are GGUFs too, but can't be run. */
static bool may_be_model(const hub_file *file) {
    const char *name = path_name(file->path);
    return is_gguf(file) && !is_projector(file) &&
           strncasecmp(name, "imatrix", strlen("imatrix")) != 0 &&
           !strcasestr(name, "imatrix.gguf") && split_of(file->path).part == 1;
}

/* From the likeliest model to the least likely. */
typedef enum {
    NAME_PLAIN,
    NAME_DOUBTFUL, /* Model-MTP-Q8_0.gguf: a head, or a model that includes its head */
    NAME_OF_HEAD   /* mtp-Model-Q8_0.gguf */
} name_kind;

static name_kind name_kind_of(const hub_file *file) {
    bool is_doubtful = has_word(file->path, "draft") || has_word(file->path, "lora");
    for (size_t i = 0; i < COUNT_OF(HEADS); i++) {
        if (starts_with_word(path_name(file->path), HEADS[i])) {
            return NAME_OF_HEAD;
        }
        is_doubtful |= has_word(file->path, HEADS[i]);
    }
    return is_doubtful ? NAME_DOUBTFUL : NAME_PLAIN;
}

bool hub_has_doubtful_name(const hub_file *file) {
    return name_kind_of(file) != NAME_PLAIN;
}

/* As a whole word: F16 is not in BF16, nor Q4_K in Q4_K_M. */
static bool has_quantisation(const char *path, const char *quantisation) {
    for (const char *at = path; (at = strcasestr(at, quantisation)); at++) {
        char after = at[strlen(quantisation)];
        if ((at == path || !isalnum((unsigned char)at[-1])) && after && strchr("-./", after)) {
            return true;
        }
    }
    return false;
}

/* ---- Choosing -------------------------------------------------------------------------------- */

/* The least likely kind of name that `rule` takes for a model's. */
static name_kind worst_name(const hub_files *files, choice_rule rule) {
    if (rule == CHOOSE_CERTAIN) {
        return NAME_PLAIN;
    }
    if (rule == CHOOSE_NEAREST) {
        return NAME_DOUBTFUL;
    }
    /* With no model beside them they are what the repository is for, like Eagle-7B-Q8_0.gguf. */
    for (size_t i = 0; i < files->count; i++) {
        if (may_be_model(&files->at[i]) && name_kind_of(&files->at[i]) != NAME_OF_HEAD) {
            return NAME_DOUBTFUL;
        }
    }
    return NAME_OF_HEAD;
}

/* Plainer names first, and among them each of the `quantisations` in order, up to a NULL. An empty
 * one stands for any. */
static const hub_file *find_model(const hub_files *files, const char *const *quantisations,
                                  choice_rule rule) {
    name_kind worst = worst_name(files, rule);
    for (name_kind kind = NAME_PLAIN; kind <= worst; kind++) {
        for (const char *const *wanted = quantisations; *wanted; wanted++) {
            for (size_t i = 0; i < files->count; i++) {
                const hub_file *file = &files->at[i];
                if (may_be_model(file) &&
                    (name_kind_of(file) == kind || rule == CHOOSE_AS_FIRST_RELEASE) &&
                    (!**wanted || has_quantisation(file->path, *wanted))) {
                    return file;
                }
            }
        }
    }
    return NULL;
}

static const hub_file *find_path(const hub_files *files, const char *path) {
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(files->at[i].path, path) == 0) {
            return &files->at[i];
        }
    }
    return NULL;
}

static const hub_file *find(const hub_files *files, const char *selector, choice_rule rule) {
    static const char *const defaults[][4] = {[CHOOSE_BEST] = {"Q4_K_M", "Q8_0", ""},
                                              [CHOOSE_NEAREST] = {"Q4_K_M", "Q8_0", ""},
                                              [CHOOSE_CERTAIN] = {"Q4_K_M"},
                                              [CHOOSE_AS_FIRST_RELEASE] = {"Q4_K_M", ""}};
    if (!*selector || strcasecmp(selector, "latest") == 0) {
        return find_model(files, defaults[rule], rule);
    }
    const hub_file *named = find_path(files, selector);
    for (size_t i = 0; !named && i < files->count; i++) {
        if (strcasecmp(path_name(files->at[i].path), selector) == 0) {
            named = &files->at[i];
        }
    }
    return named ? named : find_model(files, (const char *[]){selector, NULL}, rule);
}

static reins_status none_found(const hub_files *files, const char *repo, const char *selector,
                               reins_error *error) {
    if (!find(files, "", CHOOSE_BEST)) {
        return *selector ? error_input(error, "%s has no \"%s\", and no GGUF model", repo, selector)
                         : error_input(error,
                                       "%s has no GGUF model; try a repository whose name "
                                       "ends in -GGUF",
                                       repo);
    }
    char names[sizeof error->message] = "";
    name_kind worst = worst_name(files, CHOOSE_BEST);
    for (size_t i = 0; i < files->count; i++) {
        if (may_be_model(&files->at[i]) && name_kind_of(&files->at[i]) <= worst) {
            size_t used = strlen(names);
            (void)snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "",
                           path_name(files->at[i].path));
        }
    }
    return error_input(error, "%s has no file or quantisation \"%.80s\"; it has %s", repo, selector,
                       names);
}

static reins_status choose(const hub_files *files, const hub_reference *wanted, choice_rule rule,
                           hub_files *chosen, reins_error *error) {
    const char *repo = wanted->repo;
    const hub_file *found = find(files, wanted->selector, rule);
    if (!found) {
        return none_found(files, repo, wanted->selector, error);
    }
    split whole = split_of(found->path);
    if (whole.parts <= 1) {
        return array_push(chosen, *found) ? REINS_OK : error_memory(error);
    }
    for (long part = 1; part <= whole.parts; part++) {
        char path[HUB_PATH_MAX];
        (void)snprintf(path, sizeof path, "%.*s-%05ld-of-%05ld.gguf", whole.stem_size, found->path,
                       part, whole.parts);
        const hub_file *file = find_path(files, path);
        if (!file) {
            return error_input(error, "%s lacks %s, a part of the model", repo, path);
        }
        if (!array_push(chosen, *file)) {
            return error_memory(error);
        }
    }
    return REINS_OK;
}

reins_status hub_choose(const json_t *listing, const hub_reference *wanted, choice_rule rule,
                        hub_files *chosen, reins_error *error) {
    hub_files files = {0};
    chosen->count = 0;
    reins_status status = listing_files(listing, &files, error);
    if (status == REINS_OK) {
        status = choose(&files, wanted, rule, chosen, error);
    }
    array_free(&files);
    return status;
}

static bool is_in_folder_of(const char *path, const char *other) {
    size_t size = (size_t)(path_name(path) - path);
    return size == (size_t)(path_name(other) - other) && memcmp(path, other, size) == 0;
}

const hub_file *hub_choose_projector(const hub_files *files, const char *model_path,
                                     bool (*is_at_hand)(const hub_file *file, void *user),
                                     void *user) {
    static const char *const types[] = {"BF16", "Q8_0", "F16"}; /* the best last */
    enum { AT_HAND = COUNT_OF(types) + 1, BESIDE_MODEL = 2 * AT_HAND };
    const hub_file *best = NULL;
    size_t best_rank = 0;
    for (const hub_file *file = files->at; file && file < files->at + files->count; file++) {
        if (!is_projector(file)) {
            continue;
        }
        size_t rank = 0;
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            rank = has_quantisation(file->path, types[i]) ? i + 1 : rank;
        }
        rank += is_at_hand(file, user) ? AT_HAND : 0;
        rank += is_in_folder_of(file->path, model_path) ? BESIDE_MODEL : 0;
        if (!best || rank > best_rank) {
            best = file;
            best_rank = rank;
        }
    }
    return best;
}
