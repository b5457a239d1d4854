import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


def imports_of(*words):
    command = [sys.executable, "-X", "importtime", "-m", "pomona", *words]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_a_warm_find_imports_neither_the_compiler_nor_what_teaching_needs(dataset, tmp_path):
    for output in ("compiling", "warm"):
        imported = imports_of("find", dataset / "check/images", "--color", "red", "-o", tmp_path / output)
    assert "numba" in imported
    assert not imported & {"numba.cpython.charseq", "scipy.ndimage", "scipy.special", "sklearn", "onnx"}


def test_help_imports_nothing_heavy():
    imported = imports_of("--help")
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "cv2", "PIL", "scipy", "sklearn", "pydantic", "onnxruntime"}


def test_teach_says_how_well_it_did_and_info_repeats_it(cli, dataset, tmp_path):
    folder = dataset / "teach"
    taught = cli(
        "teach", folder / "images", "--labels", folder / "labels.json", "--method", "multiedit", "-o", tmp_path / "m"
    )
    assert "On 5 photos held out in turn: IoU 0." in taught.stdout
    assert "Worst photo: orchard-0" in taught.stdout
    assert cli("info", tmp_path / "m").stdout.splitlines()[-2:] == taught.stdout.splitlines()[-2:]
    assert json.loads(cli("info", tmp_path / "m", "--json").stdout)["classes"] == ["background", "apple", "sky"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("teach nowhere --labels {data}/teach/labels.json -o m", "nowhere: no such file"),
        ("teach {data}/teach/images --labels nowhere -o m", "nowhere: no such file"),
        ("teach {data}/teach/images --labels {data}/check/labels.json -o m", "match no photo"),
        ("teach {data}/teach/images --labels {data}/teach/labels.json -o {data}/teach/labels.json", "is not a finder"),
        ("teach-grader {data}/teach/images -o {model}", "is not a grader"),
        ("find {data}/check/images -o out", "--model"),
        ("find {data}/check/images -o out --model {data}/check/labels.json", "not a Pomona model"),
        ("find nowhere -o out --model {model}", "nowhere: no such file"),
        ("find {data}/check/images -o out --model {model} --write gifs", "not 'gifs'"),
        ("find {data}/check/images -o {data}/check --model {model} --overwrite", "must not hold the input"),
        ("score {data} --truth {data}", "not an output folder"),
        ("info nowhere", "nowhere: No such file"),
        ("demo -o {data}", "holds other files"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(cli, dataset, model, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    result = cli(*(word.format(data=dataset, model=model) for word in command.split()), status=2)
    [line] = result.stderr.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("option", ["--version", "--help"])
@pytest.mark.parametrize(("redirection", "status", "lines"), [(">/dev/full", 2, 1), (">&-", 0, 0)])
def test_a_full_or_closed_standard_output_gives_no_traceback(option, redirection, status, lines):
    command = ["sh", "-c", f'"$0" -m pomona {option} {redirection}', sys.executable]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, len(result.stderr.splitlines())) == (status, lines), result.stderr


@pytest.mark.parametrize("module", ["typer", "numpy", "numba"])
def test_ctrl_c_while_libraries_load_gives_no_traceback(module, tmp_path):
    code = f"""
import signal, sys
from pomona.cli.start import run
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, facts: event == "import" and facts[0] == "{module}" and signal.raise_signal(2))
run()"""
    result = subprocess.run([sys.executable, "-c", code, "info", tmp_path], capture_output=True, text=True)
    assert (result.returncode, result.stderr.strip()) == (130, "")


@pytest.mark.parametrize("content", ["[]", "{}", '{"command": "train", "inputs": 3}', "\0"])
def test_a_foreign_run_json_is_named(cli, tmp_path, content):
    (tmp_path / "run.json").write_text(content)
    (tmp_path / "images.csv").write_text("image,status\na.jpg,ok\n")
    assert "not an output folder" in cli("score", tmp_path, "--truth", tmp_path, status=2).stderr


def test_demo(demo):
    folder = demo[0]
    assert min(map(float, re.findall(r"([\d.]+) object F1", demo[1]))) > 0.85
    assert re.findall(r"(\d+) counted, of (\d+)", demo[1]) == [("150", "150"), ("16", "16")]
    assert "premium for Hill farm, standard for River farm, off grade for Valley co-op" in demo[1]
    page = (folder / "report.html").read_text("utf-8")
    pictures = [part.split('"')[0] for part in page.split('src="')[1:]]
    assert len(pictures) >= 9
    assert all((folder / picture).exists() for picture in pictures)


def test_it_runs_where_no_cache_can_be_written():
    # This locator only serves notebooks, so Numba finds no place for its cache, as in a read-only install.
    code = "import pomona; print(pomona.condense([[0], [1], [9]], [0, 0, 1], order='given'))"
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert result.stdout == "[0 2]\n"
    assert "Compiling for this processor" in result.stderr


def test_a_second_run_compiles_nothing(demo, tmp_path):
    command = [sys.executable, "-m", "pomona", "demo", "-o", tmp_path]
    assert "Compiling" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
