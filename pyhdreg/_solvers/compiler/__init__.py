"""numba's pipeline, less the work that kernels do not need, which is over half of the first fit.

It changes the meaning of no kernel. It subclasses parts of numba that are not public, so
pyproject.toml bounds numba's version.
"""

from .pipeline import Callee, Compiler

__all__ = ["Callee", "Compiler"]
