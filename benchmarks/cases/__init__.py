"""The table of cases, one file per family: see the docstring of `benchmarks`."""
