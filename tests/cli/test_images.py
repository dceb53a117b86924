"""Images in every API, on the scripted model, whose text depends on each pixel."""

import struct
import zlib

import pytest
from apis import APIS, chat_body, data_url, twin_of
from pictures import circle, encoded, file_of
from PIL import Image
from replaying import TOOL_TEMPLATE, replaying
from serving import serve_scripted

RED, BLUE = (encoded(circle(colour)) for colour in ("red", "blue"))
CHAT = APIS["chat"]
ENCODED = "reins_image_tiles_encoded_total"


@pytest.fixture(scope="module")
def server():
    with serve_scripted() as running:
        yield running


def describe(server, *pictures, api=CHAT, **fields):
    return api.text(server, "What?", pictures, **{"seed": 1, "max_tokens": 12} | fields)


@pytest.mark.parametrize("api", APIS.values(), ids=APIS)
def test_every_api_shows_the_model_the_same(server, api):
    sets = [(), (RED,), (BLUE,), (RED, BLUE), (BLUE, RED)]
    texts = [describe(server, *pictures, api=api, stream=True) for pictures in sets]
    assert texts == [describe(server, *pictures, api=twin_of(api)) for pictures in sets]
    assert len(set(texts)) == len(sets)


def test_the_same_pixels_in_any_file(server):
    image = circle("red")
    turned = Image.Exif()
    turned[0x0112] = 6  # to be shown a quarter turn clockwise
    clear = image.convert("RGBA")
    clear.putdata([(0, 0, 0, 0) if p[1] else p for p in clear.get_flattened_data()])
    files = [
        *(encoded(image, kind) for kind in ("bmp", "gif")),
        encoded(image, "webp", lossless=True),
        encoded(image.rotate(90, expand=True), exif=turned),
        encoded(clear),
        RED.rstrip("="),
        "\r\n".join(RED[at : at + 76] for at in range(0, len(RED), 76)) + "\n",
    ]
    assert [describe(server, file) for file in files] == [describe(server, RED)] * len(files)
    assert describe(server, encoded(image, "jpeg"))
    raw = APIS["completion"]
    assert describe(server, data_url(RED), api=raw) == describe(server, RED, api=raw)


def test_an_image_is_encoded_once_for_retries_rewinds_and_later_turns():
    for kind in ("plain", "hybrid"):
        with serve_scripted(kind, parallel=1) as server:
            free = describe(server, RED, max_tokens=30)
            banned = describe(server, RED, max_tokens=30, banned_strings=[free[:9]])
            assert not banned.startswith(free[:9])
            assert describe(server, RED, max_tokens=30, spec_type="suffix") == free
            messages = chat_body("What?", [RED])["messages"]
            messages += [{"role": "assistant", "content": free}, {"role": "user", "content": "Oh?"}]
            server.post(CHAT.path, {"messages": messages, "max_tokens": 1})
            metrics = server.metrics()
            assert (metrics[ENCODED], metrics["reins_rewinds_total"] > 0) == (1, True)
            describe(server, BLUE)
            assert server.metrics()[ENCODED] == 2


def test_an_image_stays_with_its_message_when_results_are_put_in_order():
    def result(call_id, picture):
        return chat_body(call_id, [picture])["messages"][0] | {
            "role": "tool",
            "tool_call_id": call_id,
        }

    calls = [{"id": call_id, "function": {"name": "look"}} for call_id in "ab"]
    start = [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": calls}]
    results = [result("a", RED), result("b", BLUE)]
    with serve_scripted(chat_template=TOOL_TEMPLATE) as server:

        def text(results):
            return describe(server, messages=start + results)

        assert text(results) == text(results[::-1]) != text([result("a", BLUE), result("b", RED)])


def test_a_marker_in_a_message_is_text(server):
    body = chat_body("<__media__>", [RED])
    prompt = server.post("/apply-template", body)["prompt"]
    assert prompt.count("<__media__>") == 2
    counts = [
        server.post(CHAT.path + "/input_tokens", chat_body(text, [RED]))["input_tokens"]
        for text in ("", "<__media__>")
    ]
    assert counts[1] - counts[0] == len("<__media__>")


def test_a_template_that_drops_an_image_is_refused():
    with replaying("{{ messages[-1].content }}") as model:
        messages = [*chat_body("a", [RED])["messages"], {"role": "user", "content": "b"}]
        assert "leaves out a message" in model.server.refusal(CHAT.path, {"messages": messages})


def png_header(width, height):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    size = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", zlib.compress(b"\0"))


@pytest.mark.parametrize(
    ("pictures", "message"),
    [
        ([RED, "http://127.0.0.1:1/a.png"], "image 2: Reins opens no URL"),
        (["file:///etc/hostname"], "image 1: Reins opens no URL"),
        (["not base64!"], "image 1: it is not valid base64"),
        ([""], "image 1: it is no PNG"),
        ([encoded(b"RIFF....WAVEfmt ")], "image 1: it is no PNG"),
        ([encoded(file_of(circle("red"))[:80])], "image 1: it is damaged"),
        ([encoded(png_header(10000, 5001))], "10000 x 5001 pixels; the limit is 50000000"),
        ([encoded(Image.new("1", (201, 1)))], "at most 200 times the other"),
        (["A" * (28 << 20)], "image 1 is larger than 20 MiB"),
        ([RED] * 101, "at most 100 images"),
        ([encoded(Image.new("1", (4000, 20)))] * 9, "exceeds the available context size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(server, pictures, message):
    assert message in APIS["ollama-generate"].refusal(server, "What?", pictures)


def test_what_is_just_within_the_limits(server):
    assert describe(server, *[encoded(Image.new("1", (1, 1)))] * 100)
    assert describe(server, encoded(Image.new("1", (200, 1))))


def test_markers_and_images_must_be_as_many(server):
    for text, pictures in [("<__media__> a", [RED, RED]), ("<__media__>" * 2, [RED])]:
        body = {"prompt": {"prompt_string": text, "multimodal_data": pictures}}
        assert "one <__media__> for each image" in server.refusal("/completion", body)
