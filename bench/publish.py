"""Puts a row's figures into its table and the chart of docs/benchmarks.md."""

import math
import os
import re
import statistics
from collections.abc import Sequence
from html import escape
from pathlib import Path

import table
from harness.build import ROOT, run
from trial import Row

ROUNDS = 5
PAGE = ROOT / "docs/benchmarks.md"
CHART = ROOT / "docs/benchmarks.svg"
TABLE = re.compile(r"(<!-- figures: (.*) -->\n)(?:\|.*\n)*")
HEADING = re.compile(r"(?<=<!-- machine -->\n).*?, on (.*)\.")


def leads(block: str) -> list[tuple[str, float]]:
    """From a row's lines in the table, tfeventd's lead over each peer in the first figure."""
    first, *others = ([cell.strip() for cell in line.split("|")[1:]] for line in block.splitlines())
    work = re.split(r" \((?:rounds:|on \d+ cores)", first[0].partition(": ")[2])[0]
    return [
        (f"{work}, against {peer}", float(lead.rstrip("x").replace(",", "")))
        for _, peer, figure, _, _, lead, *_ in others
        if peer and not peer.startswith("tfeventd") and figure == first[2] and lead
    ]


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


def without_machine(block: str, usual: str) -> tuple[str, str]:
    """A row's lines without the name of its machine, and that name."""
    named = re.search(r" \(on (\d+ cores of [^|]*)\)(?= \|)", block)
    return (block.replace(named[0], "", 1), named[1]) if named else (block, usual)


def placed_rows() -> list[str]:
    """Those that a table of the page has a place for."""
    return [name for _, names in TABLE.findall(PAGE.read_text()) for name in names.split()]


def publish(row: Row, results: table.Results, rounds: int, folder: str) -> None:
    """The other rows stay. The heading names the machine of most, and the rest name their own."""
    page = PAGE.read_text()
    (usual,) = HEADING.findall(page)
    blocks = {
        found[1]: without_machine(found[0], usual)
        for old in TABLE.finditer(page)
        for found in re.finditer(r"\| `(\S+)`: .*\n(\|  \|.*\n)*", old[0])
    }
    work = row.work if rounds == ROUNDS else f"{row.work} (rounds: {rounds})"
    lines = "".join(f"{line}\n" for line in table.lines(row, results))
    blocks[row.name] = lines.replace(row.work, work, 1), machine(folder)
    usual = statistics.mode(on for _, on in blocks.values())
    kept = {
        name: block if on == usual else block.replace(" |", f" (on {on}) |", 1)
        for name, (block, on) in blocks.items()
    }

    def filled(old: re.Match[str]) -> str:
        return f"{old[1]}{table.HEADER}\n{''.join(kept.get(name, '') for name in old[2].split())}"

    heading = f"{ROUNDS} rounds, unless a row says otherwise, on {usual}."
    PAGE.write_text(TABLE.sub(filled, HEADING.sub(lambda _: heading, page)))
    CHART.write_text(chart([bar for n in placed_rows() if n in kept for bar in leads(kept[n])]))
