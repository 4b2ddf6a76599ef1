"""The benchmark harness, on tiny cases and on calls whose times are scripted."""

import json
from dataclasses import dataclass, field
from types import ModuleType

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from benchmarks import HELD_OUT_ERROR, Case, Input, R, Tightened, objective_gap, report, simulated
from benchmarks.__main__ import RESULTS, run_family
from benchmarks.calls import ROOT, Runner
from benchmarks.harness import measure
from benchmarks.headlines import write as write_headlines

NO_DATA = Input("nothing", dict)


@dataclass
class Scripted:
    """A call that reports given times for 1 and 2 threads."""

    seconds: tuple
    output: object = None
    log: list = field(default_factory=list)

    def bind(self, variables):
        def run(threads):
            self.log.append(threads)
            return self.seconds[threads - 1], self.output

        return Runner(run, lambda result: result)


def family(*cases):
    module = ModuleType("tiny", "Tiny fits\n\nA note.")
    module.CASES = cases
    return module


def test_the_ratio_is_to_the_fastest_peer_with_the_best_threads_on_each_side():
    peers = {"slow": Scripted((0.9, 0.9)), "fast": Scripted((0.4, 0.5))}
    (row,) = measure(Case("fit", NO_DATA, Scripted((0.2, 0.1)), peers, target=5))
    assert (row["ratio"], row["met"]) == (pytest.approx(4), False)
    assert [row["ours"][key] for key in ("threads", "runs")] == [2, 5]
    assert [(p["name"], p["threads"], p["runs"]) for p in row["peers"]] == [
        ("fast", 1, 5),
        ("slow", 1, 1),
    ]


def test_a_long_run_is_repeated_only_if_two_threads_could_win():
    peers = {"far": Scripted((60, 60)), "near": Scripted((10, 6))}
    (row,) = measure(Case("fit", NO_DATA, Scripted((1, 1)), peers))
    assert (peers["far"].log, peers["near"].log, row["ratio"]) == ([1], [1, 2], 6)


@pytest.mark.parametrize(("ours", "met"), [([1.0, 2.0], True), ([0.5, 2.00001], False)])
def test_a_worse_objective_at_any_level_misses_the_target(ours, met):
    accuracy = objective_gap(lambda d, output: np.array(output))
    peers = {"peer": Scripted((1, 1), [1.0, 2.0])}
    (row,) = measure(Case("path", NO_DATA, Scripted((0.1, 0.1), ours), peers, accuracy))
    assert row["met"] is met


def test_a_peer_is_tightened_no_further_than_to_our_accuracy():
    runs = {1e-4: (0.2, 1.001), 1e-5: (0.4, 1.00001), 1e-6: (0.6, 1.00000001), 1e-7: (0.8, 1.0)}
    peer = Tightened(lambda tol: Scripted((runs[tol][0],) * 2, runs[tol][1]), list(runs))
    accuracy = objective_gap(lambda d, output: output)
    (row,) = measure(Case("path", NO_DATA, Scripted((0.2, 0.2), 1.0), {"cd": peer}, accuracy))
    cells = report.cells(row)
    assert (cells["Fastest peer"], cells["Ratio"]) == ("cd at 1e-06 600 ms (5)", "3")
    assert cells["Ratio at defaults"] == "1: cd, gap 0.001"


@pytest.mark.parametrize(("product", "met"), [(0.1, False), (0.19, True)])
def test_default_tolerances_have_a_target_that_a_call_at_the_limit_meets(product, met):
    runs = {1e-4: (0.3, 1.001), 1e-5: (0.6, 1.0)}
    peer = Tightened(lambda tol: Scripted((runs[tol][0],) * 2, runs[tol][1]), list(runs))
    accuracy, limit = objective_gap(lambda d, output: output), ("XᵀX", Scripted((product,) * 2))
    ours, targets = Scripted((0.2, 0.2), 1.0), {"default_target": 2, "needs_limit": True}
    (row,) = measure(Case("path", NO_DATA, ours, {"cd": peer}, accuracy, 2, limit, **targets))
    assert (row["met"], row["met_at_defaults"]) == (True, met)
    assert report._brief(row)["At defaults"] == ("1.5, at the limit" if met else "1.5, **missed**")


def test_variants_share_the_runs_of_the_peers():
    peers, variants = {"peer": Scripted((8, 8))}, {"other": Scripted((4, 4))}
    rows = measure(Case("fit", NO_DATA, Scripted((1, 1)), peers, variants=variants))
    assert [(row["title"], row["ratio"]) for row in rows] == [("fit", 8), ("other", 2)]
    assert peers["peer"].log == [1, 2]


def test_a_tiny_case_goes_from_python_and_r_to_the_page(tmp_path):
    case = Case(
        "least squares",
        simulated(30, 4, n_signals=2),
        lambda d: LinearRegression().fit(d.X, d.y),
        {"lm.fit": R("stats::lm.fit(cbind(1, X), y)", "cbind(1, X_test) %*% fit$coefficients")},
        HELD_OUT_ERROR,
        limit=("XᵀX", lambda d: d.X.T @ d.X),
    )
    file = tmp_path / "results" / "tiny.json"
    assert run_family(family(case), "", file)
    (row,) = json.loads(file.read_text())["rows"]
    assert row["ours"]["accuracy"] == pytest.approx(row["peers"][0]["accuracy"])

    report.write(file.parent, tmp_path)
    page = (tmp_path / "benchmarks.md").read_text(encoding="utf-8")
    for text in ("## Tiny fits", "A note.", "30×4", "lm.fit", "× XᵀX", "kernel", "glmnet"):
        assert text in page
    assert (tmp_path / "img" / "benchmarks.png").read_bytes().startswith(b"\x89PNG")


def test_a_partial_run_keeps_the_other_rows_and_a_failure_is_shown(tmp_path):
    file, peers = tmp_path / "tiny.json", {"peer": Scripted((1, 1))}
    first, second = (Case(title, NO_DATA, Scripted((2, 2)), peers) for title in ("one", "two"))
    assert run_family(family(first, second), "", file)
    broken = Case("two", NO_DATA, lambda d: 1 / 0, peers)
    assert not run_family(family(first, broken), "two", file)

    report.write(tmp_path, tmp_path)
    page = (tmp_path / "benchmarks.md").read_text(encoding="utf-8")
    for text in ("0.5, **missed**", "**failed**: ZeroDivisionError", "0 of 2"):
        assert text in page


def test_a_stand_in_keeps_its_target_and_stays_out_of_the_means(tmp_path):
    cases = [
        Case(title, NO_DATA, Scripted((1, 1)), {"other": Scripted((time, time))}, stand_in=ours)
        for title, time, ours in [("a", 2, False), ("b", 900, True), ("c", 0.5, True)]
    ]
    assert run_family(family(*cases), "", tmp_path / "tiny.json")
    report.write(tmp_path, tmp_path)
    page = (tmp_path / "benchmarks.md").read_text(encoding="utf-8")
    assert "| Tiny fits | 3 | 1 of 1 | 2 | 2 | 2 |  |  | 1 of 2 | 1 |" in page
    assert page.count("stand-in: other") == 2


def test_the_readme_gives_the_stored_results(tmp_path):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    copy = tmp_path / "README.md"
    copy.write_text(text.replace("| Times as fast |", "| Stale |"), encoding="utf-8")
    write_headlines(report.read(RESULTS), copy)
    assert copy.read_text(encoding="utf-8") == text, "Run python -m benchmarks --report"
