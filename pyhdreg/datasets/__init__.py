"""The simulation designs of the papers."""

from .grouping_study import make_grouping_study as make_grouping_study
from .lasso_study import lasso_examples as lasso_examples
