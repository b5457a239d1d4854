"""Running one task over many inputs."""

from collections.abc import Iterator, Sequence
from functools import partial

from pomona.compute.threads import core_count
from pomona.errors import cause_of
from pomona.io.files import WriteError
from pomona.io.inputs import Source
from pomona.io.output import OutputFolder, Record, failure
from pomona.jobs.workers import Task, run_in_processes
from pomona.progress import Progress

_INPUTS_PER_WORKER = 16  # fewer do not repay starting a process


def _guarded(task: Task, source: Source) -> Record:
    """Whatever is wrong with one input fails that input alone. A disk that takes no more ends the run."""
    try:
        return task(source)
    except WriteError:
        raise
    except Exception as error:
        return failure(source, cause_of(error))


def _results(task: Task, sources: Sequence[Source], workers: int | None) -> Iterator[tuple[Source, Record]]:
    count = min(workers, len(sources)) if workers else min(core_count(), len(sources) // _INPUTS_PER_WORKER)
    if count == 0 or (count == 1 and workers is None and core_count() > 1):
        return ((source, task(source)) for source in sources)
    return run_in_processes(task, sources, count, threads=max(1, core_count() // count))


def run_batch(
    task: Task,
    sources: Sequence[Source],
    folder: OutputFolder,
    written: Sequence[str],
    workers: int | None,
    progress: Progress,
) -> None:
    """Do whatever the folder does not hold yet."""
    rest = folder.unfinished(sources, written)
    done = len(sources) - len(rest)
    progress("Finding", done, len(sources))
    for source, record in _results(partial(_guarded, task), rest, workers):
        folder.add(source, record)
        done += 1
        progress("Finding", done, len(sources))
