"""Runs the programs of tests/peer that are given a model."""

import json
import os
import re
import subprocess
from pathlib import Path

PEER = Path(os.environ.get("REINS_BUILD", Path(__file__).parents[2] / "build")) / "tests"

# With sums in full precision, another batch size moves a tiny model's logits by about 0.0001. A
# wrong state moves them by several units.
EXACT = {"flash_attn": "off", "cache_type_k": "f32", "cache_type_v": "f32", "ctx_size": 1024}
# So small a batch leaves a window's cache few spare cells, and so needs checkpoints.
SMALL_WINDOW = {"ubatch_size": 4}


def peer(name, *arguments, seeds, **options):
    """Runs a program of tests/peer, and returns its counts. REINS_SEEDS overrides `seeds`."""
    words = [f"{key}={value}" for key, value in options.items()]
    done = subprocess.run(
        [PEER / name, *map(str, arguments), *words],
        env={"REINS_SEEDS": str(seeds)} | os.environ,
        capture_output=True,
        text=True,
        timeout=None if "REINS_SEEDS" in os.environ else 300,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    counts = re.search(r"^\{.*\}$", done.stdout, re.MULTILINE)[0]
    print(counts)
    return json.loads(counts)
