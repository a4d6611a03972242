"""The solver's one entry: a valid campaign in, a verified plan out."""

from dataclasses import dataclass

from runplan.models.campaign import Campaign
from runplan.models.plan import Plan
from runplan.solver.request import Goal, Rank, Settings, Situation


@dataclass(frozen=True)
class Solved:
    plan: Plan
    proved: frozenset[Rank]
    """The ranks on which no plan that ties on the earlier ones does better."""
    unmet: tuple[str, ...]
    """Pinned and `must_cover` claims that the plan lacks. Impossible if PINNED is proved."""


def solve(
    campaign: Campaign,
    settings: Settings | None = None,
    situation: Situation | None = None,
    goal: Goal | None = None,
) -> Solved:
    raise NotImplementedError
