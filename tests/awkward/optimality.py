"""Optimality conditions of the linear methods, recomputed in plain NumPy."""

import numpy as np

#: The largest violation, as a correlation with the response.
TOLERANCE = 1e-5

#: The slope of each penalty at size t and level `level`.
SLOPES = {
    "lasso": lambda t, level: level,
    "mcp": lambda t, level: max(level - t / 3, 0),
    "scad": lambda t, level: min(level, max(4 * level - t, 0) / 3),
}
PENALTIES = {
    "ElasticNet": "lasso",
    "GroupLasso": "lasso",
    "Lasso": "lasso",
    "MCP": "mcp",
    "MultiTaskLasso": "lasso",
    "Ridge": "lasso",
    "SCAD": "scad",
    "SquareRootLasso": "lasso",
}


class Conditions:
    """A problem with weighted rows of unit norm in all, and centred columns of unit norm."""

    def __init__(self, problem, fit):
        self.name, self.options, self.fit = type(fit).__name__, fit.get_params(deep=False), fit
        weights = np.ones(problem.y.size) if problem.weights is None else problem.weights
        self.root = np.sqrt(weights / weights.sum())
        self.X, self.y = problem.X, problem.y
        self.intercept = self.options.get("fit_intercept", True)
        centred = self._centred(self.X)
        self.spread = np.linalg.norm(centred, axis=0)
        self.spread[self.spread < 1e-14 * np.abs(self.X).max(axis=0)] = 0
        self.Z = centred / np.where(self.spread > 0, self.spread, np.inf)
        self.size = np.linalg.norm(self._centred(self.y[:, None])) + 1e-9 * np.abs(self.y).max()
        given = self.options.get("penalty_weights") or {}
        self.weights = np.array([given.get(j, 1.0) for j in range(self.X.shape[1])])
        self.weights[self.options.get("unpenalized") or []] = 0

    def _centred(self, values):
        if self.intercept:
            values = values - values[self.root.argmax()]
            values = values - self.root**2 @ values
        return values * self.root[:, None]

    def violations(self, index):
        """Yield each condition on a candidate of the path, and by how much it fails."""
        coef, intercept = self.fit.path_[index]
        residual = self._centred(self.y[:, None])[:, 0] - self.Z @ (coef * self.spread)
        gradient = self.Z.T @ residual
        if self.intercept:
            error = self.root**2 @ (self.y - self.X @ coef - intercept)
            yield "intercept", abs(error) - 1e-13 * (np.abs(self.X) @ np.abs(coef)).max()
        yield "constant column", np.inf if coef[self.spread == 0].any() else 0
        yield "unpenalised column", np.abs(gradient[self.weights == 0]).max(initial=0)
        levels = {name: values[index] for name, values in self.fit.path_.levels.items()}
        refitted = self.options.get("refit") and self.name != "FusedLasso"
        if refitted or self.name in ("BestSubset", "RankedSubsets"):
            yield "least squares", np.abs(gradient[coef != 0]).max(initial=0)
        elif self.name in PENALTIES:
            yield "stationarity", max(self._stationarity(coef, residual, levels), default=0)
        elif self.name == "Dantzig":
            bound = levels["alpha"] * self.weights * self._units(self.spread)
            yield "feasibility", (np.abs(gradient) - bound).max()

    def _units(self, spread):
        if self.options["standardize"]:
            return np.ones_like(spread)
        return 1 / np.where(spread > 0, spread, 1)

    def _stationarity(self, coef, residual, levels):
        alpha, l2 = levels["alpha"], levels.get("l2", self.options.get("l2") or 0)
        if self.name == "Ridge":
            alpha, l2 = 0, alpha
        if self.name == "SquareRootLasso":
            alpha *= np.linalg.norm(residual)
        slope = SLOPES[self.options.get("penalty", PENALTIES[self.name])]
        # A column that the unpenalised ones explain is left out of its group.
        free = np.linalg.svd(self.Z[:, self.weights == 0], full_matrices=False)
        free = free.U[:, free.S > 3e-6]
        live = np.linalg.norm(self.Z - free @ (free.T @ self.Z), axis=0) > 3e-6
        labels = np.array(self.options.get("groups") or range(coef.size))
        for label in np.unique(labels):
            members = np.flatnonzero((labels == label) & live)
            if not members.size:
                continue
            basis, values, _ = np.linalg.svd(self.Z[:, members], full_matrices=False)
            basis = basis[:, values > 3e-6]
            unit = self._units(np.sqrt(np.mean(self.spread[members] ** 2)))
            level = alpha * self.weights[members[0]] * np.sqrt(basis.shape[1]) * unit
            part = basis.T @ (self.Z[:, members] @ (coef * self.spread)[members])
            gradient, t = basis.T @ residual - l2 * unit**2 * part, np.linalg.norm(part)
            if t:
                yield np.linalg.norm(gradient - slope(t, level) * part / t)
            else:
                yield np.linalg.norm(gradient) - level


def check_optimality(problem, fit, candidates=None):
    """Check some candidates: by default the chosen one, and a few others along the path."""
    conditions, count = Conditions(problem, fit), len(fit.path_)
    for index in candidates or {fit.selected_index_, 0, count // 3, 2 * count // 3, count - 1}:
        for name, excess in conditions.violations(index):
            assert excess <= TOLERANCE * conditions.size, (
                f"{name} fails by {excess / conditions.size:.1e} at candidate {index} of {count}"
            )
