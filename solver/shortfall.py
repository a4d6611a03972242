"""What a claim that is left out lacks, beside the claims that the plan covers."""

from runplan.solver.scheduling.draft import Draft


def shortfall(draft: Draft, index: int) -> str | None:
    """Arithmetic on its cheapest level, with no solve."""
    problem, schedule = draft.problem, draft.schedule
    demand = problem.demands[index]
    if waiting := [
        problem.demands[i].name for i in demand.prerequisites if draft.options[i] is None
    ]:
        return f"it waits for {waiting[0]}, which is not covered"
    if not demand.open:
        return None
    levels = [
        [
            task
            for task in problem.tasks_for(index, option, draft.trials)
            if task not in schedule.ends
        ]
        for option in demand.open
    ]
    tasks = min(levels, key=lambda tasks: sum(problem.prices[task] for task in tasks))
    for number, budget in enumerate(problem.budgets):
        costs = (
            [route.mean_least.get(number, 0) for route in problem.tasks[t].routes] for t in tasks
        )
        needed, left = sum(min(each, default=0) for each in costs), schedule.left(number)
        if needed > left:
            what = "in money" if budget.name == "money" else budget.name
            return (
                f"its cheapest level takes {_amount(needed)} {what}, and {_amount(left)} are left"
            )
    if demand.group and not tasks:
        return "its group is held at a scale that it does not have"
    return "no room was found for its runs before the deadline, within the limits"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{max(0, round(value, 2)):.3g}"
