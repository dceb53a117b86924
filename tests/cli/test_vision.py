"""Images through libmtmd: tiny projectors with random weights, and SmolVLM from set-up."""

import json
from pathlib import Path

import pytest
from apis import APIS, chat_body
from fetching import REPO
from mock_hub import Hub
from outcomes import assert_refused, result
from pictures import circle, encoded, file_of
from PIL import Image
from serving import serve, serve_both
from terminals import terminal

MODELS = Path(__file__).resolve().parents[2] / ".deps" / "models"
RED, BLUE = (encoded(circle(colour)) for colour in ("red", "blue"))
CHAT = APIS["chat"]
ENCODED = "reins_image_tiles_encoded_total"

# Plain attention, a sliding window, and a hybrid with M-RoPE.
PAIRS = [("llama", "gemma"), ("sliding_window", "gemma"), ("delta_net", "qwen")]


@pytest.fixture
def flags_for(tiny):
    def flags(model="llama", projector="gemma"):
        return ["-m", tiny(model), "--mmproj", tiny(f"{projector}_projector"), "-c", 1024, "-t", 1]

    return flags


def describe(server, *pictures, **fields):
    return CHAT.text(server, "What?", pictures, **{"temperature": 0, "max_tokens": 16} | fields)


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_the_text_is_llama_servers(llama_server, program, flags_for, pair):
    with serve_both(llama_server, program, *flags_for(*pair), "-np", 1, "-fa", "off") as servers:
        replies = []
        for pictures in ([RED], [BLUE], [BLUE, RED]):
            body = chat_body("What?", pictures) | {"temperature": 0, "max_tokens": 8}
            body |= {"logprobs": True, "top_logprobs": 1}
            theirs, ours = (each.post(CHAT.path, body) for each in servers)
            assert ours["usage"]["prompt_tokens"] == theirs["usage"]["prompt_tokens"]
            theirs, ours = (each["choices"][0] for each in (theirs, ours))
            assert ours["message"]["content"] == theirs["message"]["content"]
            first = [each["logprobs"]["content"][0]["logprob"] for each in (theirs, ours)]
            assert first[0] == pytest.approx(first[1], abs=2e-3)
            replies.append(first[1])
        assert len(set(replies)) == 3


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_rewinds_drafts_and_the_cache_keep_the_image_and_the_text(program, tiny, flags_for, pair):
    with serve(program, *flags_for(*pair), "-np", 2, "-md", tiny(pair[0])) as server:
        free = describe(server, RED, spec_type="none")
        banned = describe(server, RED, banned_strings=[free[:5]], spec_type="none")
        assert not banned.startswith(free[:5])
        assert describe(server, RED, banned_strings=[free[:5]]) == banned
        assert describe(server, RED) == free
        metrics = server.metrics()
        assert metrics["reins_rewinds_total"] > 0 < metrics["reins_draft_tokens_total"]
        assert metrics[ENCODED] == 1
        assert describe(server, RED, banned_strings=[free[:5]], cache_prompt=False) == banned


def test_reproducible_with_an_image(program, flags_for):
    body = chat_body("What?", [RED]) | {"seed": 1, "max_tokens": 16, "logprobs": True}
    with serve(program, *flags_for(), "--reproducible") as server:
        first = server.post(CHAT.path, body)["choices"]
        describe(server, BLUE, RED)
        assert server.post(CHAT.path, body)["choices"] == first
        assert server.post(CHAT.path, body | {"cache_prompt": False})["choices"] == first


@pytest.mark.parametrize("pair", PAIRS[::2], ids="-".join)
def test_odd_sizes_end_no_server(program, flags_for, pair):
    with serve(program, *flags_for(*pair)) as server:
        for size in [(1, 1), (1, 200), (200, 1), (2, 3), (4000, 20), (2000, 2000)]:
            reply = CHAT.request(server, "What?", [encoded(Image.new("1", size))], max_tokens=1)
            assert reply.status == 200 or "exceeds the available context" in reply.text, size


def test_the_server_says_whether_it_reads_images(program, tiny, flags_for):
    with serve(program, *flags_for(), "-ub", 8) as server:
        assert server.get("/props")["modalities"]["vision"]
        assert "multimodal" in server.get("/v1/models")["models"][0]["capabilities"]
        assert "raise -ub" in CHAT.refusal(server, "What?", [RED])
    with serve(program, *flags_for(), "--no-mmproj") as server:
        assert not server.get("/props")["modalities"]["vision"]
        for api in APIS.values():
            assert "--mmproj" in api.refusal(server, "What?", [RED])


# ---- reins run ----


def test_run_shows_the_model_what_the_server_does(program, reins, flags_for, saved):
    red, blue = (saved(f"{c}.png", file_of(circle(c))) for c in ("red", "blue"))
    run = ["run", *flags_for(), "--temp", 0, "-n", 16, "--json"]
    with serve(program, *flags_for()) as server:
        expected = describe(server, RED, BLUE)
        body = {"prompt_string": "a<__media__>b", "multimodal_data": [RED]}
        raw = server.post("/completion", {"prompt": body, "temperature": 0, "n_predict": 16})
    assert result(reins(*run, "--image", red, "--image", blue, "-p", "What?"))["text"] == expected
    preset = saved("a.json", json.dumps(chat_body("What?", [RED, BLUE])))
    assert result(reins(*run, "--preset", preset))["text"] == expected
    assert reins("check", *flags_for()[:2], "--preset", preset).returncode == 0
    done = reins(*run, "--image", red, "--raw", "-p", "a<__media__>b", "--verbose-prompt")
    assert result(done)["text"] == raw["content"]
    assert "<start_of_image><__media__><end_of_image>" in done.stderr


def test_a_chat_on_the_terminal_has_the_image_in_its_first_message(program, flags_for, saved):
    image = saved("a.png", file_of(circle("red")))
    command = [program, "run", *flags_for(), "-n", 2, "--image", image, "--verbose-prompt"]
    with terminal(*map(str, command)) as screen:
        for text in ("One", "Two"):
            screen.until("> ")
            screen.type(text + "\r")
            screen.until("seed")
        screen.until("> ")
        screen.type("\x04")
        assert screen.end() == 0
    assert screen.text.count("<__media__><end_of_image>One") == 2
    assert "<end_of_image>Two" not in screen.text


def test_what_run_refuses(reins, tiny, flags_for, saved):
    text, image = saved("a.txt", "text"), saved("a.png", file_of(circle("red")))
    plain = ["run", "-m", tiny("llama"), "-p", "Hi"]
    assert_refused(reins(*plain, "--image", image), "--mmproj")
    assert_refused(reins(*plain, "--image", "absent.png"), "can't open absent.png")
    assert_refused(reins(*plain, "--mmproj", text), text)
    assert_refused(reins(*plain, "--mmproj", tiny("llama")), "can't load the projector")
    assert_refused(reins("run", *flags_for(), "-p", "Hi", "--image", text), f"{text}: it is no PNG")


# ---- Finding the projector ----


def test_hf_finds_the_projector(program, reins, tiny, saved):
    files = {
        "m-Q8_0.gguf": tiny("llama").read_bytes(),
        "mmproj-F32.gguf": b"",
        "x/mmproj-F16.gguf": b"",
    }
    files["mmproj-F16.gguf"] = tiny("gemma_projector").read_bytes()
    with Hub({REPO: files}) as hub:

        def downloads():
            return [path.rsplit("/", 1)[1] for path, _ in hub.requests if "/resolve/" in path]

        def has_vision(*flags):
            with serve(program, "-hf", REPO, *flags, env=hub.environment()) as server:
                return server.get("/props")["modalities"]["vision"], "\n".join(server.log)

        run = ["run", "-hf", REPO, "-p", "Hi", "-n", 1]
        assert reins(*run, env=hub.environment()).returncode == 0
        assert not has_vision("--no-mmproj")[0]
        vision, log = has_vision("--offline")
        assert (vision, "going on without images" in log) == (False, True)
        assert downloads() == ["m-Q8_0.gguf"]

        image = saved("a.png", file_of(circle("red")))
        assert reins(*run, "--image", image, env=hub.environment()).returncode == 0
        assert downloads() == ["m-Q8_0.gguf", "mmproj-F16.gguf"]
        hub.requests.clear()
        assert (has_vision()[0], hub.requests) == (True, [])


def test_a_found_projector_that_does_not_load_is_left_out(program, tiny):
    with (
        Hub({REPO: {"m.gguf": tiny("llama").read_bytes(), "mmproj.gguf": b"GGUF"}}) as hub,
        serve(program, "-hf", REPO, env=hub.environment()) as server,
    ):
        server.logged("going on without images: .*mmproj.gguf")
        assert server.post("/completion", {"prompt": "a", "n_predict": 1})


# ---- A real model ----


def test_smolvlm_names_the_colour(llama_server, program):
    model = MODELS / "SmolVLM-256M-Instruct.gguf"
    if not model.is_file():
        pytest.skip("set-up could not get SmolVLM")
    flags = ["-m", model, "--mmproj", MODELS / f"mmproj-{model.name}", "-c", 1024, "-np", 1]
    question = [
        "What colour is the circle? Answer in a sentence.",
        [encoded(circle("green", (256, 256)))],
    ]
    fields = {"temperature": 0, "max_tokens": 12}
    with serve_both(llama_server, program, *flags) as (theirs, ours):
        text = CHAT.text(ours, *question, **fields)
        print(text)
        assert "green" in text.lower()
        assert text == CHAT.text(theirs, *question, **fields)

        encodings = ours.metrics()[ENCODED]
        banned = CHAT.text(ours, *question, **fields, banned_strings=[text.strip()[:-1]])
        print(banned)
        metrics = ours.metrics()
        assert text.strip()[:-1] not in banned
        assert (metrics[ENCODED], metrics["reins_rewinds_total"] > 0) == (encodings, True)
