"""Drafts and checkpoints on libllama: the proof of tests/peer, draft models, and the probe."""

import os
import re

import pytest
from mock_hub import Hub
from outcomes import assert_refused, log, result
from peers import EXACT, SMALL_WINDOW, peer

RECURRENT = ["mamba", "hybrid", "hybrid_with_window", "delta_net"]
ALWAYS_DRAFT = ["--spec-p-min", 0]


@pytest.fixture(scope="module")
def run(reins, tiny):
    def run_model(model, *flags, draft=None, n=40, **keywords):
        exact = [part for key, value in EXACT.items() for part in (f"--{key}", value)]
        fixed = ["-p", "the dog ran on", "-n", n, "-t", 1, "--seed", 1, "--raw", "--json", *exact]
        small = ["-md", tiny(draft)] if draft else []
        return reins("run", "-m", tiny(model), *fixed, *small, *flags, **keywords)

    return run_model


# ---- The proof ----

# Under a window, a pass is one part of a batch, and it must hold a token and four guesses.
ROOM_FOR_A_DRAFT = {"ubatch_size": 5}


@pytest.mark.parametrize(
    ("model", "draft", "options"),
    [
        ("llama", "sliding_window", {}),
        ("mamba", "hybrid", {}),
        ("hybrid", "delta_net", {}),
        ("hybrid_with_window", "llama", ROOM_FOR_A_DRAFT),
        ("delta_net", "mamba", {}),
        ("sliding_window", "llama", ROOM_FOR_A_DRAFT),
    ],
)
def test_drafts_change_only_what_the_logits_do(tiny, model, draft, options):
    options = EXACT | options | {"model_draft": tiny(draft)}
    counts = peer("speculation_proof", tiny(model), 100, 0.01, seeds=7, **options)
    assert counts["drafted"] > counts["accepted"] > 0
    assert counts["rewinds"] > 0
    assert (counts["restores"] > 0) == (model in RECURRENT)


def test_drafts_change_only_what_the_logits_do_on_the_real_model(real_model):
    # The kernels for prompts move this model's logits by up to about 1.1.
    # One seed may meet no ban by itself, so there the script runs into one.
    options = {} if "REINS_SEEDS" in os.environ else {"script": '(" ran on a" : 999)'}
    counts = peer("speculation_proof", real_model, 40, 1.5, seeds=1, ctx_size=256, **options)
    assert counts["drafted"] > counts["accepted"] > 0
    assert counts["rewinds"] > 0


@pytest.mark.parametrize("model", [*RECURRENT, "sliding_window"])
def test_every_way_back_gives_the_logits_of_a_fresh_model(tiny, model):
    options = EXACT | (SMALL_WINDOW if "window" in model else {})
    counts = peer("rewinding_walk", tiny(model), seeds=8 if "window" in model else 3, **options)
    assert counts["refusals"] > 0
    assert counts["restores"] > 0
    assert counts["copies"] > 0
    assert (counts["truncations"] > 0) == (model in ["sliding_window", "delta_net"])


# ---- Checkpoints and the probe ----


@pytest.mark.parametrize("model", RECURRENT)
def test_ban_rewinds_a_recurrent_model_to_where_the_phrase_began(run, tmp_path, model):
    phrase = "Q" + "XYZ" * 20  # one token to a letter, so it outlasts several checkpoints
    (tmp_path / "script.txt").write_text(f'("{phrase}" : 999)')
    flags = ["--script", tmp_path / "script.txt", "--ban", phrase]
    plain = result(run(model, *flags, "--spec-type", "none", n=80))
    assert plain["stats"]["rewinds"] == 1
    assert "Q" not in plain["text"]
    assert result(run(model, *flags, n=80))["tokens"] == plain["tokens"]
    assert result(run(model, *flags, "-b", 1, n=80))["tokens"] == plain["tokens"]


@pytest.mark.parametrize(
    ("model", "flags", "has_checkpoints"),
    [
        ("llama", [], False),
        ("mamba", [], True),
        ("hybrid", [], True),
        ("sliding_window", [], True),
        ("sliding_window", ["--swa-full"], False),
        ("sliding_window", ["-c", 256], False),
    ],
)
def test_only_a_model_that_needs_checkpoints_is_probed(run, model, flags, has_checkpoints):
    logged = log(run(model, "-v", *flags, n=1))
    assert ("checkpoints to take tokens back, of up to" in logged) == has_checkpoints
    assert ("probe:" in logged) == has_checkpoints


def test_window_bounds_a_checkpoint_whatever_the_context(run):
    def size(*flags):
        logged = log(run("sliding_window", "-v", *flags, n=1))
        return int(re.search(r"checkpoints = 3 of (\d+) bytes", logged)[1])

    assert size("-c", 1024) == size("-c", 2048) > size("-c", 2048, "-ub", 16)


@pytest.mark.parametrize(
    ("model", "flags", "snapshots"),
    [
        ("delta_net", [], 8),
        ("delta_net", ["--spec-n-max", 3], 3),
        ("delta_net", ["-ub", 5], 3),
        ("delta_net", ["-ub", 2], 0),
        ("delta_net", ["--spec-type", "none"], 0),
        ("hybrid", [], 0),
    ],
)
def test_snapshots_are_taken_where_granted_and_of_use(run, model, flags, snapshots):
    logged = log(run(model, "-v", *flags, n=1))
    assert f"snapshots = {snapshots}\n" in logged
    assert f"restores = 1, free_depth = {snapshots}\n" in logged


@pytest.mark.parametrize("draft", [None, "llama"])
def test_model_that_fails_the_probe_runs_without_drafts_or_rewinds(run, draft):
    sound = result(run("mamba", "--spec-type", "none", n=60))
    phrase = sound["text"][10:18].strip()
    drafter = ALWAYS_DRAFT if draft else ["--spec-type", "ngram-simple:ngram_size_n=1"]
    done = run("nan_in_the_probe", "--ban", phrase, *drafter, draft=draft, n=60)
    assert done.stderr.count("warning") == 1
    assert "can't take tokens back, so drafting is off, and a ban masks" in done.stderr
    assert (result(done)["stats"]["rewinds"], result(done)["stats"]["drafted"]) == (0, 0)
    assert phrase not in result(done)["text"]
    masked = run("mamba", "--ban", phrase, "--no-rewind", "--spec-type", "none", n=60)
    assert result(done)["tokens"] == result(masked)["tokens"]


# ---- Draft models ----


@pytest.mark.parametrize(
    ("model", "draft"),
    [
        ("llama", "mamba"),
        ("hybrid", "llama"),
        ("llama", "no_padding"),
        ("llama", "more_padding"),
        ("more_padding", "no_padding"),
    ],
)
def test_draft_model_leaves_the_text_as_it_is(run, model, draft):
    drafted = result(run(model, *ALWAYS_DRAFT, draft=draft))
    assert drafted["stats"]["drafters"]["draft"]["drafted"] > 0
    assert drafted["tokens"] == result(run(model, "--spec-type", "none"))["tokens"]


@pytest.mark.parametrize("model", ["llama", "mamba"])
def test_model_accepts_all_of_its_own_drafts(run, model):
    stats = result(run(model, *ALWAYS_DRAFT, "-ctkd", "f32", "-ctvd", "f32", draft=model))["stats"]
    assert stats["accepted"] == stats["drafted"] > 0
    assert stats["forward_passes"] < 20


@pytest.mark.parametrize("flag", ["-md", "--model-draft", "--spec-draft-model"])
def test_draft_model_by_name(run, tiny, tmp_path, flag):
    with Hub() as hub:
        hub.repos["maker/Small-GGUF"] = {"small.gguf": tiny("llama").read_bytes()}
        env = hub.environment() | {"REINS_CACHE": tmp_path}
        done = run("llama", flag, "maker/Small-GGUF", *ALWAYS_DRAFT, env=env)
        assert result(done)["stats"]["accepted"] > 0
        assert_refused(run("llama", flag, "maker/Other", env=env), "draft model: ", "maker/Other")


def test_each_model_gets_its_own_flags(run, tiny):
    main_only = ["--lora", tiny("lora"), "--rope-freq-base", 777, "-c", 512]
    main_only += ["--override-kv", "llama.context_length=int:999"]
    own = ["-td", 2, "-ctkd", "q8_0", "-ctvd", "bf16", "-ngld", 3, "-devd", "none"]
    logged = log(run("llama", "-v", *main_only, *own, draft="no_padding", n=1))
    large, small = logged.split("threads = 1, threads_batch = 1")
    for expected in ["freq_base = 777.0", "n_ctx_train = 999", "K (f32)", "loading lora adapter"]:
        assert expected in large
        assert expected not in small
    for expected in ["threads = 2, threads_batch = 2", "K (q8_0)", "V (bf16)", "n_ctx = 512"]:
        assert expected in small
    assert "flash_attn = disabled" in small


@pytest.mark.parametrize(
    ("draft", "reason"),
    [
        ("sentencepiece", r'''its token 0 is "<unk>", and the main model's is "\x00"'''),
        ("more_tokens", "302 tokens, and the main model has 300"),
    ],
)
def test_another_vocabulary_is_refused_before_any_weights_load(run, draft, reason):
    done = run("llama", "-v", draft=draft)
    assert_refused(done, "draft model: it has another vocabulary", reason)
    assert "load_tensors" not in done.stderr


@pytest.mark.parametrize(
    ("flags", "draft", "message"),
    [
        (["--spec-type", "draft"], None, "spec_type draft needs a draft model"),
        (["--spec-type", "suffix"], "llama", "spec_type suffix uses no draft model"),
        (["--spec-type", "none"], "llama", "spec_type none uses no draft model"),
        (["-ngld", 1], None, "--n-gpu-layers-draft needs a draft model"),
        (["-md", "missing.gguf"], None, "draft model: can't open the model missing.gguf"),
        (["-ngld", "many"], "llama", "draft model: n_gpu_layers must be a whole number"),
        (["-devd", "abacus"], "llama", 'draft model: unknown device "abacus"'),
        (["-ctvd", "q8_0"], "llama", "draft model: cache_type_v q8_0 needs flash attention"),
        ([], "diffusion", "a diffusion model"),
    ],
)
def test_bad_draft_flags_are_refused(run, flags, draft, message):
    assert_refused(run("llama", *flags, draft=draft), message)


def test_draft_model_that_fails_the_probe_is_left_out(run):
    done = run("llama", *ALWAYS_DRAFT, draft="nan_in_the_probe")
    assert "warning: the draft model can't take tokens back" in done.stderr
    assert result(done)["stats"]["drafted"] == 0
    assert result(done)["tokens"] == result(run("llama", "--spec-type", "none"))["tokens"]
