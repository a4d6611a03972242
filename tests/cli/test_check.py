import json
from pathlib import Path

import pytest

import runplan
from tests.support import make_campaign, run_cli, write_campaign

PLAN = Path("plan/plan.json")

pytestmark = pytest.mark.usefixtures("folder")


def planned(*flags: str) -> None:
    write_campaign(make_campaign(budget={"gpu_hours": 10}))
    assert run_cli("plan", "--work-limit", "1", *flags).code == 0


def test_a_clean_campaign() -> None:
    write_campaign(make_campaign())
    assert run_cli("check").text == "campaign (1 claim, 1 experiment, 1 pool): no errors"
    assert run_cli("check", "--json").json == {
        "ok": True,
        "errors": [],
        "warnings": [],
        "faults": [],
    }


def test_all_errors_come_together_with_their_places() -> None:
    Path("campaign.yaml").write_text(
        "deadline: 3d\n"
        "pools: {lab: {gpus: 1}}\n"
        "experiments: {train: {time: 5}}\n"
        "claims: {main: {needs: train, seed: 3}}\n"
    )
    outcome = run_cli("check", "--json")
    places = [(error["file"], error["line"], error["key"]) for error in outcome.json["errors"]]
    assert outcome.code == 2
    assert places == [
        ("campaign.yaml", 3, "experiments.train.time"),
        ("campaign.yaml", 4, "claims.main.seed"),
    ]
    assert len(runplan.check("campaign.yaml").errors) == 2


def test_every_warning_is_shown_and_none_fails_the_check() -> None:
    spare = {f"spare{number}": {"time": "1h"} for number in range(20)}
    write_campaign(make_campaign(experiments={"train": {"time": "1h"}, **spare}))
    outcome = run_cli("check")
    assert outcome.code == 0
    assert all(name in outcome.stderr for name in spare)


def test_a_plan_is_verified_and_a_false_total_is_a_fault() -> None:
    planned()
    assert "The plan (1 job): valid" in run_cli("check").text
    PLAN.write_text(json.dumps(json.loads(PLAN.read_text()) | {"gpu_hours": 1}))
    outcome = run_cli("check", "--plan", "plan", "--json")
    assert (outcome.code, outcome.json["ok"], len(outcome.json["faults"])) == (2, False, 1)


def test_a_plan_is_held_to_the_campaign_that_is_named_and_else_to_its_own() -> None:
    planned()
    write_campaign(make_campaign(budget={"gpu_hours": 1}))
    assert run_cli("check", "campaign.yaml", "--plan", PLAN).code == 2
    own = run_cli("check", "--plan", PLAN)
    assert own.code == 0
    assert (
        "campaign.yaml: the campaign has changed since this plan was made (in budget)" in own.text
    )


def test_comments_and_the_plans_own_overrides_are_no_change() -> None:
    planned("--set", "budget.gpu_hours=+50%")
    Path("campaign.yaml").write_text("# A note.\n" + Path("campaign.yaml").read_text())
    assert run_cli("check", "--plan", PLAN).stderr == ""


def test_the_campaign_file_is_found_from_another_folder(monkeypatch: pytest.MonkeyPatch) -> None:
    write_campaign(make_campaign(), Path("paper.yaml"))
    run_cli("plan", "paper.yaml", "--work-limit", "1")
    write_campaign(make_campaign(deadline="5d"), Path("paper.yaml"))
    monkeypatch.chdir("plan")
    assert "paper.yaml: the campaign has changed" in run_cli("check", "--plan", "plan.json").text


def test_a_fault_that_comes_of_a_missing_override_says_so() -> None:
    planned("--set", "experiments.train.time=1h")
    outcome = run_cli("check", "campaign.yaml", "--plan", PLAN)
    assert "made with `--set experiments.train.time=1h`" in outcome.text
    repeated = ["experiments.train.time=1h"]
    assert runplan.check("campaign.yaml", plan=PLAN, overrides=repeated).ok


def test_a_plan_that_was_edited_amiss_is_described_with_a_warning() -> None:
    planned()
    assert "fails its check" not in run_cli("status").stderr
    PLAN.write_text(json.dumps(json.loads(PLAN.read_text()) | {"score": 99}))
    outcome = run_cli("status")
    assert (outcome.code, "fails its check" in outcome.stderr) == (0, True)


def test_limits_at_their_largest_are_not_raised_past_it() -> None:
    overrides = ["budget.gpu_hours=1e15", "pools.lab.gpus=10000000", "deadline=1m"]
    flags = [word for override in overrides for word in ("--set", override)]
    planned()
    assert run_cli("plan", "--work-limit", 1, *flags).code == 3


def test_a_damaged_plan_is_refused() -> None:
    planned()
    PLAN.write_text(PLAN.read_text()[:200])
    outcome = run_cli("check", "--plan", PLAN)
    assert outcome.code == 2
    assert "damaged" in outcome.text
