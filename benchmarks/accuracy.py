"""The accuracy figures that stand beside the times. Lower is better."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

OBJECTIVE_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Accuracy:
    """A figure ``score(d, output)`` for each call.

    With `as_gap`, the score is an array of objective values, and the figure is its largest
    relative excess over the best that any call reached. A case then meets its target only if our
    objective is nowhere above the fastest peer's by more than `OBJECTIVE_TOLERANCE`.
    """

    label: str
    score: Callable[[SimpleNamespace, Any], Any]
    as_gap: bool = False

    def figures(self, scores: dict[str, Any]) -> dict[str, float]:
        """Turn each call's score into the figure to report."""
        if not self.as_gap:
            return {name: float(score) for name, score in scores.items()}
        best = np.min(list(scores.values()), axis=0)
        return {name: _excess(score, best) for name, score in scores.items()}


def objective_gap(objective: Callable[[SimpleNamespace, Any], Any]) -> Accuracy:
    """Compare solvers by ``objective(d, output)``, which gives one value per level."""
    return Accuracy("objective gap", objective, as_gap=True)


def is_no_worse(objectives: Any, reference: Any) -> bool:
    """Whether some objective values are nowhere above others, within `OBJECTIVE_TOLERANCE`."""
    return _excess(objectives, reference) <= OBJECTIVE_TOLERANCE


def _excess(values: Any, reference: Any) -> float:
    return float(np.max((np.asarray(values) - reference) / np.abs(reference)))


def _held_out_error(d: SimpleNamespace, output: Any) -> float:
    """`output` is a fitted estimator, or its predictions for ``d.X_test``."""
    predicted = output.predict(d.X_test) if hasattr(output, "predict") else output
    return float(np.mean((d.y_test - np.reshape(predicted, np.shape(d.y_test))) ** 2))


HELD_OUT_ERROR = Accuracy("held-out MSE", _held_out_error)
