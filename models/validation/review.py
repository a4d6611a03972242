"""Everything that is wrong or doubtful in a campaign whose values are well formed."""

from typing import NamedTuple

from runplan.models.campaign import Campaign
from runplan.models.clock import Clock
from runplan.models.errors import Finding
from runplan.models.validation.names import unknown_names


class Review(NamedTuple):
    errors: tuple[Finding, ...]
    warnings: tuple[Finding, ...]


def review(campaign: Campaign, clock: Clock) -> Review:
    return Review(errors_in(campaign, clock), ())


def errors_in(campaign: Campaign, clock: Clock) -> tuple[Finding, ...]:
    """The errors alone, which are quicker to find."""
    return tuple(unknown_names(campaign))
