"""Non-parametric regression: linear smoothers and sparse additive models."""
