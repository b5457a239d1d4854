import pytest

from pomona import PomonaError
from pomona.scoring.grades import score_grades
from pomona.scoring.videos import score_videos

VIDEOS = [
    {"image": f"{stem}.mp4", "output": stem, "whole": "True", "count": "3", "width_px": "90", "height_px": "60"}
    for stem in "ab"
]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("video,count\na,3,4\n", "row 2: has more cells"),
        ("video,count\na,3\n,4\n", "row 3: video is empty"),
        ("video,crossed,line\na,3,middle\n", "row 2: .*middle"),
    ],
)
def test_a_fault_in_the_counts_of_videos_is_named(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(PomonaError, match=rf"t\.csv: {message}"):
        score_videos(tmp_path, VIDEOS, "x=40", tmp_path / "t.csv")


def test_true_tracks_may_give_their_corners_in_any_order(tmp_path):
    (tmp_path / "mot").mkdir()
    (tmp_path / "mot/a.txt").write_text("1,1,11,11,20,20\n")
    (tmp_path / "t.csv").write_text("frame,id,x0,y0,x1,y1\n0,7,30,10,10,30\n")
    assert score_videos(tmp_path, VIDEOS[:1], None, tmp_path / "t.csv").figures["idf1"] == 1


def test_a_run_without_verdicts_cannot_be_scored_on_them(tmp_path):
    (tmp_path / "objects.csv").write_text("image,area_px,score,verdict\ngood/a.png,90,,\n")
    with pytest.raises(PomonaError, match="has no verdicts"):
        score_grades(tmp_path, tmp_path, tmp_path)


def test_one_row_gives_no_count_to_namesakes(tmp_path):
    (tmp_path / "t.csv").write_text("video,count\na,3\n")
    videos = [VIDEOS[0] | {"image": f"{folder}/a.mp4", "output": f"{folder}/a"} for folder in "xy"]
    assert score_videos(tmp_path, videos[:1], None, tmp_path / "t.csv").figures["count_error"] == 0
    with pytest.raises(PomonaError, match=r"t\.csv: a fits both x/a\.mp4 and y/a\.mp4"):
        score_videos(tmp_path, videos, None, tmp_path / "t.csv")
