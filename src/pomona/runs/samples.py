"""Which sample each photo of a run belongs to, and the samples' rows."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path, PurePosixPath

from pomona.core.labels import name_key
from pomona.errors import PomonaWarning, warn_passed_over
from pomona.grading.grader import Grader
from pomona.grading.samples import Cell, SampleTable
from pomona.grading.standard import load_standard
from pomona.grading.tally import Tally
from pomona.io.inputs import Source, as_text
from pomona.io.output.records import Record
from pomona.io.sample_sheet import SampleSheet, read_sample_sheet
from pomona.io.user_tables import column_key
from pomona.report.results import PhotoResult
from pomona.runs.options import FindOptions

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,6})?")  # one that a spreadsheet keeps as it is


@dataclass(frozen=True)
class SampleOptions:
    """These change no photo's result, so a finished run takes others without doing its photos again."""

    sheet: Path | None = None
    standard: str | Path | None = None
    """The name of one that ships with Pomona, or a file."""


class Sampler:
    """Making one reads the sheet and the standard, so that a fault in either shows before any work is done."""

    def __init__(
        self, given: SampleOptions, sources: Sequence[Source], root: Path, grader: Grader | None, options: FindOptions
    ) -> None:
        self.table = SampleTable(
            unit="mm" if options.scale else "px",
            with_verdicts=bool(grader and grader.gives_verdicts),
            kinds=grader.kinds if grader else (),
            standard=None if given.standard is None else load_standard(given.standard),
        )
        photos = [root / source.name for source in sources]
        self._sheet = read_sample_sheet(given.sheet, photos) if given.sheet else SampleSheet()
        self._listed = {sources[position].stem: name for position, name in self._sheet.sample_of.items()}
        subfolders = {name_key(_subfolder(source)) for source in sources}
        self._root_name = "." if name_key(as_text(root.name)) in subfolders | {""} else as_text(root.name)

    @property
    def carried(self) -> dict[str, str]:
        """The columns of the sheet's other headings."""
        return _carried_columns(self._sheet.headings, self.table.columns)

    @property
    def columns(self) -> list[str]:
        first, *rest = self.table.columns
        return [first, *self.carried.values(), *rest]

    def sample_of(self, source: Source, record: Record[PhotoResult]) -> str:
        """From the sheet, else a QR code, else the subfolder. A photo with several codes belongs to none of them."""
        codes = " + ".join(record.result.codes) if record.result else ""
        name = self._listed.get(source.stem) or codes or _subfolder(source) or self._root_name
        listed = self._sheet.samples.get(name_key(name))
        return listed.name if listed else name

    def rows(self, records: Iterable[tuple[Source, Record[PhotoResult]]]) -> list[dict[str, Cell]]:
        """In the sheet's order, and then in that of the photos. The table gains the kinds that only a person named."""
        tallies = self._tallies(records)
        seen = {kind for tally in tallies.values() for kind in tally.kinds if kind}
        taught = replace(self.table, sorted_by_hand=())
        self.table = replace(taught, sorted_by_hand=tuple(sorted(seen - set(taught.counted_kinds))))
        listed = {sample.name: sample for sample in self._sheet.samples.values()}
        unseen = [name for name, sample in listed.items() if name not in tallies and not sample.missing_photos]
        warn_passed_over(unseen, "samples of the sheet that no photo shows")
        columns = self.columns
        carried = self.carried
        rows = []
        for name in dict.fromkeys([*(name for name in listed if name in tallies), *tallies]):
            sample = listed.get(name)
            tallies[name].failed += sample.missing_photos if sample else 0
            row = self.table.row(name, tallies[name], sample.weight_g if sample else None)
            notes = sample.notes if sample else {}
            row |= {column: _carried(notes.get(heading, "")) for heading, column in carried.items()}
            rows.append({column: row[column] for column in columns})
        return rows

    def _tallies(self, records: Iterable[tuple[Source, Record[PhotoResult]]]) -> dict[str, Tally]:
        tallies: dict[str, Tally] = {}
        unlisted = _Unlisted()
        for source, record in records:
            name = self.sample_of(source, record)
            tallies.setdefault(name, Tally()).add(record.result.tally if record.result else Tally(failed=1))
            if source.stem not in self._listed:
                unlisted.add(source, record.result, name)
        unlisted.warn(others_are_listed=bool(self._listed))
        for name, folders in unlisted.folders_of_codes.items():
            tallies[name].failed += sum(_subfolder(source) in folders for source in unlisted.failed)
        return tallies


@dataclass
class _Unlisted:
    """The photos that no sheet lists. One that failed may belong to any sample that a QR code names in its folder."""

    by_subfolder: list[str] = field(default_factory=list)
    without_code: list[Source] = field(default_factory=list)
    failed: list[Source] = field(default_factory=list)
    folders_of_codes: dict[str, set[str]] = field(default_factory=dict)
    """By sample."""

    def add(self, source: Source, result: PhotoResult | None, sample: str) -> None:
        if result and result.codes:
            self.folders_of_codes.setdefault(sample, set()).add(_subfolder(source))
            return
        self.by_subfolder.append(source.name)
        if not result:
            self.failed.append(source)
        elif result.has_unread_code:
            _note(f"{source.name}: its QR code cannot be read, so its subfolder names its sample")
        else:
            self.without_code.append(source)

    def warn(self, *, others_are_listed: bool) -> None:
        if others_are_listed and self.by_subfolder:
            _note(f"the sheet does not list {_some(self.by_subfolder)}, so the subfolder names the sample")
        coded_folders = set().union(*self.folders_of_codes.values())
        if strays := [source.name for source in self.without_code if _subfolder(source) in coded_folders]:
            _note(f"no QR code was found in {_some(strays)}, so the subfolder names the sample")
        for source in self.failed:
            if _subfolder(source) in coded_folders:
                _note(f"{source.name} may belong to any QR code's sample; name its sample in a sheet, or remove it")


def _carried_columns(headings: Sequence[str], own: Sequence[str]) -> dict[str, str]:
    """A heading that is one of the table's own gets a prefix, as often as it takes."""
    own_keys = set(map(column_key, own))
    taken = own_keys | set(map(column_key, headings))
    columns = {heading: heading for heading in headings}
    for heading in headings:
        while column_key(heading) in own_keys and column_key(columns[heading]) in taken:
            columns[heading] = f"sheet_{columns[heading]}"
    return columns


def _subfolder(source: Source) -> str:
    return "/".join(PurePosixPath(source.name).parent.parts)


def _carried(text: str) -> Cell:
    return Decimal(text) if _PLAIN_NUMBER.fullmatch(text) else text


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _note(message: str) -> None:
    warnings.warn(message, PomonaWarning, stacklevel=2)
