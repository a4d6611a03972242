"""Small fleet files, with costs that are easy to add up by hand."""

import json
from pathlib import Path
from typing import Any

FLEET = {
    "gpus": 8,
    "gpus_per_node": 8,
    "node_price_usd": 100_000,
    "rent_usd_per_gpu_hour": 2,
    "utilization_fraction": 0.5,
    "years": 2,
}
"""Renting it costs 140,160 a year at full use, and so 140,160 in all."""


def write_fleet(data: dict[str, Any]) -> Path:
    """Keys that are None are left out."""
    path = Path("fleet.yaml")
    path.write_text(json.dumps({k: v for k, v in data.items() if v is not None}, indent=1))
    return path
