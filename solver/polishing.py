"""The search on the ranks that come after the score: spending, stability and finishing soon."""

import math
from collections.abc import Iterator
from itertools import count, product

from runplan.solver.cpsat.scope import Scope
from runplan.solver.effort import Effort
from runplan.solver.problem import Route, Selection
from runplan.solver.ranking import BUDGET_OF
from runplan.solver.request import Rank
from runplan.solver.scheduling.draft import Draft
from runplan.solver.scheduling.orders import Orders, Style
from runplan.solver.scheduling.placer import Policy
from runplan.solver.scheduling.revision import build, routes_of, with_cheapest
from runplan.solver.scheduling.tidying import cheapened
from runplan.solver.workshop import Workshop
from runplan.solver.covering import log

_TINY = 25
_MOST_CPSAT_TASKS = 200
_WINDOW_TASKS = 50
_FRUITLESS_ORDERS = 40
_FRUITLESS_WINDOWS = 4
_PATIENCE = 1.0


class Polishing:
    def __init__(self, shop: Workshop, *, keeps_selection: bool, is_brief: bool) -> None:
        self.shop, self.problem, self.incumbent = shop, shop.problem, shop.incumbent
        self.keeps_selection, self.is_brief = keeps_selection, is_brief

    def run(self, rank: Rank, effort: Effort) -> None:
        if rank in BUDGET_OF:
            self._economize(rank, effort)
        elif rank is Rank.CHANGES:
            self._restore(effort)
        else:
            self._hasten(rank, effort)
        log(f"{effort.used():.2f}", rank, self.incumbent.standing[rank], self.incumbent.bound(rank))

    def _limits(self, rank: Rank) -> list[float]:
        """The budgets, cut to what the incumbent spends wherever an earlier rank counts that."""
        limits = [budget.limit for budget in self.problem.budgets]
        for earlier, floor in self.incumbent.floors(rank).items():
            if earlier in BUDGET_OF:
                limits[BUDGET_OF[earlier]] = min(limits[BUDGET_OF[earlier]], -floor)
        return limits

    def _economize(self, rank: Rank, effort: Effort) -> None:
        shop, incumbent = self.shop, self.incumbent
        if incumbent.is_proved(rank):
            return
        is_timed = Rank.FINISH in shop.ranking.before(rank)
        if not is_timed:
            self._spend_less(rank, effort)
        incumbent.offer(
            cheapened(
                incumbent.draft, BUDGET_OF[rank], self._limits(rank), effort, keeps_finish=is_timed
            )
        )
        if (
            not incumbent.is_proved(rank)
            and not self.is_brief
            and (not is_timed or self._is_tiny())
        ):
            self._solve_exactly(rank, effort)

    def _spend_less(self, rank: Rank, effort: Effort) -> None:
        """The cheapest selection and routes by the MILP, with as little margin as will schedule."""
        shop, incumbent = self.shop, self.incumbent
        floors, selections = incumbent.floors(rank), [incumbent.draft.selection]
        may_differ = all(incumbent.is_proved(r) for r in floors) or shop.selector.is_small
        if may_differ and not self.keeps_selection:
            shop.selector.aim(rank, floors)
            answer = shop.selector.best(effort.share(0.3).at_most(2), gap=1e-6)
            incumbent.prove(rank, floors, answer.bound)
            selections = list(dict.fromkeys(s for s in (answer.selection, *selections) if s))
        for selection in selections:
            low, high = 0.0, None
            for margin in (0.0, *(None for _ in range(7))):
                if incumbent.is_proved(rank) or effort.is_over():
                    return
                margin = (
                    margin
                    if margin is not None
                    else (low + high) / 2
                    if high
                    else max(0.004, 3 * low)
                )
                is_whole = self._try_routes(selection, rank, min(margin, 0.9), effort)
                log(f"{effort.used():.2f} spend", margin, is_whole, incumbent.standing[rank])
                if is_whole is not False and margin == 0:
                    break
                low, high = (margin, high) if is_whole is False else (low, margin)

    def _try_routes(
        self, selection: Selection, rank: Rank, margin: float, effort: Effort
    ) -> bool | None:
        """Whether the cheapest routes within the margin schedule; None if they would save nothing."""
        shop, budget = self.shop, BUDGET_OF[rank]
        margins = [margin] * len(self.problem.capacities)
        routes = shop.routes_for(selection, effort.share(0.5), saving=rank, margins=margins)
        spent = -self.incumbent.standing[rank] - shop.ranking.tolerance(rank)
        if (
            routes is None
            or sum(route.mean_least.get(budget, 0) for route in routes.values()) >= spent
        ):
            return None
        limits = self._limits(rank)
        limits[budget] = min(limits[budget], spent)
        tries = min(8, max(1, 1500 // max(1, len(routes))))
        draft, is_whole = shop.schedule(selection, routes, effort, tries=tries, limits=limits)
        if is_whole:
            draft.schedule.limits = [budget.limit for budget in self.problem.budgets]
            self.incumbent.offer(draft)
        return is_whole

    def _restore(self, effort: Effort) -> None:
        """Back to the previous plan's pools and order, as far as the money spent allows."""
        shop, incumbent = self.shop, self.incumbent
        if incumbent.is_proved(Rank.CHANGES):
            return
        selection, floors = incumbent.draft.selection, incumbent.floors(Rank.CHANGES)
        restored = shop.routes_for(
            selection, effort.share(0.5), saving=Rank.CHANGES, margins=shop.margins, floors=floors
        )
        for routes in filter(None, (restored, routes_of(incumbent.draft))):
            draft, is_whole = shop.schedule(
                selection, routes, effort, limits=self._limits(Rank.CHANGES)
            )
            if is_whole:
                incumbent.offer(draft)

    def _hasten(self, rank: Rank, effort: Effort) -> None:
        incumbent = self.incumbent
        if self._is_on_critical_path(rank) and not self._is_tiny():
            return
        is_stable = Rank.CHANGES in self.shop.ranking.before(rank)
        uses_cpsat = not self.is_brief and not is_stable
        if not is_stable:
            size = len(incumbent.draft.schedule.placed)
            self._reorder(
                rank,
                effort.share(0.7 if size > _MOST_CPSAT_TASKS else 0.2).at_most(
                    max(0.25, size / 400)
                ),
            )
        log(f"{effort.used():.2f} reordered", incumbent.standing[rank])
        if uses_cpsat and (self._is_tiny() or not self._is_on_critical_path(rank)):
            self._solve_exactly(rank, effort)

    def _is_tiny(self) -> bool:
        return len(self.problem.tasks) <= _TINY and not self.keeps_selection

    def _is_on_critical_path(self, rank: Rank) -> bool:
        """Whether this selection cannot end sooner, on this rank or given the one before."""
        draft, standing = self.incumbent.draft, self.incumbent.standing
        if rank is Rank.FINISH and standing.get(Rank.REQUIRED_FINISH) == standing[rank]:
            return True
        counted = (t for t in draft.users if rank is Rank.FINISH or self._is_required(draft, t))
        return (
            max((self.problem.tasks[t].earliest_end for t in counted), default=0) >= -standing[rank]
        )

    def _is_required(self, draft: Draft, task: int) -> bool:
        return any(self.problem.demands[demand].tier == 0 for demand in draft.users.get(task, ()))

    def _reorder(self, rank: Rank, effort: Effort) -> None:
        blank = Draft(self.problem, self.incumbent.draft.selection)
        blank.schedule.limits = self._limits(rank)
        fruitless = 0
        for order, policy in self._recipes(blank, rank, effort):
            draft = blank.copy()
            fruitless = (
                0
                if build(draft, order, policy, effort) and self.incumbent.offer(draft)
                else fruitless + 1
            )
            if fruitless > _FRUITLESS_ORDERS or effort.is_over() or self._is_on_critical_path(rank):
                return

    def _recipes(
        self, blank: Draft, rank: Rank, effort: Effort
    ) -> Iterator[tuple[list[int], Policy]]:
        """The orders that usually do best, then random ones, on present and on balanced routes."""
        shop, random = self.shop, self.shop.random
        choices: list[dict[int, Route]] = [routes_of(self.incumbent.draft)]
        orders = [Orders(blank, with_cheapest(blank, choices[0]))]
        for style in (Style.TIDY, Style.PACKED, Style.CRITICAL):
            yield orders[0].order(style, required_first=True), Policy(choices[0], orders[0].targets)
        if balanced := shop.routes_for(
            blank.selection,
            effort.share(0.3),
            floors=self.incumbent.floors(rank) or {Rank.SCORE: 0},
        ):
            choices.append(balanced)
            orders.append(Orders(blank, with_cheapest(blank, balanced)))
        for turn in count():
            if turn == 1:
                choices.append(routes_of(self.incumbent.draft))
                orders.append(Orders(blank, with_cheapest(blank, choices[-1])))
            for style, hasty in product((Style.CRITICAL, Style.PACKED, Style.WIDE), (True, False)):
                pick = random.randrange(len(choices)) if turn else -1
                order = orders[pick].order(
                    style,
                    required_first=not turn or random.random() < 0.8,
                    noise=random if turn else None,
                )
                yield (
                    order,
                    Policy(choices[pick], orders[pick].targets, hasty, eager=random.random() < 0.5),
                )

    def _solve_exactly(self, rank: Rank, effort: Effort) -> None:
        draft = self.incumbent.draft
        if self._is_tiny():
            self.shop.cpsat(Scope.everything(draft), rank, effort, _PATIENCE)
        elif len(draft.schedule.placed) <= _MOST_CPSAT_TASKS:
            self.shop.cpsat(Scope.timing(draft), rank, effort, _PATIENCE)
        elif not (self.problem.is_entangled or self.problem.coupled):
            self._solve_windows(rank, effort)

    def _solve_windows(self, rank: Rank, effort: Effort) -> None:
        """Large neighbourhood search: the tasks that decide the rank move, with some around them."""
        fruitless = 0
        while fruitless < _FRUITLESS_WINDOWS and not effort.is_over():
            before = self.incumbent.standing[rank]
            self.shop.cpsat(
                Scope.timing(self.incumbent.draft, self._window(rank)), rank, effort.at_most(0.3)
            )
            gain = self.incumbent.standing[rank] - before
            fruitless = 0 if gain > 1e-3 * abs(before) else fruitless + 1

    def _window(self, rank: Rank) -> frozenset[int]:
        draft, random = self.incumbent.draft, self.shop.random
        placed = {t: p for t, p in draft.schedule.placed.items() if self.problem.tasks[t].run}
        moment = -self.incumbent.standing[rank]
        if rank in BUDGET_OF:
            dear = [p for p in placed.values() if p.route.least.get(BUDGET_OF[rank])]
            moment = random.choice(dear).end if dear else math.inf

        def distance(task: int) -> float:
            start, end = placed[task].start, placed[task].end
            return (moment - end if end <= moment else 3 * max(1, start - moment)) * random.uniform(
                0.5, 1.5
            )

        return frozenset(sorted(placed, key=distance)[:_WINDOW_TASKS])
