"""Every public estimator, rule and function is timed. The cases are read, since they need peers."""

import re

import pyhdreg as hd
from benchmarks.calls import ROOT

RESULT_TYPES = {"Display", "Grouping", "Path", "Rule"}


def test_every_public_name_has_a_row():
    files = (ROOT / "benchmarks" / "cases").glob("*.py")
    code = "".join(file.read_text(encoding="utf-8") for file in files)
    timed = set(re.findall(r"\bhd\.(\w+)", code))
    assert set(hd.__all__) - timed - {"__version__"} == RESULT_TYPES
