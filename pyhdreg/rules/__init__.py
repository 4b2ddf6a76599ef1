"""Selection rules: each scores any method's candidates, and names no method."""

from .auto import Auto
from .base import Rule, Selection, read_rule
from .criteria import AIC, BIC, EBIC, GCV, AICc
from .cross_validation import CrossValidation
from .hold_out import HoldOut, LeaveQOut
from .leave_one_out import LeaveOneOut
from .linselect import LinSelect, linselect_penalty
from .mallows import MallowsCp
from .slope import SlopeHeuristic

__all__ = [
    "AIC",
    "BIC",
    "EBIC",
    "GCV",
    "AICc",
    "Auto",
    "CrossValidation",
    "HoldOut",
    "LeaveOneOut",
    "LeaveQOut",
    "LinSelect",
    "MallowsCp",
    "Rule",
    "Selection",
    "SlopeHeuristic",
    "linselect_penalty",
    "read_rule",
]
