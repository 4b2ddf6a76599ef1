"""The base of the linear methods that fit several responses jointly."""

from .linear import LinearMethod


class MultiResponse(LinearMethod):
    """A linear method for Y (n, responses), with one noise level for all the responses.

    ``problem.y`` is (responses, n) and ``problem.xty`` is (responses, p), so candidates have
    coefficients (m, responses, columns): see `RowFits`. A 1-D y has no axis of responses, in any
    of them. A sparse method lists this class before `SparseMethod` or `WeightedPenalty`.

    Attributes
    ----------
    coef_ : ndarray (responses, p)
    intercept_ : ndarray (responses,)
    support_ : ndarray of int
        The columns that some response uses.
    """

    _joint = True
