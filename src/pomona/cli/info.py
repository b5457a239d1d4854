"""The `info` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from pomona.cli.options import AsJson
from pomona.cli.teach import say_validation
from pomona.cli.teach_grader import say_held_out
from pomona.cli.terminal import say, say_table, session

if TYPE_CHECKING:
    from pomona.grading.grader import Grader


def info(model: Annotated[Path, Argument(help="A model file.")], as_json: AsJson = False) -> None:
    """Show what a model knows, and how well it did."""
    with session():
        from pomona import Grader, load

        loaded = load(model)
    facts: dict[str, Any]
    if isinstance(loaded, Grader):
        facts = _grader_facts(loaded)
    else:
        facts = {"method": loaded.model.method, "classes": loaded.class_names, "scene_classes": loaded.classes.scene}
        facts |= loaded.model.describe() | {"threshold": loaded.threshold} | loaded.rules.model_dump()
        facts["chooses_widening"] = loaded.taught_size is not None
    validation = None if isinstance(loaded, Grader) else loaded.validation
    if as_json:
        say(json.dumps(facts | {"validation": validation and validation.model_dump()}))
        return
    say_table({name: _listed(value) if isinstance(value, tuple) else value for name, value in facts.items()})
    if isinstance(loaded, Grader):
        say_held_out(loaded)
    elif validation:
        say_validation(loaded)


def _grader_facts(grader: "Grader") -> dict[str, Any]:
    facts: dict[str, Any] = {"method": grader.judge.method, "finder": grader.finder.model.method}
    facts["unit"] = "mm" if grader.baseline.in_mm else "px"
    if grader.gives_verdicts:
        facts |= grader.judge.describe() | grader.calibrated.model_dump()
    if namer := grader.namer:
        facts["kinds"] = namer.kinds
        facts["kind_samples"] = sum(map(sum, namer.held_out.counts))
        facts["traits_only"] = namer.embedder is None
        facts["held_out_accuracy"] = namer.held_out.accuracy
    return facts


def _listed(values: tuple[object, ...]) -> str:
    return ", ".join(map(str, values)) or "none"
