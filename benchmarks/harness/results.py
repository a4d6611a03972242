"""What a section's run found, as it is kept in a JSON file."""

from pathlib import Path

from pydantic import BaseModel

RUNPLAN = "runplan"


class Outcome(BaseModel):
    """One method on one instance. A plan's totals are the checker's, not the plan's own."""

    seconds: float
    megabytes: float
    failure: str | None = None
    """Why nothing of it counts: a crash, a limit or an invalid plan."""
    required_weight: float | None = None
    score: float | None = None
    finish_minute: int | None = None
    bound: float | None = None
    required_met: bool = False

    @property
    def gap(self) -> float | None:
        if self.score is None or not self.bound:
            return None
        return max(0.0, 1 - self.score / self.bound)


class Row(BaseModel):
    instance: str
    group: str
    limit: float
    """Seconds."""
    known: dict[str, float] = {}
    outcomes: dict[str, Outcome] = {}
    """By method."""

    @property
    def ours(self) -> Outcome:
        return self.outcomes[RUNPLAN]

    def score(self, method: str) -> float:
        """0 for a failure, and for less required weight than the reference covers."""
        outcome = self.outcomes[method]
        enough = (outcome.required_weight or 0) >= self.known.get("required_weight", 0) - 1e-6
        return (outcome.score or 0) if enough else 0


class Results(BaseModel):
    setting: str
    """When, on what and with which versions."""
    expected: int
    """How many rows a finished run has."""
    rows: list[Row] = []

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.model_dump_json(indent=1, exclude_defaults=True) + "\n", "utf-8")

    @classmethod
    def load(cls, path: Path) -> "Results":
        return cls.model_validate_json(path.read_bytes())
