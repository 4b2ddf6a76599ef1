"""The summary of a fit, for a terminal or a notebook."""

from dataclasses import dataclass, field
from html import escape
from numbers import Integral, Real
from typing import Any

import pandas as pd

_MAX_ROWS = 40


@dataclass(repr=False, eq=False)
class Summary:
    """A title, a few facts and the coefficients that are not zero."""

    title: str
    facts: dict[str, Any]
    coefficients: pd.DataFrame
    #: Further tables, by heading.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def to_frame(self) -> pd.DataFrame:
        """Return the coefficients, one row each, in full precision."""
        return self.coefficients.copy()

    def __repr__(self) -> str:
        width = max(map(len, self.facts))
        lines = [self.title]
        lines += [f"  {name:<{width}}  {_text(value)}" for name, value in self.facts.items()]
        for heading, table in self._sections():
            lines += ["", heading, table.to_string(max_rows=_MAX_ROWS, float_format=_text)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        facts = pd.DataFrame({"": [_text(value) for value in self.facts.values()]}, self.facts)
        parts = [f"<h4>{escape(self.title)}</h4>", facts.to_html(header=False, border=0)]
        for heading, table in self._sections():
            html = table.to_html(max_rows=_MAX_ROWS, float_format=_text, border=0)
            parts += [f"<h5>{escape(heading)}</h5>", html]
        # These classes keep MathJax from reading dollar signs in names as formulas.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _sections(self) -> list[tuple[str, pd.DataFrame]]:
        sections = {**self.tables, "Coefficients": self.coefficients}
        return [(heading, table) for heading, table in sections.items() if len(table)]


def _text(value: Any) -> str:
    is_float = isinstance(value, Real) and not isinstance(value, Integral)
    return f"{value:.5g}" if is_float else str(value)
