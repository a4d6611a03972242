"""A plan as a person reads it: the verdict, the claims, what is assumed, what to submit first."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType

from runplan.models.plan import Job, Plan
from runplan.solver.solve import Solved
from runplan.terminal import words
from runplan.terminal.claims import MOST_ROWS, claims_section
from runplan.terminal.layout import Hanging, heading, table
from runplan.terminal.verdict import verdict

__all__ = ["assumptions", "claims_section", "first_jobs", "plan_output", "verdict"]

FIRST_JOBS = 6


def plan_output(
    plan: Plan, unpaid: Solved | None, file: Path, *, every: bool = False
) -> list[RenderableType]:
    return [
        *verdict(plan, unpaid),
        *claims_section(plan, every=every),
        *assumptions(plan),
        *first_jobs(plan),
        "",
        *_next_steps(plan, file, grouped=not every and len(plan.claims) > MOST_ROWS),
    ]


def assumptions(plan: Plan) -> list[RenderableType]:
    """The figures behind the plan that the user neither stated nor measured."""
    lines = [Hanging(text, 2, 4) for text in _assumed(plan)]
    return [heading("Assumed, not measured"), *lines] if lines else []


def first_jobs(plan: Plan) -> list[RenderableType]:
    submitted = [job for job in plan.jobs if not job.is_fact and job.host is None]
    if not submitted:
        return []
    guests = Counter(job.host for job in plan.jobs if not job.is_fact)
    shown = submitted if len(submitted) <= FIRST_JOBS + 1 else submitted[:FIRST_JOBS]
    rows = [_job_row(plan, job, guests[job.id]) for job in shown]
    count = words.plural(len(submitted), "job")
    return [
        heading(
            f"Submit first: {len(shown)} of {count}" if shown != submitted else f"Submit {count}"
        ),
        table(rows, ["starts", "job", "on", "for"], "<<<>"),
    ]


def _job_row(plan: Plan, job: Job, guests: int) -> list[str]:
    label = words.job_label(job, plan.campaign.defaults)
    if guests:
        label += f", with {words.plural(guests, 'more run')} on its GPU"
    if job.experiment in plan.estimated and not job.smoke:
        length = f"~{words.duration(job.minutes)}"
    else:
        length = words.duration(job.minutes)
    where = f"{job.gpus} × {job.pool}" if job.pool else "no GPU"
    return [words.moment(plan.clock, job.start_minute), label, where, length]


def _assumed(plan: Plan) -> Iterator[str]:
    campaign = plan.campaign
    planned = [job for job in plan.jobs if not job.is_fact]
    used = {job.experiment for job in planned}
    if estimated := [name for name in plan.estimated if name in used]:
        yield (
            f"The times (~) of {words.listing(estimated, 4)} are estimated from a `workload`. "
            "Give `time` or a measured speed once the smoke test has run."
        )
    sharing = {job.experiment for job in planned if job.sharing}
    specs = {name: spec.share_gpu for name, spec in campaign.experiments.items() if name in sharing}
    slowdowns = {
        n: s.slowdown for n, s in specs.items() if s and "slowdown" not in s.model_fields_set
    }
    if slowdowns:
        yield (
            f"Runs of {words.listing(slowdowns, 4)} share GPUs, and take "
            f"{words.percent(max(slowdowns.values()))} longer for each other run on theirs. "
            "That is the default for `share_gpu.slowdown`."
        )
    pools = {job.pool for job in planned}
    for name, pool in campaign.pools.items():
        if pool.preemption and name in pools:
            text = f"Jobs on {name} are planned at their expected length, with preemptions."
            if "checkpoint" not in pool.preemption.model_fields_set:
                every = words.duration(pool.preemption.checkpoint.total_seconds() / 60)
                text += f" Resumable runs save every {every}, the default for `checkpoint`."
            yield text


def _next_steps(plan: Plan, file: Path, *, grouped: bool) -> Iterator[RenderableType]:
    yield Hanging(f"Wrote {file}." + " Add --all for a row for each claim." * grouped)
    steps = []
    if not plan.required_met:
        steps.append(["runplan why", "what would make the required claims fit"])
    elif plan.coverage < 1 - 1e-9:
        steps.append(["runplan why [CLAIM]", "what limits the plan, or one claim"])
    if plan.jobs:
        steps.append(["runplan risk", "the chance that it holds if times are off"])
        steps.append(["runplan export --to slurm", "job scripts to submit"])
    if steps:
        yield table(steps)
