"""The evaluation's results as pictures."""

from pathlib import Path

import bans
import loops
from matplotlib.figure import Figure

# Okabe and Ito's, which stay apart for the colour-blind.
COLOURS = {"none": "#777777", "seqrep": "#E69F00", loops.DRY: "#009E73", loops.GUARD: "#0072B2"}
COLOURS |= {bans.NONE: "#777777", "logit bias": "#E69F00", "Reins": "#0072B2"}


def _save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=90)


def draw_loops(outcome: loops.Outcome, path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for place, (tokens, trials) in enumerate(outcome.items(), 1):
        axes = figure.add_subplot(1, len(outcome), place, title=f"Replies of {tokens:,} tokens")
        for name, one in trials.items():
            x, y = one.of(loops.DAMAGE), one.of(loops.NEAR)
            axes.errorbar(x.mean, y.mean, y.margin, x.margin, "o", color=COLOURS[name], label=name)
        axes.axhline(loops.TARGET, color="#BBBBBB", linestyle=":")
        axes.set_yscale("symlog", linthresh=loops.TARGET)
        axes.set(xlabel=f"damage, {loops.DAMAGE}", ylabel=loops.NEAR, ylim=(0, 100))
        axes.legend(loc="lower left")
    _save(figure, path)


def draw_bans(outcome: bans.Outcome, path: Path) -> None:
    rows = [(name, *each) for name, methods in outcome.items() for each in methods.items()]
    labels = [f"{name}, {method}" for name, method, _ in rows]
    colours = [COLOURS[method] for _, method, _ in rows]
    panels: dict[str, list[tuple[float, float]]] = {
        "leaks in 1,000 tokens": [(row.leaks, 0.0) for *_, row in rows],
        "throughput lost, %": [row.lost for *_, row in rows],
        "damage, nats a token": [row.surprise for *_, row in rows],
    }
    figure = Figure(figsize=(10, 0.8 + 0.35 * len(rows)), layout="constrained")
    for place, (title, figures) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), place, title=title)
        means, margins = zip(*figures, strict=True)
        axes.barh(labels, means, xerr=margins, color=colours)
        axes.tick_params(labelleft=place == 1, left=False)
        axes.invert_yaxis()
    _save(figure, path)
