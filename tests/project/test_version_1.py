"""Files that version 1 wrote or accepted keep their meaning in every later release."""

import json
from pathlib import Path

import runplan
from runplan.files import plan_data
from tests.support import needs_shared, second_opinion

CAMPAIGN = Path(__file__).parent / "fixtures/campaign-v1.yaml"
PLAN = Path(__file__).parent / "fixtures/plan-v1.json"


def test_the_plan_is_valid_for_the_campaign_file_and_for_its_own_copy() -> None:
    for checked in (runplan.check(CAMPAIGN, plan=PLAN), runplan.check(plan=PLAN)):
        assert (checked.errors, checked.faults) == ((), ())


def test_every_key_of_the_plan_is_still_written_with_the_same_value() -> None:
    old, new = json.loads(PLAN.read_text()), plan_data(runplan.load_plan(PLAN))
    for rows in ("claims", "jobs"):
        for old_row, new_row in zip(old.pop(rows), new[rows], strict=True):
            assert old_row.items() <= new_row.items()
    assert old.items() <= new.items()


@needs_shared
def test_a_second_opinion_accepts_the_pair() -> None:
    assert second_opinion(CAMPAIGN, PLAN) == []
