"""Run and time R code on Python values."""

from collections.abc import Callable
from typing import Any

import rpy2.robjects as ro

from pyhdreg.r import from_r, to_r


def evaluate(code: str, /, **variables: Any) -> Any:
    """Run R `code` with `variables` bound, and return its last value as an R object."""
    scope = ro.baseenv["new.env"](parent=ro.globalenv)
    for name, value in variables.items():
        scope[name] = to_r(value)
    return ro.baseenv["eval"](ro.baseenv["str2expression"](code), scope)


def call(code: str, /, **variables: Any) -> Any:
    """Run R `code` with `variables` bound, and return its last value as Python data.

    A named list comes back as a dict, and every vector or matrix as an array: use ``.item()`` for
    a scalar.

    >>> call("list(total = sum(x), twice = 2 * x)", x=[1.0, 2.0])
    {'total': array([3.]), 'twice': array([2., 4.])}
    """
    return from_r(evaluate(code, **variables), names=False)


def timer(code: str, /, **variables: Any) -> Callable[[], tuple[float, Any]]:
    """Return a function that runs R `code`, and gives the seconds taken and the R result.

    The data is copied to R once, here, and the clock is R's own: no conversion is timed.
    """
    run = evaluate(
        f"""function() {{
            .start <- Sys.time()
            .result <- {{ {code} }}
            list(as.numeric(Sys.time() - .start, units = "secs"), .result)
        }}""",
        **variables,
    )

    def timed() -> tuple[float, Any]:
        seconds, result = run()
        return seconds[0], result

    return timed
