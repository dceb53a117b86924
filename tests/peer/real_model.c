#include "peer/real_model.h"

#include <math.h>

backend *open_as(const llama_backend_request *request) {
    backend *model;
    reins_error error;
    require(llama_backend_open(request, &model, &error) == REINS_OK, "%s", error.message);
    return model;
}

backend *open_model(const char *path, const reins_options *options, int32_t sequence_count) {
    return open_as(&(llama_backend_request){
        .path = path, .options = options, .sequence_count = sequence_count});
}

float *decode_afresh(backend *model, const token_list *tokens) {
    enum { BATCH = 16 }; /* too few for libllama's kernels for prompts */
    size_t width = (size_t)model->vocab->count;
    float *rows = malloc(tokens->count * width * sizeof *rows);
    must(rows);
    int32_t length = (int32_t)tokens->count;
    for (int32_t done = 0; done < length;) {
        batch_entry batch[BATCH];
        int32_t size = MIN(length - done, MIN(BATCH, model->batch_size));
        for (int32_t i = 0; i < size; i++) {
            batch[i] = (batch_entry){tokens->at[done + i], done + i, 0, true};
        }
        reins_error error;
        require(model->decode(model, batch, size, &error) == REINS_OK, "%s", error.message);
        for (int32_t i = 0; i < size; i++) {
            memcpy(rows + (size_t)done++ * width, model->logits(model, i), width * sizeof *rows);
        }
    }
    must(model->truncate(model, 0, 0));
    return rows;
}

double row_gap(const backend *model, const float *a, const float *b) {
    double most = 0;
    for (reins_token token = 0; token < model->vocab->count; token++) {
        double gap = a[token] == b[token] ? 0 : fabs((double)a[token] - (double)b[token]);
        most = isnan(gap) ? (double)INFINITY : fmax(most, gap);
    }
    return most;
}
