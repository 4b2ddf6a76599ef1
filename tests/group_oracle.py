"""The group-penalised objective in plain NumPy, for one response or several."""

import numpy as np

SLOPES = {
    "lasso": lambda t, level: level,
    "mcp": lambda t, level: np.maximum(level - t / 3, 0),
    "scad": lambda t, level: np.minimum(level, np.maximum(4 * level - t, 0) / 3),
}


class GroupProblem:
    """Judges a path from its coefficients alone. Arrays are (levels, responses, ...)."""

    def __init__(self, X, y, groups, penalty="lasso", l2=0.0):
        self.slope, self.l2, n = SLOPES[penalty], l2, len(X)
        self.X, self.y = (X - X.mean(axis=0)) / np.sqrt(n), (y - y.mean(axis=0)).T / np.sqrt(n)
        self.blocks = []
        for label in np.unique(groups):
            columns = np.flatnonzero((groups == label) & self.X.any(axis=0))
            block = self.X[:, columns]
            basis, values, _ = np.linalg.svd(block / np.linalg.norm(block, axis=0), False)
            if columns.size:
                self.blocks.append((columns, basis[:, values > 1e-8]))

    def violations(self, path):
        """Return each level's worst violation of stationarity, relative to the threshold."""
        worst = np.zeros(len(path))
        for level, part, pull in self._parts(path)[1]:
            size = _norm(part)
            shrinkage = self.slope(size, level) / np.where(size > 0, size, 1) + self.l2
            excess = _norm(pull - shrinkage[:, None, None] * part) - level * (size == 0)
            worst = np.maximum(worst, (excess - 1e-11 * np.linalg.norm(self.y)) / level)
        return worst

    def gaps(self, path):
        """Return each level's duality gap for the group lasso, relative to the objective."""
        residuals, parts = self._parts(path)
        primal = _norm(residuals) ** 2 / 2 + sum(level * _norm(part) for level, part, _ in parts)
        scale = np.max([_norm(pull) / level for level, _, pull in parts], axis=0).clip(min=1)
        rest = self.y - residuals / scale[:, None, None]
        return 1 - (np.sum(self.y**2) - _norm(rest) ** 2) / 2 / primal

    def _parts(self, path):
        """Return the residuals, and each group's threshold, fit and correlations in its basis."""
        coefs = path.coefs.toarray()[:, None] if self.y.ndim == 1 else path.coefs
        residuals = self.y - coefs @ self.X.T
        return residuals, [
            (
                path.alphas * np.sqrt(basis.shape[1]),
                coefs[..., columns] @ (self.X[:, columns].T @ basis),
                residuals @ basis,
            )
            for columns, basis in self.blocks
        ]


def _norm(values):
    return np.sqrt((values**2).sum(axis=(1, 2)))
