"""Measure, and write each table between its markers in docs/benchmarks.md."""

import argparse
import re
from importlib import import_module
from pathlib import Path

SECTIONS = ("orchard", "multiedit", "color", "trays", "grading", "depth", "batches", "streams", "app", "sweep")
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder with the data sets")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    arguments = parser.parse_args()
    if not (arguments.data / "orchard").is_dir():
        parser.error(f"{arguments.data} holds no orchard/ folder; see docs/benchmarks.md")
    for section in arguments.sections or SECTIONS:
        for name, table in import_module(f"benchmarks.{section}").tables(arguments.data):
            print(f"\n{name}\n{table}", flush=True)
            before, start, _, end, after = re.split(
                rf"(<!-- {name} -->\n)(.*?)(<!-- end -->)", PAGE.read_text("utf-8"), flags=re.DOTALL
            )
            PAGE.write_text(f"{before}{start}{table}\n{end}{after}", "utf-8")


if __name__ == "__main__":
    main()
