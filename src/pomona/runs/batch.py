"""Running one task over many inputs, into an output folder."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pomona.errors import PomonaError, cause_of
from pomona.io.inputs import Source
from pomona.io.output.folder import OutputFolder, RunPlan, open_output
from pomona.io.output.layout import input_kinds
from pomona.io.output.records import Record, failure
from pomona.kernels.threads import core_count, parallel_map
from pomona.progress import Progress, silent
from pomona.runs.workers import Results, Task, run_in_processes

_INPUTS_PER_WORKER = 16  # fewer do not repay starting a process
Preparer = Callable[[Sequence[Source]], Iterator[Source]]
"""Gets inputs ready, where they run in this process. Workers keep all cores busy as it is."""


@dataclass(frozen=True)
class Execution:
    """How a run is carried out. None of this changes its results."""

    workers: int | None = None
    scheduler: str | None = None
    overwrite: bool = False
    progress: Progress = silent
    given: dict[str, Any] = field(default_factory=dict)
    """The options that chose the model, for run.json."""

    def __post_init__(self) -> None:
        if self.workers and self.scheduler:
            raise PomonaError("--workers counts local processes; with --scheduler the cluster's workers do the job")


def files_from(makers: Mapping[str, Callable[[], bytes]], write: Collection[str]) -> dict[str, bytes]:
    """Make those of an input's files that the words of --write ask for."""
    kinds = input_kinds(write)
    return dict(zip(kinds, parallel_map(lambda kind: makers[kind](), kinds), strict=True))


def _guarded(task: Task, source: Source) -> Record:
    """Whatever is wrong with one input fails that input alone."""
    try:
        return task(source)
    except Exception as error:
        return failure(source, cause_of(error))


def _run_locally(task: Task, sources: Sequence[Source], workers: int | None, wary: bool, prepare: Preparer) -> Results:
    """A few inputs run in this process, unless the last run ended early: one of them may have crashed it."""
    count = min(workers, len(sources)) if workers else min(core_count(), len(sources) // _INPUTS_PER_WORKER)
    if not sources or (workers is None and count < min(2, core_count()) and not wary):
        return ((source, task(prepared)) for source, prepared in zip(sources, prepare(sources), strict=True))
    count = max(count, 1)
    return run_in_processes(task, sources, count, threads=max(1, core_count() // count))


@contextmanager
def _runner(execution: Execution, prepare: Preparer) -> Iterator[Callable[[Task, Sequence[Source], bool], Results]]:
    if execution.scheduler:
        from pomona.runs.cluster import connect, run_on_cluster

        with connect(execution.scheduler) as client:
            yield lambda task, sources, wary: run_on_cluster(client, task, sources)
    else:
        yield lambda task, sources, wary: _run_locally(task, sources, execution.workers, wary, prepare)


@contextmanager
def finished_batch(
    task: Task, plan: RunPlan, output: Path, execution: Execution, prepare: Preparer = iter
) -> Iterator[OutputFolder]:
    """Do whatever the folder does not hold yet, then hand it over, still locked, for the summaries."""
    with _runner(execution, prepare) as start, open_output(output, plan, overwrite=execution.overwrite) as folder:
        total = len(plan.sources)
        done = total - len(folder.unfinished)
        execution.progress("Finding", done, total)
        with closing(start(partial(_guarded, task), folder.unfinished, folder.was_interrupted)) as results:
            for source, record in results:
                folder.add(source, record)
                done += 1
                execution.progress("Finding", done, total)
        folder.fail_inputs_with_lost_files()
        yield folder
