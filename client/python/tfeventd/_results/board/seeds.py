"""Which runs differ only in their seed, or in whatever else --average-over names."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

from ..._native import Index
from .hparams import START, owner_of, settings_of

_PREFIX = "mean/"
_VALUE = r"(?:[-_=:/ ]?\d+(?:\.\d+)?(?:e[-+]?\d+)?|=[a-z]+)"

Settings = frozenset[tuple[str, str]]


class _Kind(NamedTuple):
    """What the runs of a group have in common."""

    name: str
    """Without the seed; or for a group by hyperparameters, the way down from their run."""
    settings: Settings
    varied: tuple[str, ...] = ()
    """The hyperparameters that may differ. Empty for a group by name."""


def groups_of(index: Index, names: list[str]) -> dict[str, list[str]]:
    """The runs of each group, by the name of its mean."""
    either = "|".join(map(re.escape, names))
    part = re.compile(f"(?<![a-z])({either}){_VALUE}", re.IGNORECASE)

    def without_seed(text: str) -> str:
        return part.sub(r"\1*", text)

    # Of each run its seed, by the kinds that it could be of. A name says more, so it comes first.
    by_name: defaultdict[_Kind, dict[str, object]] = defaultdict(dict)
    by_settings: defaultdict[_Kind, dict[str, object]] = defaultdict(dict)
    for run, (below, settings) in _settings_by_run(index).items():
        seed = {name: settings[name] for name in names if name in settings}
        others = frozenset((k, without_seed(v)) for k, v in settings.items() if k not in names)
        if part.search(run):
            by_name[_Kind(without_seed(run), others)][run] = run
        if seed:
            by_settings[_Kind(below, others, (*seed,))][run] = (*seed.values(),)

    groups: dict[_Kind, list[str]] = {}
    taken: set[str] = set()
    for kind, runs in (*by_name.items(), *by_settings.items()):
        free = {run: seed for run, seed in runs.items() if run not in taken}
        if len(set(free.values())) > 1:
            groups[kind] = list(free)
            taken.update(free)
    return _named(groups)


def _settings_by_run(index: Index) -> dict[str, tuple[str, dict[str, str]]]:
    """A run without any has those of the nearest above it, with the way down from there."""
    runs = index.runs()
    found = {run.name: ("", settings_of(run)) for run in runs if run.tag(START)}
    parts = defaultdict(list)
    for run in runs:
        if run.name in found and (owner := owner_of(index, run).name) != run.name:
            parts[owner].append(run.name)
    for owner, (name, *more) in parts.items():
        if not more:  # Else each is a trial of its own.
            found[owner] = found[name]
            found[name] = "hparams", found[name][1]

    def nearest(name: str) -> tuple[str, dict[str, str]]:
        above = name
        while above and above not in found:
            above = posixpath.dirname(above).rstrip("/")
        below, settings = found.get(above, ("", {}))
        return below + name[len(above) :], settings

    return {run.name: nearest(run.name) for run in runs}


def _named(groups: dict[_Kind, list[str]]) -> dict[str, list[str]]:
    """A name has the settings that tell its group from those that it would be mistaken for."""
    alike = defaultdict(list)
    for kind in groups:
        alike[None if kind.varied else kind.name].append(kind)
    named = {}
    for kinds in alike.values():
        common = frozenset.intersection(*(kind.settings for kind in kinds))
        for kind in kinds:
            words = [f"{name}={value}" for name, value in sorted(kind.settings - common)]
            if kind.varied:
                words += (f"{name}=*" for name in kind.varied)
                title = posixpath.join(",".join(words), kind.name.lstrip("/")).rstrip("/")
            else:
                title = ",".join([kind.name, *words])
            named[_PREFIX + title] = groups[kind]
    return named
