"""Old jobs in an edited campaign: which of today's runs each one is."""

from runplan.models.campaign import Campaign
from runplan.models.expansion import Expansion
from runplan.models.plan import Job, Plan
from runplan.models.runs import Run, token
from runplan.models.values import Parameters


def with_todays_parameters(plan: Plan, expansion: Expansion) -> Plan:
    """The plan with each job's `config` as today's campaign would write it, and its ids kept.

    A parameter that an experiment's runs did not have before is added at its default, and one
    that no longer matters is removed. A changed default is not applied: it makes other runs.
    """
    unused = _unused_defaults(plan.campaign, expansion)
    jobs = [_updated(job, plan.campaign, expansion, unused) for job in plan.jobs]
    if all(job is old for job, old in zip(jobs, plan.jobs, strict=True)):
        return plan
    return plan.model_copy(update={"jobs": _kept_apart(plan.jobs, jobs, expansion)})


def _unused_defaults(old: Campaign, expansion: Expansion) -> Parameters:
    """Old defaults of the parameters that the campaign no longer has anywhere."""
    gone = {k: v for k, v in old.defaults.items() if k not in expansion.campaign.defaults}
    for comparison in expansion.comparisons.values() if gone else ():
        designs = [comparison.design(name) for name in [None, *comparison.alternatives]]
        for parameters in (*designs, *comparison.arms, *comparison.across):
            for name in parameters:
                gone.pop(name, None)
    return gone


def _updated(job: Job, old: Campaign, expansion: Expansion, unused: Parameters) -> Job:
    variation = expansion.variation.get(job.experiment)
    if variation is None or (job.smoke and not job.config):
        return job
    defaults = expansion.campaign.defaults
    config = {
        name: value
        for name, value in job.config.items()
        if name in variation and not (name in unused and token(unused[name]) == token(value))
    }
    for name in [name for name in defaults if name not in config and name in variation]:
        config[name] = old.defaults.get(name, defaults[name])
    return job if config.keys() == job.config.keys() else job.model_copy(update={"config": config})


def _kept_apart(before: tuple[Job, ...], after: list[Job], expansion: Expansion) -> tuple[Job, ...]:
    """Where two old runs have become one, a run that has begun keeps the place.

    The other one's facts stay as they were: they are still charged, but are no run of today's.
    """
    owners: dict[Run, Parameters] = {}
    pairs = list(zip(before, after, strict=True))
    for old, job in sorted(pairs, key=lambda pair: (not pair[0].is_fact, pair[0] is not pair[1])):
        if run := expansion.run_of(job):
            owners.setdefault(run, old.config)
    jobs = []
    for old, job in pairs:
        run = expansion.run_of(job)
        if run is None or owners[run] == old.config:
            jobs.append(job)
        elif job.is_fact:
            jobs.append(old)
    return tuple(jobs)
