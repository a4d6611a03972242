"""A plan's runs, grouped by experiment and hardware, with the time that one takes."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from runplan.models.plan import Job
from runplan.models.runs import Run
from runplan.reports.digest import Digest
from runplan.terminal import words


class Hardware(NamedTuple):
    pool: str | None
    gpus: int
    sharing: int = 1

    def words(self, digest: Digest) -> str:
        """`8 × H100-SXM`."""
        if not self.gpus:
            return "no GPU"
        shared = f", shared by up to {self.sharing} runs" * (self.sharing > 1)
        return f"{self.gpus} × {gpu_model(digest, self.pool)}{shared}"


@dataclass(frozen=True)
class RunGroup:
    experiment: str
    hardware: Hardware
    """That of a run's last job."""
    minutes: tuple[int, ...]
    """Of each run, over all its jobs and shards."""
    jobs: int
    gpu_hours: float

    def time_words(self, say: Callable[[float], str] = words.duration) -> str:
        """`10h`, or `10h (2h to 12h)`: the median, and the range if there is one."""
        figures = statistics.median_low(self.minutes), min(self.minutes), max(self.minutes)
        median, least, most = map(say, figures)
        return median if least == most else f"{median} ({least} to {most})"


def gpu_model(digest: Digest, name: str | None) -> str:
    pool = digest.campaign.pools.get(name or "")
    return pool.gpu if pool and pool.gpu else f"GPU of {name}" if name else "GPU"


def run_groups(digest: Digest, runs: Iterable[Run]) -> list[RunGroup]:
    """In the order of the campaign's experiments."""
    wholes: dict[Run, list[Job]] = defaultdict(list)
    for run in runs:
        wholes[run._replace(shard=None)] += (digest.plan.jobs[i] for i in digest.attempts[run])
    groups: dict[tuple[str, Hardware], list[list[Job]]] = defaultdict(list)
    for run, jobs in wholes.items():
        last = jobs[-1]
        gpus = last.gpus or int(last.host is not None)
        groups[run.experiment, Hardware(last.pool, gpus, last.sharing or 1)].append(jobs)
    order = {name: index for index, name in enumerate(digest.campaign.experiments)}
    return [
        RunGroup(
            experiment,
            hardware,
            tuple(sum(job.minutes for job in jobs) for jobs in members),
            sum(map(len, members)),
            math.fsum(job.gpu_hours for jobs in members for job in jobs),
        )
        for (experiment, hardware), members in sorted(groups.items(), key=lambda g: order[g[0][0]])
    ]
