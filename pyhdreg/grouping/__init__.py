"""Groups of columns: those that the caller gives, and those built from the data."""

from .groups import Groups
from .indices import Coherence, coherence
from .strategies import Grouping, brg, gather, resolve_groups

__all__ = ["Coherence", "Grouping", "Groups", "brg", "coherence", "gather", "resolve_groups"]
