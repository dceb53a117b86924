"""`reins serve` under llama-server's command lines and environment variables."""

import re
import subprocess
from dataclasses import dataclass

import pytest
from mock_hub import Hub
from outcomes import assert_refused
from serving import serve

# A value for a flag that takes no number, by the word that stands for it in the peer's help.
SAMPLES = {
    "[on|off|auto]": "auto",
    "{none,linear,yarn}": "yarn",
    "{none,layer,row,tensor}": "row",
    "TYPE": "q8_0",
    "SAMPLERS": "penalties;dry;top_n_sigma;top_k;typ_p;top_p;min_p;xtc;temperature",
    "SEQUENCE": "edskypmxt",
    "FORMAT": "deepseek-legacy",
}


@dataclass
class Flag:
    spellings: list
    values: list
    variable: str | None


@pytest.fixture(scope="module")
def peer_flags(llama_server):
    """Every entry of the peer's help, with its own default as the value where that is a number."""
    text = subprocess.run([llama_server, "--help"], capture_output=True, text=True, check=True)
    flags = []
    for entry in re.split(r"^(?=-)", text.stdout, flags=re.MULTILINE):
        if match := re.match(r"((?:--?[a-zA-Z][\w.-]*,? *)+)(.*)", entry):
            # A description starts in column 40, unless the flags reach that far.
            line = match[0][:40] if match[0][37:40] == "   " else match[0]
            word = line[len(match[1]) :].strip()
            default = re.search(r"default:\s+(-?\d+(\.\d+)?)\b", entry)
            value = default[1] if default else SAMPLES.get(word, "1")
            count = 2 if word == "START END" else 1 if word else 0
            variable = re.search(r"\(env: (\w+)\)", entry)
            spellings = match[1].replace(",", " ").split()
            flags.append(Flag(spellings, [value] * count, variable and variable[1]))
    assert len(flags) > 200
    return flags


@pytest.fixture(scope="module")
def read(reins):
    """Has the flags read and checked, and no more. If one took `--help` for its value, the absent
    model would be an error."""
    return lambda *flags, **env: reins("serve", "-m", "absent.gguf", *flags, "--help", env=env)


def fate_of(done, name):
    name = re.escape(name)
    if done.returncode == 0 and done.stdout.startswith("Usage: reins serve"):
        if not done.stderr:
            return "works"
        if re.fullmatch(rf"reins: warning: {name} is ignored: .+\n", done.stderr):
            return "ignored"
    if done.returncode == 2 and re.fullmatch(
        rf"reins: error: {name} is not supported: .+\n", done.stderr
    ):
        return "refused"
    return f"wrong: {done.stderr}"


@pytest.fixture(scope="module")
def fates(peer_flags, read):
    return {
        name: fate_of(read(name, *flag.values), name)
        for flag in peer_flags
        for name in flag.spellings
    }


def test_every_flag_works_or_is_ignored_or_refused_by_name(fates):
    assert {name: fate for name, fate in fates.items() if fate.startswith("wrong")} == {}


def test_the_spellings_of_a_flag_share_its_fate(peer_flags, fates):
    mixed = [flag.spellings for flag in peer_flags if len({fates[s] for s in flag.spellings}) > 1]
    assert mixed == [["--skip-chat-parsing", "--no-skip-chat-parsing"]]


@pytest.mark.parametrize(
    ("fate", "names"),
    [
        ("works", "-c -ngl -fa -np --api-key --temp --lora --usage --offline -hfd --spec-default"),
        ("works", "--mmproj --no-mmproj --image-max-tokens --spm-infill"),
        ("ignored", "--jinja --numa --no-webui --ctx-checkpoints --log-file -cb --threads-http"),
        ("refused", "--ssl-key-file --embeddings -mmu --control-vector --models-dir --tools"),
    ],
)
def test_what_matters_is_not_ignored(fates, fate, names):
    assert {name: fates[name] for name in names.split()} == dict.fromkeys(names.split(), fate)


def test_every_variable_has_the_fate_of_its_flag(peer_flags, fates, read):
    flags = [flag for flag in peer_flags if flag.variable]
    assert len(flags) > 100
    found = {
        f.variable: fate_of(read(**{f.variable: (f.values or ["1"])[0]}), f.variable) for f in flags
    }
    assert found == {flag.variable: fates[flag.spellings[0]] for flag in flags}


@pytest.mark.parametrize(
    ("line", "ignored"),
    [
        ("-fa -fmoe -mla 3 -amb 512 -rtr --fit -ot exps=CPU", "-fmoe -mla -amb -rtr --fit"),
        ("-no-fa -ger -cuda fusion=1 --draft 8 --webui llamacpp", "-ger -cuda --webui"),
        ("--fit off --numa=isolate --no_warmup -fa -1 -rea disabled", "--fit --numa --no_warmup"),
    ],
)
def test_command_lines_of_both_servers(read, line, ignored):
    done = read(*line.split())
    assert done.returncode == 0, done.stderr
    assert re.findall(r"warning: (\S+) is ignored", done.stderr) == ignored.split()


def test_foreign_flags_used_wrongly(reins):
    assert_refused(reins("serve", "--numa"), "--numa needs a value")
    assert_refused(reins("serve", "--offline=no"), "--offline takes no value")
    assert_refused(reins("serve", "-ser", "6,1"), "-ser is not supported")
    assert_refused(reins("serve", "--nuna", "1"), "unknown flag --nuna")


def test_other_commands_know_neither(reins):
    assert_refused(reins("run", "--numa", "isolate"), "unknown flag --numa")
    done = reins("run", "--jinja", "--help", env={"LLAMA_ARG_EMBEDDINGS": 1})
    assert (done.returncode, done.stderr) == (0, "")


def test_version(reins):
    assert reins("serve", "--version").stdout == reins("--version").stdout != ""


def test_variables_that_ask_for_nothing_or_for_nonsense(read):
    assert fate_of(read(LLAMA_ARG_EMBEDDINGS="false"), "") == "works"
    assert fate_of(read(LLAMA_API_KEY=""), "LLAMA_API_KEY") == "ignored"
    assert fate_of(read(LLAMA_ARG_CTX_SISE=512), "LLAMA_ARG_CTX_SISE") == "ignored"
    assert_refused(read(LLAMA_ARG_BATCH="many"), "LLAMA_ARG_BATCH: batch_size must be")


@pytest.mark.parametrize(
    ("flags", "env", "authorization"),
    [
        (["-hft", "secret"], {}, ["Bearer secret"]),
        ([], {"LLAMA_OFFLINE": "0"}, [None]),
        ([], {"LLAMA_OFFLINE": "1"}, []),
        (["--offline"], {}, []),
    ],
)
def test_what_the_hub_is_asked(reins, tmp_path, flags, env, authorization):
    with Hub() as hub:
        here = {"HF_ENDPOINT": hub.url, "HF_TOKEN": "", "REINS_CACHE": tmp_path, "no_proxy": "*"}
        here |= {"HF_TOKEN_PATH": tmp_path / "token", "HUGGING_FACE_HUB_TOKEN": ""}
        done = reins("serve", "--port", 0, "-hf", "some/model", *flags, env=here | env)
    assert_refused(done, "some/model")
    assert [headers["Authorization"] for _, headers in hub.requests] == authorization


def test_a_server_set_up_as_in_a_container(program, tiny):
    env = {
        "LLAMA_ARG_MODEL": str(tiny("llama")),
        "LLAMA_ARG_ALIAS": "replaced",
        "LLAMA_ARG_CTX_SIZE": "512",
        "LLAMA_ARG_N_PARALLEL": "2",
        "LLAMA_ARG_ENDPOINT_SLOTS": "0",
        "LLAMA_ARG_CHAT_TEMPLATE": "chatml",
        "LLAMA_API_KEY": "first",
    }
    flags = "-a named --api-key second --jinja -ngl -1 --top-nsigma -1 -s 4294967295 --spec-default"
    own = ["--override-kv", "tokenizer.chat_template=str:{{ messages }}"]
    with serve(program, *flags.split(), *own, env=env) as server:
        server.refusal("/props", None, 401)
        for key in ("first", "second"):
            headers = {"Authorization": f"Bearer {key}"}
            props = server.get("/props", headers=headers)
            assert (props["model_alias"], props["total_slots"]) == ("named", 2)
        assert server.request("/slots", headers=headers).status == 501
        chat = {"messages": [{"role": "user", "content": "hi"}]}
        prompt = server.post("/apply-template", chat, headers=headers)["prompt"]
        assert prompt == "<|im_start|>user\nhi<|im_end|>\n<|im_start|>assistant\n"
        ask = {"prompt": "the", "n_predict": 24}
        assert len({server.post("/completion", ask, headers=headers)["content"] for _ in "ab"}) == 2
