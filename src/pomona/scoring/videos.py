"""A run on video against true counts, crossings and tracks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from pomona.core.labels import name_key
from pomona.errors import PomonaError, blaming, warn_passed_over
from pomona.io.labels.pairing import path_key
from pomona.io.mot import TrackBoxes, read_mot
from pomona.io.output.layout import picture_path
from pomona.io.user_tables import PHOTO_COLUMN_ALIASES, TABLE_SUFFIXES, Row, find_table, listed_as, read_table
from pomona.objects.agreement import common_and_union, tally_boxes
from pomona.scoring.reference import BOX_ALIASES, CORNERS, box_in, table_in
from pomona.scoring.result import Score
from pomona.tracking.lines import Line

IDENTITY_IOU = 0.5  # as in MOTChallenge
_COUNT_ALIASES = PHOTO_COLUMN_ALIASES | {"video": "image", "clip": "image", "crossings": "crossed"}
_TRACK_ALIASES = BOX_ALIASES | {"track_id": "id", "track": "id", "object": "id"}


def score_videos(output: Path, rows: Sequence[dict[str, str]], line: str | None, truth: Path) -> Score:
    """`rows` are those of images.csv, and `line` is the run's counting line."""
    if not truth.exists():
        raise PomonaError(f"{truth}: no such file or folder")
    warn_passed_over([row["image"] for row in rows if row["whole"].lower() == "false"], "videos that ended early")
    counts_file = truth if _holds_counts(truth) else table_in(truth, "counts")
    counts = _count_rows(counts_file, [row["image"] for row in rows]) if counts_file else {}
    rows = [row for row in rows if row["whole"].lower() != "false"]
    sums = Counter[str]()
    videos: dict[str, dict[str, float]] = {}
    for row in rows:
        own = _counted(row, counts[row["image"]], line) if row["image"] in counts else {}
        if truth != counts_file and (tracks := _tracks_of(truth, row, is_only=len(rows) == 1)):
            true = _read_tracks(tracks)
            if true.ids is not None and "true" not in own:
                own |= {"true": len(np.unique(true.ids)), "found": int(row["count"])}
            if (found := picture_path(output, "mot", row["output"])).exists():
                sums.update(_tally_tracks(true, read_mot(found, is_truth=False)))
            else:
                warn_passed_over([str(tracks)], "what needs `mot` in --write")
        elif not own:
            warn_passed_over([row["image"]], "videos without labels")
            continue
        videos[row["image"]] = own
    figures = _count_figures(list(videos.values()))
    if sums["boxes"]:
        figures["f1"] = 2 * sums["matched"] / sums["boxes"]
    if sums["identified_boxes"]:
        figures["idf1"] = 2 * sums["identified"] / sums["identified_boxes"]
    if not figures:
        raise PomonaError(f"{truth}: has no count, crossings or tracks that this run can be scored on")
    return Score(len(videos), figures, videos=videos)


def _holds_counts(truth: Path) -> bool:
    """Any other file holds tracks."""
    if not (truth.is_file() and truth.suffix.lower() in TABLE_SUFFIXES):
        return False
    table = find_table(truth, ["image"], _COUNT_ALIASES)
    return table is not None and "frame" not in table.headings


def _count_rows(path: Path, videos: Sequence[str]) -> dict[str, Row]:
    """By video."""
    rows: dict[str, Row] = {}
    for row in read_table(path, ["image"], _COUNT_ALIASES).rows:
        row.require("image")
        if rows.setdefault(path_key(row.text("image")), row) is not row:
            raise row.error(f"{row.text('image')} has another row further up")
    with blaming(path):
        return {video: rows[key] for video, key in listed_as(videos, rows).items()}


def _counted(video: dict[str, str], row: Row, line: str | None) -> dict[str, float]:
    own: dict[str, float] = {}
    if (count := row.count("count")) is not None:
        own |= {"true": count, "found": int(video["count"])}
    if (crossed := row.count("crossed")) is None:
        return own
    size = (int(video["width_px"]), int(video["height_px"]))
    with blaming(f"{row.table.path}: row {row.line}"):
        is_counted = line and _is_same_line(line, row.text("line") or line, size)
    if not is_counted:
        warn_passed_over([video["image"]], f"crossings, which need a run with --line {row.text('line')}".strip())
        return own
    found = sum(int(cell) for column, cell in video.items() if column.startswith("crossed_"))
    return own | {"true_crossings": crossed, "found_crossings": found}


def _is_same_line(ours: str, theirs: str, size: tuple[int, int]) -> bool:
    return np.allclose(Line.parse(ours).ends(size), Line.parse(theirs).ends(size), rtol=0, atol=1)


def _count_figures(videos: Sequence[dict[str, float]]) -> dict[str, float]:
    figures = {}
    for name, suffix in (("count", ""), ("crossing", "_crossings")):
        if pairs := [(one[f"true{suffix}"], one[f"found{suffix}"]) for one in videos if f"true{suffix}" in one]:
            true, found = np.array(pairs).T
            figures[f"{name}_error"] = float(np.abs(found - true).sum() / max(true.sum(), 1))
            figures[f"{name}_bias"] = float((found - true).sum() / max(true.sum(), 1))
    return figures


def _tracks_of(truth: Path, video: dict[str, str], is_only: bool) -> Path | None:
    stem = video["output"]
    if truth.is_file():
        return truth if is_only or name_key(truth.stem) == name_key(stem) else None
    names = [f"{stem}.txt", f"mot/{stem}.txt", f"{stem}/gt/gt.txt", f"{stem}-boxes.csv"]
    names += ["gt.txt", "gt/gt.txt"] * is_only
    return next((truth / name for name in names if (truth / name).is_file()), None)


def _read_tracks(path: Path) -> TrackBoxes:
    """A MOT file, or a table whose frames count from 0."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return read_mot(path, is_truth=True)
    table = read_table(path, ["frame", *CORNERS], _TRACK_ALIASES)
    has_ids = "id" in table.headings
    for row in table.rows:
        row.require("frame", *["id"] * has_ids)
    frames = np.array([row.count("frame") for row in table.rows], int)
    ids = np.array([row.text("id") for row in table.rows]) if has_ids else None
    return TrackBoxes(frames, ids, np.reshape([box_in(row) for row in table.rows], (-1, 4)))


def _by_frame(true: TrackBoxes, found: TrackBoxes) -> Iterator[tuple[list[int], list[int]]]:
    """The rows of both in each frame."""
    rows: defaultdict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, boxes in enumerate((true, found)):
        for row, frame in enumerate(boxes.frames.tolist()):
            rows[frame][side].append(row)
    return iter(rows.values())


def _tally_tracks(true: TrackBoxes, found: TrackBoxes) -> dict[str, int]:
    boxes = len(true.frames) + len(found.frames)
    matched = sum(tally_boxes(true.xyxy[ours], found.xyxy[theirs]).matched for ours, theirs in _by_frame(true, found))
    tally = {"boxes": boxes, "matched": matched}
    return tally if true.ids is None else tally | {"identified_boxes": boxes, "identified": identified(true, found)}


def identified(true: TrackBoxes, found: TrackBoxes) -> int:
    """The boxes that agree when each true track is given at most one found track, in the best way."""
    assert true.ids is not None and found.ids is not None
    true_ids, true_of = np.unique(true.ids, return_inverse=True)
    found_ids, found_of = np.unique(found.ids, return_inverse=True)
    agreeing = np.zeros((len(true_ids), len(found_ids)), np.int32)
    for ours, theirs in _by_frame(true, found):
        rows, columns = np.nonzero(_ious(true.xyxy[ours, None], found.xyxy[theirs]) >= IDENTITY_IOU)
        agreeing[true_of[ours][rows], found_of[theirs][columns]] += 1
    return int(agreeing[linear_sum_assignment(agreeing, maximize=True)].sum())


def _ious(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    common, union = common_and_union(true, found)
    return common / union.clip(1e-9)
