"""Measurements as a Markdown table."""

from collections.abc import Mapping, Sequence
from statistics import median

from trial import Row

# By contender, then by figure: the value in each round.
Results = Mapping[str, Mapping[str, Sequence[float]]]

CALLER_CPU = "caller's CPU"
DAEMON_CPU = "daemon's CPU"

HEADER = (
    "| Work | By | Figure | Median | Range | tfeventd's lead | CPU an event: caller + daemon |\n"
    "|---|---|---|--:|--:|--:|--:|"
)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _duration(seconds: float) -> str:
    for unit, size in (("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{number(seconds / size)} {unit}"
    return f"{number(seconds * 1e9)} ns"


def _cpu(figures: Mapping[str, Sequence[float]]) -> str:
    return " + ".join(
        _duration(median(figures[name])) for name in (CALLER_CPU, DAEMON_CPU) if name in figures
    )


def lead(ours: Sequence[float], theirs: Sequence[float], unit: str) -> float:
    """How many times better `ours` is; under 1 where the peer wins."""
    more, less = map(median, (ours, theirs) if unit.endswith("/s") else (theirs, ours))
    return more / less if less else float("inf")


def lines(row: Row, results: Results) -> list[str]:
    ours = next(iter(results.values()))
    table: list[str] = []
    for contender, figures in results.items():
        for index, name in enumerate(name for name in row.units if name in figures):
            values, unit = figures[name], row.units[name]
            compared = figures is not ours and name in ours
            cells = (
                "" if table else f"`{row.name}`: {row.work}",
                "" if index else contender,
                name,
                f"{number(median(values))} {unit}",
                f"{number(min(values))} to {number(max(values))}",
                f"{number(lead(ours[name], values, unit))}x" if compared else "",
                "" if index else _cpu(figures),
            )
            table.append(f"| {' | '.join(cells)} |")
    return table
