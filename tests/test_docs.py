"""The manual's examples run, and its reference is complete."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

import pyhdreg as hd

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
VIGNETTES = sorted(ROOT.glob("vignettes/[!_]*.py"))
PUBLIC = {name: item for name in hd.__all__ if callable(item := getattr(hd, name))}
WITH_OPTIONS = [item for item in PUBLIC.values() if hasattr(item, "get_params")]


def examples(page):
    """Return the Python blocks, padded so that errors give the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    blocks = re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in blocks]


@pytest.mark.parametrize("page", sorted(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page, "exec"), namespace)
    plt.close("all")


@pytest.mark.parametrize("script", VIGNETTES, ids=lambda path: path.name)
def test_quick_vignette_runs_and_leaves_the_manual_alone(script, tmp_path):
    def manual():
        return {path: path.stat().st_mtime_ns for path in (ROOT / "docs").rglob("*")}

    before = manual()
    environment = os.environ | {"MPLBACKEND": "agg", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, script, "--quick"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout
    assert manual() == before


@pytest.mark.parametrize("cls", WITH_OPTIONS, ids=lambda cls: cls.__name__)
def test_help_describes_every_option(cls):
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n\w+\n-+\n|\Z)", inspect.getdoc(cls), re.DOTALL)
    headings = re.findall(r"^(\w[\w, ]*) : ", section[1] if section else "", re.MULTILINE)
    described = [name for heading in headings for name in heading.split(", ")]
    assert sorted(described) == sorted(inspect.signature(cls).parameters)


def test_reference_lists_every_public_name():
    pages = (ROOT / "docs" / "reference").glob("*.md")
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    assert set(PUBLIC) <= set(re.findall(r"^::: pyhdreg\.(\w+)$", text, re.MULTILINE))
