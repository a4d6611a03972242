"""Re-plans under several changed campaigns, to be read side by side."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from runplan.models.plan import Plan
from runplan.scenarios.tracking.difference import Difference
from runplan.scenarios.tracking.facts import Standing
from runplan.scenarios.tracking.replanning import replan_from
from runplan.solver.request import Settings


@dataclass(frozen=True)
class Scenario:
    name: str
    overrides: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    scenario: Scenario
    difference: Difference
    """From the present plan."""
    warnings: tuple[str, ...]

    @property
    def plan(self) -> Plan:
        return self.difference.after


def try_scenarios(
    cases: Sequence[tuple[Scenario, Standing]], settings: Settings, min_gain: float
) -> list[Outcome]:
    outcomes = []
    for index, (scenario, standing) in enumerate(cases):
        result = replan_from(standing, share_of(settings, len(cases) - index), min_gain=min_gain)
        warnings = (*map(str, result.unmet_pins), *result.plan.warnings)
        outcomes.append(Outcome(scenario, result.difference, warnings))
    return outcomes


def share_of(settings: Settings, solves: int) -> Settings:
    """The settings for the next of so many solves, which share the time that is left."""
    now = time.monotonic()
    if settings.time_limit is None:
        return replace(settings, began=now)
    left = settings.time_limit - (now - (settings.began or now))
    return replace(settings, time_limit=max(left / solves, 1e-3), began=now)
