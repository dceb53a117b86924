"""Tiny GGUF models with random weights, the same on every run.

They write nonsense from a few letters, words and punctuation marks. Every other token, the end
tokens included, is far too unlikely to be drawn unless a script or a bias asks for it, so output is
valid text and runs to its `-n`.

To write one for trying by hand: `python tests/cli/tiny_models.py llama FOLDER`.
"""

import string
import sys
from dataclasses import dataclass, field
from pathlib import Path

import gguf
import numpy as np
from gguf import TokenType

WIDTH = 64
HEADS = 2  # a head of 32 values is the smallest that a quantised cache can hold
HIDDEN = 96
LAYERS = 2
TRAINED_CONTEXT = 2048
WINDOW = 8
INNER, STATE, RANK, KERNEL = 2 * WIDTH, 16, 4, 4  # of a Mamba layer
RECURRENT_SHAPE = {
    "ssm.conv_kernel": KERNEL,
    "ssm.inner_size": INNER,
    "ssm.state_size": STATE,
    "ssm.time_step_rank": RANK,
}
NAN_TRIGGER = "!"  # the "nan_later" model gives NaN once it has read this, and never picks it
SUPPRESSED = list(b"abcdefghijklm")  # by the "suppressing" model

WORDS = ["the", "cat", "sat", "on", "mat", "and", "dog", "ran"]
LIKELY_CHARACTERS = set(string.ascii_lowercase + " .,\n")
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@dataclass
class Vocabulary:
    """Tokens by id: as the GGUF names them, as they read, and their types."""

    metadata: dict
    names: list = field(default_factory=list)
    texts: list = field(default_factory=list)
    types: list = field(default_factory=list)

    def add(self, name, text=None, kind=TokenType.NORMAL):
        if name not in self.names:
            self.names.append(name)
            self.texts.append(name if text is None else text)
            self.types.append(int(kind))

    def id(self, text):
        """The last token that reads so, which is not a byte token if there is another."""
        return len(self.texts) - 1 - self.texts[::-1].index(text)

    def likely(self):
        return np.array(
            [
                kind == TokenType.NORMAL and set(text) <= LIKELY_CHARACTERS
                for text, kind in zip(self.texts, self.types, strict=True)
            ]
        )


def word_prefixes():
    """Every step by which merges build the words, with and without a space before them."""
    forms = [space + word for space in (" ", "") for word in WORDS]
    return list(dict.fromkeys(form[:end] for form in forms for end in range(2, len(form) + 1)))


def bpe_vocabulary():
    """Byte-level BPE with ChatML's tokens. The id of a byte's token is the byte."""
    hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]

    def name(text):
        return "".join(chr(256 + hidden.index(ord(c))) if ord(c) in hidden else c for c in text)

    merges = [f"{name(text[:-1])} {name(text[-1])}" for text in word_prefixes()]
    vocab = Vocabulary({"model": "gpt2", "pre": "gpt-2", "merges": merges, "add_bos_token": False})
    for text in [*map(chr, range(256)), *word_prefixes()]:
        vocab.add(name(text), text)
    for control in ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]:
        vocab.add(control, kind=TokenType.CONTROL)
    for defined in ["<think>", "</think>", "\t\t"]:
        vocab.add(defined, kind=TokenType.USER_DEFINED)
    vocab.add("[PAD300]", kind=TokenType.UNUSED)
    vocab.metadata["bos_token_id"] = vocab.id("<|endoftext|>")
    vocab.metadata["eos_token_id"] = vocab.id("<|im_end|>")
    return vocab


def sentencepiece_vocabulary(byte_tokens=True):
    """Adds BOS and a leading space, as Llama 2's does."""
    vocab = Vocabulary({"model": "llama", "bos_token_id": 1, "eos_token_id": 2})
    vocab.add("<unk>", kind=TokenType.UNKNOWN)
    vocab.add("<s>", kind=TokenType.CONTROL)
    vocab.add("</s>", kind=TokenType.CONTROL)
    for byte in range(256 if byte_tokens else 0):
        vocab.add(f"<0x{byte:02X}>", chr(byte), TokenType.BYTE)
    for text in [*word_prefixes(), *string.ascii_letters, *" .,é"]:
        vocab.add(text.replace(" ", "▁"), text)
    for defined in ["<think>", "</think>"]:
        vocab.add(defined, kind=TokenType.USER_DEFINED)
    vocab.metadata["scores"] = [-float(rank) for rank in range(len(vocab.names))]
    return vocab


class Model:
    """A GGUF in the making. The helpers keep the first value of the residual stream constant, and
    the output layer uses it as a bias against the unlikely tokens."""

    def __init__(self, architecture, vocab=None):
        self.architecture = architecture
        self.vocab = vocab
        self.metadata = {}
        self.tensors = {}
        self.random = np.random.default_rng(1)

    def set(self, values):
        """Sets metadata under the architecture's name."""
        self.metadata |= {f"{self.architecture}.{key}": value for key, value in values.items()}
        return self

    def matrix(self, name, *shape, gain=1.0):
        self.tensors[name] = self.random.normal(0, gain / shape[-1] ** 0.5, shape)
        return self.tensors[name]

    def matrix_into_stream(self, name, *shape):
        self.matrix(name, *shape)[..., 0, :] = 0

    def norm(self, name, size=WIDTH):
        self.tensors[f"{name}.weight"] = np.ones(size)

    def write(self, path, tensors_per_part=0):
        writer = gguf.GGUFWriter(path, self.architecture, split_max_tensors=tensors_per_part)
        metadata = dict(self.metadata)
        if self.vocab:
            lists = {"tokens": self.vocab.names, "token_type": self.vocab.types}
            metadata |= {f"tokenizer.ggml.{k}": v for k, v in (self.vocab.metadata | lists).items()}
        for key, value in metadata.items():
            unsigned = type(value) is int and value >= 0
            kind = gguf.GGUFValueType.UINT32 if unsigned else gguf.GGUFValueType.get_type(value)
            writer.add_key_value(key, value, kind)
        for name, values in self.tensors.items():
            writer.add_tensor(name, values.astype(np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return writer.format_shard_names(path)[0]


def language_model(architecture, vocab, layers=LAYERS):
    """Everything but the layers."""
    model = Model(architecture, vocab).set(
        {
            "context_length": TRAINED_CONTEXT,
            "embedding_length": WIDTH,
            "block_count": layers,
            "attention.layer_norm_rms_epsilon": 1e-5,
        }
    )
    model.matrix("token_embd.weight", len(vocab.names), WIDTH, gain=WIDTH**0.5)[:, 0] = 4
    model.norm("output_norm")
    output = model.matrix("output.weight", len(vocab.names), WIDTH, gain=1.5)
    output[:, 0] = np.where(vocab.likely(), 0, -15)
    return model


def add_attention(model, block, head):
    for name in "qkv":
        model.matrix(f"{block}.attn_{name}.weight", HEADS * head, WIDTH, gain=1.5)
    model.matrix_into_stream(f"{block}.attn_output.weight", WIDTH, HEADS * head)
    model.norm(f"{block}.attn_norm")


def add_feed_forward(model, block, experts):
    shape, suffix = ((experts,), "_exps") if experts else ((), "")
    if experts:
        model.matrix(f"{block}.ffn_gate_inp.weight", experts, WIDTH)
    model.matrix(f"{block}.ffn_gate{suffix}.weight", *shape, HIDDEN, WIDTH)
    model.matrix(f"{block}.ffn_up{suffix}.weight", *shape, HIDDEN, WIDTH)
    model.matrix_into_stream(f"{block}.ffn_down{suffix}.weight", *shape, WIDTH, HIDDEN)
    model.norm(f"{block}.ffn_norm")


def transformer(architecture, vocab, head=WIDTH // HEADS, layers=LAYERS, experts=0):
    model = language_model(architecture, vocab, layers).set(
        {
            "feed_forward_length": HIDDEN,
            "attention.head_count": HEADS,
            "attention.head_count_kv": HEADS,
            "attention.key_length": head,
            "attention.value_length": head,
        }
    )
    if experts:
        model.set({"expert_count": experts, "expert_used_count": 2})
    for layer in range(layers):
        add_attention(model, f"blk.{layer}", head)
        add_feed_forward(model, f"blk.{layer}", experts)
    return model


def llama(**shape):
    model = transformer("llama", bpe_vocabulary(), **shape)
    model.metadata["tokenizer.chat_template"] = CHATML
    return model


def add_mamba(model, block):
    """It forgets slowly, so that a wrong state shows in the logits for many tokens."""
    model.norm(f"{block}.attn_norm")
    model.matrix(f"{block}.ssm_in.weight", 2 * INNER, WIDTH)
    model.matrix(f"{block}.ssm_conv1d.weight", INNER, KERNEL)
    model.matrix(f"{block}.ssm_conv1d.bias", INNER)
    model.matrix(f"{block}.ssm_x.weight", RANK + 2 * STATE, INNER)
    model.matrix(f"{block}.ssm_dt.weight", INNER, RANK)
    model.matrix(f"{block}.ssm_dt.bias", INNER)
    model.tensors[f"{block}.ssm_a"] = np.full((INNER, STATE), -0.1)
    model.tensors[f"{block}.ssm_d"] = np.ones(INNER)
    model.matrix_into_stream(f"{block}.ssm_out.weight", WIDTH, INNER)


def mamba():
    model = language_model("mamba", bpe_vocabulary())
    model.set(RECURRENT_SHAPE | {"feed_forward_length": 0, "attention.head_count": 0})
    for layer in range(LAYERS):
        add_mamba(model, f"blk.{layer}")
    return model


def hybrid():
    """Jamba: a Mamba layer, then one of attention."""
    model = language_model("jamba", bpe_vocabulary()).set(RECURRENT_SHAPE)
    model.set({"feed_forward_length": HIDDEN, "attention.head_count": HEADS})
    model.set({"attention.head_count_kv": [0, HEADS]})
    add_mamba(model, "blk.0")
    for name, size in [("dt", RANK), ("b", STATE), ("c", STATE)]:
        model.norm(f"blk.0.ssm_{name}_norm", size)
    add_attention(model, "blk.1", WIDTH // HEADS)
    for layer in range(LAYERS):
        add_feed_forward(model, f"blk.{layer}", experts=0)
    return model


def hybrid_with_window():
    """LFM2: a layer of short convolution, then one of attention that sees only a window."""
    head = WIDTH // HEADS
    model = language_model("lfm2", bpe_vocabulary()).set(
        {
            "feed_forward_length": HIDDEN,
            "attention.head_count": HEADS,
            "attention.head_count_kv": [0, HEADS],
            "attention.sliding_window": WINDOW,
            "shortconv.l_cache": KERNEL,
        }
    )
    model.tensors["token_embd_norm.weight"] = model.tensors.pop("output_norm.weight")
    model.norm("blk.0.attn_norm")
    model.matrix("blk.0.shortconv.in_proj.weight", 3 * WIDTH, WIDTH)
    model.matrix("blk.0.shortconv.conv.weight", WIDTH, KERNEL)
    model.matrix_into_stream("blk.0.shortconv.out_proj.weight", WIDTH, WIDTH)
    add_attention(model, "blk.1", head)
    for name in "qk":
        model.norm(f"blk.1.attn_{name}_norm", head)
    for layer in range(LAYERS):
        add_feed_forward(model, f"blk.{layer}", experts=0)
    return model


def add_delta_net(model, block, head):
    inner = HEADS * head
    model.norm(f"{block}.attn_norm")
    model.matrix(f"{block}.attn_qkv.weight", 3 * inner, WIDTH)
    model.matrix(f"{block}.attn_gate.weight", inner, WIDTH)
    model.matrix(f"{block}.ssm_conv1d.weight", 3 * inner, KERNEL)
    model.matrix(f"{block}.ssm_dt.bias", HEADS)
    model.matrix(f"{block}.ssm_alpha.weight", HEADS, WIDTH)
    model.matrix(f"{block}.ssm_beta.weight", HEADS, WIDTH)
    model.tensors[f"{block}.ssm_a"] = np.full(HEADS, -0.1)
    model.norm(f"{block}.ssm_norm", head)
    model.matrix_into_stream(f"{block}.ssm_out.weight", WIDTH, inner)


def add_gated_attention(model, block):
    head = WIDTH // HEADS
    add_attention(model, block, head)
    model.matrix(f"{block}.attn_q.weight", 2 * HEADS * head, WIDTH)
    for name in "qk":
        model.norm(f"{block}.attn_{name}_norm", head)


def add_late_norm_feed_forward(model, block):
    add_feed_forward(model, block, experts=0)
    norm = model.tensors.pop(f"{block}.ffn_norm.weight")
    model.tensors[f"{block}.post_attention_norm.weight"] = norm


def delta_net():
    """Qwen3.5, a hybrid whose last few states libllama can keep: a layer of gated delta net, then
    one of attention, whose queries come with gates."""
    head = WIDTH // HEADS
    model = language_model("qwen35", bpe_vocabulary()).set(
        {
            "feed_forward_length": HIDDEN,
            "attention.head_count": HEADS,
            "attention.head_count_kv": HEADS,
            "full_attention_interval": 2,
            "rope.dimension_sections": [6, 5, 5, 0],
            "ssm.conv_kernel": KERNEL,
            "ssm.inner_size": HEADS * head,
            "ssm.state_size": head,
            "ssm.time_step_rank": HEADS,
            "ssm.group_count": HEADS,
        }
    )
    add_delta_net(model, "blk.0", head)
    add_gated_attention(model, "blk.1")
    for layer in range(LAYERS):
        add_late_norm_feed_forward(model, f"blk.{layer}")
    return model


def quieten(model):
    """Makes the layers add little, so that the last token mostly decides what follows. A head
    that sees that token can then guess well without having been trained."""
    for name, values in model.tensors.items():
        if name.endswith(("attn_output.weight", "ffn_down.weight", "ssm_out.weight")):
            values *= 0.2
    return model


def with_head():
    """Qwen3.5 with a layer for multi-token prediction. It takes the token's embedding as it is, and
    a little of the hidden state."""
    model = delta_net().set({"block_count": LAYERS + 1, "nextn_predict_layers": 1})
    block = f"blk.{LAYERS}"
    add_gated_attention(model, block)
    add_late_norm_feed_forward(model, block)
    for name in ["enorm", "hnorm", "shared_head_norm"]:
        model.norm(f"{block}.nextn.{name}")
    model.matrix_into_stream(f"{block}.nextn.eh_proj.weight", WIDTH, 2 * WIDTH)
    model.tensors[f"{block}.nextn.eh_proj.weight"] *= 0.2
    model.tensors[f"{block}.nextn.eh_proj.weight"][:, :WIDTH] = np.eye(WIDTH)
    return quieten(model)


def eagle_target():
    return quieten(transformer("llama", bpe_vocabulary(), layers=3))


def eagle3():
    """For eagle_target. Its layer gets the token's embedding only through attention, so each token
    attends to itself."""
    target = eagle_target()
    model = transformer("eagle3", target.vocab, layers=1)
    model.set({"target_layers": [0, 1, 2], "target_hidden_size": WIDTH})
    for name in ["token_embd.weight", "output.weight"]:
        model.tensors[name] = target.tensors[name]
    model.matrix("fc.weight", WIDTH, 3 * WIDTH, gain=0.2)[0] = 0
    model.norm("blk.0.attn_norm_2")
    quieten(model)
    embedding_only = np.eye(WIDTH, 2 * WIDTH)
    for name, gain in {"q": 2, "k": 2, "v": 1}.items():
        model.tensors[f"blk.0.attn_{name}.weight"] = gain * embedding_only
    model.tensors["blk.0.attn_output.weight"] = np.eye(WIDTH)
    return model


def sliding_window():
    """Gemma 2, whose even layers see only a window. It has no output layer of its own, so its
    embeddings carry the bias, and the norms keep it from repeating its last token."""
    model = transformer("gemma2", bpe_vocabulary()).set({"attention.sliding_window": WINDOW})
    embeddings = model.tensors.pop("output.weight")
    embeddings[:, 0] = np.where(model.vocab.likely(), 1, -1)
    model.tensors["token_embd.weight"] = embeddings
    signs = model.random.choice([-1.0, 1.0], WIDTH - 1)
    model.tensors["output_norm.weight"] = np.array([4, *signs])
    for layer in range(LAYERS):
        model.norm(f"blk.{layer}.post_attention_norm")
        model.norm(f"blk.{layer}.post_ffw_norm")
    return model


def gemma4(windowed=(16, 256), full=(4, 512), layers=6, shared=0):
    """Five layers with a window, then one without. Each kind has its own KV heads and head size, by
    default those of Gemma 4 31B. The last `shared` layers use the keys of earlier ones."""
    has_window = [layer % 6 < 5 for layer in range(layers)]
    shapes = [windowed if each else full for each in has_window]
    model = language_model("gemma4", bpe_vocabulary(), layers).set(
        {
            "context_length": 1 << 18,
            "feed_forward_length": HIDDEN,
            "embedding_length_per_layer_input": 0,
            "attention.head_count": [heads for heads, _ in shapes],
            "attention.head_count_kv": [heads for heads, _ in shapes],
            "attention.sliding_window": WINDOW,
            "attention.sliding_window_pattern": has_window,
            "attention.shared_kv_layers": shared,
        }
    )
    for suffix, (_, head) in [("", full), ("_swa", windowed)]:
        keys = ["attention.key_length", "attention.value_length", "rope.dimension_count"]
        model.set({key + suffix: head for key in keys})
    model.tensors["rope_freqs.weight"] = np.ones(full[1] // 2)
    for layer, (heads, head) in enumerate(shapes):
        block = f"blk.{layer}"
        add_attention(model, block, heads * head // HEADS)
        add_feed_forward(model, block, experts=0)
        for name in "qk":
            model.norm(f"{block}.attn_{name}_norm", head)
        for name in ("post_attention_norm", "post_ffw_norm"):
            model.norm(f"{block}.{name}")
    return model


def latent_attention():
    """DeepSeek's, which caches one vector of 512 + 64 values for all the heads, and no values."""
    latent, rope, head = 512, 64, 32
    model = language_model("deepseek2", bpe_vocabulary()).set(
        {
            "feed_forward_length": HIDDEN,
            "leading_dense_block_count": LAYERS,
            "expert_feed_forward_length": HIDDEN,
            "expert_shared_count": 0,
            "rope.dimension_count": rope,
            "attention.head_count": HEADS,
            "attention.head_count_kv": 1,
            "attention.q_lora_rank": 0,
            "attention.kv_lora_rank": latent,
            "attention.key_length": latent + rope,
            "attention.value_length": latent,
            "attention.key_length_mla": head + rope,
            "attention.value_length_mla": head,
        }
    )
    for block in (f"blk.{layer}" for layer in range(LAYERS)):
        model.norm(f"{block}.attn_norm")
        model.norm(f"{block}.attn_kv_a_norm", latent)
        model.matrix(f"{block}.attn_q.weight", HEADS * (head + rope), WIDTH)
        model.matrix(f"{block}.attn_kv_a_mqa.weight", latent + rope, WIDTH)
        model.matrix(f"{block}.attn_k_b.weight", HEADS, latent, head)
        model.matrix(f"{block}.attn_v_b.weight", HEADS, head, latent)
        model.matrix_into_stream(f"{block}.attn_output.weight", WIDTH, HEADS * head)
        add_feed_forward(model, block, experts=0)
    return model


def nan_from_the_start():
    model = llama()
    model.tensors["output.weight"][:] = np.nan
    return model


def nan_later():
    model = llama()
    model.tensors["token_embd.weight"][model.vocab.id(NAN_TRIGGER)] = np.nan
    return model


def nan_in_the_probe():
    """Fails the probe, which reads the middle token, and is otherwise sound."""
    model = mamba()
    model.tensors["token_embd.weight"][len(model.vocab.names) // 2] = np.nan
    return model


def llama_with_more_tokens(names, kind):
    vocab = bpe_vocabulary()
    for name in names:
        vocab.add(name, kind=kind)
    return transformer("llama", vocab, layers=1)


def llama_without_padding():
    vocab = bpe_vocabulary()
    del vocab.names[-1], vocab.texts[-1], vocab.types[-1]
    return transformer("llama", vocab, layers=1)


def llama_with(metadata, **shape):
    model = llama(**shape)
    model.metadata |= metadata
    return model


def lora():
    """An adapter for "llama"."""
    adapter = Model("llama")
    adapter.metadata = {"general.type": "adapter", "adapter.type": "lora"}
    for layer in range(LAYERS):
        adapter.matrix(f"blk.{layer}.ffn_up.weight.lora_a", 4, WIDTH, gain=2)
        adapter.matrix(f"blk.{layer}.ffn_up.weight.lora_b", HIDDEN, 4)
    return adapter


def learned_positions():
    """GPT-2, which looks each position up in a table."""
    model = language_model("gpt2", bpe_vocabulary(), layers=1).set(
        {
            "feed_forward_length": HIDDEN,
            "attention.head_count": HEADS,
            "attention.layer_norm_epsilon": 1e-5,
        }
    )
    model.matrix("position_embd.weight", TRAINED_CONTEXT, WIDTH)
    model.tensors["output_norm.bias"] = np.zeros(WIDTH)
    shapes = {
        "attn_norm": (WIDTH,),
        "attn_qkv": (3 * WIDTH, WIDTH),
        "attn_output": (WIDTH, WIDTH),
        "ffn_norm": (WIDTH,),
        "ffn_up": (HIDDEN, WIDTH),
        "ffn_down": (WIDTH, HIDDEN),
    }
    for name, shape in shapes.items():
        model.matrix(f"blk.0.{name}.weight", *shape, gain=0.1)
        model.tensors[f"blk.0.{name}.bias"] = np.zeros(shape[0])
    return model


def infilling(markers):
    """libllama knows these tokens by their names."""
    return llama_with_more_tokens([f"<|{name}|>" for name in markers.split()], TokenType.CONTROL)


def projector(kind, patch, size):
    """A vision encoder of one layer, without the part that leads into the model."""
    model = Model("clip").set(
        {"has_vision_encoder": True, "projector_type": kind, "use_gelu": True}
    )
    shape = {"image_size": size, "patch_size": patch, "embedding_length": WIDTH, "block_count": 1}
    shape |= {"feed_forward_length": HIDDEN, "projection_dim": WIDTH}
    shape |= {"attention.head_count": HEADS, "attention.layer_norm_epsilon": 1e-6}
    shape |= {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    model.set({f"vision.{key}": value for key, value in shape.items()})
    model.matrix("v.patch_embd.weight", WIDTH, 3, patch, patch)
    layers = dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_out"], (WIDTH, WIDTH))
    layers |= {"ffn_up": (HIDDEN, WIDTH), "ffn_down": (WIDTH, HIDDEN)}
    for name, rows_and_columns in layers.items():
        model.matrix(f"v.blk.0.{name}.weight", *rows_and_columns)
        model.matrix(f"v.blk.0.{name}.bias", rows_and_columns[0])
    for name in ("v.blk.0.ln1", "v.blk.0.ln2", "v.post_ln"):
        model.norm(name)
        model.matrix(f"{name}.bias", WIDTH)
    return model


def gemma_projector():
    """Gemma 3's, whose 16 tokens of an image all attend to each other."""
    model = projector("gemma3", patch=4, size=64)
    model.matrix("v.position_embd.weight", 16 * 16, WIDTH)
    model.norm("mm.soft_emb_norm")
    model.matrix("mm.input_projection.weight", WIDTH, WIDTH)
    return model


def qwen_projector():
    """Qwen2-VL's, which takes any size, and gives an image fewer positions than tokens (M-RoPE)."""
    model = projector("qwen2vl_merger", patch=8, size=64)
    model.matrix("v.patch_embd.weight.1", WIDTH, 3, 8, 8)
    for name, rows in (("mm.0", 4 * WIDTH), ("mm.2", WIDTH)):
        model.matrix(f"{name}.weight", rows, 4 * WIDTH)
        model.matrix(f"{name}.bias", rows)
    return model


MODELS = {
    "llama": llama,
    "split": llama,
    "sentencepiece": lambda: transformer("llama", sentencepiece_vocabulary()),
    "no_byte_tokens": lambda: transformer("llama", sentencepiece_vocabulary(byte_tokens=False)),
    "mamba": mamba,
    "hybrid": hybrid,
    "hybrid_with_window": hybrid_with_window,
    "delta_net": delta_net,
    "sliding_window": sliding_window,
    # No key or value depends on the tokens before it, so a shift loses nothing.
    "one_layer": lambda: llama(layers=1),
    "with_head": with_head,
    "eagle_target": eagle_target,
    "eagle3": eagle3,
    "gemma4": gemma4,
    "shared_layers": lambda: gemma4((2, 32), (2, 64), layers=12, shared=6),
    "latent_attention": latent_attention,
    "experts": lambda: llama(experts=4),
    "nan": nan_from_the_start,
    "nan_later": nan_later,
    "nan_in_the_probe": nan_in_the_probe,
    "no_padding": llama_without_padding,
    "more_padding": lambda: llama_with_more_tokens(["[PAD301]", "[PAD302]"], TokenType.UNUSED),
    "more_tokens": lambda: llama_with_more_tokens(["<|tool|>"], TokenType.CONTROL),
    "sampling": lambda: llama_with(
        {
            "general.sampling.temp": 0.0,
            "general.sampling.top_p": 7.0,
            "general.sampling.max_tokens": 1,
        }
    ),
    "suppressing": lambda: llama_with({"tokenizer.ggml.suppress_tokens": [-1, *SUPPRESSED, 9999]}),
    "broken_template": lambda: llama_with({"tokenizer.chat_template": "\n{{ messages[ }}[THINK]"}),
    "tool_template": lambda: llama_with(
        {
            "tokenizer.chat_template.tool_use": (
                "{{ tools[0].function.name }}: {{ messages[0].content }}"
            )
        }
    ),
    # 64 KiB of cache for each token
    "large_cache": lambda: llama_with({"llama.context_length": 1 << 20}, head=512, layers=16),
    "lora": lora,
    "infill": lambda: infilling("fim_prefix fim_suffix fim_middle"),
    "infill_with_files": lambda: infilling("fim_prefix fim_suffix fim_middle repo_name file_sep"),
    "gemma_projector": gemma_projector,
    "qwen_projector": qwen_projector,
    "learned_positions": learned_positions,
    "diffusion": lambda: transformer("dream", bpe_vocabulary()),
    # These load only as far as their vocabulary.
    "encoder": lambda: language_model("t5encoder", bpe_vocabulary()),
    "encoder_decoder": lambda: language_model("t5", bpe_vocabulary()),
}


def write(name, folder):
    """Writes the model of that name and returns its path, or that of its first part."""
    model = MODELS[name]()
    model.metadata["general.name"] = f"tiny {name}"
    return model.write(Path(folder) / f"{name}.gguf", tensors_per_part=8 if name == "split" else 0)


if __name__ == "__main__":
    print(write(*sys.argv[1:]))
