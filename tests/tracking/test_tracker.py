import tracemalloc

import numpy as np
import pytest
from helpers import disk
from scipy.optimize import linear_sum_assignment

from pomona import ColorFinder, Frame, PomonaError, Scale, Tracker, TrayFinder
from pomona.demo.moving import orchard_pass
from pomona.tracking.matching import SETTINGS, cheapest_matching
from pomona.tracking.motion import PictureMotion, likeliest_shift

SHAPE = (120, 200)


def frames_of(places, radius=9):
    """`places` has a list of centers for each frame."""
    for number, centers in enumerate(places):
        image = np.full((*SHAPE, 3), 30, np.uint8)
        for x, y in centers:
            image[disk(SHAPE, x, y, radius)] = 220
        yield Frame(image, number / 30)


def followed(frames, model=None, **options):
    rows = []
    return list(Tracker(model or TrayFinder(), on_row=rows.append, **options).events(frames)), rows


def test_each_bean_gets_one_id_one_verdict_and_its_time_at_the_ejector(sorter):
    grader, belt, defective = sorter
    events, rows = followed(belt, grader, ejector="x=700", lanes=4)
    beans = [np.linalg.norm(belt.centers(one.time_s) - (one.x_px, one.y_px), axis=1).argmin() for one in events]
    assert sorted(beans) == list(range(len(belt.beans)))
    assert [one.id for one in events] == sorted(row["object"] for row in rows) == list(range(1, len(beans) + 1))
    assert {one.id: one.verdict for one in events} == {row["object"]: row["verdict"] for row in rows}
    assert (
        np.mean(
            [(one.verdict == "reject") == defective[belt.beans[at][2]] for one, at in zip(events, beans, strict=True)]
        )
        > 0.93
    )
    for one, at in zip(events, beans, strict=True):
        x, y = belt.centers(one.eject_time_s)[at]
        assert x == pytest.approx(700, abs=8)
        assert abs(one.lane - 0.5 - y / 120) < 0.55
    assert not any(row["touches_border"] for row in rows)


def test_fruit_that_leaves_hide_is_counted_once():
    row = orchard_pass(7, 14)
    events, rows = followed(row, ColorFinder("red"))
    assert abs(len(events) - row.count) <= 1
    assert max(30 * (one["last_s"] - one["first_s"]) - one["views"] for one in rows) > 8


def test_jitter_on_the_line_counts_once_and_a_return_takes_it_back(rng):
    path = [*range(40, 100, 6), *(100 + rng.uniform(-4, 4, 40)), *range(100, 160, 6)]
    there_and_back = [*range(150, 70, -5), *range(70, 150, 5), *[150] * 28]
    events, rows = followed(
        frames_of([(a, 30), (b, 90)] for a, b in zip(path, there_and_back, strict=True)), line="x=50%"
    )
    assert sorted((round(one.y_px), one.direction) for one in events if one.event == "crossing") == [
        (30, "right"),
        (90, "left"),
        (90, "right"),
    ]
    assert {round(row["y_px"]): row["crossed"] for row in rows} == {30: "right", 90: ""}


def test_a_belt_that_is_faster_than_its_beans_are_apart_beside_still_rails(rng):
    beans = np.column_stack([-np.arange(60) * 12.0, np.tile([35, 60, 85], 20)]) + rng.uniform(-3, 3, (60, 2)) * (2.5, 1)
    frames = list(frames_of((beans + np.array([31 * step, 0]) for step in range(32)), radius=7))
    for frame in frames:
        frame.image[:, np.arange(200) % 23 < 6] -= 6
    events, _ = followed(frames)
    assert len(events) == 60
    assert np.median([one.vx_px_s for one in events]) == pytest.approx(31 * 30, rel=0.02)


@pytest.mark.parametrize(("spacing", "step"), [(40, 4), (40, 10), (43, 9), (40, 16), (50, 10), (60, 15)])
def test_evenly_spaced_objects_in_one_lane(spacing, step):
    places = ([(moved - 10 - spacing * at, 60) for at in range(10)] for moved in range(0, 230 + 9 * spacing, step))
    assert [row["crossed"] for row in followed(frames_of(places, 8), line="x=50%")[1]] == ["right"] * 10


@pytest.mark.parametrize("step", [4, 12, 25])
@pytest.mark.parametrize("still", [0, 1, 3])
def test_objects_that_move_apart_from_each_other(step, still):
    stuck = [(40, 105), (120, 105), (170, 105)][:still]
    places = ([(x, 20), (200 - x, 60), *stuck] for x in range(-10, 220, step))
    assert sorted(row["crossed"] for row in followed(frames_of(places, 8), line="x=50%")[1]) == [
        *[""] * still,
        "left",
        "right",
    ]


def test_uneven_times_a_flicker_and_millimeters():
    times = [0, 1, 2, 5, 6, 9, 10, 11]
    frames = frames_of([(30 + 10 * time, 40), *[(100, 100)] * (time == 5)] for time in times)
    [event], [row] = followed(
        ((image, time) for (image, _, _), time in zip(frames, times, strict=True)), scale=Scale(mm_per_px=0.5)
    )
    assert (event.vx_px_s, row["views"], row["width_mm"]) == pytest.approx((10, 8, 9), abs=0.4)


def test_an_object_on_the_edge_is_not_taken_for_a_neighbor_that_is_lost():
    places = [[(40 + 2 * step, y) for y in (2, 24, 60, 100) if y != 24 or step < 30] for step in range(50)]
    assert len(followed(frames_of(places, radius=10))[1]) == 4


@pytest.mark.parametrize("count", [20, 300])
def test_one_swollen_view_does_not_give_the_size(count):
    frames = [next(frames_of([[(100, 60)]], 12 if step == 16 else 9))._replace(time_s=step) for step in range(count)]
    assert followed(frames)[1][0]["width_px"] == pytest.approx(18, abs=1.5)


@pytest.mark.parametrize("lanes", [[60], [15, 45, 75, 105]])
@pytest.mark.parametrize("spacing", [190, 215, 240])
def test_what_enters_an_empty_belt_is_not_what_just_left(rng, lanes, spacing):
    places = [
        [(22 * step - spacing * row - 20, y) for row in range(10) for y in lanes] for step in range(spacing // 2 + 5)
    ]
    frames = [
        one._replace(image=one.image + rng.integers(0, 4, one.image.shape, np.uint8)) for one in frames_of(places)
    ]
    assert len(followed(frames)[1]) == 10 * len(lanes)


def test_what_waits_on_a_standing_belt_is_timed_once_it_moves():
    places = [[(30 + 6 * max(step - 20, 0), y) for y in (30, 80)] for step in range(50)]
    events = followed(frames_of(places), ejector="x=240")[0]
    assert [one.eject_time_s for one in events] == pytest.approx([(20 + 210 / 6) / 30] * 2, abs=0.03)


def test_sparse_matching_costs_as_little_as_dense(rng):
    for _ in range(50):
        pairs = np.unique(rng.integers(0, 9, (20, 2)), axis=0)
        costs, dense = rng.integers(1, 20, len(pairs)) / 8, np.zeros((9, 9))
        dense[tuple(pairs.T)] = costs - SETTINGS.no_match_cost
        won = cheapest_matching(*pairs.T, costs)
        assert len(set(pairs[won, 0])) == len(set(pairs[won, 1])) == won.sum()
        assert (costs[won] - SETTINGS.no_match_cost).sum() == dense[linear_sum_assignment(dense)].sum()


def test_two_false_objects_do_not_outvote_the_picture():
    before, now = np.array([[100.0, 20], [360, 260], [600, 300]]), np.array([[586.0, 300]])
    shift = likeliest_shift(before, np.ones(3), np.full(3, 90), now, None, np.array([-14.0, 0]), (640, 480))
    assert shift.tolist() == [-14, 0]


def test_the_ghost_that_compression_leaves_on_an_empty_belt_is_no_motion():
    motion, ids = PictureMotion(), np.zeros(SHAPE, np.int32)
    motion.shift_to(next(frames_of([[(140, 60)]])).image, ids)
    assert motion.shift_to(30 + next(frames_of([[(80, 60)]])).image // 100, ids) is None


def test_transparent_pixels_are_no_objects():
    image = np.full((100, 100, 4), 255, np.uint8)
    image[40:60, 40:60] = 0
    assert not list(Tracker(TrayFinder()).events((image, step / 10) for step in range(5)))


def test_memory_stays_flat():
    loop, tracker = list(frames_of([(x, 30), (x + 10, 80)] for x in range(-20, 220, 20))), Tracker(TrayFinder())

    def run(start, stop):
        for number in range(start, stop):
            tracker.update(loop[number % len(loop)].image, number / 30)
        return tracemalloc.get_traced_memory()[0]

    run(0, 24)
    tracemalloc.start()
    try:
        early, late = run(24, 144), run(144, 504)
    finally:
        tracemalloc.stop()
    assert tracker.count > 40
    assert late < early + 100_000


def test_wrong_calls():
    image = np.zeros((*SHAPE, 3), np.uint8)
    with pytest.raises(PomonaError, match="x=320"):
        Tracker(TrayFinder(), line="320")
    with pytest.raises(PomonaError, match="forward"):
        followed([(image, 1), (image, 1)])
    with pytest.raises(PomonaError, match="time_s"):
        followed([image])
