#include "cli/input/foreign.h"

#include "core/slice.h"

/* Spellings are separated by spaces. One that ends in `=` takes a value, and one in `?` may. A
 * refused flag ends the reading, so its form matters only to its environment variable: a switch
 * that is set to 0 asks for nothing. A flag is ignored only if replies are as good without it. */
static const struct {
    foreign_fate fate;
    const char *detail;
    const char *spellings;
} rows[] = {
    {FOREIGN_MEANS, "help=on", "--usage"},
    {FOREIGN_MEANS, "verbose=on", "--log-verbose"},
    {FOREIGN_MEANS, "flash_attn=off", "-no-fa --no-flash-attn"},
    {FOREIGN_MEANS, "spec_type=ngram-mod", "--spec-default"},
    {FOREIGN_MEANS, "spec_n_max", "--draft= --draft-n="},
    {FOREIGN_MEANS, "spec_n_min", "--draft-n-min="},
    {FOREIGN_MEANS, "model_draft", "--spec-draft-hf= -hfd= -hfrd= --hf-repo-draft="},
    {FOREIGN_MEANS, "cors_origin", "--cors-origins="},
    {FOREIGN_EXPORTS, "HF_TOKEN", "-hft= --hf-token="},
    {FOREIGN_EXPORTS, "REINS_OFFLINE", "--offline"},

    {FOREIGN_IGNORED, "chat templates are always Jinja", "--jinja --no-jinja --peg"},
    {FOREIGN_IGNORED, "threads are left to the system; see taskset, numactl and nice",
     "-C= --cpu-mask= -Cr= --cpu-range= --cpu-strict= --prio= --poll= -Cb= --cpu-mask-batch= -Crb= "
     "--cpu-range-batch= --cpu-strict-batch= --prio-batch= --poll-batch= --numa= "
     "--spec-draft-cpu-mask= -Cd= --cpu-mask-draft= --spec-draft-cpu-range= -Crd= "
     "--cpu-range-draft= --spec-draft-cpu-strict= --cpu-strict-draft= --spec-draft-prio= "
     "--prio-draft= --spec-draft-poll= --poll-draft= --spec-draft-cpu-mask-batch= -Cbd= "
     "--cpu-mask-batch-draft= --spec-draft-cpu-strict-batch= --cpu-strict-batch-draft= "
     "--spec-draft-prio-batch= --prio-batch-draft= --spec-draft-poll-batch= --poll-batch-draft="},
    {FOREIGN_IGNORED, "libllama's default is used",
     "--perf --no-perf --no-host -dt= --defrag-thold= -dio --direct-io "
     "-ndio --no-direct-io --check-tensors --op-offload --no-op-offload --warmup --no-warmup "
     "-lzm= --lazy-mode= --moe-cache-mib="},
    {FOREIGN_IGNORED, "the model's file is mapped; see --no-mmap and --mlock", "-lm= --load-mode="},
    {FOREIGN_IGNORED, "layers are not fitted to a GPU's memory; see -ngl, -ncmoe and -c",
     "-fit? --fit? -fitt= --fit-target= -fitc= --fit-ctx= --fit-margin= -gfm= --gpu-fit-margin="},
    {FOREIGN_IGNORED, "it tunes ik_llama.cpp's kernels, and Reins runs on libllama",
     "-fmoe --fused-moe -no-fmoe --no-fused-moe -mla= --mla-use= -amb= --attention-max-batch= -rtr "
     "--run-time-repack -thp --transparent-huge-pages -no-fug --no-fused-up-gate -no-mmad "
     "--no-fused-mul-multiadd -gr --graph-reuse -no-gr --no-graph-reuse -ger "
     "--grouped-expert-routing -mqkv --merge-qkv -muge --merge-up-gate-experts -khad "
     "--k-cache-hadamard -vhad --v-cache-hadamard -smgs --split-mode-graph-scheduling -sas "
     "--scheduler-async -smf16 --split-mode-f16 -smf32 --split-mode-f32 -grt= --graph-reduce-type= "
     "-cuda= --cuda-params= -op= --offload-policy= -no-ooae --no-offload-only-active-experts "
     "--max-gpu= -mea= --max-extra-alloc= -wgt= --worst-graph-tokens= -vq --validate-quants "
     "--defer-experts -rcache --rope-cache"},
    {FOREIGN_IGNORED, "drafting has no such setting, and keeps the text the same without it",
     "--spec-draft-threads-batch= -tbd= --threads-batch-draft= --spec-draft-override-tensor= -otd= "
     "--override-tensor-draft= --spec-draft-cpu-moe -cmoed --cpu-moe-draft --spec-draft-n-cpu-moe= "
     "--spec-draft-ncmoe= -ncmoed= --n-cpu-moe-draft= --spec-draft-p-split= --draft-p-split= -lcs= "
     "--lookup-cache-static= -lcd= --lookup-cache-dynamic= -cd= --ctx-size-draft= "
     "--recurrent-ckpt-mode= --spec-draft-n-ubatch= --spec-synth-len= --spec-synth-rates= "
     "--spec-draft-backend-sampling --no-spec-draft-backend-sampling --spec-draft-sampling="},
    {FOREIGN_IGNORED, "sampling is always done by Reins, on the CPU", "-bs --backend-sampling"},
    {FOREIGN_IGNORED, "the prompt cache chooses its slots and checkpoints itself",
     "-ctxcp= --ctx-checkpoints= --swa-checkpoints= -cpent= --checkpoint-every-n-tokens= "
     "--cache-idle-slots --no-cache-idle-slots -sps= --slot-prompt-similarity= -cms= "
     "--checkpoint-min-step="},
    {FOREIGN_IGNORED, "requests always share batches",
     "-cb --cont-batching -nocb --no-cont-batching"},
    {FOREIGN_IGNORED, "the HTTP server has no such setting",
     "--threads-http= --reuse-port --props --tags= --sleep-idle-seconds= --no-skip-chat-parsing "
     "--send-done --sse-ping-interval= --cors-methods= --cors-headers= --cors-credentials "
     "--no-cors-credentials"},
    {FOREIGN_IGNORED, "the log goes to standard error, in one format; -v adds libllama's",
     "--log-disable --log-file= --log-colors= -lv= --verbosity= --log-verbosity= --log-prefix "
     "--no-log-prefix --log-timestamps --no-log-timestamps --log-format= --verbose-prompt "
     "--no-display-prompt --log-jsonl --no-log-jsonl --log-prompts-dir="},
    {FOREIGN_IGNORED, "the playground stands in place of llama.cpp's web UI",
     "--webui? --no-webui --ui --no-ui --path= --webui-config= --ui-config= --webui-config-file= "
     "--ui-config-file= --webui-mcp-proxy --no-webui-mcp-proxy --ui-mcp-proxy --no-ui-mcp-proxy "
     "-ag --agent -no-ag --no-agent"},
    {FOREIGN_IGNORED, "it bears only on audio, video, embeddings or several models",
     "--tts-use-guide-tokens --pooling= --embd-normalize= --models-max= --models-autoload "
     "--no-models-autoload --video-fps= --video-timestamp-interval= --video-ffmpeg-dir="},
    {FOREIGN_IGNORED, "images come inside the request; the server opens no file or URL",
     "--media-path="},
    {FOREIGN_IGNORED, "libmtmd's default is used; see --no-mmproj-offload",
     "-mmdev= --mmproj-device= --mtmd-batch-max-tokens="},

    {FOREIGN_REFUSED, "Reins has no TLS; put a reverse proxy in front of it",
     "--ssl-key-file= --ssl-cert-file="},
    {FOREIGN_REFUSED, "Reins generates text, and computes no embeddings or rankings",
     "--embedding --embeddings --rerank --reranking"},
    {FOREIGN_REFUSED, "Reins writes text only",
     "-mv= --model-vocoder= -hfv= -hfrv= --hf-repo-v= -hffv= --hf-file-v="},
    {FOREIGN_REFUSED, "name the projector with --mmproj FILE or --mmproj OWNER/REPO:FILE",
     "-mmu= --mmproj-url="},
    {FOREIGN_REFUSED, "Reins applies no control vectors",
     "--control-vector= --control-vector-scaled= --control-vector-layer-range="},
    {FOREIGN_REFUSED, "libllama uses as many experts as the model says; see --override-kv",
     "-ser= --smart-expert-reduction="},
    {FOREIGN_REFUSED, "a server has one model; start one for each, with -m",
     "--models-dir= --models-preset="},
    {FOREIGN_REFUSED, "name the model with -m FILE or -hf OWNER/REPO",
     "-mu= --model-url= -dr= --docker-repo= --embd-gemma-default --fim-qwen-1.5b-default "
     "--fim-qwen-3b-default --fim-qwen-7b-default --fim-qwen-7b-spec --fim-qwen-14b-spec "
     "--fim-qwen-30b-default --gpt-oss-20b-default --gpt-oss-120b-default "
     "--vision-gemma-4b-default --vision-gemma-12b-default"},
    {FOREIGN_REFUSED, "Reins has no MTP drafter; see --spec-type", "-mtp --multi-token-prediction"},
    {FOREIGN_REFUSED, "Reins runs no tools itself; a client sends its own with a request",
     "--tools= --tools-runtime= --mcp-servers-config= --mcp-servers-json="},
    {FOREIGN_REFUSED, "give the template its variables with --chat-template-kwargs",
     "--reasoning-effort= --reasoning-preserve --no-reasoning-preserve"},
    {FOREIGN_REFUSED, "to keep tensors on the CPU, use -ot", "-ncffn= --n-cpu-ffn="},
    {FOREIGN_REFUSED, "to give each slot its own part of the context, use -c with -np",
     "--kv-unified-per-slot="},
    {FOREIGN_REFUSED, "the system message comes with each request", "-spf= --system-prompt-file="},
    {FOREIGN_REFUSED, "to leave reasoning in the content, use --reasoning-format none",
     "--skip-chat-parsing"},
    {FOREIGN_REFUSED, "Reins has no such listing",
     "--license -cl --cache-list --completion-bash --list-devices"},
};

/* As in the option table, letter case tells short flags apart, and not long ones. */
static bool is_spelled(slice name, slice spelling) {
    return slice_starts_with(name, "--")
               ? slice_is_name(name, spelling)
               : name.size == spelling.size && !memcmp(name.bytes, spelling.bytes, name.size);
}

bool foreign_find(slice name, foreign_flag *found) {
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        slice rest = slice_of(rows[i].spellings);
        for (slice spelling; slice_split(&rest, " ", &spelling);) {
            foreign_form form = slice_ends_with(spelling, "=")   ? FOREIGN_VALUE
                                : slice_ends_with(spelling, "?") ? FOREIGN_EITHER
                                                                 : FOREIGN_SWITCH;
            spelling.size -= form != FOREIGN_SWITCH;
            if (is_spelled(name, spelling)) {
                *found = (foreign_flag){rows[i].fate, form, rows[i].detail};
                return true;
            }
        }
    }
    return false;
}

const char *foreign_value(option_id id, const char *value) {
    static const struct {
        option_id id;
        const char *theirs, *ours;
    } values[] = {
        {OPT_seed, "4294967295", "-1"},
        {OPT_flash_attn, "-1", "auto"},
        {OPT_reasoning, "-1", "auto"},
    };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (values[i].id == id && strcmp(value, values[i].theirs) == 0) {
            return values[i].ours;
        }
    }
    bool is_word = option_table[id].type == OPTION_SWITCH || option_table[id].type == OPTION_CHOICE;
    return is_word && strcmp(value, "enabled") == 0    ? "on"
           : is_word && strcmp(value, "disabled") == 0 ? "off"
                                                       : value;
}

slice foreign_variable(slice name) {
    /* The rest are LLAMA_ARG_ and the flag's name. */
    static const char *const irregular[][2] = {
        {"LLAMA_API_KEY", "api-key"},
        {"LLAMA_CHAT_TEMPLATE_KWARGS", "chat-template-kwargs"},
        {"LLAMA_OFFLINE", "offline"},
        {"LLAMA_LOG_FILE", "log-file"},
        {"LLAMA_LOG_COLORS", "log-colors"},
        {"LLAMA_LOG_VERBOSITY", "log-verbosity"},
        {"LLAMA_ARG_BATCH", "batch-size"},
        {"LLAMA_ARG_UBATCH", "ubatch-size"},
        {"LLAMA_ARG_ROPE_SCALING_TYPE", "rope-scaling"},
        {"LLAMA_ARG_DIO", "direct-io"},
        {"LLAMA_ARG_SPEC_DRAFT_CACHE_TYPE_K", "cache-type-k-draft"},
        {"LLAMA_ARG_SPEC_DRAFT_CACHE_TYPE_V", "cache-type-v-draft"},
        {"LLAMA_ARG_SPEC_DRAFT_HF_REPO", "hf-repo-draft"},
        {"LLAMA_ARG_CHECKPOINT_EVERY_NT", "checkpoint-every-n-tokens"},
        {"LLAMA_ARG_CHECKPOINT_MIN_SPACING_NT", "checkpoint-min-step"},
        {"MTMD_BACKEND_DEVICE", "mmproj-device"},
        {"LLAMA_ARG_N_PARALLEL", "parallel"},
        {"LLAMA_ARG_STATIC_PATH", "path"},
        {"LLAMA_ARG_ENDPOINT_METRICS", "metrics"},
        {"LLAMA_ARG_ENDPOINT_PROPS", "props"},
        {"LLAMA_ARG_ENDPOINT_SLOTS", "slots"},
        {"LLAMA_ARG_NO_ENDPOINT_SLOTS", "no-slots"},
        {"LLAMA_ARG_THINK", "reasoning-format"},
        {"LLAMA_ARG_THINK_BUDGET", "reasoning-budget"},
        {"LLAMA_ARG_THINK_BUDGET_MESSAGE", "reasoning-budget-message"},
    };
    static const char prefix[] = "LLAMA_ARG_";
    for (size_t i = 0; i < COUNT_OF(irregular); i++) {
        if (is_spelled(name, slice_of(irregular[i][0]))) {
            return slice_of(irregular[i][1]);
        }
    }
    return slice_from(name, slice_starts_with(name, prefix) ? strlen(prefix) : name.size);
}
