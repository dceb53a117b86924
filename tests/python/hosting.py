"""What the tests of the Python package share."""

import struct
import subprocess
from pathlib import Path

import numpy as np

import reins

ROOT = Path(__file__).resolve().parents[2]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STORY = [{"role": "user", "content": "Tell me a story about a lighthouse."}]
TWIST = '"." "!" "?"\n(" Then a walrus knocked" : 999)\n'


def random_logits(tokens, width, salt=0):
    """A model whose logits are a function of the tokens so far."""
    return np.random.default_rng([salt, len(tokens), *tokens]).normal(0, 2, width).astype("f")


def drive(generation, model):
    """The host loop. Returns the text, the steps, and the rows that it was given."""
    tokens, text, steps, rows = [], "", [], []
    while not steps or steps[-1].finish is None:
        rows.append(model(tokens))
        steps.append(step := generation.sample(rows[-1]))
        tokens = tokens[: step.position] + ([] if step.token is None else [step.token])
        text += generation.release()
    return text, steps, rows


def alone(rules, model, prompt=(), **settings):
    """The tokens that a host which can't rewind must come to, up to its first end token."""
    generation = reins.Generation(rules, prompt, rewind=False, **settings)
    return [step.token for step in drive(generation, model)[1]]


def steps_in_c(folder, vocab, rows, options):
    """What replay.c chooses from the same logits."""
    with (folder / "vocab").open("wb") as file:
        file.write(struct.pack("I", len(vocab)))
        for token, piece in enumerate(vocab.pieces):
            flags = (
                (token in vocab.special) + 2 * (token in vocab.hidden) + 4 * (token in vocab.end)
            )
            file.write(struct.pack("II", flags, len(piece)) + piece)
    np.array(rows, "f").tofile(folder / "logits")
    command = [ROOT / "build-python/cmake/replay", folder / "vocab", folder / "logits"]
    for name, value in options.items():
        for entry in value if isinstance(value, list) else [value]:
            command += [name, str(entry)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=60).stdout
    pairs = [map(int, line.split()) for line in lines.splitlines()]
    return [(position, None if token < 0 else token) for position, token in pairs]
