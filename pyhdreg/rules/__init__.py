"""Selection rules: each scores any method's candidates, and names no method."""

from .auto import Auto
from .base import Rule, Selection, read_rule
from .cross_validation import CrossValidation
from .linselect import LinSelect, linselect_penalty

__all__ = [
    "Auto",
    "CrossValidation",
    "LinSelect",
    "Rule",
    "Selection",
    "linselect_penalty",
    "read_rule",
]
