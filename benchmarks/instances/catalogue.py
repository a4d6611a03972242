"""Which instances each section runs, with their limits and the figures to beat."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks.instances.copies import multiplied
from benchmarks.instances.knapsacks import knapsack_campaign, parse_knapsack
from benchmarks.instances.projects import project_campaign

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = REPOSITORY.parent / "shared"
SECONDS = {"paper": 10, "small": 10, "medium": 10, "large": 30}
PUBLIC_SECONDS = 10
SCALING = (
    ("small-deadline", 1, 10),
    ("medium-both", 1, 10),
    ("large-both", 1, 30),
    ("large-both", 10, 120),
)
"""A campaign of the suite, its number of copies, and the time limit."""


@dataclass(frozen=True)
class Instance:
    name: str
    group: str
    source: Path
    seconds: float
    known: dict[str, float] = field(default_factory=dict)
    """Its size, and published or reference results."""
    convert: Callable[[Path], dict[str, Any]] | None = None
    """None where the source is a campaign already."""

    def write(self, folder: Path) -> Path:
        path = folder / f"{self.name}.yaml"
        folder.mkdir(parents=True, exist_ok=True)
        if self.convert is None:
            path.write_bytes(self.source.read_bytes())
        else:
            write_yaml(self.convert(self.source), path)
        return path


def read_yaml(path: Path) -> Any:
    return YAML(typ="safe").load(path)


def write_yaml(data: dict[str, Any], path: Path) -> None:
    yaml = YAML(typ="safe")
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(data, path)


def campaigns() -> Iterator[Instance]:
    for row in _rows(SHARED / "reference.csv"):
        source = SHARED / row.pop("campaign")
        group = source.stem.split("-")[0] if source.parent.name == "suite" else "paper"
        known = {key: float(value) for key, value in row.items()}
        yield Instance(source.stem, group, source, SECONDS[group], known)


def scaling() -> Iterator[Instance]:
    originals = {instance.name: instance for instance in campaigns()}
    for name, copies, seconds in SCALING:
        yield _copies_of(originals[name], copies, seconds)


def _copies_of(original: Instance, copies: int, seconds: float) -> Instance:
    known = {"candidate_runs": original.known["candidate_runs"] * copies}
    if copies == 1:
        return Instance(original.name, original.group, original.source, seconds, known)
    return Instance(
        f"{original.name}-x{copies}",
        "copies",
        original.source,
        seconds,
        known,
        lambda path: multiplied(read_yaml(path), copies),
    )


def projects() -> Iterator[Instance]:
    folder = SHARED / "benchmarks/psplib"
    for row in _rows(folder / "best_known.csv"):
        source, known = folder / row["set"] / row["file"], {"best": float(row["upper_bound"])}
        name = f"{row['set']}-{source.stem}"
        yield Instance(name, row["set"], source, PUBLIC_SECONDS, known, _read_project)


def knapsacks() -> Iterator[Instance]:
    folder = SHARED / "benchmarks/sukp"
    for row in _rows(folder / "best_known.csv"):
        source, known = folder / row["file"], {"best": float(row["best_known"])}
        yield Instance(source.stem, "sukp", source, PUBLIC_SECONDS, known, _read_knapsack)


def startup() -> Iterator[Instance]:
    """The group says which command is timed."""
    yield replace(next(campaigns()), name="help", group="help", known={})
    for instance in campaigns():
        if instance.group == "paper":
            yield replace(instance, name=f"check-{instance.name}", group="check", known={})
        elif instance.group == "medium":
            yield replace(instance, name=f"first-{instance.name}", group="first", seconds=1)


def _read_project(path: Path) -> dict[str, Any]:
    import psplib  # Of the `benchmarks` extra, which only this section needs.

    return project_campaign(psplib.parse(path, instance_format="psplib"))


def _read_knapsack(path: Path) -> dict[str, Any]:
    return knapsack_campaign(parse_knapsack(path.read_text()))


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))
