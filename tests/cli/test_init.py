import json
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

import runplan
from runplan.scenarios.examples import example_names, example_text
from tests.support import run_cli

CAMPAIGN = Path("campaign.yaml")

pytestmark = pytest.mark.usefixtures("folder")


def test_the_blank_campaign_plans_as_it_stands_with_no_warning() -> None:
    assert run_cli("init").code == 0
    outcome = run_cli("plan", "--work-limit", "1")
    assert (outcome.code, outcome.stderr) == (0, "")


def test_the_blank_campaigns_commented_keys_are_valid_too() -> None:
    text = runplan.init().file.read_text()
    for key in (
        "timezone",
        "money",
        "gpu",
        "max_time",
        "queue_wait",
        "changes",
        "cloud",
        "resumable",
    ):
        assert f"# {key}:" in text
        text = text.replace(f"# {key}:", f"{key}:")
    CAMPAIGN.write_text(text)
    assert list(runplan.load(CAMPAIGN).pools) == ["lab", "cloud"]


def test_the_first_line_points_to_a_schema_that_accepts_the_file() -> None:
    file = runplan.init("paper/campaign.yaml").file
    pointer = file.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    validator = jsonschema.Draft202012Validator(json.loads((file.parent / pointer).read_text()))
    data = YAML(typ="safe").load(file)
    assert validator.is_valid(data)
    assert not validator.is_valid(data | {"dedline": "3d"})


@pytest.mark.parametrize("name", example_names())
def test_each_example_is_written_whole(name: str) -> None:
    assert run_cli("init", "--example", name, "--json").json["file"] == "campaign.yaml"
    assert CAMPAIGN.read_text(encoding="utf-8").endswith(example_text(name))


def test_a_file_is_replaced_only_by_force() -> None:
    CAMPAIGN.write_text("mine")
    assert (run_cli("init").code, CAMPAIGN.read_text()) == (2, "mine")
    assert run_cli("init", "--force").code == 0
    assert "claims:" in CAMPAIGN.read_text()


def test_a_draft_takes_its_limits_from_the_flags() -> None:
    Path("runs.csv").write_text("name,priority,gpu hours\nmain result,must,12\n")
    flags = ["--deadline", "9d", "--gpus", "3", "--gpu-hours", "70"]
    assert run_cli("init", "--from", "runs.csv", *flags).code == 0
    campaign = runplan.load(CAMPAIGN)
    assert (campaign.deadline, campaign.budget.gpu_hours) == ("9d", 70)
    assert [pool.gpus for pool in campaign.pools.values()] == [3]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--example", "frist"], "did you mean `first`"),
        (["--example", "first", "--from", "runs.csv"], "not both"),
        (["--gpus", "3"], "--from"),
        (["--from", "absent.csv"], "absent.csv"),
        (["runs.csv", "--from", "runs.csv", "--force"], "no name for the YAML file"),
    ],
)
def test_bad_input_writes_nothing(folder: Path, arguments: list[str], cause: str) -> None:
    Path("runs.csv").write_text("mine")
    outcome = run_cli("init", *arguments)
    assert outcome.code == 2
    assert cause in outcome.text
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("runs.csv", "mine")]
