"""The R package capushe: the dimension jump of the slope heuristic."""

import numpy as np

from r_reference.session import call


def dimension_jump(
    shape: np.ndarray, dim: np.ndarray, rss: np.ndarray, threshold: float = 0.0
) -> tuple[int, float]:
    """Run ``Djump``, at its largest jump unless there is a `threshold` on the dimension.

    Return the position of the chosen model, and the final multiplier of `shape`.
    """
    found = call(
        """models <- data.frame(seq_along(rss), shape, dim, rss)
        fit <- suppressWarnings(capushe::Djump(models, Ctresh = threshold))
        list(model = as.numeric(fit@model), multiplier = fit@ModelHat$Kopt)""",
        shape=shape,
        dim=dim,
        rss=rss,
        threshold=threshold,
    )
    return int(found["model"].item()) - 1, found["multiplier"].item()
