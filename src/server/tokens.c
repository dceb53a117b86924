/* POST /tokenize and /detokenize */
#include "chat/fields.h"
#include "core/error.h"
#include "core/utf8.h"

#include "server/routes.h"

/* A piece that isn't whole characters is given as its bytes. */
static json_t *with_pieces(const reins_vocab *vocab, const token_list *tokens) {
    written_array all = {0};
    for (size_t i = 0; i < tokens->count; i++) {
        slice piece = vocab_text(vocab, tokens->at[i]);
        bool is_text = utf8_valid_prefix(piece.bytes, piece.size) == piece.size;
        written_array_add(&all, json_pack("{si so}", "id", tokens->at[i], "piece",
                                          is_text ? json_of_bytes(piece) : json_of_piece(piece)));
    }
    return written_array_end(&all);
}

reins_status route_tokenize(http_request *self, reins_error *error) {
    enum { PIECES_MAX = 500000 };
    const json_t *body = self->body.root;
    backend *model = self->server->setup.model;
    bool adds_special = false;
    bool finds_special = true;
    bool shows_pieces = false;
    TRY(body_switch(body, "add_special", &adds_special, error));
    TRY(body_switch(body, "parse_special", &finds_special, error));
    TRY(body_switch(body, "with_pieces", &shows_pieces, error));
    unsigned how =
        (adds_special ? TOKENIZE_PROMPT : 0U) | (finds_special ? TOKENIZE_START : TOKENIZE_PLAIN);
    const json_t *content = member_of(body, "content");
    token_list tokens = {0};
    reins_status status =
        content ? http_request_tokenize(self, "content", content, how, &tokens, error) : REINS_OK;
    if (status == REINS_OK && shows_pieces && tokens.count > PIECES_MAX) {
        status = error_input(error, "with_pieces is for up to %d tokens", PIECES_MAX);
    }
    if (status == REINS_OK) {
        json_t *all = shows_pieces ? with_pieces(model->vocab, &tokens) : json_of_tokens(&tokens);
        status = http_request_send(self, json_pack("{so}", "tokens", all), error);
    }
    array_free(&tokens);
    return status;
}

reins_status route_detokenize(http_request *self, reins_error *error) {
    backend *model = self->server->setup.model;
    const json_t *ids = member_of(self->body.root, "tokens");
    token_list tokens = {0};
    reins_status status =
        ids ? http_request_tokenize(self, "tokens", ids, 0, &tokens, error) : REINS_OK;
    if (status == REINS_OK) {
        status = http_request_send(
            self, json_pack("{so}", "content", prompts_spell(model->vocab, &tokens)), error);
    }
    array_free(&tokens);
    return status;
}
