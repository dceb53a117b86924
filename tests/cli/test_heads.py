"""Drafts from a model's own head (MTP) and from an EAGLE-3 model, on constructed tiny ones."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from outcomes import assert_refused, result
from peers import EXACT
from serving import serve, serve_both

FLAGS = [
    "-t",
    1,
    *(part for key, value in EXACT.items() for part in (f"--{key.replace('_', '-')}", value)),
]
PROMPTS = ["the dog ran on", "a cat sat. " * 40, "on the mat, and"]


@pytest.fixture(params=["draft-mtp", "draft-eagle3"])
def headed(request, tiny, reins):
    """The flags for a model, and those for drafting with its head."""
    if request.param == "draft-mtp":
        return ["-m", tiny("with_head"), *FLAGS], ["--spec-type", "draft-mtp"]
    flags = (
        ["-m", tiny("eagle_target"), *FLAGS],
        ["--spec-type", "draft-eagle3", "-md", tiny("eagle3")],
    )
    if (
        "doesn't give the hidden states"
        in reins("run", *flags[0], *flags[1], "-p", "a", "-n", 1).stderr
    ):
        pytest.skip("this libllama has no EAGLE-3; see `make debian-test`")
    return flags


def run(reins, *flags):
    fixed = ["-p", PROMPTS[1], "-n", 200, "--raw", "--json", "--seed", 3]
    return result(reins("run", *fixed, *flags))


@pytest.mark.parametrize(
    "controls",
    [[], ["--ban", "at", "--ban", "e t"], ["--reproducible"], ["-c", 256, "--context-shift"]],
)
def test_a_head_saves_passes_and_leaves_the_text(reins, headed, controls):
    model, drafting = headed
    plain = run(reins, *model, *controls, "--spec-type", "none")
    drafted = run(reins, *model, *controls, *drafting)
    assert drafted["tokens"] == plain["tokens"]
    share = drafted["stats"]["drafters"][drafting[1]]
    assert share["drafted"] > share["accepted"] > 0.3 * len(plain["tokens"])


def test_auto_uses_a_models_own_head_where_it_pays(reins, tiny):
    done = reins(
        "run", "-m", tiny("with_head"), *FLAGS, "-p", "a", "-n", 200, "--json", "--seed", 3
    )
    is_used = "draft-mtp" in result(done)["stats"].get("drafters", {})
    assert is_used != ("this libllama is slow" in done.stderr)


def test_a_list_of_drafters(reins, tiny):
    listed = run(
        reins, "-m", tiny("with_head"), *FLAGS, "--spec-type", "draft-mtp,suffix", "--temp", 0
    )
    assert {"suffix", "draft-mtp"} <= set(listed["stats"]["drafters"])


def test_slots_keep_their_heads_apart(program, headed):
    model, drafting = headed
    # On a slow libllama, requests that share a pass draft nothing. The longest also runs alone.
    bodies = [
        {"prompt": prompt, "n_predict": 60 * number, "seed": 1}
        for number, prompt in enumerate(PROMPTS, 1)
    ]
    with (
        serve(program, *model, *drafting, "-np", 3, "-kvu") as server,
        ThreadPoolExecutor(3) as pool,
    ):
        plain = [server.post("/completion", body | {"spec_type": "none"}) for body in bodies]
        together = list(pool.map(lambda body: server.post("/completion", body), bodies))
    assert [each["content"] for each in together] == [each["content"] for each in plain]
    assert sum(each["timings"]["draft_n_accepted"] for each in together) > 0


def tallies(server, **fields):
    """For each prompt: the text, and the tokens drafted and accepted."""
    bodies = [
        {"prompt": each, "n_predict": 200, "cache_prompt": False} | fields for each in PROMPTS
    ]
    replies = [server.post("/completion", body) for body in bodies]
    return [
        (r["content"], r["timings"]["draft_n"], r["timings"]["draft_n_accepted"]) for r in replies
    ]


def test_beside_llama_server(llama_server, program, headed):
    model, drafting = headed
    always_three = ["--spec-draft-n-max", 3, "--spec-draft-p-min", 0]
    with serve_both(llama_server, program, *model, *drafting, *always_three, "-np", 1) as both:
        theirs, ours = both
        greedy = {"temperature": 0, "repeat_penalty": 1}
        pairs = zip(tallies(theirs, **greedy), tallies(ours, spec_n_min=3, **greedy), strict=True)
        for (their_text, *their_counts), (our_text, *our_counts) in pairs:
            print(their_counts, our_counts)
            assert our_text == their_text
            # They differ in how they end the last draft.
            assert our_counts == pytest.approx(their_counts, abs=3)
        accepted = [
            sum(each[2] for each in tallies(server, temperature=0.8, seed=1)) for server in both
        ]
    print("tokens a pass at 0.8:", [round(600 / (600 - each), 2) for each in accepted])
    assert accepted[1] > 1.2 * accepted[0]


def test_mistakes(reins, tiny, program):
    plain = ["run", "-m", tiny("llama"), "-p", "a", "--spec-type"]
    assert_refused(reins(*plain, "draft-mtp"), "has no layer for multi-token prediction")
    assert_refused(reins(*plain, "draft-eagle3"), "needs a draft model")
    assert_refused(reins(*plain, "draft-eagle3", "-md", tiny("llama")), "draft-eagle3: ")
    with serve(program, "-m", tiny("llama")) as server:
        asked = {"prompt": "a", "spec_type": "draft-mtp"}
        assert "started with it" in server.refusal("/completion", asked)
