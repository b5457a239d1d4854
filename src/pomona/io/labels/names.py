"""Class names that lie beside YOLO labels or masks."""

from pathlib import Path

import yaml
from pydantic import BaseModel

from pomona.errors import blaming
from pomona.io.output import read_run
from pomona.io.photos import OUTPUT_MARK

NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "class_names.txt", "obj.names")


class _DataYaml(BaseModel, coerce_numbers_to_str=True):
    names: list[str] | dict[int, str]


def read_names(path: Path) -> dict[int, str]:
    with blaming(path, "holds no list of class names"):
        if path.suffix.lower() in (".yaml", ".yml"):
            # BaseLoader keeps a class called "no" or "1.10" as text.
            names = _DataYaml.model_validate(yaml.load(path.read_bytes(), yaml.BaseLoader)).names
        else:
            names = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    return names if isinstance(names, dict) else dict(enumerate(names))


def names_near(folder: Path) -> dict[int, str]:
    """Names from the folder or the two above it, where exports put them, or a run's for its masks; or none."""
    for parent in [folder.absolute(), *folder.absolute().parents][:3]:
        for name in NAME_FILES:
            if (parent / name).is_file():
                return read_names(parent / name)
        if (parent / OUTPUT_MARK).is_dir() and (parent / "masks") in (folder.absolute(), *folder.absolute().parents):
            return dict(enumerate(read_run(parent).get("classes", ())))
    return {}
