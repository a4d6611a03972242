"""The rows of an ablation table, each as a variant or as a reason why it is none."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from runplan.drafts.priorities import Reading, read_priorities
from runplan.models.claims import Priority
from runplan.models.errors import Finding, InputError
from runplan.models.limits import MAX_GPUS, MAX_SEEDS
from runplan.models.values import Span, parse_count, parse_duration, parse_number, parse_span
from runplan.readers.tables import Column, Row, Table, header_key

_Value = TypeVar("_Value")

_GPU_TIME = r"(gpu|[ahv]100|h200)s?(hours?|hrs?|h|days?|minutes|mins?|stunden|heures|horas|time)"
COLUMNS = (
    Column(
        "variant",
        ("variants", "variant name", "variante"),
        ("ablation", "ablation name", "experiment", "experiment name", "name", "run name", "run",
         "configuration", "config", "condition", "arm", "setting", "setup", "method", "model",
         "exp", "description", "id"),
        required=True,
    ),
    Column(
        "changed variable",
        ("changed", "variable changed", "what changed", "what changes", "changed parameter"),
        ("change", "changes", "variable", "parameter", "param", "hyperparameter", "component",
         "factor changed", "ablated", "changed var", "modification"),
    ),
    Column("value", ("new value",)),
    Column(
        "multiplier",
        ("mult", "relative cost", "rel cost", "cost factor", "cost x", "relative compute"),
        ("factor", "faktor", "x"),
        pattern=r".*multipli(er|kator|cateur).*|(cost|compute)?(x|vs|over)baseline",
    ),
    Column("GPU-hours", pattern=rf"(?!.*(total|allseeds|actual|used|spent)).*{_GPU_TIME}.*"),
    Column("total GPU-hours", pattern=rf"(?=.*(total|allseeds))(?!.*(used|spent)).*{_GPU_TIME}.*"),
    Column(
        "wall time",
        ("wall clock", "wall hours", "run time", "hours per run", "time per run"),
        ("hours", "hrs", "est hours", "estimated hours", "training time", "time", "duration"),
    ),
    Column("cost", fallbacks=("compute", "compute cost", "est cost", "estimated cost")),
    Column("GPUs", ("gpu count", "num gpus", "n gpus", "number of gpus", "gpus per run")),
    Column("priority", ("prio", "priorität", "priorité", "prioridad"),
           ("tier", "importance", "pri", "moscow")),
    Column(
        "seeds",
        ("n seeds", "num seeds", "number of seeds", "no of seeds", "seed count", "random seeds"),
        ("seed", "repeats", "repetitions", "reps", "replicates", "n runs", "num runs", "runs"),
    ),
)  # fmt: skip
_COSTS = ("multiplier", "GPU-hours", "total GPU-hours", "wall time", "cost")
_UNKNOWN = re.compile(r"(?i)[-–—?.\s]*|tb[dac]|todo|n/?a|unknown")
_SUM = re.compile(r"(?i)\W*((grand |sub-?)?totals?|sum|summe|gesamt)(\W+gpu.*|\W*\(.*\))?\W*")
_ROUGHLY = re.compile(r"(?i)^(~|≈|about|approx\.?|ca\.?|roughly)\s*")
_TIMES = re.compile(r"(?i)^[x×*]\s*|\s*[x×](\s*(the )?base(line)?)?$")
_LARGEST_AMOUNT = 1e8


@dataclass
class Variant:
    row: Row
    name: str
    priority: Priority | None
    seeds: Span
    multiplier: float | None
    gpu_hours: float | None
    """Of one seed."""
    gpus: int | None
    priority_guess: str = ""
    seeds_guess: str = ""
    cost_guesses: list[str] = field(default_factory=list)


def read_variants(table: Table) -> tuple[list[Variant], list[Finding]]:
    """The rows that are variants, and what became of every other row."""
    _check_cost_columns(table)
    priorities = read_priorities(row["priority"] for row in table.rows)
    variants, left_out = [], []
    for row in table.rows:
        try:
            variants.append(_variant(row, table, priorities.get(row["priority"])))
        except ValueError as error:
            cells = " | ".join(filter(None, [*row.cells.values(), *row.others.values()]))
            left_out.append(row.finding(f"the row `{cells[:200]}` is left out: {error}"))
    return variants, left_out


def _check_cost_columns(table: Table) -> None:
    choices = "`multiplier` (times the baseline's cost) or `GPU-hours` (of one seed)"
    stated = [name for name in _COSTS if name in table.headers]
    if not stated:
        seen = [*table.headers.values(), *(table.rows[0].others if table.rows else ())]
        message = "no column gives a cost, among " + ", ".join(f"`{title}`" for title in seen)
    elif stated == ["cost"] and any(_is_bare(row["cost"], table) for row in table.rows):
        message = f"the column `{table.headers['cost']}` is ambiguous: its numbers have no unit"
    else:
        return
    raise InputError(
        Finding(message, (), f"head a column {choices}", table.file, table.header_line)
    )


def _is_bare(cell: str, table: Table) -> bool:
    return bool(re.fullmatch(r"[\d.,\s]+", cell)) and not _unit_in(table.headers["cost"])


def _variant(row: Row, table: Table, reading: Reading | None) -> Variant:
    name = row["variant"] or row["changed variable"]
    if _UNKNOWN.fullmatch(name):
        raise ValueError("it names no variant")
    if _SUM.fullmatch(name):
        raise ValueError("it is a sum of other rows")
    if sum(map(bool, [*row.cells.values(), *row.others.values()])) == 1:
        raise ValueError("it has one cell only, like a heading or a remark")
    if reading and reading.priority is None:
        raise ValueError(f"its priority is `{row['priority']}`")
    seeds, seeds_guess = _seeds(row, table)
    gpus = _cell(row, table, "GPUs", _gpu_count)
    variant = Variant(row, name[:200], None, seeds, None, None, gpus, seeds_guess=seeds_guess)
    variant.priority, variant.priority_guess = reading or (None, "")
    for column in _COSTS:
        if variant.gpu_hours is None:
            _read_cost(variant, table, column)
    return variant


def _cell(row: Row, table: Table, column: str, parse: Callable[[str], _Value]) -> _Value | None:
    if _UNKNOWN.fullmatch(row[column]):
        return None
    try:
        return parse(_ROUGHLY.sub("", row.plain(column)))
    except ValueError as error:
        raise ValueError(f"under `{table.headers[column]}`, {error}") from None


def _read_cost(variant: Variant, table: Table, column: str) -> None:
    row, header = variant.row, table.headers.get(column, "")
    is_relative = _TIMES.search(row[column]) or row[column].endswith("%")
    if column == "multiplier" or is_relative:
        variant.multiplier = variant.multiplier or _cell(row, table, column, _multiplier)
    elif hours := _cell(row, table, column, lambda text: _hours(text, _unit_in(header) or "h")):
        if column == "total GPU-hours":
            hours /= variant.seeds.high
        if column == "wall time":
            hours *= variant.gpus or 1
            if variant.gpus is None:
                variant.cost_guesses.append(f"`{header}` is taken as the time of a run on one GPU")
        variant.gpu_hours = hours


def _unit_in(header: str) -> str | None:
    found = re.search(r"(?i)(?:\b|_|gpu)(d(?=ays?\b)|m(?=in(ute)?s?\b)|h(?=(ou)?rs?\b|\b))", header)
    return found[1].lower() if found else None


def _positive(amount: float, text: str) -> float:
    if not 0 < amount <= _LARGEST_AMOUNT:
        raise ValueError(f"`{text}` is not a cost above 0 and up to {_LARGEST_AMOUNT:,.0f}")
    return amount


def _multiplier(text: str) -> float:
    if text.endswith("%"):
        share = parse_number(text[:-1]) / 100
        return _positive(1 + share if text[0] in "+-−" else share, text)
    above, _, below = _TIMES.sub("", text).partition("/")
    return _positive(parse_number(above) / _positive(parse_number(below or 1), text), text)


def _hours(text: str, unit: str) -> float:
    amount = re.sub(r"(?i)\s*(gpu|[ahv]100)s?[-·\s]*", "", text)
    if re.fullmatch(r"[\d.]+[kK]", amount):
        amount = str(parse_number(amount[:-1]) * 1000)
    if re.match(r"\d.*([a-z]|:\d\d:\d\d)$", amount.lower()):
        return _positive(parse_duration(amount).total_seconds() / 3600, text)
    return _positive(parse_number(amount) * {"d": 24, "h": 1, "m": 1 / 60}[unit], text)


def _gpu_count(text: str) -> int:
    count = parse_count(re.sub(r"(?i)\s*([x×]\s*\D.*|[x×]|gpus?|\s[a-z].*)$", "", text))
    if not 1 <= count <= MAX_GPUS:
        raise ValueError(f"`{text}` is not a number of GPUs from 1 upwards")
    return count


def _seeds(row: Row, table: Table) -> tuple[Span, str]:
    text = row["seeds"].strip("[]{}() ")
    if re.fullmatch(r"\d+([,;/ ]+\d+)+", text) and not re.fullmatch(r"[1-9]\d*,0+", text):
        count = len(re.findall(r"\d+", text))
        return Span(count, count), f"`{text}` is taken as a list of {count} seeds"
    is_one_seed = header_key(table.headers.get("seeds", "")) == "seed"
    if is_one_seed and re.fullmatch(r"0|\d\d+", text):
        return Span(1, 1), f"`{text}` is taken as one seed's value, not as a number of seeds"
    span = _cell(row, table, "seeds", _seed_range)
    return span or Span(1, 1), f"seeds `{text}` is taken as 1" if text and not span else ""


def _seed_range(text: str) -> Span:
    if re.match(r"\d{4}-\d\d-\d\d", text):
        raise ValueError(f"`{text}` is a date, which a spreadsheet makes of `3-5`; write `3..5`")
    span = parse_span(re.sub(r"(?i)^n\s*=\s*|\s*(seeds?|runs?)$", "", _TIMES.sub("", text)))
    if span.high > MAX_SEEDS:
        raise ValueError(f"`{text}` is over the limit of {MAX_SEEDS:,} seeds")
    return span
