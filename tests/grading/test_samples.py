import numpy as np
import pytest
from scipy.stats import binomtest

from pomona import Objects, PomonaError
from pomona.grading.samples import SampleTable
from pomona.grading.standard import Kind, load_standard, shipped_standards
from pomona.grading.tally import COLORS, Tally
from pomona.grading.trade_grade import trade_grade

SCA = load_standard("sca-green")
SOY = load_standard("us-soybeans")
RICE = load_standard("rice")


def kernels(lengths, widths=6.0, **more):
    lengths = np.asarray(lengths, float)
    columns = {"object": np.arange(len(lengths)) + 1, "length_mm": lengths, "width_mm": widths, "touches_border": False}
    columns |= {"area_mm2": lengths * widths} | dict.fromkeys(COLORS, 50.0) | more
    return Objects(None, {name: np.broadcast_to(values, len(lengths)) for name, values in columns.items()})


def of_kinds(counts):
    kinds = np.repeat(list(counts), list(counts.values()))
    return Tally.of(kernels(np.full(len(kinds), 9), kind=kinds))


def test_photos_add_up_to_the_row_of_all_their_objects(rng):
    lengths = rng.normal(9, 1, 500)
    cut = rng.random(500) < 0.1
    kinds = rng.choice(["good", "black", "unknown"], 500)
    verdicts = np.where(kinds == "good", "accept", "reject")
    objects = kernels(lengths, rng.normal(6, 0.3, 500), touches_border=cut, kind=kinds, verdict=verdicts)
    total = Tally()
    for rows in (slice(0, 1), slice(1, 1), slice(1, 200), slice(200, 500)):
        total.add(Tally.model_validate_json(Tally.of(objects[rows]).model_dump_json()))
    table = SampleTable("mm", with_verdicts=True, kinds=("good", "black"))
    row = table.row("a", total, weight_g=80)
    black = binomtest(int((kinds == "black").sum()), 500)
    assert list(row) == table.columns
    assert (row["count"], row["photos"], row["thousand_kernel_weight_g"]) == (500, 4, 160)
    assert (row["mean_length_mm"], row["sd_length_mm"]) == pytest.approx(
        (lengths[~cut].mean(), lengths[~cut].std(ddof=1))
    )
    assert row["mean_length_over_width"] == pytest.approx((lengths / objects.width_mm)[~cut].mean())
    assert row["p90_length_mm"] == pytest.approx(np.quantile(lengths[~cut], 0.9), rel=0.004)
    assert row["rejected_share"] == (kinds != "good").mean()
    assert (row["kind_black_share_low"], row["kind_black_share_high"]) == pytest.approx(
        black.proportion_ci(method="wilson"), abs=1e-4
    )


def test_a_tally_does_not_grow_with_the_objects(rng):
    assert len(Tally.of(kernels(rng.uniform(5, 10, 50_000))).by_length) < 400


def test_what_cannot_be_measured_is_empty():
    table = SampleTable("mm", with_verdicts=True, standard=RICE)
    assert {name for name, cell in table.row("a", Tally(failed=1), 10).items() if cell is not None} == {
        *("sample", "photos", "failed_photos", "weight_g", "standard", "decided_by", "grade_notes")
    }
    partly = Tally.of(kernels([7] * 200, 2))
    partly.add(Tally(failed=1))
    row = table.row("a", partly, 10)
    assert (row["thousand_kernel_weight_g"], row["grade"]) == (None, None)
    assert row["decided_by"] == "1 of the sample's photos failed or are missing"


@pytest.mark.parametrize(
    ("defects", "weight_g", "grade", "decided_by"),
    [
        ({"Severe-Insect_damage": 4, "cut": 14, "broken": 15}, 350, "specialty", "within every limit"),
        ({"cut": 15, "broken": 15}, 350, "below specialty", "category 2 defects 6 is over the 5 of specialty"),
        ({"broken": 30}, 700, "specialty", "within every limit"),
        ({"black": 1}, 360, "below specialty", "category 1 defects 1 is over the 0"),
        ({}, 100, None, "weighs 100 g, and a grade takes 350 g"),
        ({}, None, None, "holds 2000 objects, and a grade takes 2300"),
        ({"unknown": 100, "faded": 100}, 350, None, "9% of the objects are unknown"),
    ],
)
def test_green_coffee(defects, weight_g, grade, decided_by):
    result = trade_grade(SCA, of_kinds({"good": 2000} | defects), list(SCA.kinds), weight_g)
    assert result.grade == grade
    assert decided_by in result.decided_by
    assert "moisture" in result.notes[-1]


def test_no_grade_from_a_grader_that_lacks_a_kind():
    result = trade_grade(SCA, of_kinds({"good": 2500}), set(SCA.kinds) - {"fungus"})
    assert (result.grade, result.decided_by) == (None, "the grader was not taught fungus")
    assert result.factors == {"category 1 defects": None, "category 2 defects": 0}


@pytest.mark.parametrize(
    ("defects", "grade", "decided_by"),
    [
        ({"mildewed": 18, "heat-damaged": 2}, "U.S. No. 1", "within every limit"),
        ({"heat-damaged": 3}, "U.S. No. 2", "heat damaged percent 0.3 is over the 0.2 of U.S. No. 1"),
        ({"splits": 400}, "U.S. No. 3", "splits percent 25 is over the 20 of U.S. No. 2"),
        ({"foreign material": 51}, "U.S. Sample grade", "foreign material percent 5.1 is over the 5 of U.S. No. 4"),
    ],
)
def test_soybeans(defects, grade, decided_by):
    result = trade_grade(SOY, of_kinds({"good": 1000 - sum(defects.values())} | defects), list(SOY.kinds))
    assert result.grade == grade
    assert result.decided_by.startswith(decided_by)


@pytest.mark.parametrize(("width", "grade"), [(2.0, "long grain"), (2.8, "medium grain"), (4.0, "short grain")])
def test_rice_is_typed_by_its_whole_kernels_even_where_most_are_broken(rng, width, grade):
    lengths = np.concatenate([rng.normal(7, 0.12, 200), [4.5] * 100, [2.5] * 200, [1] * 50])
    row = SampleTable("mm", standard=RICE).row("a", Tally.of(kernels(lengths, width)))
    percents = [row[f"{name}_percent"] for name in ("head_rice", "large_broken", "medium_broken", "small_broken")]
    assert percents == pytest.approx(np.array([1400, 450, 500, 50]) / 24, abs=0.15)
    assert (row["grade"], row["whole_length_mm"]) == (grade, 7)
    assert row["size_long_share"] == pytest.approx((lengths >= 6.6).mean(), abs=0.002)


def test_a_lab_edits_a_copy(tmp_path):
    text = shipped_standards()["rice"].read_text()
    path = tmp_path / "ours.toml"
    path.write_text(
        text.replace("least = {", 'most = { "broken percent" = 5 }\nleast = {'), "utf-8-sig", newline="\r\n"
    )
    result = trade_grade(load_standard(path), Tally.of(kernels([7] * 100 + [3] * 20, 2)), [])
    assert result.decided_by == "broken percent 7.9 is over the 5 of medium grain"
    for wrong, cause in ((text.replace("least = {", "least = { chalk = 1,"), "'chalk', which is no"), ("a = [", "")):
        path.write_text(wrong)
        with pytest.raises(PomonaError, match=f"ours.toml: not a standard.*{cause}"):
            load_standard(path)
    with pytest.raises(PomonaError, match="not one of rice, sca-green, us-soybeans"):
        load_standard("wheat")


def test_no_share_of_defects_from_a_grader_that_knows_no_sound_kernel():
    result = trade_grade(SOY, of_kinds({"damaged": 600}), set(SOY.kinds) - {"good"})
    assert set(result.factors.values()) == {None}


def test_a_kind_matches_however_its_accents_are_encoded():
    standard = SOY.model_copy(update={"kinds": {"cass\u00e9": Kind()}})
    assert standard.kind_of("Casse\u0301") == "cass\u00e9"


@pytest.mark.parametrize("name", ["count", "grade", "broken_percent"])
def test_a_factor_replaces_no_other_column(name):
    standard = RICE.model_copy(update={"factors": RICE.factors | {name: RICE.factors["broken percent"]}})
    with pytest.raises(PomonaError, match=f"two columns called {name}"):
        SampleTable("mm", standard=standard)
