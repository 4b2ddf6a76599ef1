"""The disk cache of compiled kernels, which any number of processes can share.

numba's own cache numbers a function's files in an index, and trusts what it reads. Two processes
can take one number, so that a signature gets another's code, and a damaged file raises or crashes.
A lock would cure only the race, and not on every cluster's file system. Here there is no index:
a file is named after all that its code depends on, is written whole, and carries a checksum.
Unlike numba's, it also reads a folder that it may not write to, as in a container.

numba has no public way to change how entries are stored, so this replaces one of its private parts.
"""

import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, _CacheLocator
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import AppDirs

# An entry or its draft, of this release or of an earlier one.
_OWN_NAME = re.compile(r"[\w.]+-\d+\.py\d+(\.[0-9a-f]+)*\.(nbi|nbc|[0-9a-f]{16})")


class KernelCache(FunctionCache):
    """The files of one function: one for each signature and kind of processor."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source, line = Path(function.__code__.co_filename), function.__code__.co_firstlineno
        name = re.sub(r"[<>]", "", function.__qualname__)
        self._py_func, self._name, self._source = function, name, source
        self._edition, self._installed = _edition(source.parent)
        self._stem = f"{source.stem}.{name}-{line}.py{sys.version_info[0]}{sys.version_info[1]}"

    @property
    def cache_path(self) -> str:
        return str(self._folders()[0])

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return what was saved for a signature, or None if it is missing or damaged."""
        for path in self._paths(sig, target_context.codegen()):
            with suppress(OSError):
                checksum, _, content = path.read_bytes().partition(b"\n")
                if checksum == _checksum(path, content):
                    # numba would also load all that it needs to compile, a tenth of a short script.
                    rtsys.initialize(target_context)
                    return CompileResult._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Write to the first folder that allows it. If none does, the next process compiles."""
        if data.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        content = dumps(data._reduce())
        for path in self._paths(sig, data.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                _remove_old(path.parent, self._edition, self._installed)
                _write(path, _checksum(path, content) + b"\n" + content)
                return

    def flush(self) -> None:
        """Do nothing: there is no index to clear."""

    def _folders(self) -> list[Path]:
        """Return the places that numba would use, each for one folder of sources alone."""
        own = _CacheLocator.get_suitable_cache_subpath(self._source)
        chosen = vars(numba.config)["CACHE_DIR"]
        first = Path(chosen, own) if chosen else self._source.parent / "__pycache__"
        return [first, Path(AppDirs("numba", appauthor=False).user_cache_dir, own)]

    def _paths(self, sig: Any, codegen: Any) -> list[Path]:
        key = _digest(repr(self._index_key(sig, codegen)).encode())
        return [folder / f"{self._stem}.{self._edition}.{key}.nbi" for folder in self._folders()]


def _write(path: Path, content: bytes) -> None:
    draft = path.with_suffix(f".{uuid.uuid4().hex[:16]}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@cache
def _remove_old(folder: Path, edition: str, installed: float) -> None:
    """Delete the entries of other editions that were written before this one was installed.

    A later one belongs to an installation that is still in use, and the two would undo each
    other's work for ever. A process that loses a file only compiles again.
    """
    for path in folder.iterdir():
        if _OWN_NAME.fullmatch(path.name) and edition not in path.name:
            with suppress(OSError):
                if path.stat().st_mtime <= installed:
                    path.unlink()


@cache
def _edition(folder: Path) -> tuple[str, float]:
    """Return a hash of all that makes a family's code, and the time when that last changed.

    numba watches only a kernel's own file, though the machine code also holds its callees.
    """
    top = Path(__file__).parent
    files = sorted({*top.glob("*.py"), *top.glob("compiler/*.py"), *folder.glob("*.py")})
    # Some installers keep a file's time of modification, but none can keep that of its creation.
    installed = max(path.stat().st_ctime for path in [*files, Path(numba.__file__)])
    return _digest(numba.__version__.encode(), *map(Path.read_bytes, files)), installed


def _checksum(path: Path, content: bytes) -> bytes:
    return sha256(path.name.encode() + content).hexdigest().encode()


def _digest(*parts: bytes) -> str:
    return sha256(b"".join(parts)).hexdigest()[:16]
