"""A set-union knapsack as a campaign whose score is the profit."""

import re
from typing import Any, NamedTuple


class Knapsack(NamedTuple):
    capacity: int
    profits: list[int]
    weights: list[int]
    needs: list[list[int]]
    """The elements of each item."""


def parse_knapsack(text: str) -> Knapsack:
    """The layout of He et al. (2018): sizes, then profits, weights and a 0/1 matrix."""
    header, *lines = (line.strip() for line in text.strip().splitlines())
    items, elements, capacity = map(int, re.findall(r"\d+", header))
    numbers = [int(word) for line in lines if line[:1].isdigit() for word in line.split()]
    if len(numbers) != items + elements + items * elements:
        raise ValueError(f"{len(numbers)} numbers do not fit {items} items, {elements} elements")
    rows = range(items + elements, len(numbers), elements)
    needs = [[e for e in range(elements) if numbers[row + e]] for row in rows]
    return Knapsack(capacity, numbers[:items], numbers[items : items + elements], needs)


def knapsack_campaign(knapsack: Knapsack) -> dict[str, Any]:
    """A unit of weight is a GPU-hour. With a GPU for every element, only the budget binds."""
    experiments: dict[str, Any] = {
        f"e{element + 1}": {"time": f"{weight}h"} for element, weight in enumerate(knapsack.weights)
    }
    if not all(knapsack.needs):  # A claim has to need something.
        experiments["free"] = {"gpus": 0, "time": "1m"}
    return {
        "deadline": f"{max(knapsack.weights)}h",
        "budget": {"gpu_hours": knapsack.capacity},
        "smoke": False,
        "pools": {"pool": {"gpus": len(knapsack.weights)}},
        "experiments": experiments,
        "claims": {
            f"item{item + 1}": {"weight": profit, "needs": [f"e{e + 1}" for e in needs] or ["free"]}
            for item, (profit, needs) in enumerate(
                zip(knapsack.profits, knapsack.needs, strict=True)
            )
        },
    }
