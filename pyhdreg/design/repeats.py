"""Rows that repeat other rows, and so are not new evidence.

There are three kinds. *Copies* have the same predictors and response. *Replicates* have the same
predictors and fresh noise. *Near copies*, such as several scans of one sample, have the same
response and nearly the same predictors.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from .._typing import Floats, Ints
from .data import Data, Features, normalise
from .sparse import Sparse

# Rows are compared in this many random directions, which keep distances to within about a third.
_DIRECTIONS = 16
# So many of the random numbers are drawn once: seeding costs as much as a small sketch.
_KEPT = 2**14
# With more rows per column than this, no linear model can follow single rows, and near copies are
# not looked for. Two directions then suffice to find equal rows.
_TALL = 10
# Near copies are this much closer than a typical row is to the nearest with another response,
# and make up this share of the rows at least: chance gives a few such pairs.
_NEAR, _SHARE = 0.2, 0.05
# Equal rows come out this close in those directions, each of which has about unit variance.
_ROUNDING = 1e-12
# No rule can work with fewer rows, so a few points that repeat are taken for a design.
_FEWEST = 8
# With so many points, leaving one out shows a curve's error between them. Fewer are doses.
_MANY_POINTS = 30


def distinct_rows(data: Data, merge: bool = True, is_linear: bool = True) -> Data:
    """Return the data with its repeats accounted for, unless the caller has given `clusters`.

    Near copies become clusters. With `merge`, copies and replicates become one row with their mean
    response and total weight, which leaves every least-squares objective as it was. Otherwise they
    too become clusters. A model that is not linear in X can follow more design points than columns.
    """
    features = data.features
    if features.clusters is None:
        labels, is_exact = _find(data, is_linear)
        if labels is None or not _FEWEST <= labels.max() + 1 < data.n:
            return data
        if merge and is_exact:
            return _merged(data, labels)
        return replace(data, features=_variant(features, labels, clusters=labels))
    if features.clusters.max() + 1 < data.n:
        return data
    return replace(data, features=_variant(features, features.clusters, clusters=None))


def count_points(features: Features) -> int:
    """Count the design points: one for a cluster of near copies, and all of rows that differ."""
    n, clusters = features.rows.size, features.clusters
    if clusters is None:
        return n
    points, sizes = _sketch(features, _DIRECTIONS), np.bincount(clusters)
    between = sum(np.bincount(clusters, column) ** 2 @ (1 / sizes) for column in points.T)
    within = 1 - between / total if (total := np.vdot(points, points)) else 0.0
    return min(round(sizes.size + n * within), n)


def _find(data: Data, is_linear: bool) -> tuple[Ints | None, bool]:
    """Label the rows that belong together, and tell whether their predictors are equal."""
    features, p = data.features, data.features.storage.shape[1]
    response = data.y if data.y.ndim == 1 else _mix(data.y.T)
    is_tied, is_tall = _has_ties(response), data.n > _TALL * p
    # Most data are cleared without a pass over X: a few columns tell their rows apart.
    may_be_near = is_tied and not is_tall
    if not may_be_near:
        rows = features.rows[: p + 1] if is_linear and not is_tied else features.rows
        if not _has_ties(_probe(features, rows)):
            return None, True

    points = _sketch(features, _DIRECTIONS if may_be_near else 2)
    has_equal_rows = _has_ties(points[:, 0], _ROUNDING)
    if not (may_be_near or has_equal_rows):
        return None, True
    sites = copies = np.arange(data.n)
    values = np.unique(response, return_inverse=True)[1]
    if has_equal_rows:
        copies = _renumber((sites := _equal_rows(points)) * data.n + values)
    if may_be_near:
        near = _near_copies(points, values, copies)
        if copies.max() - near.max() >= _SHARE * data.n:
            return near, False
    if not has_equal_rows:
        return None, True
    if _is_sample_of_points(features, sites, is_linear):
        return sites, True
    return (None if _are_coincidences(sites, copies, values) else copies), True


def _probe(features: Features, rows: Ints) -> Floats:
    """Return a number for each of some rows, which equal rows share and few others do."""
    storage, p = features.storage, features.storage.shape[1]
    if storage.is_sparse and isinstance(storage, Sparse):  # few columns would be mostly zeros
        factors = _factors(p)[None]
        with np.errstate(invalid="ignore", over="ignore"):
            return storage.multiply(
                np.arange(storage.shape[0]), np.arange(p), np.zeros(p), factors
            )[0, rows]
    columns = np.arange(0, p, -(-p // 8))
    return _mix(storage.fetch(rows, columns, np.zeros(columns.size)))


def _is_sample_of_points(features: Features, sites: Ints, is_linear: bool) -> bool:
    """Tell whether the design points are too few to determine the model.

    Replicates then let a fit interpolate them, and say nothing of its error at a new one. But if
    the points have dummies of their own, as the levels of a factor do, new rows will repeat them.
    """
    (mean, squares), n, count = features.moments, sites.size, sites.max() + 1
    share = np.bincount(sites, features.weights).max() / n
    is_dummy = np.isclose(squares / n, mean * (1 - mean)) & (mean > 0) & (mean < 1.001 * share)
    are_few = np.count_nonzero(squares) >= count or (not is_linear and count >= _MANY_POINTS)
    return bool(are_few and count > 2 * is_dummy.sum())


def _are_coincidences(sites: Ints, copies: Ints, values: Ints) -> bool:
    """Tell whether rows with equal predictors share their response little more than any two do."""
    is_repeated = np.bincount(sites) > 1
    agrees = np.bincount(sites[np.unique(copies, return_index=True)[1]]) == 1
    chance = ((np.bincount(values) / values.size) ** 2).sum()
    return bool(2 * agrees[is_repeated].sum() <= (1 + chance) * is_repeated.sum())


def _near_copies(points: Floats, values: Ints, copies: Ints) -> Ints:
    """Give each row the label of the first that has its response and lies very near."""
    from scipy.spatial import KDTree, distance  # slow to import

    some = np.arange(0, values.size, -(-values.size // 64))
    apart = distance.cdist(points[some], points)
    gaps = np.where(values[some, None] != values, apart, np.inf).min(axis=1)
    gaps.sort()
    radius = _NEAR * (gaps[gaps.size // 2] + gaps[(gaps.size - 1) // 2]) / 2
    if not 0 < radius < np.inf:
        return copies
    first = np.unique(copies, return_index=True)[1]
    tree = KDTree(np.column_stack([points[first], 2 * radius * values[first]]), balanced_tree=False)
    earlier, later = tree.query_pairs(radius, output_type="ndarray").T
    if not later.size:
        return copies
    labels = np.arange(first.size)
    np.minimum.at(labels, later, earlier)
    return _renumber(labels[copies])


def _merged(data: Data, labels: Ints) -> Data:
    features, first = data.features, np.unique(labels, return_index=True)[1]
    weights = np.ones(data.n) if features.weights is None else features.weights
    totals = np.bincount(labels, weights)
    # As offsets from the first of its rows, the response of copies keeps every digit.
    offsets = (data.y - data.y[first][labels]).reshape(data.n, -1)
    means = np.column_stack(
        [np.bincount(labels, weights * column) / totals for column in offsets.T]
    )
    within = weights @ ((offsets - means[labels]) ** 2).mean(axis=1) / data.n
    merged = _variant(features, labels, rows=features.rows[first], weights=normalise(totals))
    return Data(merged, data.y[first] + means.reshape(-1, *data.y.shape[1:]), data.n, float(within))


def _variant(features: Features, labels: Ints, **changes: object) -> Features:
    """Change the features once for all the responses that have the same repeats."""
    if (key := ("repeats", labels.tobytes(), *changes)) not in features.cache:
        features.cache[key] = replace(features, **changes)  # type: ignore[arg-type]
    return features.cache[key]


def _sketch(features: Features, size: int) -> Floats:
    """Project the standardised rows on random directions, each of about unit variance."""
    if (key := ("sketch", size)) not in features.cache:
        mean, squares = features.moments
        live = np.flatnonzero(squares > 1e-28 * features.rows.size * mean**2)
        count = size * live.size
        draws = _kept_draws()[:count] if count <= _KEPT else _draws(count)
        directions = draws.reshape(size, live.size) * np.sqrt(
            features.rows.size / max(live.size, 1) / squares[live]
        )
        points = features.storage.multiply(features.rows, live, mean[live], directions)
        features.cache[key] = points.T
    return features.cache[key]


def _draws(count: int) -> Floats:
    return np.random.default_rng(0).uniform(-(3**0.5), 3**0.5, count)


@cache
def _kept_draws() -> Floats:
    return _draws(_KEPT)


def _equal_rows(points: Floats) -> Ints:
    """Label the rows of a sketch that differ only by rounding."""
    order, labels = points[:, 0].argsort(), np.zeros(len(points), np.intp)
    labels[order[1:]] = (np.abs(np.diff(points[order], axis=0)).max(axis=1) > _ROUNDING).cumsum()
    return _renumber(labels)


def _renumber(labels: Ints) -> Ints:
    """Number the labels from 0, in the order of their first rows."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def _mix(columns: Floats) -> Floats:
    """Combine columns (k, n) into one, the same for equal rows: BLAS might round them apart."""
    with np.errstate(invalid="ignore", over="ignore"):
        return (columns * _factors(len(columns))[:, None]).sum(axis=0)


def _factors(count: int) -> Floats:
    return np.sqrt(np.arange(2.0, count + 2))


def _has_ties(values: Floats, gap: float = 0.0) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] <= (ordered[:-1] + gap if gap else ordered[:-1])).any())
