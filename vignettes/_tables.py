"""Markdown tables, for the pages that the vignettes and the benchmarks write."""

import pandas as pd


def markdown_table(rows: list[dict[str, str]]) -> str:
    """Write rows of text, keyed by heading. A row may lack some cells."""
    # The fullest rows come first, so that they set the order of the columns.
    columns = list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[row.get(column, "").replace("|", "\\|") for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def frame_table(cells: pd.DataFrame) -> str:
    """Write a frame of text, after a column for each level of its index."""
    table = cells.reset_index(names=[name or "" for name in cells.index.names])
    table = table.map(lambda cell: cell if isinstance(cell, str) else f"{cell:g}")
    return markdown_table(table.rename(columns=str).to_dict("records"))
