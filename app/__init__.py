"""Plan the compute of an ML paper. The names listed here are the whole public API."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `runplan --help` imports neither pydantic nor a solver.
_HOMES = {
    "Campaign": "models.campaign",
    "Claim": "models.claims",
    "Experiment": "models.experiments",
    "InputError": "models.errors",
    "Plan": "models.plan",
    "Pool": "models.pools",
    "check": "api.check",
    "cost": "api.cost",
    "estimate": "api.estimate",
    "export": "api.export",
    "frontier": "api.frontier",
    "init": "api.init",
    "load": "api.load",
    "load_plan": "api.load",
    "own_vs_rent": "api.own_vs_rent",
    "plan": "api.plan",
    "replan": "api.replan",
    "report": "api.report",
    "risk": "api.risk",
    "status": "api.status",
    "whatif": "api.whatif",
    "why": "api.why",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'runplan' has no attribute {name!r}")
    return getattr(import_module(f"runplan.{_HOMES[name]}"), name)
