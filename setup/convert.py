"""Writes a GGUF from a Hugging Face checkpoint of SmolLM2, SmolVLM or GPT-2.

Set-up uses it where a GGUF can't be downloaded. SmolVLM's vision encoder goes into a second file,
mmproj-NAME.gguf, beside the first. It is no general converter: it knows these architectures
and their byte-level BPE tokenizers, and refuses the rest.
"""

import argparse
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Tensor = NDArray[np.float32]
Tensors = Iterator[tuple[str, Tensor]]

FILE_TYPES = {
    "Q8_0": gguf.LlamaFileType.MOSTLY_Q8_0,
    "F16": gguf.LlamaFileType.MOSTLY_F16,
    "F32": gguf.LlamaFileType.ALL_F32,
}

MATRIX_RANK = 2
VISION_PREFIXES = ("model.vision_model.", "model.connector.")


def read_json(path: Path) -> Json:
    document: Json = json.loads(path.read_bytes())
    return document


def read_safetensors(path: Path) -> Tensors:
    """Reads the format directly, because the safetensors package needs torch for bfloat16."""
    file = np.memmap(path, dtype=np.uint8, mode="r")
    header_end = 8 + int.from_bytes(file[:8].tobytes(), "little")
    header = json.loads(file[8:header_end].tobytes())
    header.pop("__metadata__", None)
    for name, entry in sorted(header.items()):
        start, end = entry["data_offsets"]
        raw = file[header_end + start : header_end + end].tobytes()
        if entry["dtype"] == "BF16":
            # A bfloat16 is the upper half of a float32.
            values = (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32)
        elif entry["dtype"] == "F32":
            values = np.frombuffer(raw, "<f4")
        else:
            raise SystemExit(f"{path}: can't read {name}, of type {entry['dtype']}")
        yield name, values.reshape(entry["shape"])


def pair_rotary_rows(weight: Tensor, heads: int) -> Tensor:
    """transformers rotates a head's row i with row i + half; libllama rotates neighbours."""
    rows, columns = weight.shape
    return weight.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)


def convert_llama(writer: gguf.GGUFWriter, config: Json, tensors: Tensors) -> Tensors:
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_tokenizer_pre("smollm")
    for name, tensor in tensors:
        if name.endswith("q_proj.weight"):
            yield name, pair_rotary_rows(tensor, heads)
        elif name.endswith("k_proj.weight"):
            yield name, pair_rotary_rows(tensor, kv_heads)
        else:
            yield name, tensor


def convert_gpt2(writer: gguf.GGUFWriter, config: Json, tensors: Tensors) -> Tensors:
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_tokenizer_pre("gpt-2")
    for name, tensor in tensors:
        if name.endswith(".attn.bias"):
            continue  # the causal mask, which libllama makes for itself
        # GPT-2's blocks store their matrices as input by output.
        yield name, tensor.T if name.startswith("h.") else tensor


Converter = Callable[[gguf.GGUFWriter, Json, Tensors], Tensors]
ARCHITECTURES: dict[str, tuple[gguf.MODEL_ARCH, Converter]] = {
    "llama": (gguf.MODEL_ARCH.LLAMA, convert_llama),
    "gpt2": (gguf.MODEL_ARCH.GPT2, convert_gpt2),
}


def add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: Json) -> None:
    tokenizer = read_json(source / "tokenizer.json")
    texts = {token: text for text, token in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(texts, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        texts[added["id"]] = added["content"]
        kinds[added["id"]] = (
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        )
    tokens = range(config["vocab_size"])
    merges = tokenizer["model"]["merges"]

    writer.add_tokenizer_model("gpt2")
    writer.add_token_list([texts.get(token, f"[PAD{token}]") for token in tokens])
    writer.add_token_types([kinds.get(token, gguf.TokenType.UNUSED) for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    settings = read_json(source / "tokenizer_config.json")
    # SmolVLM's config.json has the end token of the model that it was made from.
    ends = [token for token in tokens if texts.get(token) == settings.get("eos_token")]
    writer.add_eos_token_id(ends[0] if ends else config["eos_token_id"])
    writer.add_add_bos_token(False)
    if template := settings.get("chat_template"):
        writer.add_chat_template(template)


def start_file(output: Path, architecture: gguf.MODEL_ARCH, name: str) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(f"{output}.part", gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_name(name)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    return writer


def add_tensors(
    writer: gguf.GGUFWriter, names: gguf.TensorNameMap, tensors: Tensors, matrix_type: str
) -> None:
    writer.add_file_type(FILE_TYPES[matrix_type])
    for key, tensor in tensors:
        target = names.get_name(key, try_suffixes=(".weight", ".bias"))
        if target is None:
            raise SystemExit(f"libllama has no place for the tensor {key}")
        # Only matrices that get multiplied are worth shrinking.
        is_matrix = len(tensor.shape) == MATRIX_RANK and "position_embd" not in target
        kind = gguf.GGMLQuantizationType[matrix_type if is_matrix else "F32"]
        writer.add_tensor(target, gguf.quantize(np.ascontiguousarray(tensor), kind), raw_dtype=kind)


def finish_file(writer: gguf.GGUFWriter, output: Path) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial = Path(f"{output}.part")
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(output)


def convert_projector(source: Path, output: Path, name: str, matrix_type: str) -> None:
    config = read_json(source / "config.json")
    vision = config["vision_config"]
    writer = start_file(output, gguf.MODEL_ARCH.MMPROJ, name)
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(vision["image_size"])
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(vision["intermediate_size"])
    writer.add_vision_block_count(vision["num_hidden_layers"])
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    # Its makers scale every image up to 4 x 4 tiles. One tile keeps the tests short on a CPU.
    writer.add_vision_preproc_image_size(vision["image_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision["num_hidden_layers"])
    tensors = read_safetensors(source / "model.safetensors")
    own = ((key, tensor) for key, tensor in tensors if key.startswith(VISION_PREFIXES))
    add_tensors(writer, names, own, matrix_type)
    finish_file(writer, output)


def convert(source: Path, output: Path, name: str, matrix_type: str) -> None:
    config = read_json(source / "config.json")
    if config["model_type"] == "idefics3":
        convert_projector(source, output.with_name(f"mmproj-{output.name}"), name, matrix_type)
        config = config["text_config"]
    if config["model_type"] not in ARCHITECTURES:
        raise SystemExit(f"{source}: can't convert a model of type {config['model_type']}")
    architecture, converter = ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(
        architecture, config.get("num_hidden_layers") or config["n_layer"]
    )
    tensors = (
        (key.replace("model.text_model.", "model."), tensor)
        for key, tensor in read_safetensors(source / "model.safetensors")
        if not key.startswith(VISION_PREFIXES)
    )
    writer = start_file(output, architecture, name)
    add_tokenizer(writer, source, config)
    add_tensors(writer, names, converter(writer, config, tensors), matrix_type)
    finish_file(writer, output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the checkpoint's folder")
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    parser.add_argument("name", help="the model's name, as the GGUF will give it")
    parser.add_argument("--type", choices=FILE_TYPES, default="Q8_0", help="of the matrices")
    arguments = parser.parse_args()
    convert(arguments.source, arguments.output, arguments.name, arguments.type)


if __name__ == "__main__":
    main()
