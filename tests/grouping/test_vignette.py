"""The vignette of the GR-LOL paper runs in its quick mode."""

import runpy
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
from numpy.testing import assert_allclose

SCRIPT = str(Path(__file__).parents[2] / "vignettes" / "grouping_study.py")


def test_quick_mode(monkeypatch):
    monkeypatch.setattr("sys.argv", [SCRIPT, "--quick"])
    monkeypatch.syspath_prepend(Path(SCRIPT).parent)
    matplotlib.use("agg")
    results = runpy.run_path(SCRIPT)
    plt.close("all")
    assert "nan" not in results["report"]
    ours, theirs = (results["errors"].xs(name, level="method")["out"] for name in ("ours", "R"))
    assert_allclose(ours, theirs, rtol=0.05)
