"""The result of computing a constant of a design."""

from typing import NamedTuple

#: Bounds this close count as a value. The columns have unit norm, so it is a relative tolerance.
EXACT = 1e-6


class Bounds(NamedTuple):
    """An interval that contains a constant. ``float()`` gives the constant, if it is `exact`."""

    lower: float
    upper: float

    @property
    def exact(self) -> bool:
        """Whether the bounds agree to 1e-6."""
        return self.upper - self.lower <= EXACT

    def __float__(self) -> float:
        if not self.exact:
            raise ValueError(f"Only bounds are known ({self}): use lower or upper.")
        return self.upper

    def __str__(self) -> str:
        if self.exact:
            return f"{round(self.upper, 6):.4g}"
        return f"between {self.lower:.4g} and {self.upper:.4g}"
