"""Measure, and write each table between its markers in docs/benchmarks.md."""

import argparse
import compileall
import re
from importlib import import_module
from pathlib import Path

from benchmarks.avx2 import limit_to_avx2

SECTIONS = (
    "orchard",
    "multiedit",
    "color",
    "trays",
    "grading",
    "depth",
    "batches",
    "streams",
    "app",
    "sweep",
    "first_run",
)
SOURCE = Path(__file__).parent.parent / "src"
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder with the data sets")
    parser.add_argument("--avx2", action="store_true", help="limit Pomona and its peers to AVX2")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    arguments = parser.parse_args()
    if not (arguments.data / "orchard").is_dir():
        parser.error(f"{arguments.data} holds no orchard/ folder; see docs/benchmarks.md")
    if arguments.avx2:
        print(limit_to_avx2())
    compileall.compile_dir(SOURCE, quiet=1)  # as installing does
    for section in arguments.sections or SECTIONS:
        for name, table in import_module(f"benchmarks.{section}").tables(arguments.data):
            print(f"\n{name}\n{table}", flush=True)
            _write(name, table)


def _write(name: str, table: str) -> None:
    """A table that the page has no markers for is left out."""
    pattern = rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
    page = re.sub(pattern, lambda old: f"{table}\n", PAGE.read_text("utf-8"), count=1, flags=re.DOTALL)
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
