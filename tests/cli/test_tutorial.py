"""docs/tutorial.md, followed from top to bottom, prints what it shows."""

import re
import shlex
from pathlib import Path

from tests.support import REPOSITORY, run_cli

PAGE = (REPOSITORY / "docs/tutorial.md").read_text(encoding="utf-8")
SOLVING = ("plan", "whatif", "replan")


def comparable(text: str) -> str:
    """Without what depends on the day, or on which of two equally good orders was found."""
    undated = re.sub(r"\d+ [A-Z][a-z]{2}$|(?<=to add, ).*", "", text, flags=re.MULTILINE)
    return " ".join(undated.split())


def follow(session: str) -> None:
    for step in re.split(r"(?m)^\$ runplan ", session)[1:]:
        line, shown = step.split("\n", 1)
        arguments = shlex.split(line)
        quick = ("--work-limit", 0.5, "--workers", 1) if arguments[0] in SOLVING else ()
        outcome = run_cli(*arguments, *quick)
        assert (outcome.code, outcome.stderr) == (0, ""), line
        for passage in shown.split("...\n"):
            assert comparable(passage) in comparable(outcome.stdout), line


def add_line(diff: str, file: Path) -> None:
    above, added = (line[1:] for line in diff.splitlines(keepends=True))
    file.write_text(file.read_text("utf-8").replace(above, above + added), "utf-8")


def test_the_tutorial_works_as_it_is_written(folder: Path) -> None:
    for prose, language, block in re.findall(r"(.*?)```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        named = re.findall(r"`(\w+\.(?:csv|yaml))`", prose)
        if language == "console":
            follow(block)
        elif language == "diff":
            add_line(block, Path(named[-1]))
        else:
            Path(named[-1]).write_text(block, "utf-8")
    retry = Path("plan/jobs/train.head=mlp.jitter=false.width=1.s1.sh").read_text("utf-8")
    assert "python train.py --jitter false --head mlp --width 1 --seed 1" in retry
