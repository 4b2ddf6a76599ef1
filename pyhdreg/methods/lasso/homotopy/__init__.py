"""The exact path of the lasso and the elastic net, on any design.

It minimises ½‖y − Xb‖² + α·Σ weightⱼ·|bⱼ| + ½·Σ ridgeⱼ·bⱼ², whose solution is piecewise linear in
α: the homotopy of Osborne, Presnell and Turlach (2000), which is LARS with the lasso modification
(Efron, Hastie, Johnstone and Tibshirani, 2004).

`trace` yields ever longer prefixes of the path. For each, one of the `followers` runs a kernel on
the `working_set`, and the KKT conditions of all the other columns are then checked in one pass.
On a grid the knots are skipped, by block pivoting, unless `choice` expects few of them.
"""

from .trace import MAX_ACTIVE, trace_lasso

__all__ = ["MAX_ACTIVE", "trace_lasso"]
