"""The figures of docs/scaling.md: ``python -m benchmarks.scaling [part ...]``."""
