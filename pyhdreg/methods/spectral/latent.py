"""A model of X by a few components, z ≈ Pᵀt with t = Rz, and the distances of rows from it.

z is a centred and scaled row. Hotelling's T² = Σ t²/variance is its distance within the model, and
Q = ‖z − Pᵀt‖² its distance from the model.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtri

from ..._typing import Floats, Ints
from ...design import Features
from ..distances import scores_and_q, scores_of

#: The limits rest on at most so many training rows, which bounds their cost.
MOST_ROWS = 128
#: A row is far out past this multiple of a 99% limit, which is five times the distance.
FAR = 25.0
# Rows are screened along so many random directions, and pass below this mean square. Ordinary ones
# average about 1. Of rows just far out 6% pass, and of those ten times as far, 1 in 100,000.
_N_PROBES, _PASSING = 4, 5.0


@dataclass(frozen=True, eq=False)
class LatentModel:
    """All that scores and distances need, as plain arrays and numbers."""

    #: (p,): z is (x − centre)·scale. The scale of a constant column is 0.
    centre: Floats
    scale: Floats
    #: The columns that the components describe: neither constant nor unpenalised.
    live: Ints
    #: (k, p): R and P.
    rotations: Floats
    loadings: Floats
    #: (k,): the mean squares of the training scores.
    variances: Floats
    #: The mean of ‖z‖² in training, less what the unpenalised columns explain.
    total: float
    #: The number of independent training rows.
    n: int
    #: The means of T² and of Q for rows left out, and their variances over their squared means.
    means: tuple[float, float] = (0.0, 0.0)
    dispersions: tuple[float, float] = (0.0, 0.0)

    def scores(self, features: Features, rows: Ints) -> Floats:
        """Return t (k, rows)."""
        return scores_of(features.storage, rows, self.centre, self.scale, self.rotations)

    def distances(self, features: Features, rows: Ints) -> tuple[Floats, Floats]:
        """Return T² and Q for some rows of the storage."""
        model = self.centre, self.scale, self.live, self.rotations, self.loadings
        scores, q = scores_and_q(features.storage, rows, *model)
        return (1 - 1 / self.n) / self.variances @ scores**2, q

    def limits(self, level: float) -> tuple[float, float]:
        """Return the T² and the Q that a share `level` of new rows stay below.

        Each is taken for a multiple of χ², with the mean and variance of the rows left out (Box,
        1954); F replaces χ², since the multiple is estimated. T² gets at least Hotelling's limit,
        which is exact for Gaussian rows and components fixed beforehand.
        """
        k, n, df = self.variances.size, self.n, 2 / np.maximum(self.dispersions, 1e-6)
        t2, q = np.multiply(self.means, fdtri(df, df * min(n, MOST_ROWS), level)).tolist()
        exact = k * (n**2 - 1) / (n * (n - k)) * fdtri(k, n - k, level) if 0 < k < n else 0.0
        return max(t2, float(exact)), q

    def far_rows(self, features: Features) -> Ints:
        """Find rows that are `FAR` out. The screen spares most the cost of their `distances`."""
        found = features.storage.products(self._probes) - (self._probes @ self.centre)[:, None]
        rows = np.flatnonzero(np.einsum("ij,ij->j", found, found) > _N_PROBES * _PASSING)
        if not rows.size:
            return rows
        (t2, q), (t2_limit, q_limit) = self.distances(features, rows), self.limits(0.99)
        return rows[~((t2 <= FAR * t2_limit) & (q <= FAR * q_limit))]

    @cached_property
    def _probes(self) -> Floats:
        """Vectors (probes, p) whose products with x − centre have the mean square T² + Q.

        Each is counted in units of its limit.
        """
        rng, k = np.random.default_rng(0), self.variances.size
        t2_limit, q_limit = self.limits(0.99)
        away = np.zeros((_N_PROBES, self.scale.size))
        away[:, self.live] = rng.choice([-1.0, 1.0], (_N_PROBES, self.live.size))
        away /= np.sqrt(q_limit) or 1.0
        within = rng.choice([-1.0, 1.0], (_N_PROBES, k)) / np.sqrt(t2_limit * self.variances)
        return (away + (within - away @ self.loadings.T) @ self.rotations) * self.scale
