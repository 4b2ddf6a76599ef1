"""Candidate fits on their data: what a method proposes and a rule examines."""

from .base import Candidates, Levels, Spaces, log_choose
from .linear import LinearFits
from .rows import RowFits
from .supports import SupportFits, least_squares

__all__ = [
    "Candidates",
    "Levels",
    "LinearFits",
    "RowFits",
    "Spaces",
    "SupportFits",
    "least_squares",
    "log_choose",
]
