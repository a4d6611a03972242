"""A project scheduling instance as a campaign whose finish is the makespan."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psplib import ProjectInstance


def project_campaign(project: "ProjectInstance") -> dict[str, Any]:
    """One period is one minute. Campaigns have no jobs of length 0, so the dummies go."""
    real = [index for index in range(project.num_activities) if not _is_dummy(project, index)]
    successors = {index: set(_real_successors(project, index)) for index in real}
    experiments = {
        job_name(index): {
            "modes": [
                {"gpus": 0, "time": f"{mode.duration}m", "uses": _uses(mode.demands)}
                for mode in project.activities[index].modes
            ],
            "after": [job_name(other) for other in real if index in successors[other]],
        }
        for index in real
    }
    in_series = sum(max(mode.duration for mode in job.modes) for job in project.activities)
    last = [job_name(index) for index in real if not successors[index]]
    return {
        "deadline": f"{in_series}m",
        "resources": {
            f"r{number}": {"at_once" if resource.renewable else "total": resource.capacity}
            for number, resource in enumerate(project.resources, 1)
        },
        "experiments": experiments,
        "claims": {"project": {"priority": "required", "needs": last}},
    }


def job_name(index: int) -> str:
    return f"job{index + 1}"


def _uses(demands: list[int]) -> dict[str, int]:
    return {f"r{number}": amount for number, amount in enumerate(demands, 1) if amount}


def _is_dummy(project: "ProjectInstance", index: int) -> bool:
    return not any(mode.duration or any(mode.demands) for mode in project.activities[index].modes)


def _real_successors(project: "ProjectInstance", index: int) -> Iterator[int]:
    for successor in project.activities[index].successors:
        if _is_dummy(project, successor):
            yield from _real_successors(project, successor)
        else:
            yield successor
