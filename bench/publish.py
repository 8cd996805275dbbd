"""Puts a run's table and chart into docs/benchmarks.md."""

import math
import os
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

import table
from harness.build import ROOT, run
from trial import Row

Measured = Sequence[tuple[Row, table.Results]]

PAGE = ROOT / "docs/benchmarks.md"
CHART = ROOT / "docs/benchmarks.svg"


def leads(measured: Measured) -> list[tuple[str, float]]:
    """For each row, tfeventd's lead over each peer in the row's first figure."""
    bars = []
    for row, results in measured:
        figure, unit = next(iter(row.units.items()))
        (_, ours), *peers = results.items()
        for peer, theirs in peers:
            if figure in ours and figure in theirs and not peer.startswith("tfeventd"):
                lead = table.lead(ours[figure], theirs[figure], unit)
                bars.append((f"{row.work}, against {peer}", lead))
    return bars


def chart(bars: Sequence[tuple[str, float]]) -> str:
    """Bars on a logarithmic scale, to the right of the line where tfeventd wins."""
    decade, step = 90, 24
    lengths = [round(decade * math.log10(lead)) for _, lead in bars]
    labels_end = 7 * max(len(label) for label, _ in bars)
    line = labels_end + 15 - min(0, *lengths)
    width, height = line + max(0, *lengths) + 70, step * (len(bars) + 1) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{line}" y="18" text-anchor="middle" font-weight="bold">'
        "tfeventd's lead (log scale)</text>",
        f'<path d="M{line} {step}V{height}" stroke="gray"/>',
    ]
    for index, ((label, lead), length) in enumerate(zip(bars, lengths, strict=True)):
        y = step * (index + 2)
        parts += [
            f'<text x="{labels_end}" y="{y}" text-anchor="end">{escape(label)}</text>',
            f'<path d="M{line} {y - 4}h{length}" stroke-width="16"'
            f' stroke="{"steelblue" if lead >= 1 else "darkorange"}"/>',
            f'<text x="{line + max(0, length) + 5}" y="{y}">{table.number(lead)}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def machine(folder: str) -> str:
    cpu = re.search(r"Model name:\s*(.*)", run("lscpu", env={"LC_ALL": "C"}).stdout)
    system = re.search(r'PRETTY_NAME="(.*)"', Path("/etc/os-release").read_text())
    file_system = run("df", "--output=fstype", folder).stdout.split()[-1]
    names = [found[1] for found in (cpu, system) if found]
    return f"{len(os.sched_getaffinity(0))} cores of {', '.join([*names, file_system])}"


def publish(measured: Measured, rounds: int, folder: str) -> None:
    lines = [line for row, results in measured for line in table.lines(row, results)]
    section = "\n".join([f"{rounds} rounds on {machine(folder)}.", "", table.HEADER, *lines])
    before, _, after = re.split(r"(?s)(?<=<!-- figures -->)(.*)(?=<!-- end -->)", PAGE.read_text())
    PAGE.write_text(f"{before}\n{section}\n{after}")
    CHART.write_text(chart(leads(measured)))
