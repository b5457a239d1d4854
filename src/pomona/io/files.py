"""Writing files so that none is ever seen half written."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pomona.errors import PomonaError, cause_of


class WriteError(PomonaError):
    """A full disk or a folder that cannot be written: no fault of the input at hand."""


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Make the file's folder, and name the file in any failure."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise WriteError(f"{path}: cannot be written ({cause_of(error)})") from error


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. `scratch` is a folder on the same disk."""
    draft = (scratch or path.parent) / f".pomona-{os.getpid()}-{threading.get_ident()}-{os.urandom(4).hex()}.part"
    try:
        with writing_to(path):
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: Path, content: bytes, scratch: Path | None = None) -> None:
    with replacing(path, scratch) as file:
        file.write(content)


def write_text(path: Path, text: str, scratch: Path | None = None) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"), scratch)


@contextmanager
def appending(path: Path) -> Iterator[Callable[[str], None]]:
    """A function that adds text to a new file and flushes it, so that a killed run keeps all it had."""

    def append(text: str) -> None:
        with writing_to(path):
            file.write(text.encode(errors="backslashreplace"))
            file.flush()

    with writing_to(path):
        file = path.open("wb")
    try:
        yield append
    finally:
        with suppress(OSError):  # all was flushed, or that failed and is being reported
            file.close()
