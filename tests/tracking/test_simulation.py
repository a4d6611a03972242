"""The simulated cluster of the benchmarks, and re-plans from its ledgers."""

import pytest

from benchmarks.cluster import Cluster, Luck
from benchmarks.replanning import a_third_done
from benchmarks.simulation import Ending, play_fixed
from tests.tracking.stories import HOUR, long_run, pipeline, planned, replanned, seeds

CERTAIN = Luck(0, uncertainty=1, spread=1, failure_rate=0)


class HalfAsLongAgain(Luck):
    def factor(self, run):
        return 1.5


@pytest.mark.parametrize("campaign", [pipeline(smoke=True), long_run()])
def test_with_no_surprises_the_cluster_keeps_to_the_plan(campaign):
    plan = planned(campaign)
    cluster = Cluster(plan, CERTAIN)
    cluster.run(plan.jobs, cluster.horizon)
    assert {(a.job.id, a.start, a.end) for a in cluster.attempts} == {
        (job.id, job.start_minute, job.end_minute) for job in plan.jobs
    }


@pytest.mark.parametrize("limit", [{"budget": {"gpu_hours": 40}}, {"deadline": "40h"}])
def test_a_fixed_plan_is_scored_on_the_runs_that_ended_within_the_limits(limit):
    plan = planned(seeds("1..4", **limit))
    # Two runs of 15 hours fit, and are worth (2/3) / (4/5) of the claim.
    found = play_fixed(plan, plan.jobs, HalfAsLongAgain(0, failure_rate=0))
    assert found == Ending(pytest.approx(5 / 6), required_met=True)


def test_a_third_is_counted_in_gpu_hours():
    assert a_third_done(planned(seeds(3))) == 10 * HOUR


@pytest.mark.parametrize("seed", range(3))
def test_replans_from_partial_ledgers_account_for_every_hour_of_an_unlucky_campaign(seed):
    experiments = {
        "pre": {"time": "20h", "resumable": True, "seeded": False},
        "train": {"time": "4h", "after": "pre"},
    }
    pools = {"lab": {"gpus": 2, "max_time": "12h", "queue_wait": "10m"}}
    plan = planned(seeds(4, experiments=experiments, pools=pools, smoke=True))
    cluster, since = Cluster(plan, Luck(seed, failure_rate=0.3)), 0
    for now in (10, 25, 40, 200):
        cluster.run(plan.jobs, now * HOUR)
        plan, since = replanned(plan, cluster.ledger(since * HOUR).entries, now).plan, now
    assert (plan.required_met, plan.facts) == (True, plan.jobs)
    assert plan.gpu_hours == pytest.approx(sum(a.end - a.start for a in cluster.attempts) / HOUR)
