"""Write the stored results as a page of the manual and one plot."""

import json
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks import harness
from benchmarks.accuracy import OBJECTIVE_TOLERANCE
from vignettes._tables import markdown_table

Row = dict[str, Any]
Family = dict[str, Any]

#: What most simulated inputs share. The page says it once.
USUAL_INPUT = ", AR(0.5), 15 signals"

METHOD = f"""\
`make bench` measures every row again and rewrites this page;
`make bench ARGS="lasso_path --match gasoline"` does so for a part. `benchmarks/results/` holds each
row in full: every peer's time and accuracy, and the number of runs.

- **Ratio** is the fastest peer's time over ours, which is under **ms**: above 1, pyhdreg is faster.
  A target is met unless marked. A target of 1 means no slower, and within {1 - harness.TIE:.0%} is
  a tie. A row without a target has only a baseline, which does another job.
- **A peer** is someone else's software, called as its users call it. Where none does the job, we
  wrote a **stand-in**, on numpy or a solver for another problem; those targets are counted apart.
  The plot, the means and the worst ratios leave out baselines and stand-ins.
- **Times** are for the public call on the user's array, validation included; R is timed inside R.
  Each is the median of runs that alternate in shuffled order after a warm-up, with the better of
  1 and 2 threads. Runs on two threads come last, with pauses in which idle threads stop spinning.
- **Runs.** A call gets {harness.RUNS} runs, or up to {harness.MAX_RUNS} if it is very quick.
  It gets fewer once it has used {harness.BUDGET_SECONDS:g} s, or if it takes over
  {harness.CLOSE:g} times as long as the fastest peer. A peer's first run counts if it takes over
  {harness.LONG_SECONDS:g} s and compiles nothing.
- **Accuracy** is ours, then the fastest peer's; lower is better. The objective gap is the largest
  relative excess, over all penalties, above the best value that any solver reached. Such a row
  meets its target only if our objective is nowhere more than {OBJECTIVE_TOLERANCE:g} above the
  peer's.
- **Equal accuracy.** A peer shown "at" a tolerance was tightened by factors of ten until it came as
  near to our objective. **At defaults** is then the ratio to the fastest peer as it comes. Other
  peers keep their default tolerances. A second target is for that ratio, if our call takes over
  {1000 * harness.LEAST_JUDGED_SECONDS:g} ms.
- **At the limit.** Where XᵀX is most of the work, a path within {harness.NEAR_LIMIT:g} times that
  product alone also meets its targets. Its ratios count in the means as they are.
- **Inputs** are n×p. Simulations are Gaussian, with AR(0.5) columns, 15 signals and sd(Xβ)/σ = 3
  unless described otherwise. Those with a seed were drawn at random for this run. Real data has
  every fifth row held out. The solvers were tuned with the other inputs in view.
"""


def read(results: Path) -> dict[str, Family]:
    """The stored families, by name."""
    return {file.stem: json.loads(file.read_text()) for file in sorted(results.glob("*.json"))}


def write(results: Path, docs: Path) -> None:
    """Write benchmarks.md and img/benchmarks.png in `docs`, from every family in `results`."""
    families = list(read(results).values())
    (docs / "img").mkdir(parents=True, exist_ok=True)
    _plot(families).savefig(docs / "img" / "benchmarks.png", dpi=130)
    sections = [
        "# Benchmarks",
        "![Speed relative to the fastest peer, by family](img/benchmarks.png)",
        markdown_table([_summary(family) for family in families]),
        f"## Method\n\n{METHOD}".rstrip(),
        *map(_section, families),
        "## Machine and versions",
        *_machines(families),
    ]
    (docs / "benchmarks.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")


def cells(row: Row) -> dict[str, str]:
    """A row in full, as text by column."""
    text = {"Call": f"`{row['title']}`", "Input": row["input"]}
    if "error" in row:
        return text | {"Target": f"**failed**: {row['error']}"}
    ours, peers, limit = row["ours"], row["peers"], row["limit"]
    text["pyhdreg"] = _time(ours)
    if peers:
        kind = "our stand-in: " if row.get("stand_in") else ""
        text["Fastest peer"] = f"{kind}{peers[0]['name']} {_time(peers[0])}"
        text["Ratio"] = _number(row["ratio"])
    if row["met"] is not None:
        text["Target"] = f"{row['target']:.2g}" if row["target"] < 1 else f"{row['target']:g}"
        text["Target"] += ", met" if row["met"] else ", **missed**"
    if row["accuracy"]:
        figures = (f"{timing['accuracy']:.3g}" for timing in [ours, *peers[:1]])
        text[row["accuracy"][0].upper() + row["accuracy"][1:]] = " / ".join(figures)
    if row["default_peer"]:
        loose = _default_peer(row)
        ratio = _number(at_defaults(row))
        text["Ratio at defaults"] = f"{ratio}: {loose['name']}, gap {loose['accuracy']:.1g}"
    if row.get("met_at_defaults") is not None:
        verdict = "met" if row["met_at_defaults"] else "**missed**"
        text["Target at defaults"] = f"{row['default_target']:g}, {verdict}"
    if limit:
        text["Machine's limit"] = f"{_number(ours['seconds'] / limit['seconds'])} × {limit['name']}"
    if peers[1:]:
        text["Other peers"] = ", ".join(f"{peer['name']} {_time(peer)}" for peer in peers[1:])
    return text


def _default_peer(row: Row) -> dict[str, Any]:
    """The fastest peer of a row, whatever its accuracy."""
    timings = filter(None, [row["default_peer"], row["peers"][0]])
    return min(timings, key=lambda timing: timing["seconds"])


def at_defaults(row: Row) -> float:
    """The ratio with each side at its default tolerance."""
    return _default_peer(row)["seconds"] / row["ours"]["seconds"]


def _number(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def _time(timing: dict[str, Any]) -> str:
    seconds = timing["seconds"]
    time = f"{_number(seconds)} s" if seconds >= 1 else f"{_number(seconds * 1000)} ms"
    return f"{time} ({timing['runs']})"


def judged(family: Family, stand_in: bool = False) -> list[Row]:
    """The rows that have a target, and a peer or else a stand-in."""
    with_target = [row for row in family["rows"] if row.get("met") is not None]
    return [row for row in with_target if bool(row.get("stand_in")) == stand_in]


def _summary(family: Family) -> dict[str, str]:
    def met(rows: list[Row], key: str = "met") -> str:
        return f"{sum(row.get(key, 0) for row in rows)} of {len(rows)}" if rows else ""

    def over(statistic: Any, ratios: list[float]) -> str:
        return _number(statistic(ratios)) if ratios else ""

    rows = judged(family)
    ratios = [row["ratio"] for row in rows]
    loose = list(map(at_defaults, rows)) if any(row["default_peer"] for row in rows) else []
    losses = sum((row.get("ratio") or 1) < harness.TIE for row in family["rows"])
    return {
        "Family": family["heading"],
        "Rows": str(len(family["rows"])),
        "Targets met": met(rows + [row for row in family["rows"] if "error" in row]),
        "Geometric mean": over(geometric_mean, ratios),
        "Median": over(median, ratios),
        "Worst ratio": over(min, ratios),
        "Mean, peers at default tolerances": over(geometric_mean, loose),
        "Targets met at default tolerances": met(
            [row for row in rows if row.get("met_at_defaults") is not None], "met_at_defaults"
        ),
        "Targets met against our stand-ins": met(judged(family, stand_in=True)),
        "Rows in which we are slower": str(losses),
    }


def _section(family: Family) -> str:
    """The notes, a table for each measure of accuracy, and the peers that were not the fastest."""
    by_measure: dict[str | None, list[Row]] = {}
    for row in family["rows"]:
        by_measure.setdefault(row.get("accuracy"), []).append(row)
    others = {
        peer["name"].partition(" at ")[0]
        for row in family["rows"]
        for peer in row.get("peers", [])[1:]
    }
    parts = [
        f"## {family['heading']}",
        family["notes"],
        *map(_table, by_measure.values()),
        f"Also timed: {', '.join(sorted(others))}." if others else "",
    ]
    return "\n\n".join(filter(None, parts))


def _table(rows: list[Row]) -> str:
    """Name each call once, and state above the table what all its rows share."""
    calls = list(dict.fromkeys(row["title"] for row in rows))
    lines = [_brief(row) for row in sorted(rows, key=lambda row: calls.index(row["title"]))]
    shared = {
        column: text
        for column, text in lines[0].items()
        if column in ("Call", "Input", "Fastest peer", "Target")
        and len(lines) > 1
        and all(line.get(column) == text for line in lines)
    }
    for above, line in reversed(list(pairwise(lines))):
        if line["Call"] == above["Call"]:
            line["Call"] = ""
    table = markdown_table([{k: v for k, v in line.items() if k not in shared} for line in lines])
    caption = " ".join(f"{column}: {text}." for column, text in shared.items())
    return f"{caption}\n\n{table}".lstrip()


def _brief(row: Row) -> dict[str, str]:
    """The cells that the page shows. The terminal and the stored results have the rest."""
    label = row["input"].replace(USUAL_INPUT, "").replace(" × ", "×")
    text = {"Call": f"`{row['title']}`", "Input": label}
    if "error" in row:
        return text | {"Ratio": f"**failed**: {row['error']}"}
    ours, peers, limit = row["ours"], row["peers"], row["limit"]
    text["ms"] = _number(ours["seconds"] * 1000)
    if limit:
        text["ms"] += f" ({_number(ours['seconds'] / limit['seconds'])} × {limit['name']})"
    if peers:
        text["Fastest peer"] = "stand-in: " * bool(row.get("stand_in")) + peers[0]["name"]
        text["Ratio"] = _number(row["ratio"])
    if row["met"] is not None:
        text["Target"] = _number(row["target"])
        text["Ratio"] += _verdict(row, row["met"], row["ratio"] >= row["target"])
    if row["default_peer"] or row.get("default_target"):
        text["At defaults"] = _number(ratio := at_defaults(row))
    if row.get("default_target"):
        text["Target"] = f"{text.get('Target', '')}; at defaults {_number(row['default_target'])}"
        if row["met_at_defaults"] is not None:
            is_reached = ratio >= row["default_target"]
            text["At defaults"] += _verdict(row, row["met_at_defaults"], is_reached)
    if row["accuracy"]:
        figures = (f"{timing['accuracy']:.3g}" for timing in [ours, *peers[:1]])
        text[row["accuracy"][0].upper() + row["accuracy"][1:]] = "/".join(figures)
    return text


def _verdict(row: Row, is_met: bool, is_reached: bool) -> str:
    if not is_met:
        return ", **missed**"
    return ", at the limit" if row.get("at_limit") and not is_reached else ""


def _machines(families: list[Family]) -> list[str]:
    """One description per machine, naming its families if there are several machines."""
    headings: dict[str, list[str]] = {}
    for family in families:
        text = "\n".join(f"- **{key}:** {value}" for key, value in family["machine"].items())
        headings.setdefault(text, []).append(family["heading"])
    if len(headings) == 1:
        return list(headings)
    return [f"{'; '.join(names)}:\n\n{text}" for text, names in headings.items()]


def _plot(families: list[Family]) -> Figure:
    families = [family for family in families if judged(family)]
    figure = Figure(figsize=(10, 1.3 + 0.32 * len(families)), layout="constrained")
    ax = figure.subplots()
    for met, style in [
        (True, {"color": "tab:blue", "marker": "o", "label": "target met"}),
        (False, {"color": "tab:red", "marker": "X", "label": "target missed"}),
    ]:
        points = [
            (row["ratio"], line)
            for line, family in enumerate(families)
            for row in judged(family)
            if row["met"] == met
        ]
        ax.scatter(*np.reshape(points, (-1, 2)).T, alpha=0.65, linewidths=0, zorder=3, **style)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", ylim=(len(families) - 0.5, -0.5))
    ax.set_xlabel("Times as fast as the fastest peer (one mark per benchmark)")
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.xaxis.set_minor_formatter("")
    ax.set_yticks(range(len(families)), [family["heading"] for family in families])
    ax.grid(color="0.9")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
