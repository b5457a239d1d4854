"""Writing files so that none is ever seen half written."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pomona.errors import PomonaError, cause_of


class WriteError(PomonaError):
    """A full disk or a folder that cannot be written: no fault of the input at hand."""


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. `scratch` is a folder on the same disk."""
    draft = (scratch or path.parent) / f".pomona-{os.getpid()}-{threading.get_ident()}-{os.urandom(4).hex()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise WriteError(f"{path}: cannot be written ({cause_of(error)})") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: Path, content: bytes, scratch: Path | None = None) -> None:
    with replacing(path, scratch) as file:
        file.write(content)


def write_text(path: Path, text: str, scratch: Path | None = None) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"), scratch)
