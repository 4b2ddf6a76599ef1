"""High-dimensional regression with unknown variance: ``fit(X, y)``, and nothing to tune."""

# Each name is imported as itself, which marks it as public.
from .methods.lasso import Lasso as Lasso
from .path import Path as Path
from .rules import Auto as Auto
from .rules import CrossValidation as CrossValidation
from .rules import LinSelect as LinSelect
from .rules import Rule as Rule
from .rules import linselect_penalty as linselect_penalty

__version__ = "0.1.0"
