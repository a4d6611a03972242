"""Whether a set of runs fits, judged by totals and the longest chain. Only a plan settles it."""

import math
from collections.abc import Collection, Iterator
from graphlib import TopologicalSorter
from typing import NamedTuple

from runplan.models.calendars import periods, pool_sizes
from runplan.models.campaign import Campaign
from runplan.models.clock import Clock
from runplan.models.expansion import Expansion, Trials
from runplan.models.pools import Pool
from runplan.models.runs import Changes, Run
from runplan.models.values import whole_minutes
from runplan.models.ways import smoke_size, ways_of

_SLACK = 1e-6


class Supply(NamedTuple):
    gpu_hours: float
    """The work that the campaign's limits allow, in GPU-hours at speed 1, less the reserve."""
    limits: tuple[str, ...]
    """The keys that hold it there."""


def supply(campaign: Campaign, clock: Clock) -> Supply:
    hours, money = (
        _usable(campaign, x) for x in (campaign.budget.gpu_hours, campaign.budget.money)
    )
    # Scarce hours go furthest on the fastest pool, and scarce money on the cheapest.
    by_speed = sorted(campaign.pools.items(), key=lambda item: -item[1].speed)
    by_price = sorted(by_speed, key=lambda item: item[1].price / item[1].speed)
    return max(_filled(campaign, clock, pools, hours, money) for pools in (by_speed, by_price))


def _usable(campaign: Campaign, limit: float | None) -> float:
    return math.inf if limit is None else limit * (1 - campaign.reserve)


def _filled(
    campaign: Campaign, clock: Clock, pools: list[tuple[str, Pool]], hours: float, money: float
) -> Supply:
    work, limits = 0.0, []
    units = {
        name: _usable(
            campaign, sum(p.units for p in periods(grants, clock, campaign.horizon(clock)))
        )
        for name, grants in campaign.allowances.items()
    }
    for name, pool in pools:
        rates = {allowance: rate for allowance, rate in pool.billing.rates.items() if rate}
        caps = {
            "budget.gpu_hours": hours,
            "budget.money": money / pool.price if pool.price else math.inf,
            f"pools.{name}.gpu_hours": _usable(campaign, pool.gpu_hours),
            "deadline": _room(pool, clock, campaign.horizon(clock)),
        }
        caps |= {f"allowances.{key}": units[key] / rate for key, rate in rates.items()}
        limit, taken = min(caps.items(), key=lambda cap: cap[1])
        hours, money = hours - taken, money - taken * pool.price
        units |= {key: units[key] - taken * rate for key, rate in rates.items()}
        work += taken * pool.speed
        limits.append(limit)
    return Supply(work, tuple(dict.fromkeys(limits)))


def _room(pool: Pool, clock: Clock, horizon: int) -> float:
    steps = [step for step in pool_sizes(pool, clock) if step[0] < horizon]
    ends = [*(minute for minute, _ in steps[1:]), horizon]
    return sum((end - start) * gpus for (start, gpus), end in zip(steps, ends, strict=False)) / 60


def obstacles(
    expansion: Expansion, clock: Clock, runs: Collection[Run], gpu_hours: float, trials: Trials
) -> Iterator[str]:
    """Each reason why these runs, which take these GPU-hours, do not fit."""
    campaign, kinds = expansion.campaign, {(run.experiment, run.changes): run for run in runs}
    settings = {kind: expansion.settings(*kind) for kind in kinds}
    tested = {name for (name, _), spec in settings.items() if spec.gpus}
    sizes = filter(None, (smoke_size(expansion, name) for name in tested))
    smoke = sum(gpus * minutes / 60 for gpus, minutes in sizes)
    if (over := gpu_hours + smoke - supply(campaign, clock).gpu_hours) > _SLACK:
        yield f"{over:,.{0 if over >= 100 else 1}f} GPU-hours too many, smoke tests included"
    specs = (settings[run.experiment, run.changes] for run in runs)
    fees = sum(spec.money / spec.shards for spec in specs)
    if fees > _usable(campaign, campaign.budget.money) + _SLACK:
        yield f"the runs' own `money`, {fees:,.0f}, is over the budget"
    shortest = {kind: _shortest(expansion, clock, run) for kind, run in kinds.items()}
    if homeless := sorted({kind[0] for kind, length in shortest.items() if length == math.inf}):
        yield f"no pool has the GPUs, memory or `max_time` for a run of {', '.join(homeless)}"
    elif (chain := _longest_chain(expansion, runs, shortest, trials)) > campaign.horizon(clock):
        left = campaign.horizon(clock)
        yield f"the longest chain of runs takes {chain / 60:,.1f}h, and {left / 60:,.1f}h are left"


def _shortest(expansion: Expansion, clock: Clock, run: Run) -> float:
    campaign, lengths = expansion.campaign, []
    for way in ways_of(expansion, run):
        if way.pool:
            pool = campaign.pools[way.pool]
            is_too_long = pool.max_time is not None and way.minutes > whole_minutes(pool.max_time)
            if is_too_long and not campaign.experiments[run.experiment].resumable:
                continue
            if way.gpus > max(gpus for _, gpus in pool_sizes(pool, clock)):
                continue
        lengths.append(way.minutes)
    return min(lengths, default=math.inf)


def _longest_chain(
    expansion: Expansion,
    runs: Collection[Run],
    shortest: dict[tuple[str, Changes], float],
    trials: Trials,
) -> float:
    graph = {run: [p for p in expansion.parents(run, trials) if p in runs] for run in runs}
    ends: dict[Run, float] = {}
    for run in TopologicalSorter(graph).static_order():
        wait = whole_minutes(expansion.campaign.experiments[run.experiment].wait)
        readies = (ends[p] + wait * (p.experiment != run.experiment) for p in graph[run])
        ends[run] = max(readies, default=0) + shortest[run.experiment, run.changes]
    return max(ends.values(), default=0)
