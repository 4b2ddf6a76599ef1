"""Plots of fits and groupings. They need matplotlib (the extra ``plot``), but only when drawn."""

from .coefficients import plot_coefficients, plot_path, plot_stability
from .criterion import plot_criterion
from .display import Display
from .fitted import plot_components, plot_residuals, plot_smoother
from .groups import plot_brg, plot_groups

__all__ = [
    "Display",
    "plot_brg",
    "plot_coefficients",
    "plot_components",
    "plot_criterion",
    "plot_groups",
    "plot_path",
    "plot_residuals",
    "plot_smoother",
    "plot_stability",
]
