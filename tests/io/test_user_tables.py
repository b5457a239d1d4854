import datetime

import openpyxl
import pytest

from pomona import PomonaError
from pomona.io.user_tables import PHOTO_COLUMN_ALIASES, read_table

CLEAN = [("pêche", 5, 1.25), ("b", 1200, 1234.5)]


def read(path):
    table = read_table(path, ["image", "count"], PHOTO_COLUMN_ALIASES)
    return [(row.text("image"), row.count("count"), row.number("weight_g")) for row in table.rows]


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    "text",
    [
        "image,count,weight_g\npêche,5,1.25\nb,1200,1234.5",
        "\ufeffsep=;\r\nImage;Count;Weight (g);\r\npêche;5;1,25;\r\n;;;\r\nb;1.200;1.234,5;\r\n",
        "Harvest, block 7\n\nweight g\tphoto\tcount\r1,25\t pêche \t5,0\r1\u202f234,5\tb\t1\u00a0200\r",
        'file, count, weight_g, note\n"pêche", 5.0, 125e-2, "a, b"\n  \nb, "1,200", "1,234.5"\n',
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read(saved(tmp_path, text)) == CLEAN


def test_a_workbook_keeps_its_other_columns(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the trial"])
    sheet = workbook.create_sheet()
    day = datetime.date(2026, 9, 1)
    for row in (["Trial"], [], ["Image", "Count", "Weight (g)", "Picked on"], [1101, 0, 1.125, day], ["b", "7"]):
        sheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == [("1101", 0, 1.125), ("b", 7, None)]
    table = read_table(tmp_path / "t.xlsx", ["image"])
    first = table.rows[0]
    assert (table.headings["picked_on"], first.text("picked_on"), first.line) == ("Picked on", "2026-09-01", 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image;count\n\na;1.000\n", r"row 3: count 1\.000 may be 1 or 1000"),
        ("image;count;weight_g\na;1.200;1.200\n", r"row 2: weight_g 1\.200 may be 1\.2 or 1200"),
        ('image,count\na,"1,000"\n', "row 2: count 1,000 may be"),
        ("image,count\na,5.5\n", "row 2: count must be a whole number"),
        ("image,count\na,nan\n", "row 2: count must be a number, not 'nan'"),
        ("image,count,weight_g\na,5,1,25\n", "row 2: has more cells than the header"),
        ('image,count,note\na,5,"oops\nb,6,fine\n', "row 2: a quote is never closed"),
        ('image,count,note\na,5,"oops\nb,6,fine', "row 2: a quote is never closed"),
        ("image,count,Weight (g)\na,5,much\n", r"row 2: Weight \(g\) must be a number"),
        ("image,count,Count\n", "two columns are called Count"),
        ("image,total\na,5\n", "names the columns image, count"),
        ("", "names the columns"),
    ],
)
def test_what_is_unclear_is_refused_by_row(tmp_path, text, message):
    with pytest.raises(PomonaError, match=rf"t\.csv: .*{message}"):
        read(saved(tmp_path, text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_told_to_be_saved_as_utf8(tmp_path, encoding):
    with pytest.raises(PomonaError, match="save it as UTF-8"):
        read(saved(tmp_path, "image,count\npêche,5\n", encoding))
