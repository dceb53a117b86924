/* libllama's functions for a model's hidden states. It exports them with C++ names and installs no
 * header for them, so they are looked up when the program runs. A C++ name holds the types of the
 * parameters, so a function whose parameters have changed isn't found. */
#ifndef REINS_LLAMA_HIDDEN_STATES_H
#define REINS_LLAMA_HIDDEN_STATES_H

#include <llama.h>

/* Each is NULL if this libllama lacks it. */
typedef struct {
    /* Has a context keep the state that a head reads: for every token of a batch, or only for those
     * that want logits. */
    void (*keep_last)(struct llama_context *context, bool keeps, bool only_with_logits);
    float *(*last)(struct llama_context *context);
    float *(*last_at)(struct llama_context *context, int32_t index);

    /* The same for the input of a layer, and the layers that an EAGLE-3 model reads. */
    void (*keep_layer)(struct llama_context *context, uint32_t layer, bool keeps);
    float *(*layer)(struct llama_context *context, uint32_t layer);
    const int32_t *(*layers_read)(const struct llama_model *model);
    uint32_t (*layers_read_count)(const struct llama_model *model);
} hidden_states;

hidden_states hidden_states_find(void);

#endif
