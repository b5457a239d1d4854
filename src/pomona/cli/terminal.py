"""What the commands print. Results go to standard output; progress, notes and errors to standard error."""

import logging
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import typer

from pomona.errors import PomonaError, PomonaWarning
from pomona.progress import Progress

SOME_FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


def say(text: str, *, note: bool = False) -> None:
    # Names come from files. They must not steer the terminal, nor break on its encoding.
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    encoding = (sys.stderr if note else sys.stdout).encoding or "utf-8"
    typer.echo(shown.encode(encoding, "backslashreplace").decode(encoding), err=note)


def say_table(rows: Mapping[str, Any]) -> None:
    width = max(map(len, rows), default=0)
    for name, value in rows.items():
        say(f"{name.replace('_', ' '):<{width}}  {f'{value:.4g}' if isinstance(value, float) else value}")


def figures_line(figures: Mapping[str, float]) -> str:
    from pomona.report.page import FIGURE_NAMES

    return ", ".join(f"{FIGURE_NAMES[name]} {value:.2f}" for name, value in figures.items())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def session(bar: bool = True) -> Iterator[Progress]:
    """Show a progress bar, notes and errors for the work inside."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    columns = (*Bar.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    shown = Bar(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not (bar and console.is_terminal)
    )
    task = shown.add_task("Starting", total=None)
    said = set()

    def note(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if issubclass(category, PomonaWarning) and str(message) not in said:
            said.add(str(message))
            say(f"note: {message}", note=True)

    try:
        with shown, warnings.catch_warnings(action="always", category=PomonaWarning):
            warnings.showwarning = note  # type: ignore[assignment]
            logging.getLogger("PIL").setLevel(logging.CRITICAL)  # its complaints come again as the photo's error
            yield lambda what, done, total: shown.update(task, description=what, completed=done, total=total)
    except (PomonaError, OSError) as error:
        say(f"error: {error}", note=True)
        raise typer.Exit(WRONG_CALL) from None
