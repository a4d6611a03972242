"""Limits on GPU time that the scheduler enforces, and which of them binds a pool."""

from collections.abc import Sequence

from runplan.models.errors import Finding, InputError
from runplan.models.pools import Pool
from runplan.models.values import Frozen


class Quota(Frozen):
    """A limit on GPU time that the scheduler enforces."""

    holder: str
    """`account lab`, `user tomas` or `qos grant`."""
    account: str | None = None
    inherited_by: tuple[str, ...] = ()
    """The accounts below it, whose jobs count against it too."""
    user: str | None = None
    qos: str | None = None
    partition: str | None = None
    gpu_type: str | None = None
    """It counts only this type of GPU."""
    gpu_hours: float
    used_gpu_hours: float | None = None
    """By everyone who shares it, as the scheduler counts it. Only `sshare` tells."""

    @property
    def left_gpu_hours(self) -> float:
        return max(0.0, self.gpu_hours - (self.used_gpu_hours or 0))


def tightest(quotas: Sequence[Quota], pool: Pool, user: str | None = None) -> Quota | None:
    """The quota with the least left among those that the pool's jobs count against.

    A pool that names no account or QOS takes the only one that has a limit.
    """
    shared = [quota for quota in quotas if quota.user in (None, user)]
    account = pool.account or _only({quota.account for quota in shared}, "account")
    qos = pool.qos or (None if account else _only({quota.qos for quota in shared}, "qos"))
    binding = [
        quota
        for quota in shared
        if (quota.account in (None, account) or account in quota.inherited_by)
        and quota.qos in (None, qos)
        and quota.partition in (None, pool.partition)
        and quota.gpu_type in (None, pool.gres)
    ]
    return min(binding, key=lambda quota: quota.left_gpu_hours, default=None)


def _only(names: set[str | None], key: str) -> str | None:
    known = sorted(filter(None, names))
    if len(known) > 1:
        raise InputError(
            Finding(
                f"there are quotas for {', '.join(known)}, and the pool does not say which it uses",
                fix=f"set the pool's `{key}`",
            )
        )
    return known[0] if known else None
