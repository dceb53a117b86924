"""Compares a converted GGUF, run by libllama, with its checkpoint, run by transformers."""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import torch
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

# Rounding to Q8_0 costs well under this, and a misplaced tensor well over. In nats.
MEAN_DIVERGENCE_MAX = 0.05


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="reins-logits")
    parser.add_argument("repo", help="the checkpoint's name on the hub")
    parser.add_argument("model", type=Path, help="the GGUF made from it")
    arguments = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(arguments.repo)
    reference = AutoModelForCausalLM.from_pretrained(arguments.repo, dtype=torch.float32)
    texts = list(TEXTS)
    if tokenizer.chat_template:
        texts.append(
            tokenizer.apply_chat_template(CHAT, tokenize=False, add_generation_prompt=True)
        )

    expected_rows, actual_rows = [], []
    for text in texts:
        tokens, logits = run_libllama(arguments.program, arguments.model, text)
        if tokens != tokenizer.encode(text):
            raise SystemExit(f"token ids differ for {text!r}:\n{tokens}\n{tokenizer.encode(text)}")
        with torch.no_grad():
            expected_rows.append(reference(torch.tensor([tokens])).logits[0].numpy())
        actual_rows.append(logits)

    expected = log_softmax(np.concatenate(expected_rows))
    actual = log_softmax(np.concatenate(actual_rows))
    divergence = (np.exp(expected) * (expected - actual)).sum(axis=1)
    same_top = (expected.argmax(axis=1) == actual.argmax(axis=1)).sum()
    print(
        f"{arguments.repo}: {len(expected)} token ids equal; same top token at {same_top}; "
        f"KL divergence mean {divergence.mean():.2g}, largest {divergence.max():.2g}"
    )
    if not divergence.mean() <= MEAN_DIVERGENCE_MAX:
        raise SystemExit(f"the mean divergence is over {MEAN_DIVERGENCE_MAX}")


if __name__ == "__main__":
    main()
