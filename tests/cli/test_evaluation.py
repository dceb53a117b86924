"""The evaluation's counts, on texts whose answers are known."""

import runpy

import pytest
from manual import ROOT

measures = runpy.run_path(ROOT / "tools/evaluation/measures.py")
LINE = "one two three four five six seven eight nine ten eleven twelve"
CHANGED = "one two three X five six seven Y nine ten Z twelve"


@pytest.mark.parametrize(
    ("text", "exact", "near"),
    [
        (LINE, 0, 0),
        (f"{LINE}. {LINE.upper()}!", 5 / 17, 1 / 13),
        (f"{LINE} {CHANGED}", 0, 1 / 13),
        (f"{LINE} {CHANGED.replace('one', 'W')}", 0, 0),
        ("", 0, 0),
    ],
)
def test_repetition(text, exact, near):
    assert measures["exact_repetition"](text) == pytest.approx(exact)
    assert measures["near_repetition"](text) == pytest.approx(near)


def test_misspelling_leaves_out_names_contractions_and_the_last_word():
    assert (
        measures["misspelling"]("Zork didn't see teh cat, or a ca", {"see", "cat", "or", "a"})
        == 0.2
    )


def test_leaks_are_counted_as_bans_match():
    assert measures["leaks"]("It’s a Tapestry. it's so", ["it's", "IT’S", "tapestr", "x"]) == 3


def test_the_margin_is_students():
    mean, margin = measures["estimate"]([0, 2] * 6)
    assert (mean, margin) == pytest.approx((1, 2.201 * (1 / 11) ** 0.5), rel=0.02)


def test_reuse_spares_what_is_given():
    replies = ["a b c d e f", "x A b c d e f", "a b c don't"]
    assert measures["reused_runs"](replies, []) == 2 / 5
    assert measures["reused_runs"](replies, ["b c d e f"]) == 1 / 5
    assert measures["reused_openings"](replies) == pytest.approx(1 / 3)


def test_a_name_is_intact_or_mangled():
    text = "Featherstonehaugh, Featherstonehoundhaugh, February and Feather"
    assert measures["count_names"](text, ["Featherstonehaugh"]) == (1, 1)


def test_wilsons_interval():
    assert measures["wilson_interval"](10, 10) == pytest.approx((0.7225, 1), abs=1e-4)
