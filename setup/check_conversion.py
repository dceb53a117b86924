"""Converts checkpoints, and compares each GGUF under libllama with its source in transformers."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from convert import convert
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from transformers import AutoModelForCausalLM, AutoTokenizer

Logits = NDArray[np.float32]

TEXTS = [
    "The lighthouse keeper climbed the stairs each evening, and he'd never once missed a night. "
    "In 1907 a storm broke 12 of the 48 panes, so he kept the lamp burning behind a wet sail.",
    "def mean(values):\n    if not values:\n\t\treturn None\n\n\n    return sum(values) / 3.1415\n",
    "Grüße aus Köln!  Ça coûte 20 €. 東京は雨です。 🙂 <|endoftext|>The end",
]
CHAT = [{"role": "user", "content": "Name three rivers, and say where each one ends."}]

CHECKPOINT_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]

# In nats. It leaves room for libllama's 16-bit KV cache, and none for a misplaced tensor.
F32_DIVERGENCE_MAX = 1e-4


def run_libllama(program: Path, model: Path, text: str) -> tuple[list[int], Logits]:
    result = subprocess.run([program, model, text], capture_output=True)
    if result.returncode != 0:
        raise SystemExit(result.stderr.decode(errors="replace"))
    count = int(np.frombuffer(result.stdout, np.int32, count=1)[0])
    tokens = np.frombuffer(result.stdout, np.int32, count=count, offset=4)
    logits = np.frombuffer(result.stdout, np.float32, offset=4 + 4 * count)
    return tokens.tolist(), logits.reshape(count, -1)


def log_softmax(logits: Logits) -> NDArray[np.float64]:
    wide = logits.astype(np.float64)
    result: NDArray[np.float64] = wide - np.logaddexp.reduce(wide, axis=1, keepdims=True)
    return result


def compare(expected_logits: Logits, actual_logits: Logits) -> tuple[float, str]:
    """Returns the mean divergence, and a line for a person."""
    expected, actual = log_softmax(expected_logits), log_softmax(actual_logits)
    divergence = (np.exp(expected) * (expected - actual)).sum(axis=1)
    same_top = (expected.argmax(axis=1) == actual.argmax(axis=1)).sum()
    return divergence.mean(), (
        f"{len(expected)} token ids equal; same top token at {same_top}; "
        f"KL divergence mean {divergence.mean():.2g}, largest {divergence.max():.2g}"
    )


def check(program: Path, repo: str, scratch: Path) -> None:
    source = Path(snapshot_download(repo, allow_patterns=CHECKPOINT_FILES))
    tokenizer = AutoTokenizer.from_pretrained(source)
    reference = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    texts = list(TEXTS)
    if tokenizer.chat_template:
        chat = tokenizer.apply_chat_template(CHAT, tokenize=False, add_generation_prompt=True)
        texts.append(str(chat))
    ids = [tokenizer.encode(text) for text in texts]
    with torch.no_grad():
        expected = np.concatenate([reference(torch.tensor([row])).logits[0] for row in ids])

    # F32 shows that the conversion is right. Q8_0 shows what rounding then costs.
    for matrix_type in ("F32", "Q8_0"):
        model = scratch / "model.gguf"
        convert(source, model, repo, matrix_type)
        runs = [run_libllama(program, model, text) for text in texts]
        for text, expected_ids, (actual_ids, _) in zip(texts, ids, runs, strict=True):
            if actual_ids != expected_ids:
                raise SystemExit(f"token ids differ for {text!r}:\n{actual_ids}\n{expected_ids}")
        divergence, report = compare(expected, np.concatenate([logits for _, logits in runs]))
        print(f"{repo} as {matrix_type}: {report}", flush=True)
        if matrix_type == "F32" and not divergence <= F32_DIVERGENCE_MAX:
            raise SystemExit(f"the mean divergence is over {F32_DIVERGENCE_MAX}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="reins-logits")
    parser.add_argument("repos", nargs="+", help="the checkpoints' names on the hub")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for repo in arguments.repos:
            check(arguments.program, repo, Path(scratch))


if __name__ == "__main__":
    main()
