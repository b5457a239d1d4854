"""Machine code on disk.

Numba's own cache looks only at a kernel's file, so it would go on running the old code of helpers and constants from
other files. Here each entry is sealed with a hash of the whole package and of the entry itself. One that is stale,
damaged or half written does not match its seal, and is compiled again.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import FunctionCache

from pomona.kernels.compiler import start_runtime


def _package_hash() -> bytes:
    package = Path(__file__).parent.parent
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {llvmlite.__version__} {np.__version__}".encode())
    for path in sorted(package.rglob("[!.]*.py")):  # editors leave dangling links with a dot in front
        digest.update(path.relative_to(package).as_posix().encode())
        digest.update(path.read_bytes())
    return digest.digest()


_PACKAGE_HASH = _package_hash()  # at import, so that an upgrade does not put its seal on a running program's code


def _seal(content: bytes) -> bytes:
    return hashlib.sha256(_PACKAGE_HASH + content).digest()


def _unsealed(path: Path) -> bytes | None:
    with suppress(OSError):
        saved = path.read_bytes()
        content = saved[len(_PACKAGE_HASH) :]
        if saved.startswith(_seal(content)):
            return content
    return None


class _Entries:
    """A file for each key, which holds a kernel's argument types and the processor's name and features."""

    def __init__(self, folder: str, kernel_name: str) -> None:
        self._folder = folder
        self._kernel_name = kernel_name

    def _path(self, key: Any) -> Path:
        return Path(self._folder, f"{self._kernel_name}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def all_paths(self) -> Iterator[Path]:
        return Path(self._folder).glob(f"{self._kernel_name}.*.nbc")

    def load(self, key: Any) -> Any:
        content = _unsealed(self._path(key))
        if content is None:
            return None
        saved_key, entry = pickle.loads(content)
        return entry if saved_key == key else None  # two types may print alike

    def save(self, key: Any, entry: Any) -> None:
        # Last come the Python environments of what the kernel calls. No helper uses its own, and loading them would
        # import much of Numba's compiler.
        content = serialize.dumps((key, (*entry[:-1], ())))
        self._path(key).write_bytes(_seal(content) + content)


class KernelCache(FunctionCache):
    """In the folder that Numba chooses. A file that cannot be read or written only costs the time to compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Entries(self._cache_path, self._impl.filename_base)

    def is_empty(self) -> bool:
        return not any(map(_unsealed, self._cache_file.all_paths()))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba sets up its whole compiler first, which takes a quarter of a second. Machine code needs only the
        runtime, as long as no kernel hashes anything or calls BLAS."""
        start_runtime()
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            self._save_overload(signature, result)
