"""The app in headless Chromium."""

import re
import shlex
from urllib.parse import urlsplit

import numpy as np
import pytest
from helpers import contents, rows_of, wait_for
from playwright.sync_api import expect

import pomona
from pomona.io.strokes import FILE_NAME, StrokeLog

expect.set_options(timeout=120_000)
FIRST = "apples/orchard-00.jpg"


def on_screen(page, x, y):
    """From shares of a 4:3 photo that fits the stage."""
    box = page.locator("#stage").bounding_box()
    width = min(box["width"] - 40, (box["height"] - 88) * 4 / 3)
    return box["x"] + box["width"] / 2 + (x - 0.5) * width, box["y"] + box["height"] / 2 + 24 + (y - 0.5) * 0.75 * width


def paint(page, key, *points):
    page.keyboard.press(key)
    page.mouse.move(*on_screen(page, *points[0]))
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*on_screen(page, *point))
    page.mouse.up()


def settle(page):
    expect(page.locator("#saved")).to_have_text("All saved")
    page.wait_for_selector("body:not(.busy)")
    return page.inner_text("#count")


def teach(page, scene):
    page.wait_for_load_state("networkidle")
    for x0, y0, x1, y1 in (scene.truth.boxes / (320, 240, 320, 240))[:4]:
        paint(page, "2", ((2 * x0 + x1) / 3, (y0 + y1) / 2), ((x0 + 2 * x1) / 3, (y0 + y1) / 2))
    for row in np.argsort((scene.truth.classes == 1).sum(1), kind="stable")[:40:13]:
        paint(page, "1", (0.02, (row + 0.5) / 240), (0.98, (row + 0.5) / 240))
    return settle(page)


def marks(folder, photo=FIRST):
    done = StrokeLog(folder / FILE_NAME).photos[photo]
    return done.paint + done.verdicts


def test_paint_undo_reload_save_and_run(serve, tabs, cli, folder, scenes, tmp_path):
    page = tabs(serve(folder)[1])
    expect(page.locator("#notice")).to_have_text("Paint a stroke on a fruit.")
    count = teach(page, scenes[0])
    assert abs(int(count) - len(scenes[0].truth.boxes)) <= 3
    assert marks(folder)[-1].points[0][0] == pytest.approx(0.02, abs=0.003)

    for y in np.linspace(0.05, 0.95, 6):
        paint(page, "2", (0, y), (1, y))
    assert settle(page) != count
    for _ in range(7):
        page.keyboard.press("Control+z")
    page.keyboard.press("Control+Shift+z")
    assert (settle(page), len(marks(folder))) == (count, 8)
    page.reload()
    expect(page.locator("#count")).to_have_text(count)

    page.get_by_label("Name of class 2").fill("<b>=apple")
    page.keyboard.press("Enter")
    settle(page)
    page.click("#copy")
    expect(page.locator("#notice")).to_have_text("Copied the command.")
    [model] = (folder / "pomona-models").iterdir()
    assert pomona.load(model).class_names == ("background", "<b>=apple")
    cli("teach", folder, "--strokes", "--quick", "--method", "fast", "-o", tmp_path / "quick")
    assert (tmp_path / "quick").read_bytes() == model.read_bytes()
    cli("teach", folder, "--strokes", "--method", "fast", "-o", tmp_path / "thorough")

    page.click("#run")
    with page.expect_popup() as report:
        page.click("#report")
    expect(report.value.locator("h1")).to_contain_text("photos")
    assert report.value.evaluate("document.images[0].decode().then(() => document.images[0].naturalWidth)") == 640
    *words, results = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    cli(*words[1:], tmp_path / "out")
    assert contents(tmp_path / "out") == contents(folder / results)
    assert rows_of(tmp_path / "out/images.csv")[0]["count"] == count


def test_a_killed_server_a_second_tab_and_a_moved_folder_lose_nothing(serve, tabs, folder, scenes, tmp_path):
    server, address = serve(folder)
    first, second = tabs(address), tabs(address)
    count = teach(first, scenes[0])
    expect(second.locator("#count")).to_have_text(count)
    paint(second, "e", (0.5, 0.5))
    settle(second)
    second.close()
    server.kill()
    server.wait()
    paint(first, "1", (0.01, 0.01))
    expect(first.locator("#saved")).to_have_text("1 not saved yet")
    expect(first.locator("#notice")).to_contain_text("does not answer")
    first.close()
    with (folder / FILE_NAME).open("a") as file:
        file.write('{"id":"cut short","photo":"app')

    server, address = serve(folder, urlsplit(address).port)
    count = settle(tabs(address))
    assert [mark.label for mark in marks(folder)] == [2] * 4 + [1] * 4 + [0, 1]
    server.kill()
    expect(tabs(serve(folder.rename(tmp_path / "moved"))[1]).locator("#count")).to_have_text(count)


def test_touch_zoom_labels_uncertainty_and_a_suggestion(serve, tabs, folder, scenes):
    page = tabs(serve(folder)[1])
    page.wait_for_load_state("networkidle")
    page.mouse.move(*on_screen(page, 0.25, 0.25))
    page.mouse.wheel(0, -500 * np.log(2))
    page.touchscreen.tap(*on_screen(page, 0.75, 0.75))
    settle(page)
    assert marks(folder)[0].points[0] == pytest.approx((0.5, 0.5), abs=0.01)
    page.click("#undo")

    page.click("#load")
    page.fill("#labels-path", "labels.json")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("Loaded the labels of 5 photos.")
    expect(page.get_by_label("Name of class 3")).to_have_value("sky")
    page.locator("#classes .row").nth(2).get_by_role("button").click()
    expect(page.locator("#classes")).to_contain_text("not counted")
    assert abs(int(settle(page)) - len(scenes[0].truth.boxes)) <= 3
    with page.expect_response(re.compile("api/view")) as answer:
        page.keyboard.press("u")
    assert answer.value.json()["cover"].startswith("data:image/png")
    page.keyboard.press("n")
    expect(page.locator("#name")).to_contain_text(re.compile("trays|z/"))


def test_photos_and_classes_that_come_and_go(serve, tabs, folder, scenes):
    page = tabs(serve(folder)[1])
    count = teach(page, scenes[0])
    page.get_by_label("Name of class 2").click()
    page.get_by_label("Name of class 2").fill("class 2")
    page.locator("#classes .row").first.click()
    expect(page.locator("#classes .row").first).to_have_attribute("aria-current", "true")
    settle(page)
    page.click("#add-class")
    expect(page.get_by_label("Name of class 3")).to_have_value("class 3")
    page.keyboard.type("green apple\n")
    wait_for(lambda: StrokeLog(folder / FILE_NAME).classes[3].name == "green apple")
    expect(page.locator("#classes .row")).to_have_count(3)
    page.keyboard.press("ArrowRight")
    wait_for(lambda: paint(page, "3", (0.5, 0.5)) or len(StrokeLog(folder / FILE_NAME).painted()) == 2)
    page.click("#clear")
    page.keyboard.press("ArrowLeft")
    assert settle(page) == count

    (folder / "apples/orchard-01.jpg").rename(folder / "apples/renamed.jpg")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("strokes on apples/orchard-01.jpg are left out")
    expect(page.get_by_title("apples/renamed.jpg")).to_be_attached()
    expect(page.get_by_title("apples/orchard-01.jpg")).not_to_be_attached()
    page.click("#clear")
    expect(page.locator("#notice")).to_contain_text("Paint a stroke on a fruit. The strokes on apples/orchard-01.jpg")


def test_color_grading_and_depth(serve, tabs, folder, scenes):
    page = tabs(serve(folder)[1])
    page.click("[value=color]")
    expect(page.locator("#notice")).to_contain_text("pick its color")
    page.wait_for_load_state("networkidle")
    red = scenes[0].image.astype(int) @ (1, -1, 0) * (scenes[0].truth.classes == 1)
    page.mouse.click(*on_screen(page, *np.divide(np.unravel_index(red.argmax(), red.shape)[::-1], (320, 240))))
    expect(page.locator("#colors")).to_contain_text(re.compile("#[0-9a-f]{6}[1-9]"))

    page.click("[value=grade]")
    page.get_by_title("trays/good.jpg").click()
    page.click("#good")
    with page.expect_response(lambda answer: "api/view" in answer.url and "mixed" in answer.request.post_data) as first:
        page.get_by_title("trays/mixed.jpg").click()
    rejected = int(settle(page))
    assert 4 <= rejected <= 8
    assert page.locator("#ellipses ellipse").count() == 3
    kernels = first.value.json()["objects"]
    for was, change in (("reject", -1), ("accept", 1)):
        kernel = next(one for one in kernels if one["verdict"] == was)
        page.mouse.click(*on_screen(page, kernel["x_px"] / 960, kernel["y_px"] / 720))
        expect(page.locator("#count")).to_have_text(str(rejected := rejected + change))
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("Saved pomona-models/grader")
    grader = pomona.load(next((folder / "pomona-models").iterdir()))
    graded = grader.grade(pomona.read_image(folder / "trays/mixed.jpg"))
    verdicts = [graded.verdict[graded.number_at(*mark.point) - 1] for mark in marks(folder, "trays/mixed.jpg")]
    assert (verdicts, (graded.verdict == "reject").sum()) == (["accept", "reject"], rejected)
    page.fill("[name=false_reject]", "0.3")
    assert int(settle(page)) > rejected

    page.get_by_title("z/depth/blocks-01.png").click()
    expect(page.locator("#notice")).to_contain_text("This is a depth frame")
    page.click("[value=depth]")
    expect(page.locator("#shapes")).to_contain_text("sphere2")


def test_the_camera_runs_live_and_a_frozen_frame_takes_paint(serve, tabs, tmp_path):
    page = tabs(serve(tmp_path)[1])
    expect(page.locator("#empty")).to_be_visible()
    page.click("[value=color]")
    page.get_by_role("button", name="green").click()
    page.click("#camera")
    expect(page.locator("#count")).to_have_text(re.compile(r"\d+"))
    page.click("#freeze")
    expect(page.locator("#name")).to_contain_text("camera/")
    page.click("[value=teach]")
    page.wait_for_load_state("networkidle")
    wait_for(lambda: paint(page, "2", (0.5, 0.5)) or page.inner_text("#saved"))
    settle(page)
    [photo] = (tmp_path / "camera").iterdir()
    assert marks(tmp_path, f"camera/{photo.name}")


def test_a_large_folder_loads_one_page_and_a_run_can_be_cancelled(serve, tabs, folder):
    for number in range(3000):
        (folder / f"apples/copy-{number}.jpg").hardlink_to(folder / FIRST)
    page = tabs(serve(folder)[1])
    assert page.locator("#thumbnails button").count() <= 120
    page.click("[value=color]")
    page.get_by_role("button", name="red", exact=True).click()
    page.click("#run")
    page.click("#cancel")
    expect(page.locator("#run-state")).to_contain_text("Cancelled")
    assert not list(folder.glob("pomona-results/*/images.csv"))
