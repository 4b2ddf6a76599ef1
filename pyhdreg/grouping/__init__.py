"""Groups of columns: those that the caller gives, and those built from the data."""
