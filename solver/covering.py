"""The search on a rank that the selection decides: propose, schedule, and learn from failures."""

import math

from runplan.solver.cpsat.scope import Scope
from runplan.solver.effort import Effort
from runplan.solver.problem import Selection
from runplan.solver.ranking import coverage
from runplan.solver.request import Rank
from runplan.solver.scheduling.draft import Draft
from runplan.solver.scheduling.profile import Profile
from runplan.solver.selection.bundles import families_of
from runplan.solver.selection.prover import Prover
from runplan.solver.selection.swaps import SwapSearch
from runplan.solver.workshop import Workshop

_TINY = 40
"""So few candidate tasks go into one CP-SAT model at once."""
_MOST_CPSAT_TASKS = 250
_SCHEDULED_PER_PROPOSAL = 2500
_FIRST_NEIGHBOURHOOD = 40
_WIDE_GAP = 0.02
import os, sys


def log(*a):
    if os.environ.get("LOG"):
        print(*a, file=sys.stderr)


class Covering:
    def __init__(
        self, shop: Workshop, rank: Rank, effort: Effort, enough: float, gap: float
    ) -> None:
        """It stops within `gap` of the bound, or once the bound is no more than `enough`."""
        self.shop, self.rank, self.effort, self.enough, self.gap = shop, rank, effort, enough, gap
        self.problem, self.incumbent = shop.problem, shop.incumbent
        self.floors = self.incumbent.floors(rank)
        self._tried: set[Selection] = set()
        self._unscheduled: list[Selection] = []
        self._neighbourhood = _FIRST_NEIGHBOURHOOD
        self._cpsat_slice = 1.0
        self._is_exhausted = False

    def is_settled(self) -> bool:
        incumbent, rank = self.incumbent, self.rank
        is_close = incumbent.is_proved(rank) or incumbent.gap(rank) <= self.gap
        return is_close or incumbent.bound(rank) <= self.enough

    def _is_done(self) -> bool:
        is_outdated = self.shop.ranking.compare(self.incumbent.standing, self.floors) > 0
        return self.is_settled() or self.effort.is_over() or is_outdated or self._is_exhausted

    def run(self) -> None:
        if self._is_done():
            return
        selector, effort = self.shop.selector, self.effort
        log(
            effort.used(),
            "built",
            self.rank,
            selector.program.size,
            self.incumbent.standing[self.rank],
        )
        selector.aim(self.rank, self.floors)
        relaxed = selector.relax(effort.share(0.5))
        self.incumbent.prove(self.rank, self.floors, relaxed.bound)
        log(effort.used(), "lp", relaxed.bound)
        if self._is_done():
            return
        beside = self.shop.workers > 1 and not effort.is_counted
        prover = Prover(selector, self.incumbent.standing[self.rank], effort, beside=beside)
        try:
            self._search(prover, relaxed.selection)
        finally:
            self.incumbent.prove(self.rank, self.floors, prover.close())

    def _search(self, prover: Prover, relaxed: Selection | None) -> None:
        self._families = families_of(self.problem, self.shop.selector.model.bundles)
        self._swaps = SwapSearch.of(
            self.shop.selector.model, self.shop.ranking, self.rank, self.shop.seed
        )
        patience = min(0.3, self.effort.left() / 10) if self.shop.selector.is_small else 0
        rounds = 0
        while not self._is_done():
            rounds += 1
            bound, found = prover.poll(patience)
            self.incumbent.prove(self.rank, self.floors, bound)
            patience = 0
            if (
                found is not None
                and not self._is_done()
                and (prover.is_done or not any(self.shop.margins))
            ):
                log(self.effort.used(), "prover", bound, prover.is_done)
                self._realise(found, tries=3 if prover.is_done else 1)
            if self._is_done():
                return
            if (
                self._swaps
                and rounds > 1
                and not prover.is_done
                and self.incumbent.gap(self.rank) > _WIDE_GAP
            ):
                if self._swap():
                    continue
            is_stuck = not self._propose(prover.is_done, first=rounds == 1)
            is_due = is_stuck or len(self.problem.tasks) <= _TINY or rounds % 8 == 0
            if self._unscheduled and is_due and not self._is_done():
                self._ask_cpsat()
            elif is_stuck:
                patience = 0.05
                self._is_exhausted = prover.is_done
            self.effort.charge(1e-3)

    def _swap(self) -> bool:
        """A turn of the local search. True if it is doing the work, so that it should go on."""
        assert self._swaps is not None
        before = self.incumbent.standing[self.rank]
        found = self._swaps.search(
            self.incumbent.draft, self.shop.margins, self.effort.at_most(0.5)
        )
        fits = found is None or self._realise(found)
        log(self.effort.used(), "swap", fits, self.incumbent.standing[self.rank])
        return fits and (
            self.incumbent.standing[self.rank] > before or self.shop.random.random() < 0.9
        )

    def _propose(self, is_quick: bool, *, first: bool) -> bool:
        """Solves the MILP with margins, in whole or in part. False if it has nothing left to give."""
        selector, margins, demands = (
            self.shop.selector,
            self.shop.margins,
            len(self.problem.demands),
        )
        above, began = self.incumbent.standing[self.rank], self.effort.used()
        allowed = max(0.5, 3e-5 * len(self.problem.tasks))
        is_whole = self._neighbourhood >= demands and (len(self._families) > 1 or is_quick or first)
        if is_whole:
            answer = selector.best(self.effort.at_most(allowed * 2), margins=margins, above=above)
        else:
            around, free = (
                self._dive()
                if first
                or self.incumbent.gap(self.rank) > _WIDE_GAP > self.shop.random.random() / 25
                else self._near()
            )
            answer = selector.best(
                self.effort.at_most(allowed), margins=margins, around=around, free=free, above=above
            )
        quick = answer.is_solved and self.effort.used() - began < allowed / 2
        self._neighbourhood = min(
            demands,
            max(8, round(self._neighbourhood * (1.2 if quick else 1 if answer.is_solved else 0.7))),
        )
        log(
            f"{self.effort.used():.2f} propose whole={is_whole} n={self._neighbourhood} solved={answer.is_solved} {self.effort.used() - began:.2f}s",
            [round(m, 5) for m in margins],
        )
        if answer.selection is not None and answer.selection not in self._tried:
            self._realise(answer.selection)
            return True
        if answer.selection is not None:
            selector.exclude(answer.selection)
            return True
        had_margins = any(margins)
        shrink = 0.5 if is_whole and answer.is_solved else 0.9
        margins[:] = [margin * shrink if margin > 2e-5 else 0 for margin in margins]
        return had_margins or not (is_whole and answer.is_solved)

    def _dive(self) -> tuple[Selection, set[int]]:
        """The relaxation's selection, with the families that it leaves undecided set free."""
        relaxed = self.shop.selector.relax(self.effort.share(0.3), self.shop.margins)
        if relaxed.values is None or relaxed.selection is None:
            return self._near()
        values, model = relaxed.values, self.shop.selector.model
        undecided = {
            index
            for index, demand in enumerate(self.problem.demands)
            for columns in (model.chosen[index], *(model.tried[sweep] for sweep in demand.sweeps))
            if any(1e-6 < values[column] < 1 - 1e-6 for column in columns.values())
        }
        free = {d for family in self._families if not undecided.isdisjoint(family) for d in family}
        return relaxed.selection, free | self._near()[1]

    def _near(self) -> tuple[Selection, set[int]]:
        free: set[int] = set()
        size = min(self._neighbourhood, math.ceil(0.8 * len(self.problem.demands)))
        for family in self.shop.random.sample(self._families, len(self._families)):
            room = size - len(free)
            if room <= 0:
                break
            free.update(
                family if len(family) <= room + size / 4 else self.shop.random.sample(family, room)
            )
        return self.incumbent.draft.selection, free

    def _realise(self, selection: Selection, tries: int = 1) -> bool:
        """Schedules a selection that would be an improvement. False if it would not fit."""
        shop, ranking = self.shop, self.shop.ranking
        value = ranking.capped(self.rank, coverage(self.problem, self.rank, selection))
        if value <= self.incumbent.standing[self.rank] + ranking.tolerance(self.rank):
            return True
        self._tried.add(selection)
        t0 = self.effort.used()
        routes = (
            shop.routes_for(selection, self.effort.at_most(max(1, 1e-4 * len(self.problem.tasks))))
            or {}
        )
        t1 = self.effort.used()
        tries *= min(
            12, max(1, _SCHEDULED_PER_PROPOSAL // (len(routes) or len(self.problem.tasks)))
        )
        draft, is_whole = shop.schedule(selection, routes, self.effort, tries=tries)
        t2 = self.effort.used()
        miss = len(draft.missing())
        if is_whole:
            shop.margins[:] = [margin * 0.7 for margin in shop.margins]
        else:
            self._unscheduled.append(selection)
            self._widen_margins(draft)
            shop.selector.exclude(selection)
        shop.salvage(draft, self.effort)
        log(
            f"{self.effort.used():.2f} realise {value:.4f} miss={miss}/{len(routes)} assign={t1 - t0:.2f} sched={t2 - t1:.2f} salvage={self.effort.used() - t2:.2f} best={self.incumbent.standing[self.rank]:.4f} bound={self.incumbent.bound(self.rank):.4f}",
            shop._styles[0],
        )
        return is_whole

    def _widen_margins(self, draft: Draft) -> None:
        """The room that a schedule left unused, while tasks found none, is room that gaps take."""
        problem, margins = self.problem, self.shop.margins
        lacking = {c for t in draft.missing() for r in problem.tasks[t].routes for c, _ in r.loads}
        for capacity in lacking:
            room = Profile.of(problem.capacities[capacity].steps).area(problem.now, problem.horizon)
            unused = draft.schedule.profiles[capacity].area(problem.now, problem.horizon) / max(
                room, 1
            )
            if unused < 0.3:
                margins[capacity] += max(0, unused - margins[capacity]) * 0.7

    def _ask_cpsat(self) -> None:
        """Where list scheduling fails, CP-SAT may fit a selection, or prove that none fits."""
        draft, shop = self.incumbent.draft, self.shop
        standing = self.incumbent.standing[self.rank] + shop.ranking.tolerance(self.rank)
        values = {s: coverage(self.problem, self.rank, s) for s in self._unscheduled}
        self._unscheduled = sorted(
            (s for s in values if values[s] > standing), key=values.__getitem__
        )
        is_small = len(self.problem.tasks) <= _TINY or (
            not self._unscheduled and len(self.problem.tasks) <= _MOST_CPSAT_TASKS
        )
        if is_small:
            self._is_exhausted = shop.cpsat(
                Scope.everything(draft), self.rank, self.effort.at_most(self._cpsat_slice)
            )
            self._cpsat_slice *= 2
            self._unscheduled = self._unscheduled or [draft.selection]
        elif self._unscheduled:
            scope = Scope.between(draft, self._unscheduled.pop(0))
            if len(scope.tasks) <= _MOST_CPSAT_TASKS:
                shop.cpsat(scope, self.rank, self.effort.at_most(self._cpsat_slice))
        log(f"{self.effort.used():.2f} cpsat {is_small} {self.incumbent.standing[self.rank]}")
