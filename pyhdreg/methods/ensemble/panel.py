"""Which members `AutoRegressor` fits, and how it weighs them on rows left out."""

import math

import numpy as np

from ..._typing import Floats, Ints
from ...candidates.linear import predict_linear
from ...candidates.significance import is_better, paired_z
from ...design import Data, LeastSquares
from ...design.threads import in_parallel
from ...design.unseen import as_seen_from
from ...rules import Auto, CrossValidation, LinSelect
from ..intervals import MAX_AXES, Cloud
from ..lasso.lasso import Lasso
from ..linear import LinearMethod
from ..subsets.leader_pursuit import LeaderPursuit
from .blend import Blend, stack
from .members import PRIORS, Choice, Member, TailRidge, bayesian_members, reweighted, trust

#: Ridge and the priors take part if n·p·min(n, p), the cost of the eigenvectors, is at most this.
MAX_WORK = 2e11
MEMBERS = ("LeaderPursuit", "Lasso", "Ridge", *PRIORS)

# The folds for clusters, if the caller gives none.
_FOLDS = 5
# Two fits agree if they are within this many noise variances: less than one doubtful column makes.
_AGREEMENT = 3.0
# The most columns that are searched for. A longer search would take most of the time.
_MAX_SPARSE = 200


class Panel:
    """The members on all the rows, and the levels at which a fold refits them."""

    def __init__(self, method: LinearMethod, problem: LeastSquares) -> None:
        self.method, self.problem = method, problem
        data, design, options = problem.data, problem.design, method.get_params(deep=False)
        cv = options.pop("cv")
        if cv is None and data.features.clusters is not None:
            cv = _FOLDS
        self._folds = None if cv is None else CrossValidation(cv)
        self._trust: Floats | None = None
        self._choices: dict[str, Choice] = {}
        self.members: dict[str, Member] = {}

        is_too_large = design.n * design.live.size * design.max_rank > MAX_WORK
        if not is_too_large and design.p <= min(design.n, 2 * design.live.size):
            _ = design.whole_gram  # ridge needs it, and then the search has it for nothing
        sparse = Choice.of(LeaderPursuit(max_features=_MAX_SPARSE, **options), LinSelect(), data)
        if is_too_large:
            self._add("LeaderPursuit", sparse)
            self._add("Lasso", self._tune(Lasso(**options), data))
            return
        self._add("Ridge", self._robust(TailRidge(**options), sparse))
        # A search has no honest leave-one-out error, unless its support is beyond doubt.
        if clear := self._agreeing(sparse, self.members["sparse prior"]):
            self._add("LeaderPursuit", clear)
        elif self._outdoes(sparse):
            self._add("LeaderPursuit", sparse)

    def blend(self) -> tuple[Blend, Floats]:
        """Return the fits, and the held-out residuals (n,) of their mean, NaN where it has none."""
        problem, design = self.problem, self.problem.design
        names, columns, coefs, inside = self._fits()
        if self._folds is None:
            rows, residuals = np.arange(design.n), self._leave_one_out(names, inside)
        else:
            rows, residuals = self._cross_validate(names, self._folds)
        counted = residuals * (np.sqrt(problem.error_weights) / design.sqrt_weights)[rows]
        weights = stack(counted)
        # The errors of an exact fit are rounding, on which a blend can gain by chance.
        is_exact = (inside[0] ** 2).sum() <= problem.rss_floor
        if names[0] == "LeaderPursuit" and (is_exact or _stands(counted, weights, design.p)):
            weights = np.eye(len(names))[0]
        held_out = np.full(design.n, np.nan)
        held_out[rows] = weights @ residuals
        errors = (np.vstack([counted, weights @ counted]) ** 2).sum(axis=1)
        fits = Blend(
            method=self.method,
            problem=problem,
            levels={"model": np.array([*names, "blend"])},
            columns=columns,
            coefs=np.vstack([coefs, weights @ coefs]),
            weights=weights,
            errors=errors / problem.error_weights[rows].sum(),
        )
        sums = (np.vstack([inside, weights @ inside]) ** 2).sum(axis=1)
        fits.rss = np.maximum(sums, problem.rss_floor)
        return fits, held_out

    def cloud(self) -> Cloud:
        """Return the shape of the rows, along ridge's leading components if there are any."""
        design = self.problem.design
        if "Ridge" not in self._choices:
            return Cloud(design, np.empty((0, design.live.size)))
        fits = self._choices["Ridge"].fits
        return Cloud(design, fits.basis.leading(MAX_AXES), fits.problem.design)

    def _fits(self) -> tuple[list[str], Ints, Floats, Floats]:
        """Return the members' names, their columns and coefficients, and their residuals."""
        design, names = self.problem.design, [name for name in MEMBERS if name in self.members]
        coefs = np.array([self.members[name].coef(design) for name in names])
        columns = np.flatnonzero(coefs.any(axis=0))
        coefs = coefs.take(columns, 1)
        return names, columns, coefs, self.problem.y - design.multiply(columns, coefs)

    def _tune(self, method: LinearMethod, data: Data) -> Choice:
        return Choice.of(method, self._folds or method._rule(), data)

    def _robust(self, ridge: TailRidge, sparse: Choice) -> Choice:
        """Tune ridge; if that shows outliers, weigh them down and tune it again."""
        choice = self._tune(ridge, self.problem.data)
        self._trust = trust(choice, sparse)
        if self._trust is None:
            return choice
        del choice  # its vectors may be as large as X
        return self._tune(ridge, reweighted(self.problem.data, self._trust))

    def _add(self, name: str, choice: Choice) -> None:
        self._choices[name] = choice
        self.members |= _members(name, choice)

    def _agreeing(self, sparse: Choice, other: Member) -> Choice | None:
        """Return the candidate, at or just before a choice, that makes the same fit as `other`."""
        (fits, index), design = sparse, self.problem.design
        if fits.is_exact(index):
            return sparse
        fitted = design.multiply(design.live, other.coef(design)[None, design.live])[0]
        which = np.arange(max(index - 3, 0), index + 1)
        gaps = ((self.problem.y - fitted - fits.residuals(which)) ** 2).sum(axis=1)
        closest = int(which[gaps.argmin()])
        coef = fits.coefs[closest]
        # Each column must be more likely in than out: not one of many that would fit as well.
        is_sure = (other.coef(design)[fits.columns] * coef >= coef**2 / 2).all()
        is_close = gaps.min() < _AGREEMENT * fits.sigma(closest) ** 2
        return Choice(fits, closest) if is_sure and is_close else None

    def _outdoes(self, sparse: Choice) -> bool:
        """Tell whether a search clearly beats every member, less what it could gain on noise.

        The priors start from ridge, and can miss a sparse signal where that sees none.
        """
        (fits, index), (names, _, _, inside) = sparse, self._fits()
        errors, own = self._leave_one_out(names, inside) ** 2, sparse.left_out() ** 2
        own *= math.exp(2 * fits.log_count[index] / (fits.n - fits.df[index]))
        return is_better(errors[errors.sum(axis=1).argmin()], own, Auto.threshold)

    def _leave_one_out(self, names: list[str], inside: Floats) -> Floats:
        """Return the members' leave-one-out residuals, given those in sample."""
        y, root = self.problem.y, self.problem.design.sqrt_weights
        residuals = inside + root * np.array([self.members[name].optimism for name in names])
        residuals = np.where(np.isfinite(residuals), residuals, y)
        if "Lasso" in names:
            # The lasso's hold its support fixed, so they are far too large on a row that keeps a
            # column in it. They are capped by the worst that another member, or no fit, would do.
            at = names.index("Lasso")
            limit = np.abs(np.vstack([np.delete(residuals, at, axis=0), y])).max(axis=0)
            residuals[at] = np.clip(residuals[at], -limit, limit)
        return residuals

    def _cross_validate(self, names: list[str], folds: CrossValidation) -> tuple[Ints, Floats]:
        """Return the rows that were held out, and the members' residuals on them."""
        splits = folds.splits(self._choices[names[0]].fits)
        splits = [(np.unique(train), np.unique(test)) for train, test in splits]
        tasks = [(names, train, test) for train, test in splits]
        residuals = np.hstack(in_parallel(self._refit, tasks, "refits", len(tasks), None))
        rows = np.concatenate([test for _, test in splits])
        return rows, residuals * self.problem.design.sqrt_weights[rows]

    def _refit(self, names: list[str], train: Ints, test: Ints) -> Floats:
        training, testing = self.problem.data.take(train), self.problem.data.take(test)
        trusted = training if self._trust is None else reweighted(training, self._trust[train])
        members: dict[str, Member] = {}
        for name, choice in self._choices.items():
            members |= _members(name, choice.on(trusted if name == "Ridge" else training))
        problem = self.method._problem(training)
        live, seen = problem.design.live, as_seen_from(training.features, testing.features)
        coefs = np.array([members[name].coef(problem.design)[live] for name in names])
        return testing.y - predict_linear(problem, live, coefs, seen)


def _members(name: str, choice: Choice) -> dict[str, Member]:
    """Return a choice as a member; ridge brings the two priors, which share its components."""
    return {name: choice.member()} | (bayesian_members(choice) if name == "Ridge" else {})


def _stands(residuals: Floats, weights: Floats, p: int) -> bool:
    """Tell whether the blend gains no more on the first member than chance would give it.

    That is one paired standard error, or 1 + log p variances: half the gain of the best of p
    columns of noise.
    """
    alone, blended = residuals[0] ** 2, (weights @ residuals) ** 2
    is_trifle = alone.sum() <= blended.sum() + (1 + math.log(p)) * blended.mean()
    return bool(is_trifle or paired_z(alone, blended) < 1)
