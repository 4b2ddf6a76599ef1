"""Whether the theory covers a design."""

from .bounds import Bounds as Bounds
from .compatibility import compatibility_constant as compatibility_constant
from .eigenvalue import restricted_eigenvalue as restricted_eigenvalue
from .regime import Diagnosis as Diagnosis
from .regime import diagnose as diagnose
