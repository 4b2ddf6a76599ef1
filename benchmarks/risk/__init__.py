"""The accuracy benchmark, ``make bench-accuracy``: default fits against cross-validated peers."""
