import json
import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import openpyxl
import pytest
from helpers import contents, rows_of
from PIL import Image

import pomona
from pomona import PomonaError
from pomona.demo.trays import tray
from pomona.grading.by_hand import corrected_grades
from pomona.grading.lot import Lot, lot_sums
from pomona.grading.tally import Tally
from pomona.grading.teaching import fit_grader
from pomona.io import workbook
from pomona.io.inputs import Source
from pomona.io.marks import KernelKind, Verdict
from pomona.io.sample_sheet import read_sample_sheet
from pomona.runs import photo_task
from pomona.runs.options import FindOptions
from pomona.runs.samples import SampleOptions, Sampler

SHAPE = (360, 480)
STANDARD = """
name = "House"
otherwise = "off grade"
sample = { least_count = 10 }
kinds = { black = {} }
factors.blacks = { measure = "full defects", kinds = { black = 1 } }
grades = [{ name = "first", most = { blacks = 0 } }, { name = "second", most = { blacks = 3 } }]
"""


def beans(seed, count=10, black=0):
    return tray(seed, count=count, defects=["dark"] * black, touching=0, shape=SHAPE).image


def save(folder, photos):
    for name, photo in photos.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo).save(folder / name)
    return folder


def with_code(photo, text):
    photo = cv2.copyMakeBorder(photo, 0, 0, 0, 160, cv2.BORDER_REPLICATE)
    code = cv2.resize(cv2.QRCodeEncoder.create().encode(text), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    photo[100 : 100 + len(code), 510 : 510 + len(code)] = code[..., None]
    return photo


def samples_in(output):
    return {row["sample"]: row for row in rows_of(output / "samples.csv")}


@pytest.fixture(scope="module")
def lot(tmp_path_factory):
    photos = {"a/1.png": beans(20), "a/2.png": beans(21), "b/1.png": beans(22, 12, black=2), "c.png": beans(23, 4)}
    return save(tmp_path_factory.mktemp("in") / "lot", photos)


@pytest.fixture(scope="module")
def taught(cli, tmp_path_factory):
    """The model's path, and what teaching printed."""
    photos = {f"good/{seed}.png": beans(seed, 20) for seed in range(3)}
    photos |= {f"black/{seed}.png": beans(seed, 8, black=8) for seed in (5, 6)}
    folder = tmp_path_factory.mktemp("taught")
    kinds = save(folder / "kinds", photos)
    return folder / "m", cli("teach-grader", "--kinds", kinds, "--traits-only", "-o", folder / "m").stdout


def test_teaching_tells_how_well_it_names_and_spares_the_users_page(cli, taught, tmp_path):
    model, printed = taught
    held_out = pomona.load(model).held_out
    assert held_out.accuracy > 0.95
    assert f"Held-out accuracy: {held_out.accuracy:.1%}" in printed
    assert f" 2 black  . {held_out.counts[1][1]}" in printed
    assert "Kinds, held out" in model.with_name("m.html").read_text("utf-8")
    (tmp_path / "m.html").write_text("mine")
    assert "would be lost" in cli("teach-grader", model.parent / "kinds/good", "-o", tmp_path / "m", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["m.html"]
    assert "give a folder" in cli("teach-grader", "-o", tmp_path / "n", status=2).stderr
    assert "need a scale" in cli("teach-grader", model.parent, "--min-length", "3mm", "-o", model, status=2).stderr


def test_samples_get_a_grade_and_a_new_sheet_does_no_photo_again(cli, taught, lot, tmp_path, monkeypatch):
    (tmp_path / "house.toml").write_text(STANDARD)
    out = tmp_path / "out"
    command = ("grade", lot, "--model", taught[0], "--standard", tmp_path / "house.toml", "-o", out)
    assert "b: second (blacks 2 is over the 0 of first)" in cli(*command).stdout
    grades = {name: (row["count"], row["grade"], row["kind_black_count"]) for name, row in samples_in(out).items()}
    assert grades == {"a": ("20", "first", "0"), "b": ("12", "second", "2"), "lot": ("4", "", "0")}
    blacks = [row for row in rows_of(out / "objects.csv") if row["kind"] == "black"]
    assert [float(row["blemished_share"]) > 0.9 < float(row["kind_confidence"]) for row in blacks] == [True] * 2

    monkeypatch.delattr(photo_task.PhotoTask, "_find")
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("Image;Sample;Weight (g);Farm;Count\na/1.png;<x>;4,5;=Ana;-3\nb\\1;<X>;;Bo;\n")
    assert "does not list a/2.png, c.png" in cli(*command, "--samples", sheet).stderr
    first = next(iter(samples_in(out).values()))
    assert list(first.items())[:4] == [("sample", "<x>"), ("Farm", "'=Ana; Bo"), ("sheet_Count", "-3"), ("count", "22")]
    assert float(first["thousand_kernel_weight_g"]) == pytest.approx(4500 / 22, abs=0.001)
    assert [row["sample"] for row in rows_of(out / "images.csv")] == ["<x>", "a", "<x>", "lot"]
    page = (out / "report.html").read_text("utf-8")
    assert ("&lt;x&gt;" in page, "<x>" in page, "<h1>Grading of “lot”</h1>" in page) == (True, False, True)


def test_a_qr_code_names_the_sample_and_is_not_counted(cli, tmp_path):
    photos = {"1.png": with_code(beans(1), "Plot 7"), "2.png": with_code(beans(2), "Plot 7"), "3.png": beans(3)}
    lot = save(tmp_path / "lot", photos)
    (tmp_path / "weights.csv").write_text("sample,weight_g\nplot 7,3\n")
    command = ("find", lot, "--tray", "--samples", tmp_path / "weights.csv", "-o", tmp_path / "out")

    def weights_of_1000():
        return {name: row["thousand_kernel_weight_g"] for name, row in samples_in(tmp_path / "out").items()}

    assert "no QR code was found in 3.png" in cli(*command).stderr
    assert weights_of_1000() == {"plot 7": "150.0", "lot": ""}
    (lot / "4.png").write_bytes(b"damaged")
    assert "4.png may belong to any" in cli(*command, status=1).stderr
    assert weights_of_1000() == {"plot 7": "", "lot": ""}


def test_the_workbook_holds_the_tables_and_is_the_users_once_edited(cli, lot, tmp_path):
    (tmp_path / "sheet.csv").write_text("image,sample,plot\nc.png,=1+1,007\n")
    out = tmp_path / "out"
    command = ("find", lot, "--tray", "--samples", tmp_path / "sheet.csv", "--write", "xlsx", "-o", out)
    cli(*command)
    book = openpyxl.load_workbook(out / "results.xlsx")
    assert [sheet.max_row - 1 for sheet in book] == [len(rows_of(out / f"{name}.csv")) for name in book.sheetnames]
    assert [(cell.value, cell.data_type) for cell in book["samples"][2][:3]] == [("=1+1", "s"), ("007", "s"), (4, "n")]
    first = dict(zip(*book["objects"].iter_rows(max_row=2, values_only=True), strict=True))
    assert first["length_px"] == float(rows_of(out / "objects.csv")[0]["length_px"])
    before = contents(out)
    for name in ("results.xlsx", "samples.csv"):
        (out / name).unlink()
        cli(*command)
        assert contents(out) == before
        (out / name).write_bytes(b"mine")
        assert f"{name}: was edited" in cli(*command, "--overwrite", status=2).stderr
        (out / name).unlink()


def test_a_table_of_samples_serves_as_the_next_sheet(tmp_path):
    (tmp_path / "s.csv").write_text("sample,sheet_count,count\na,1,2\n")
    sampler = Sampler(SampleOptions(tmp_path / "s.csv"), [], tmp_path, None, FindOptions())
    assert sampler.columns[:4] == ["sample", "sheet_count", "sheet_sheet_count", "count"]


def test_a_long_table_goes_on_in_another_worksheet(monkeypatch, tmp_path):
    monkeypatch.setattr(workbook, "MOST_ROWS", 2)
    (tmp_path / "t.xlsx").write_bytes(workbook.workbook_bytes({"t": [["n"], [1], [2], [3], ["\x01\uffff"]]}))
    sheets = {sheet.title: [row[0] for row in sheet.values] for sheet in openpyxl.load_workbook(tmp_path / "t.xlsx")}
    assert sheets == {"t": ["n", 1, 2], "t 2": ["n", 3, "  "]}


@pytest.mark.filterwarnings("ignore::pomona.PomonaWarning")
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a/1,s,5\na/2,s,", (5, 0)),
        ("a/1,s,5\na/2,s,5", (5, 0)),
        ("a/1,s,5\na/2,s,6\na/2,s,6", (11, 0)),
        ("a/1,s,5\nc/2,s,", (5, 1)),
        ("a/1,s,5\na/2,s,6\nb/1,s,", "several weights"),
        ("a/1,s,5 g\na/2,s,n/a", (5, 0)),
        ("a/1,s,5 kg", "number of grams"),
        ("a/1,s,0", "above 0"),
        ("a/1,s,5\na/2,,", "row 3: sample is empty"),
        ("a/1,s,\na/1,t,", "another sample in row 2"),
        ("1.jpg,s,", "fits both"),
        ("9.jpg,s,", "matches no photo"),
    ],
)
def test_a_sheets_weights_and_faults(tmp_path, rows, expected):
    (tmp_path / "s.csv").write_text(f"image,sample,weight_g\n{rows}\n")
    photos = [tmp_path / name for name in ("a/1.jpg", "a/2.jpg", "b/1.jpg")]
    if isinstance(expected, str):
        with pytest.raises(PomonaError, match=expected):
            read_sample_sheet(tmp_path / "s.csv", photos)
    else:
        sample = read_sample_sheet(tmp_path / "s.csv", photos).samples["s"]
        assert (sample.weight_g, sample.missing_photos) == expected


def test_a_sheet_finds_a_photo_whatever_its_kind_of_space(tmp_path):
    (tmp_path / "s.csv").write_text("image,sample\ntray\u00a01,a\ntray 2,b\n", "utf-8")
    photos = [tmp_path / "tray 1.jpg", tmp_path / "tray\u202f2.jpg"]
    assert read_sample_sheet(tmp_path / "s.csv", photos).sample_of == {0: "a", 1: "b"}


def test_one_stray_photo_in_a_sound_lot_is_named(cli, taught, lot, tmp_path):
    lot = save(shutil.copytree(lot, tmp_path / "lot"), {"dim.png": beans(24) // 2})
    assert (
        "dim.png: most objects are much darker" in cli("grade", lot, "--model", taught[0], "-o", tmp_path / "o").stderr
    )
    assert [row["image"] for row in rows_of(tmp_path / "o/images.csv") if row["unlike_teaching"]] == ["dim.png"]
    assert "<td>dim.png</td>" in (tmp_path / "o/report.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::pomona.PomonaWarning")
def test_ellipses_claim_no_broken_share(cli, taught, lot, tmp_path):
    cli("teach-grader", taught[0].parent / "kinds/good", "--method", "ellipses", "--tray", "-o", tmp_path / "m")
    printed = cli("grade", lot, "--model", tmp_path / "m", "-o", tmp_path / "o").stdout
    assert "rejected by count" in printed
    assert "broken in" not in printed + (tmp_path / "o/report.html").read_text("utf-8")


def test_a_bean_that_was_rejected_by_hand_has_no_fault():
    photo = beans(0, 20)
    fitted = fit_grader([photo, beans(1, 20), beans(2, 20)])
    found = fitted.finder.find(photo)
    grader = fitted.corrected([(photo, found[:1], "reject")]).calibrated(0.02)
    graded = grader.grade(photo, found)
    assert (graded.reason[0], graded.fault[0]) == ("like one rejected by hand", "")
    point = np.divide([found.x_px[0], found.y_px[0]], SHAPE[::-1]).tolist()
    marked = corrected_grades(grader, graded, [Verdict(id="1", photo="p", point=point, verdict="reject")])
    assert (marked.reason[0], Lot(**lot_sums(marked, grader.baseline)).broken) == ("by hand", 0)


def test_kinds_are_named_on_video(taught):
    photo = beans(30, 6, black=2)
    frames = (pomona.Frame(np.roll(photo, shift, 1), shift / 30) for shift in range(8))
    events = pomona.Tracker(pomona.load(taught[0])).events(frames)
    assert sorted(event.kind for event in events) == ["black"] * 2 + ["good"] * 4


def test_info_shows_the_kinds_and_how_well_they_are_named(cli, taught):
    assert "Held-out accuracy" in cli("info", taught[0]).stdout
    facts = json.loads(cli("info", taught[0], "--json").stdout)
    assert (facts["kinds"], facts["held_out_accuracy"]) == (["good", "black"], pytest.approx(1, abs=0.05))


def test_find_points_to_grade_for_a_standard_that_counts_kinds(cli, taught, lot, tmp_path):
    command = ("find", lot / "c.png", "--model", taught[0], "-o", tmp_path)
    assert "use `pomona grade`" in cli(*command, "--standard", "sca-green").stdout
    assert "takes no --widen" in cli(*command, "--widen", 2, status=2).stderr
    assert "takes no percentages" in cli(*command, "--region", "0,0,50%,100%", status=2).stderr


def test_kinds_are_scored_against_a_folder_for_each(cli, taught, tmp_path):
    photos = {"Black/1.png": beans(1, 1, black=1), "Black/2.png": beans(2, 1), "good/1.png": beans(3, 1)}
    truth = save(tmp_path / "truth", photos | {"good/2.png": beans(4, 1), "good/3.png": beans(5, 0)})
    cli("grade", truth, "--model", taught[0], "-o", tmp_path / "out")
    command = ("score", tmp_path / "out", "--truth", truth)
    assert json.loads(cli(*command, "--json").stdout)["named_right"] == pytest.approx((1 / 2 + 2 / 3) / 2)
    assert "named right" in cli(*command).stdout


def test_a_weight_in_kilograms_is_used(tmp_path):
    (tmp_path / "sheet.csv").write_text("sample,Mass (kg)\na,0.35\nb,0.5 kg\n")
    sheet = read_sample_sheet(tmp_path / "sheet.csv", [])
    assert [sample.weight_g for sample in sheet.samples.values()] == pytest.approx([350, 500])


def test_a_kind_that_only_a_person_named_has_columns(taught, tmp_path):
    grader = pomona.load(taught[0])
    graded = grader.grade(beans(1, 4))
    point = np.divide([graded.x_px[0], graded.y_px[0]], SHAPE[::-1]).tolist()
    marks = [KernelKind(id="1", photo="a.png", kind="stone", points=[point])]
    result = SimpleNamespace(tally=Tally.of(corrected_grades(grader, graded, marks)), codes=[], has_unread_code=False)
    source = Source("a.png", "a.png", "a")
    sampler = Sampler(SampleOptions(), [source], tmp_path, grader, FindOptions())
    (row,) = sampler.rows([(source, SimpleNamespace(result=result))])
    assert list(row) == sampler.columns
    assert (row["kind_stone_share"], row["kind_good_share"]) == (0.25, 0.75)
