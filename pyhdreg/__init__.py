"""High-dimensional regression with unknown variance: ``fit(X, y)``, and nothing to tune."""

# Each name is imported as itself, which marks it as public.
from . import datasets as datasets
from .diagnostics import compatibility_constant as compatibility_constant
from .diagnostics import diagnose as diagnose
from .diagnostics import restricted_eigenvalue as restricted_eigenvalue
from .grouping import Grouping as Grouping
from .grouping import brg as brg
from .grouping import coherence as coherence
from .grouping import gather as gather
from .methods.best_of import BestOf as BestOf
from .methods.elastic_net import ElasticNet as ElasticNet
from .methods.grlol import GRLOL as GRLOL
from .methods.grlol import LOL as LOL
from .methods.group_lasso import MCP as MCP
from .methods.group_lasso import SCAD as SCAD
from .methods.group_lasso import GroupLasso as GroupLasso
from .methods.lasso import Lasso as Lasso
from .methods.multi_task import MultiTaskLasso as MultiTaskLasso
from .methods.pivotal import PenalizedLikelihoodLasso as PenalizedLikelihoodLasso
from .methods.pivotal import SquareRootLasso as SquareRootLasso
from .methods.pls import PLS as PLS
from .methods.principal import PCR as PCR
from .methods.principal import Ridge as Ridge
from .methods.smoothers.basis_projection import BasisProjection as BasisProjection
from .methods.smoothers.kernel_ridge import KernelRidge as KernelRidge
from .methods.smoothers.nadaraya_watson import NadarayaWatson as NadarayaWatson
from .methods.smoothers.neighbours import KNearest as KNearest
from .methods.smoothers.spline import SmoothingSpline as SmoothingSpline
from .methods.two_stage import AdaptiveLasso as AdaptiveLasso
from .methods.two_stage import RankedSubsets as RankedSubsets
from .path import Path as Path
from .plotting import Display as Display
from .plotting import plot_brg as plot_brg
from .plotting import plot_coefficients as plot_coefficients
from .plotting import plot_criterion as plot_criterion
from .plotting import plot_groups as plot_groups
from .plotting import plot_path as plot_path
from .plotting import plot_residuals as plot_residuals
from .plotting import plot_smoother as plot_smoother
from .rules import AIC as AIC
from .rules import BIC as BIC
from .rules import EBIC as EBIC
from .rules import GCV as GCV
from .rules import AICc as AICc
from .rules import Auto as Auto
from .rules import CrossValidation as CrossValidation
from .rules import HoldOut as HoldOut
from .rules import LeaveOneOut as LeaveOneOut
from .rules import LeaveQOut as LeaveQOut
from .rules import LinSelect as LinSelect
from .rules import MallowsCp as MallowsCp
from .rules import Rule as Rule
from .rules import SlopeHeuristic as SlopeHeuristic
from .rules import linselect_penalty as linselect_penalty

__version__ = "0.1.0"
