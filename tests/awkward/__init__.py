"""Generated awkward problems must give no crash, hang, NaN or violated optimality condition."""

import re
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from pyhdreg.path import LinearPath

from .optimality import check_optimality

#: The documented refusals that a drawn combination of options can meet.
REFUSALS = re.compile(
    r"does not apply to|needs at least|cannot search the subsets|LeaveOneOut\(\) admits none"
)


def check(problem):
    """Raise unless the fit is sound; return "fitted", or how the estimator owned up to a limit."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for category in (RuntimeWarning, ConvergenceWarning):
            warnings.simplefilter("error", category)
        try:
            fit = problem.estimator.fit(problem.stored, problem.y, problem.weights)
        except ValueError as error:
            if REFUSALS.search(str(error)):
                return "refused"
            raise
        except ConvergenceWarning as warning:
            if "chains" in str(warning):  # A sampler has no optimum to reach.
                return "warned of its chains"
            raise
        assert np.isfinite(fit.predict(problem.stored)).all(), "a prediction is not finite"
        assert 0 <= fit.sigma_ < np.inf, "sigma_ is not finite"
        assert "sigma" in repr(fit.summary())
    if isinstance(fit.path_, LinearPath):
        check_optimality(problem, fit)
    return "fitted"
