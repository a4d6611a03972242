"""Names that refer to nothing, and experiments that wait for themselves."""

from collections.abc import Collection, Iterable, Iterator

from runplan.models.campaign import Campaign
from runplan.models.errors import Finding, KeyPath, suggest


def unknown_names(campaign: Campaign) -> Iterator[Finding]:
    for name, spec in campaign.experiments.items():
        yield from _among(
            "experiment", spec.after, campaign.experiments, ("experiments", name, "after")
        )
    for name, claim in campaign.claims.items():
        yield from _among(
            "experiment", claim.needs, campaign.experiments, ("claims", name, "needs")
        )


def _among(
    kind: str, names: Iterable[str], known: Collection[str], key: KeyPath
) -> Iterator[Finding]:
    for name in names:
        if name not in known:
            yield Finding(f"unknown {kind} `{name}`", key, suggest(name, known))
