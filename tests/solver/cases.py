"""Test cases written as YAML, each as changes to a base."""

import copy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML


def read_cases(name: str) -> Any:
    return YAML(typ="safe").load(Path(__file__).with_name(name))


def changed(data: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A copy with each dotted key set to its value, or removed if that is `REMOVE`."""
    data = copy.deepcopy(data)
    for path, value in changes.items():
        *parents, key = path.split(".")
        holder = data
        for parent in parents:
            holder = holder.setdefault(parent, {})
        if value == "REMOVE":
            del holder[key]
        else:
            holder[key] = copy.deepcopy(value)
    return data
