"""The back end on libllama, through the program: loading flags, bad files and kinds of model."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
import tiny_models
from outcomes import assert_refused, log, result
from serving import serve

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process limits")

# Without half-precision sums, the order of the cache's cells is too slight to change a token.
EXACT_CACHE = ["-fa", "off", "-ctk", "f32", "-ctv", "f32"]
YARN = ["--rope-scaling", "yarn", "--rope-scale", 8]


@pytest.fixture(scope="module")
def run(reins, tiny):
    """Runs a model, given by path or by its name in tiny_models.py, on one thread."""

    def run_model(model, *flags, prompt="hi", n=24, raw=True, threads=1, **keywords):
        path = tiny(model) if isinstance(model, str) else model
        fixed = ["-p", prompt, "-n", n, "-t", threads, "--seed", 1, "--json"]
        return reins("run", "-m", path, *fixed, *(["--raw"] if raw else []), *flags, **keywords)

    return run_model


@pytest.fixture(scope="module")
def spell(reins, tiny):
    """The ids of the tokens that `explain` makes of some bytes."""

    def spell_text(model, text):
        escaped = "".join(f"\\x{byte:02x}" for byte in text)
        done = reins("explain", "-m", tiny(model), "--text", escaped, "--json")
        assert done.returncode == 0, done.stderr
        events = map(json.loads, done.stdout.split("\n")[:-1])
        return [event["id"] for event in events if event["event"] == "token"]

    return spell_text


@pytest.fixture
def script(tmp_path):
    """The flags for a script with this source."""

    def flags(source):
        (tmp_path / "script.txt").write_text(source)
        return ["--script", tmp_path / "script.txt"]

    return flags


def tokens(done):
    return result(done)["tokens"]


def chosen_context(done):
    return int(re.search(r"context of (\d+) tokens", log(done))[1])


# ---- Loading flags ----


def test_log_is_quiet_but_for_the_name_and_the_context(run):
    lines = [line for line in log(run("llama")).splitlines() if "make native" not in line]
    assert "tiny llama" in lines[0]
    assert f"context of {tiny_models.TRAINED_CONTEXT} tokens" in lines[0]
    assert not any("llama_" in line for line in lines)


@pytest.mark.parametrize(
    ("flags", "logged"),
    [
        (["-c", 512], "n_ctx = 512"),
        (["-b", 64], "n_batch = 64"),
        (["-ub", 32], "n_ubatch = 32"),
        (["-t", 3], "threads = 3, threads_batch = 3"),
        (["-tb", 2], "threads = 1, threads_batch = 2"),
        (["-fa", "on"], "flash_attn = enabled"),
        (["-fa", "off"], "flash_attn = disabled"),
        *[(["-ctk", kind], f"K ({kind})") for kind in ["f32", "bf16", "q8_0", "q4_1", "iq4_nl"]],
        *[(["-ctv", kind], f"V ({kind})") for kind in ["q4_0", "q5_0", "q5_1"]],
        (["--rope-freq-base", 500], "freq_base = 500.0"),
        (["--rope-freq-scale", 0.5], "freq_scale = 0.5"),
        (["--rope-scale", 4], "freq_scale = 0.25"),
        (["-ot", r"blk\.[01]{1,2}\.ffn_up=CPU,attn_q=cpu"], "tensor blk.1.ffn_up.weight (0 MiB"),
        (["-ot", "nothing=CPU", "-ot", "attn_q=CPU"], "tensor blk.0.attn_q.weight (0 MiB"),
        (["--override-kv", "a=bool:true,llama.context_length=int:300"], "context of 300 tokens"),
        (["--override-kv", "general.name=str:Other"], "Other, with a context"),
        (["--override-kv", "llama.rope.freq_base=float:250"], "freq_base = 250.0"),
    ],
)
def test_flag_reaches_libllama(run, plain_log, flags, logged):
    assert logged not in plain_log
    assert logged in log(run("llama", "-v", *flags, n=2))


def test_no_mmap_reaches_libllama(run, plain_log):
    assert "CPU_Mapped" in plain_log
    assert "CPU_Mapped" not in log(run("llama", "-v", "--no-mmap", n=2))


@pytest.fixture(scope="module")
def plain_log(run):
    return log(run("llama", "-v", n=2))


@pytest.mark.parametrize(
    ("base", "flags"),
    [
        (["--rope-scale", 8], ["--rope-scaling", "none"]),
        (["--rope-scale", 8], ["--rope-scaling", "yarn"]),
        (YARN, ["--yarn-orig-ctx", 16]),
        (YARN, ["--yarn-ext-factor", 0]),
        ([*YARN, "--yarn-ext-factor", 0], ["--yarn-attn-factor", 3]),
        ([*YARN, "--yarn-beta-fast", 300], ["--yarn-beta-slow", 200]),
        (YARN, ["--yarn-beta-fast", 300]),
    ],
)
def test_rope_flag_changes_the_text(run, base, flags):
    assert tokens(run("llama", *base, n=200)) != tokens(run("llama", *base, *flags, n=200))


@pytest.mark.parametrize(
    "flags",
    [
        ["-ngl", 0],
        ["-ngl", "all"],
        ["-ngl", "auto"],
        ["-sm", "none"],
        ["-sm", "row"],
        ["-mg", 1],
        ["-nkvo"],
        ["--mlock", "--no-mmap"],
        ["-b", 1, "-ub", 1],
    ],
)
def test_placement_flag_leaves_the_text_alone_on_a_cpu(run, flags):
    common = ["-dev", "none", *EXACT_CACHE]
    assert tokens(run("llama", *common, *flags)) == tokens(run("llama", *common))


def test_layers_for_a_missing_gpu_get_a_note(run):
    assert "-ngl has no effect" in log(run("llama", "-dev", "none", "-ngl", 99))
    assert "-ngl" not in log(run("llama", "-dev", "none", "-ngl", 0))


@pytest.mark.parametrize(
    ("flags", "layers"), [([], set()), (["-ncmoe", 1], {"0"}), (["-cmoe"], {"0", "1"})]
)
def test_experts_stay_on_the_cpu(run, flags, layers):
    moved = re.findall(r"tensor blk\.(\d)\.(\w+).* overridden", log(run("experts", "-v", *flags)))
    assert set(moved) == {
        (n, f"ffn_{name}_exps") for n in layers for name in ["gate", "up", "down"]
    }


@linux_only
def test_threads_default_to_the_cores_allowed(run):
    one_cpu = {min(os.sched_getaffinity(0))}
    done = run("llama", "-v", threads=-1, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert "threads = 1, threads_batch = 1" in log(done)


def test_lora_is_applied_with_its_scale(run, tiny):
    adapter = tiny("lora")
    plain, adapted = tokens(run("llama")), tokens(run("llama", "--lora", adapter))
    assert adapted != plain
    assert tokens(run("llama", "--lora-scaled", f"{adapter}:0")) == plain
    assert tokens(run("llama", "--lora-scaled", f"{adapter}:0.5,{adapter}:0.5")) == adapted


def test_override_of_the_wrong_type_gets_a_note(run):
    done = run("llama", "--override-kv", "llama.context_length=str:300")
    assert "expected int but got str" in log(done)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-ngl", "many"], "n_gpu_layers must be"),
        (["-dev", "Abacus0"], 'unknown device "Abacus0"; the choices here are: none'),
        (["-dev", "none", "-sm", "none", "-mg", 3], "main_gpu"),
        (["-dev", "none", "-sm", "tensor"], "devices"),
        (["-ts", "1,-1"], "tensor_split must be"),
        (["-ts", ",".join("1" * 99)], "tensor_split must be"),
        (["-dev", "none", "-ts", "3,1"], "tensor_split needs a GPU or an RPC server"),
        (["--rpc", "127.0.0.1"], "rpc needs HOST:PORT"),
        (["--rpc", "127.0.0.1:65536"], "rpc needs HOST:PORT"),
        (["-ot", "exps"], "PATTERN=BUFFER"),
        (["-ot", "exps=Abacus0"], 'unknown buffer type "Abacus0"; the choices here are: '),
        (["-ot", "(=CPU"], "override_tensor"),
        (["-ctv", "q8_0", "-fa", "off"], "needs flash attention"),
        (["--rope-scale", 2, "--rope-freq-scale", 0.5], "not both"),
        (["--override-kv", "key"], "KEY=TYPE:VALUE"),
        (["--override-kv", "key=list:1"], "int, float, bool or str"),
        (["--override-kv", "key=int:1.5"], "a whole number"),
        (["--override-kv", "key=bool:maybe"], "true or false"),
        (["--override-kv", "key=str:" + "x" * 128], "under 128 bytes"),
        (["--override-kv", "general.architecture=str:abacus"], "unknown model architecture"),
        (["--lora", "missing.gguf"], "LoRA adapter missing.gguf: No such file"),
        (["--lora-scaled", "adapter.gguf"], "FILE:SCALE"),
        (["-c", 2_000_000_000], "doesn't fit in memory"),
    ],
)
def test_bad_value_is_refused(run, flags, message):
    assert_refused(run("llama", *flags), message)


# ---- The context ----


def test_small_context_is_exact_though_libllama_pads_it(run):
    done = result(run("llama", "-c", 10, prompt="xyz", n=-1))
    assert (len(done["tokens"]), done["finish_reason"]) == (7, "length")


def test_prompt_may_be_longer_than_a_batch(run):
    def answer(*flags):
        return tokens(run("llama", *EXACT_CACHE, *flags, prompt="xyz" * 10))

    assert answer("-b", 7, "-ub", 3) == answer()


def test_chosen_context_stops_short_of_a_huge_training_context(run):
    assert chosen_context(run("llama", "--override-kv", "llama.context_length=int:999999")) == 32768


@pytest.mark.parametrize(
    ("model", "flags", "token", "window", "state"),
    [
        # Layers, times heads, times the values in a key and a value, times the bytes of each.
        ("llama", [], 2 * 2 * 64 * 2, 0, 0),
        ("llama", ["-ctk", "f32", "-ctv", "q8_0"], 2 * 2 * (32 * 4 + 34), 0, 0),
        ("sliding_window", [], 2 * 64 * 2, 2 * 64 * 2, 0),
        ("gemma4", [], 4 * 1024 * 2, 5 * 16 * 512 * 2, 0),
        ("shared_layers", [], 2 * 128 * 2, 5 * 2 * 64 * 2, 0),
        ("latent_attention", [], 2 * 576 * 2, 0, 0),
        ("mamba", [], 0, 0, 2 * 128 * (16 + 3) * 4),
        ("hybrid", [], 2 * 64 * 2, 0, 128 * (16 + 3) * 4),
        ("hybrid_with_window", [], 0, 2 * 64 * 2, 64 * 3 * 4),
    ],
)
def test_each_layer_counts_with_its_own_cache(run, model, flags, token, window, state):
    line = re.search(r"cache, measured: .*", log(run(model, "-v", "-c", 256, *flags, n=1)))[0]
    measured = [int(number) for number in re.findall(r"\d+", line)]
    rounding = 0.005 * 2**20  # of the sizes that libllama logs
    assert measured[:2] == pytest.approx([token, window], abs=rounding / 256 + 1)
    assert measured[2] == pytest.approx(state, abs=rounding)


def test_layers_with_a_window_do_not_shorten_the_chosen_context(run):
    # With all layers counted, 1 GiB would hold fewer than 12,000 tokens.
    assert chosen_context(run("gemma4", "-ub", 16, n=1)) > 16384


def test_chosen_context_keeps_the_cache_to_a_gibibyte(run):
    assert 1024 <= chosen_context(run("large_cache", n=1)) <= 2**30 // 2**16


@linux_only
def test_chosen_context_shrinks_until_it_fits_and_a_given_one_fails(run):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))

    assert (
        chosen_context(run("large_cache", "-dev", "none", n=1, preexec_fn=limit)) < 2**29 // 2**16
    )
    done = run("large_cache", "-dev", "none", "-c", 16384, n=1, preexec_fn=limit)
    assert done.returncode == 1
    assert "a context of 16384 tokens doesn't fit in memory" in done.stderr


@pytest.fixture
def run_with_free_memory(program, tiny, tmp_path):
    """Runs a model where /proc/meminfo says that only so many megabytes are free."""
    meminfo = tmp_path / "meminfo"
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", meminfo, "/proc/meminfo"]
    meminfo.touch()
    if not shutil.which("bwrap") or subprocess.run([*sandbox, "true"], check=False).returncode:
        pytest.skip("needs bubblewrap")

    def run_model(model, megabytes, *flags):
        meminfo.write_text(f"MemAvailable: {megabytes * 1024} kB\n")
        fixed = ["-m", tiny(model), "--raw", "-p", "hi", "-t", 1, "--seed", 1, "--json"]
        command = map(str, [*sandbox, program, "run", *fixed, "-dev", "none", *flags])
        return subprocess.run(
            list(command), capture_output=True, text=True, timeout=120, check=False
        )

    return run_model


def test_context_and_checkpoints_keep_to_the_free_memory(run_with_free_memory, script):
    # The ban takes back more than the window's cache holds, which is 256 cells or 80 MiB.
    phrase = "Q" + "XYZ" * 90
    source = f'("the cat sat on the mat and the dog ran on the mat, the cat ran {phrase}" : 999)'
    flags = ["-ub", 16, *EXACT_CACHE, *script(source), "--ban", phrase, "-n", 300]
    short = run_with_free_memory("gemma4", 280, *flags)
    ample = run_with_free_memory("gemma4", 3000, "-c", 2048, *flags)
    assert 2048 < chosen_context(short) < 4096
    assert "too short for another checkpoint" in log(short)
    assert "too short" not in log(ample)
    assert result(short)["stats"]["rewinds"] > 0
    assert tokens(short) == tokens(ample)


def test_context_past_the_training_context_gets_a_note(run):
    assert "trained on 2048 tokens" in log(run("llama", "-c", 4096))
    assert "trained on" not in log(run("llama", "-c", 4096, "--rope-scale", 2))


def test_context_past_a_table_of_positions_is_refused(run):
    assert len(tokens(run("learned_positions", "-c", 2048))) == 24
    assert_refused(run("learned_positions", "-c", 2049), "only 2048 positions")


def test_interrupt_stops_a_long_forward_pass(program, chat_model):
    # One batch, which takes one thread far longer than the timeout.
    flags = ["-v", "-dev", "none", "-t", "1", "-b", "8000", "-ub", "64", "-p", "word " * 7000]
    command = [program, "run", "-m", chat_model, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, errors="replace") as process:
        try:
            assert any("context of" in line for line in process.stderr)
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            process.wait(timeout=5)
        finally:
            process.kill()
        assert "interrupted" in process.stderr.read()


# ---- Files ----


def test_missing_file_and_directory(run, tmp_path):
    assert_refused(run(tmp_path / "none.gguf"), tmp_path / "none.gguf", "No such file")
    assert_refused(run(tmp_path), tmp_path, "is a directory")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda whole: b"", "is empty"),
        (lambda whole: b"<!DOCTYPE html>", "is not a GGUF file"),
        (lambda whole: whole[:2], "truncated or damaged in its header"),
        (lambda whole: whole[:20], "truncated or damaged in its header"),
        (lambda whole: whole[:3000], "truncated or damaged in its header"),
        (lambda whole: whole[:100000], "is truncated: it has 100000 of its"),
        (lambda whole: whole[:-1], "is truncated"),
        (lambda whole: whole[:4] + b"\x63" + whole[5:], "a format that this libllama can't read"),
    ],
)
def test_bad_file_is_named_with_its_fault(reins, run, tiny, tmp_path, damage, message):
    path = tmp_path / "bad.gguf"
    path.write_bytes(damage(tiny("llama").read_bytes()))
    assert_refused(run(path), path, message)
    assert_refused(reins("explain", "-m", path, "--text", "hi"), path, message)


def test_bad_adapter_is_named_with_its_fault(run, tiny, tmp_path):
    path = tmp_path / "cut.gguf"
    path.write_bytes(tiny("lora").read_bytes()[:-100])
    assert_refused(run("llama", "--lora", path), path, "is truncated")
    assert_refused(run("mamba", "--lora", tiny("lora")), tiny("lora"), "arch mismatch")


def test_split_model_writes_what_the_whole_one_does(run):
    assert tokens(run("split")) == tokens(run("llama"))


def test_faulty_part_of_a_split_model_is_named(run, tiny, tmp_path):
    first, second, third = sorted(shutil.copytree(tiny("split").parent, tmp_path / "m").iterdir())
    assert_refused(run(second), second, "first split")
    third.unlink()
    assert_refused(run(first), third, "No such file")
    second.write_bytes(second.read_bytes()[:-100])
    assert_refused(run(first), second, "is truncated")


def test_models_that_cannot_write_text_are_refused(reins, run, tiny):
    assert_refused(run("diffusion"), tiny("diffusion"), "a diffusion model")
    bidirectional = ["--override-kv", "llama.attention.causal=bool:false"]
    assert_refused(run("llama", *bidirectional), "an encoder-only model")
    for name, kind in [("encoder", "encoder-only"), ("encoder_decoder", "encoder-decoder")]:
        assert_refused(reins("explain", "-m", tiny(name), "--text", "hi"), kind)


# ---- Taking tokens back ----


def test_recurrent_model_rewinds_for_a_ban(run):
    phrase = result(run("mamba", n=60))["text"][10:18].strip()
    done = result(run("mamba", "--ban", phrase, n=60))
    assert phrase not in done["text"]
    assert (len(done["tokens"]), done["stats"]["rewinds"]) == (60, 1)


def test_sliding_window_bans_match_a_full_cache(run):
    def banned(*flags):
        bans = [part for word in ["cat ", "at,", "ran.", "e d", "on a"] for part in ("--ban", word)]
        return run("sliding_window", "-v", "-ub", 16, *EXACT_CACHE, *bans, *flags, n=600)

    windowed, full = banned(), banned("--swa-full")
    assert "SWA KV cache, size = 256 cells" in log(windowed)
    assert "SWA KV cache, size = 256 cells" not in log(full)
    assert result(windowed)["stats"]["rewinds"] > 0
    assert tokens(windowed) == tokens(full)


def test_rewind_past_the_window_matches_a_full_cache(run, script):
    # One token to a letter, so the phrase overwrites all 256 cells before it is taken back.
    phrase = "Q" + "XYZ" * 90
    flags = ["-ub", 16, *EXACT_CACHE, *script(f'("{phrase}" : 999)'), "--ban", phrase]

    def rewound(*more):
        return result(run("sliding_window", *flags, *more, prompt="the dog ran on", n=300))

    windowed = rewound()
    assert windowed["stats"]["rewinds"] == 1
    assert windowed["tokens"] == rewound("--swa-full")["tokens"]


# ---- NaN ----


def test_nan_logits_fail_and_keep_the_text_so_far(reins, tiny, script):
    def fail(model, *flags):
        done = reins("run", "-m", tiny(model), "-p", "hi", "-n", 20, "--raw", *flags)
        assert done.returncode == 1
        assert "NaN" in done.stderr
        return done.stdout.strip()

    text = "the cat" + tiny_models.NAN_TRIGGER
    assert fail("nan") == ""
    assert fail("nan_later", *script(f'("{text}" : 999)')) == text


# ---- The vocabulary ----


def test_sentencepiece_forced_phrase_is_spelled_exactly(run, script):
    phrase = "the cat</think>the dog"
    done = result(run("sentencepiece", *script(f'("{phrase}" : 999)'), n=5))
    vocab = tiny_models.sentencepiece_vocabulary()
    assert done["text"] == phrase
    assert done["tokens"] == [vocab.id(t) for t in ["the", " cat", "</think>", "the", " dog"]]


@pytest.mark.parametrize("pieces", [["the", " cat"], [" the"], ["<s>", "on", "<think>", " ", "é"]])
def test_sentencepiece_text_gains_no_space(spell, pieces):
    vocab = tiny_models.sentencepiece_vocabulary()
    assert spell("sentencepiece", "".join(pieces).encode()) == [vocab.id(p) for p in pieces]


def test_prompt_gets_bos_once(run):
    def room(prompt):
        return len(tokens(run("sentencepiece", "-c", 10, prompt=prompt, n=-1)))

    assert room("the") == room("<s>the") == 10 - len(["<s>", " the"])


@pytest.mark.parametrize(("model", "first_byte"), [("llama", 0), ("sentencepiece", 3)])
def test_invalid_utf8_and_nul_become_byte_tokens(spell, run, model, first_byte):
    text = b"\xf7\xbf\xbf\xbf\x00\xed\xa0\x80\xf4\x90\x80\x80\xc3"
    assert spell(model, text) == [first_byte + byte for byte in text]
    assert len(tokens(run(model, prompt=os.fsdecode(text.replace(b"\x00", b""))))) == 24


def test_character_without_a_token_is_refused(run):
    assert len(tokens(run("no_byte_tokens", prompt="café"))) == 24
    assert_refused(run("no_byte_tokens", prompt="☃"), "no token for the byte 0xE2")


@pytest.mark.parametrize("unit", ["x", " ", "-—", "\n/", "x\u0301"])
def test_endless_word_does_not_overflow_the_stack(run, unit):
    splitter = ["--override-kv", "tokenizer.ggml.pre=str:gpt-4o"]
    prompt = "." + unit * (120_000 // len(unit.encode()))
    assert_refused(run("llama", *splitter, "-c", 32768, prompt=prompt), "has 120001 tokens")


@pytest.mark.parametrize(
    ("piece", "shown", "bannable"),
    [
        ("<|im_start|>", False, False),
        ("[PAD300]", False, False),
        ("<think>", True, False),
        ("\t\t", True, True),
    ],
)
def test_kinds_of_token(run, piece, shown, bannable):
    token = tiny_models.bpe_vocabulary().id(piece)
    forced = ["-l", f"{token}+999"]
    assert result(run("llama", *forced, n=1))["text"] == piece
    chat = result(run("llama", *forced, "--reasoning-tokens", "none", n=1, raw=False))
    assert chat["text"] == (piece if shown else "")
    assert (tokens(run("llama", *forced, "--ban", piece, n=1)) != [token]) == bannable


def test_end_token_stops(run):
    end = tiny_models.bpe_vocabulary().id("<|im_end|>")
    done = result(run("llama", "-l", f"{end}+999"))
    assert (done["text"], done["finish_reason"]) == ("", "stop")


# ---- What the model's metadata asks for ----


def test_chat_template_wraps_the_prompt(run):
    turn = "<|im_start|>user\nhi<|im_end|>\n<|im_start|>assistant\n"
    system = "<|im_start|>system\nBe brief.<|im_end|>\n"
    assert tokens(run("llama", raw=False)) == tokens(run("llama", prompt=turn))
    with_system = run("llama", "-sys", "Be brief.", raw=False)
    assert tokens(with_system) == tokens(run("llama", prompt=system + turn))


def test_model_without_a_template_runs_raw(run):
    done = run("sentencepiece", raw=False)
    assert "template" in log(done)
    assert tokens(done) == tokens(run("sentencepiece"))


def test_sampling_metadata_yields_to_flags(run):
    greedy, sampled = tokens(run("llama", "--temp", 0)), tokens(run("llama"))
    assert greedy != sampled
    assert tokens(run("sampling")) == greedy
    assert tokens(run("sampling", "--temp", 0.8)) == sampled
    assert tokens(run("sampling", "--override-kv", "general.sampling.temp=float:0.8")) == sampled


@pytest.mark.parametrize("flags", [[], ["--reproducible"], ["-l", f"{ord('a')}+999"]])
def test_suppressed_tokens_are_masked(run, flags):
    masks = [part for token in tiny_models.SUPPRESSED for part in ("-l", f"{token}-inf")]
    assert set(tokens(run("llama", *flags, n=200))) & set(tiny_models.SUPPRESSED)
    assert tokens(run("suppressing", *flags, n=200)) == tokens(run("llama", *masks, *flags, n=200))


def test_no_request_unmasks_a_suppressed_token(program, tiny):
    ask = {"prompt": "a", "n_predict": 50, "return_tokens": True, "n_probs": 300, "seed": 1}
    ask |= {"logit_bias": [[ord("a"), 100]], "inherit_bans": False}
    with serve(program, "-m", tiny("suppressing"), "-t", 1) as server:
        reply = server.post("/completion", ask)
    assert len(reply["tokens"]) == 50
    assert not set(reply["tokens"]) & set(tiny_models.SUPPRESSED)


def test_grammar_that_needs_a_suppressed_token_is_a_dead_end(run):
    done = run("suppressing", "--grammar", 'root ::= "xb"')
    assert done.returncode != 0
    assert "dead end" in done.stderr


def test_suppressed_tokens_outside_the_vocabulary_get_a_note(run):
    assert "ignoring 2 of the model's tokenizer.ggml.suppress_tokens" in log(run("suppressing"))


def test_suppressed_tokens_of_the_wrong_type_get_a_note(run, tmp_path):
    model = tiny_models.llama_with({"tokenizer.ggml.suppress_tokens": ["a"]})
    done = run(model.write(tmp_path / "model.gguf"))
    # A later libllama reads the key too, and may refuse the file.
    assert "suppress_tokens" in done.stderr


def test_unusable_sampling_metadata_gets_a_note(run):
    notes = log(run("sampling"))
    assert "general.sampling.top_p: top_p must be a number from 0 to 1" in notes
    assert "general.sampling.max_tokens: Reins has no such setting" in notes
