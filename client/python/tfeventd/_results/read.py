"""Results out of event files, whoever wrote them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable

from .._native import read_runs as read_table
from .._native import read_scalars
from .._run.errors import describe, warn
from .._run.location import Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import Patterns

# Up to here, the 70 bytes more for each point do not matter.
_MOST_IN_LISTS = 100_000


def read(
    path: str | os.PathLike[str],
    runs: str | Iterable[str] | None = None,
    tags: str | Iterable[str] | None = None,
) -> dict[str, Any]:
    """The scalars of an event file, or of all runs under a folder or URL, for `pandas.DataFrame`.

    The columns are `run`, `tag`, `step`, `wall_time` and `value`. They are lists, but with over
    100,000 points the last three are arrays that act like lists. A run is named by its folder,
    relative to `path`. `runs` and `tags` each take one shell pattern or several. Placeholders,
    and steps that a resumed job abandoned, are left out. Damage gives a warning, and the records
    after it are still read. No daemon is needed.
    """
    chosen = _patterns("runs", runs), _patterns("tags", tags)
    return _read(path, chosen[0], False, lambda folder: _scalars(folder, *chosen))


def _scalars(folder: bytes, runs: Patterns, tags: Patterns) -> tuple[dict[str, Any], list[str]]:
    from .column import Column

    numbers = {"step": Column("q"), "wall_time": Column("d"), "value": Column("d")}
    table: dict[str, Any] = {"run": [], "tag": []}

    def add(run: bytes, tag: str, *columns: bytes) -> None:
        count = len(columns[0]) // 8
        table["run"] += itertools.repeat(os.fsdecode(run), count)
        table["tag"] += itertools.repeat(tag, count)
        for column, piece in zip(numbers.values(), columns, strict=True):
            column.frombytes(piece)

    warnings = read_scalars(folder, runs, tags, add)
    for name, column in numbers.items():
        table[name] = column if len(column) > _MOST_IN_LISTS else column.tolist()
    return table, warnings


def read_runs(
    path: str | os.PathLike[str],
    runs: str | Iterable[str] | None = None,
    tags: str | Iterable[str] | None = None,
    *,
    min_max: bool = False,
) -> dict[str, list[Any]]:
    """A row for each run under a folder or URL, for `pandas.DataFrame`.

    The columns are `run`, each hyperparameter, each scalar tag with its last value, and `state`:
    running, silent, finished, failed, killed or unknown. `min_max` adds columns such as
    `loss (min)` and `loss (max)`. What a run lacks is None. The other arguments are those of
    `read`.
    """
    chosen = _patterns("runs", runs), _patterns("tags", tags)

    def rows(folder: bytes) -> tuple[dict[str, Any], list[str]]:
        names, columns, warnings = read_table(folder, *chosen, bool(min_max))
        return {"run": [os.fsdecode(name) for name in names], **columns}, warnings

    return _read(path, chosen[0], True, rows)


def _patterns(argument: str, given: object) -> list[bytes] | None:
    if given is None:
        return None
    patterns: list[Any] = (
        [*given] if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    )
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise TypeError(
            f"{argument} must be a pattern such as 'val/*' or a list of them, got {describe(given)}"
        )
    return [os.fsencode(pattern) for pattern in patterns]


def _read(
    path: str | os.PathLike[str],
    runs: Patterns,
    with_parts: bool,
    reader: Callable[[bytes], tuple[dict[str, Any], list[str]]],
) -> dict[str, Any]:
    text = os.fsdecode(path)
    if Location(text, text).is_url and not os.path.exists(path):
        from .._stores.download import read_url

        table, warnings = read_url(text, runs, with_parts, reader)
    else:
        os.stat(path)  # For its error, which names the path.
        table, warnings = reader(os.fsencode(path))
    for message in warnings:
        warn(message)
    return table
