"""The examples in docs/explaining.md work as they are written."""

import re
import shlex
from pathlib import Path

from tests.support import REPOSITORY, run_cli


def test_the_examples_run(folder: Path) -> None:
    page = (REPOSITORY / "docs/explaining.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL))
    for line in blocks["sh"].splitlines():
        limit = [] if "init" in line else ["--work-limit", "1", "--workers", "1"]
        assert run_cli(*shlex.split(line)[1:], *limit).code == 0, line
    names: dict[str, object] = {}
    exec(blocks["python"], names)
    assert "curve" in names
