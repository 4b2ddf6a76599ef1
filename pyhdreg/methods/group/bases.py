"""An orthonormal basis of each group of columns, kept as a small matrix, never as a copy of X."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._solvers.group import bases as solver
from ..._solvers.group.bases import FIRST, IS_FACTOR, OFFSET, RANK, SIZE
from ..._solvers.group.jacobian import invert_roots
from ..._solvers.group.sparse import SparseColumns
from ..._solvers.supports import DEPENDENT
from ..._typing import Floats, Ints
from ...design.design import Design
from ...design.threads import interruptible
from . import factors


@dataclass(eq=False)
class GroupBases:
    """For each group, the combinations of its columns that form its basis Q_g.

    The bases stand side by side as *latent* columns, so groups may overlap. A basis is orthonormal
    before the unpenalised columns are taken out of it, and no longer than that afterwards.
    """

    layout: Ints
    members: Ints
    transforms: Floats
    #: The root mean square of the standard deviations of each group's columns.
    spreads: Floats

    @classmethod
    def of(cls, design: Design, members: Ints, starts: Ints) -> "GroupBases":
        """Find the bases of the groups ``members[starts[g]:starts[g + 1]]``, in one pass."""
        if design.live.size < design.p:
            is_live = design.scale[members] > 0
            members, starts = members[is_live], np.append(0, is_live.cumsum())[starts]
        if wants_whole_gram(design, members.size):
            _ = design.whole_gram  # it holds the groups' own, which then need no pass
        layout = np.zeros((starts.size - 1, 5), np.intp)
        layout[:, FIRST], layout[:, SIZE] = starts[:-1], starts[1:] - starts[:-1]
        spreads, offset = np.ones(len(layout)), 0
        pieces: list[Floats] = [np.empty(0)]
        for group in np.flatnonzero(layout[:, SIZE] >= factors.MANY_LEVELS):
            layout[group, IS_FACTOR] = factors.is_factor(
                design, members[slice(*starts[group:][:2])]
            )
        kinds = 2 * layout[:, SIZE] + layout[:, IS_FACTOR]
        for kind in np.flatnonzero(np.bincount(kinds)[1:]) + 1:
            which, (size, is_factor) = np.flatnonzero(kinds == kind), divmod(kind, 2)
            columns = members[starts[which, None] + np.arange(size)]
            whiten = factors.whiten if is_factor else _whiten_wide if size > design.n else _whiten
            transforms, layout[which, RANK], lengths = whiten(design, columns)
            variances = (lengths / design.scale[columns]) ** 2 / design.n
            spreads[which] = np.sqrt(variances.sum(axis=1) / size)
            layout[which, OFFSET] = offset + transforms[0].size * np.arange(which.size)
            offset += transforms.size
            pieces.append(transforms.ravel())
        return cls(layout, members, np.concatenate(pieces), spreads)

    def take(self, groups: Ints) -> "GroupBases":
        """Return the bases of some groups."""
        layout = self.layout.take(groups, 0)
        return GroupBases(layout, self.members, self.transforms, self.spreads[groups])

    @property
    def sizes(self) -> Ints:
        """The number of live columns in each group."""
        return self.layout[:, SIZE]

    @property
    def ranks(self) -> Ints:
        """The number of latent columns in each group."""
        return self.layout[:, RANK]

    @cached_property
    def starts(self) -> Ints:
        """Where each group's latent columns start, and where the last one's end."""
        starts = np.zeros(len(self.layout) + 1, np.intp)
        self.ranks.cumsum(out=starts[1:])
        return starts

    @cached_property
    def columns(self) -> Ints:
        """The design's columns, group after group."""
        sizes = self.sizes
        shifts = (self.layout[:, FIRST] + sizes - sizes.cumsum()).repeat(sizes)
        return self.members[shifts + np.arange(shifts.size)]

    def to_latent(self, rows: Floats, out: Floats | None = None) -> Floats:
        """Turn one row per entry of `columns` (values, or inner products) into latent ones.

        `out`, if given, may be wider than they are, and is padded with zeros.
        """
        out = np.empty((self.starts[-1], rows.shape[1])) if out is None else out
        return self._transform(rows, False, out)

    def to_columns(self, coefs: Floats) -> Floats:
        """Turn coefficients (..., latent columns) into those of the entries of `columns`."""
        rows = coefs.reshape(math.prod(coefs.shape[:-1]), -1).T
        out = self._transform(rows, True, np.empty((self.columns.size, rows.shape[1])))
        return out.T.reshape(*coefs.shape[:-1], self.columns.size)

    def collect(self, values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
        """Return the sorted columns, and the sums of `values` over their entries in `columns`."""
        order = self.columns.argsort(kind="stable")
        columns, rows = self.columns[order], values.T[order]
        if not (columns[1:] > columns[:-1]).all():
            columns, firsts = np.unique(columns, return_index=True)
            rows = np.add.reduceat(rows, firsts)
        return columns, np.ascontiguousarray(rows.T)

    def gram(self, design: Design, other: "GroupBases | None" = None) -> Floats:
        """Return the inner products of the latent columns with those of `other`, or their own."""
        products = (
            design.gram(self.columns) if other is None else design.gram(other.columns, self.columns)
        )
        return self.to_latent((other or self).to_latent(products).T)

    def norms(self, products: Floats) -> Floats:
        """Return ‖Q_gᵀR‖ (m, groups), given the products (m, tasks, p) of m residuals R with X."""
        if self._scales is not None:
            values = products.take(self.columns, -1) * self._scales
            return np.sqrt(np.einsum("mtg,mtg->mg", values, values))
        out, work = np.zeros((len(products), len(self.layout))), np.empty(self.sizes.max())
        products = np.ascontiguousarray(products)
        solver.add_squared_norms(self.layout, self.members, self.transforms, products, work, out)
        for group, entries, parts in self._factors:
            rows = products.take(self.columns[entries], -1).reshape(-1, parts.shape[1]).T
            squares = factors.to_latent(parts, rows, np.empty_like(rows[: self.ranks[group]])) ** 2
            out[:, group] = squares.sum(axis=0).reshape(len(out), -1).sum(axis=1)
        return np.sqrt(out, out=out)

    def sparse_columns(self, design: Design) -> SparseColumns:
        """Return the latent columns of a sparse design, in the form that kernels read."""
        matrix, loadings = design.sparse_columns(self.columns)
        sizes = self.sizes
        layout = self.layout.repeat(self.ranks, axis=0)
        layout[:, FIRST] = (sizes.cumsum() - sizes).repeat(self.ranks)
        arrays = matrix.data, matrix.indices.astype(np.intp), matrix.indptr.astype(np.intp)
        width, work = design.n + loadings.shape[1], np.empty(sizes.max())
        return SparseColumns(*arrays, loadings, layout, self.transforms, width, work)

    @cached_property
    def _scales(self) -> Floats | None:
        """The transforms, if each group is one column. They then need no kernel."""
        return self.transforms[self.layout[:, OFFSET]] if (self.sizes == 1).all() else None

    @cached_property
    def _factors(self) -> list[tuple[int, slice, Floats]]:
        """For each large factor: its place, its entries in `columns`, and its transform's parts."""
        found = []
        for group in self.layout[:, IS_FACTOR].nonzero()[0].tolist():
            first, size, at = self.sizes[:group].sum(), *self.layout[group, [SIZE, OFFSET]]
            parts = self.transforms[at : at + factors.PARTS * size].reshape(-1, size)
            found.append((group, slice(first, first + size), parts))
        return found

    def _transform(self, rows: Floats, backward: bool, out: Floats) -> Floats:
        width = rows.shape[1]
        if self._scales is not None:
            np.multiply(rows, self._scales[:, None], out=out[: len(rows), :width])
            out[: len(rows), width:] = 0.0
            return out
        rows = np.ascontiguousarray(rows)
        solver.transform(self.layout, self.transforms, rows, backward, np.empty(len(rows)), out)
        for group, entries, parts in self._factors:
            latent = slice(self.starts[group], self.starts[group + 1])
            if backward:
                out[entries] = factors.to_columns(parts, rows[latent])
            else:
                factors.to_latent(parts, rows[entries], out[latent, :width])
                out[latent, width:] = 0.0
        return out


def wants_whole_gram(design: Design, n_members: int) -> bool:
    """Tell whether groups with so many columns in all are best fitted from X's Gram matrix."""
    is_tall = design.prefers_gram and design.n >= 2 * design.p
    return n_members <= 2 * design.p and (is_tall or design.n * n_members * design.p <= 2e6)


def _whiten(design: Design, columns: Ints) -> tuple[Floats, Ints, Floats]:
    """Return the transforms, the ranks and the columns' norms, for groups of one size."""
    grams, size = design.group_grams(columns), columns.shape[1]
    lengths = np.sqrt(grams.diagonal(axis1=1, axis2=2))
    if size == 1:
        return 1 / lengths[:, :, None], np.ones(len(grams), np.intp), lengths
    grams /= lengths[:, :, None] * lengths[:, None, :]
    roots, ranks = grams.copy(), np.full(len(grams), size)
    interruptible(invert_roots, roots, np.empty(size))
    transforms = roots.mT
    # The sum of squares is the trace of the inverse, which bounds the least eigenvalue.
    doubtful = np.flatnonzero(~(np.einsum("gij,gij->g", transforms, transforms) < 0.1 / DEPENDENT))
    if doubtful.size:
        values, vectors = interruptible(np.linalg.eigh, grams[doubtful])
        transforms[doubtful], ranks[doubtful] = _from_spectrum(values[:, ::-1], vectors.mT[:, ::-1])
    transforms /= lengths[:, None, :]
    return transforms, ranks, lengths


def _whiten_wide(design: Design, columns: Ints) -> tuple[Floats, Ints, Floats]:
    """Do as `_whiten` for groups wider than n, without their large Gram matrices."""
    centred = Design.of(design.features, design.fit_intercept)
    svd = partial(interruptible, np.linalg.svd, full_matrices=False)
    _, singular, vectors = zip(*(svd(centred.columns(group).T) for group in columns), strict=True)
    transforms, ranks = _from_spectrum(np.array(singular) ** 2, np.array(vectors))
    lengths = design.scale[columns] / centred.scale[columns]
    return transforms / lengths[:, None, :], ranks, lengths


def _from_spectrum(values: Floats, vectors: Floats) -> tuple[Floats, Ints]:
    """Whiten by decreasing eigenvalues. Copies of a column then share its coefficient equally."""
    scales = 1.0 / np.sqrt(np.maximum(values, DEPENDENT))
    return vectors * scales[:, :, None], (values > DEPENDENT).sum(axis=1)
