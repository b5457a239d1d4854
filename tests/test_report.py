from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from pomona import Objects
from pomona.core.labels import Classes
from pomona.io.inputs import Source
from pomona.io.output import Record
from pomona.io.pictures import PALETTE
from pomona.io.tables import csv_lines, read_rows
from pomona.objects.measure import measure
from pomona.report.histogram import histogram_of
from pomona.report.overlay import draw_overlay
from pomona.report.photo_summary import summarize_photos
from pomona.report.results import PhotoResult


@given(st.lists(st.integers(0, 10**5), min_size=1), st.sampled_from([1, 0.01]))
def test_a_histogram_holds_every_value(numbers, unit):
    histogram = histogram_of(Counter(number * unit for number in numbers), unit)
    assert sum(histogram.counts) == len(numbers)
    assert len(histogram.counts) < 30
    assert np.isclose(histogram.median, np.median(numbers) * unit)


def test_a_large_run_shows_the_least_certain_photos_first(rng):
    results = [
        PhotoResult(width_px=9, height_px=9, confidence=sure, lengths={"apple": [20.0]}, class_coverage={"apple": 0.1})
        for sure in rng.uniform(0.5, 1, 500)
    ]
    summary = summarize_photos((Source("", "", ""), Record(result)) for result in results)
    assert summary.objects == 500
    shown = [photo.result for photo in summary.galleries["Least certain"]]
    assert shown == sorted(results, key=lambda result: result.confidence)[:12]


def test_an_overlay_outlines_objects_in_their_class_color():
    ids = np.pad(np.ones((100, 100), np.int32), ((100, 280), (100, 440)))
    objects = Objects(ids, {"object": np.array([1]), "class": np.array(["pear"])} | measure(ids, 1))
    overlay = draw_overlay(
        np.zeros((480, 640, 3), np.uint8), ids.astype(np.uint8), objects, Classes(("background", "apple", "pear"))
    )
    np.testing.assert_array_equal((overlay == PALETTE[2]).all(2), ids > ndimage.binary_erosion(ids, iterations=2))
    assert not overlay[ids == 0].any()


def test_of_two_captions_that_would_overlap_the_larger_object_gets_its_own():
    ids = np.zeros((480, 640), np.int32)
    ids[100:120, 100:110] = 1
    ids[100:120, 112:132] = 2
    columns = {"object": np.array([1, 2]), "class": np.array(["bean"] * 2)} | measure(ids, 2)

    def drawn(*kinds):
        objects = Objects(ids, columns | {"kind": np.array(kinds)})
        return draw_overlay(np.zeros((480, 640, 3), np.uint8), ids.astype("u1"), objects, Classes(("ground", "bean")))

    np.testing.assert_array_equal(drawn("broken", "withered"), drawn("", "withered"))
    assert (drawn("broken", "") != drawn("", "")).any()


@given(st.text("'=+-@ a,\"\n", max_size=5))
def test_text_survives_a_table_and_is_never_a_formula(tmp_path_factory, text):
    path, line = tmp_path_factory.getbasetemp() / "table.csv", csv_lines([[text, -1.5]])
    path.write_bytes(f"name,number\r\n{line}".encode())
    assert line.removeprefix('"')[0] not in "=+-@"
    assert list(read_rows(path)) == [{"name": text, "number": "-1.5"}]
