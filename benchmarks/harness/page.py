"""Writes the kept results into docs/benchmarks.md, between its markers."""

from pathlib import Path

from benchmarks.harness.results import Results
from benchmarks.harness.sections import SECTIONS


def section_text(name: str, results: Results) -> str:
    table = SECTIONS[name].table(results.rows)
    note = results.setting
    if len(results.rows) < results.expected:
        note += f" **Cut short** after {len(results.rows)} of {results.expected} instances."
    return f"{table}\n\n{note}"


def update_page(page: Path, folder: Path) -> None:
    paths = {name: folder / f"{name}.json" for name in SECTIONS}
    kept = {name: Results.load(path) for name, path in paths.items() if path.exists()}
    text = page.read_text("utf-8")
    for name in SECTIONS:
        missing = f"Not measured: run `python -m benchmarks {name}`."
        text = _replaced(text, name, section_text(name, kept[name]) if name in kept else missing)
    image = ""
    if "campaigns" in kept and "scaling" in kept:
        from benchmarks.harness.chart import draw_chart  # Slow to import.

        chart = page.with_suffix(".svg")
        draw_chart(kept["campaigns"].rows, kept["scaling"].rows, chart)
        image = f"![Scores by method, and time and memory by size]({chart.name})"
    page.write_text(_replaced(text, "chart", image), "utf-8")


def _replaced(text: str, name: str, content: str) -> str:
    before, opening, rest = text.partition(f"<!-- begin {name} -->")
    _, closing, after = rest.partition(f"<!-- end {name} -->")
    if not closing:
        raise ValueError(f"the page lacks `<!-- begin {name} -->` or `<!-- end {name} -->`")
    return f"{before}{opening}\n{content}\n{closing}{after}"
