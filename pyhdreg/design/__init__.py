"""From the caller's data to the problem that solvers see.

`Data` is the validated input, `Storage` hides how X is kept, `Design` standardises it implicitly,
and `Problem` pairs a design with a response.
"""

from .data import Data, Features, read_data, read_features
from .design import Design
from .problem import Problem
from .schema import Columns, Schema
from .storage import Storage

__all__ = [
    "Columns",
    "Data",
    "Design",
    "Features",
    "Problem",
    "Schema",
    "Storage",
    "read_data",
    "read_features",
]
