#include "engine/llama/hidden_states.h"

#include <dlfcn.h>
#include <string.h>

/* Sets the function pointer at `to`, unless it is set already. */
static void find(void *to, const char *name) {
    void *address;
    memcpy((void *)&address, to, sizeof address);
    address = address ? address : dlsym(RTLD_DEFAULT, name);
    memcpy(to, (const void *)&address, sizeof address);
}

hidden_states hidden_states_find(void) {
    hidden_states found = {0};
    find((void *)&found.keep_last, "_Z26llama_set_embeddings_nextnP13llama_contextbb");
    find((void *)&found.last, "_Z26llama_get_embeddings_nextnP13llama_context");
    find((void *)&found.last_at, "_Z30llama_get_embeddings_nextn_ithP13llama_contexti");
    /* Their names in earlier releases. */
    find((void *)&found.keep_last, "_Z29llama_set_embeddings_pre_normP13llama_contextbb");
    find((void *)&found.last, "_Z29llama_get_embeddings_pre_normP13llama_context");
    find((void *)&found.last_at, "_Z33llama_get_embeddings_pre_norm_ithP13llama_contexti");

    find((void *)&found.keep_layer, "_Z30llama_set_embeddings_layer_inpP13llama_contextjb");
    find((void *)&found.layer, "_Z30llama_get_embeddings_layer_inpP13llama_contextj");
    find((void *)&found.layers_read, "_Z28llama_model_target_layer_idsPK11llama_model");
    find((void *)&found.layers_read_count, "_Z30llama_model_target_layer_ids_nPK11llama_model");
    return found;
}
