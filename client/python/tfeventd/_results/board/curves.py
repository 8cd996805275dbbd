"""The scalars of the log's runs, and of their means."""

from __future__ import annotations

import functools
import threading

from ..._native import Curve
from .log import Log
from .means import Columns, columns_of, curve_of, mean_and_deviation
from .seeds import groups_of

PLUGIN = "scalars"

_BUDGET = 50_000  # Points of a card, for all its runs.
_NO_BUDGET = 1 << 60
_FEW = 8  # Points of a run that is not selected.
_DEVIATION = " (std)"


class Curves:
    def __init__(self, log: Log, average_over: list[str], has_budget: bool) -> None:
        self.average_over = average_over
        self._index, self._detail = log.index, log.choice.detail
        self._budget = _BUDGET if has_budget else _NO_BUDGET
        self._grouping = threading.Lock()
        self._groups: dict[str, list[str]] = {}
        self._grouped_version = -1
        self._sampled_means = functools.lru_cache(maxsize=256)(self._sample_means)

    def groups(self) -> dict[str, list[str]]:
        """The runs behind each mean."""
        with self._grouping:
            if self.average_over and (version := self._index.wait(0, 0)) != self._grouped_version:
                self._groups = groups_of(self._index, self.average_over)
                self._grouped_version = version
            return self._groups

    def tags_of_mean(self, mean: str) -> list[str]:
        runs = filter(None, map(self._index.run, self.groups().get(mean, ())))
        tags = {tag for run in runs for tag in run.tag_names(PLUGIN)}
        return sorted(tags | {tag + _DEVIATION for tag in tags})

    def curve(self, run: str, tag: str, is_whole: bool = False) -> Curve | None:
        if members := self.groups().get(run):
            return self._mean(members, tag, is_whole)
        if not self._having([run], tag):
            return None
        if is_whole:
            return self._index.whole_curve(run, tag)
        return self._index.curve(run, tag, self._detail)

    def card(
        self, tag: str, runs: list[str] | None, selected: list[str] | None
    ) -> list[tuple[str, Curve]]:
        """As Index.card(). The means have a budget of their own."""
        count = len(self._index.runs())
        if count * self._detail <= self._budget:
            selected = None  # So a run has its detail as soon as it is ticked.
        wanted = self._budget if selected is None else len(selected) * self._detail + count * _FEW
        curves = self._index.card(tag, runs, selected, min(wanted, self._budget))
        groups = self.groups()
        means = {*groups} if runs is None else {*groups} & {*runs}
        detailed = means if selected is None else means & {*selected}
        share = max(self._budget // max(len(detailed), 1), _FEW)
        for mean in means:
            if (curve := self._mean(groups[mean], tag, False)) is not None:
                most = share if mean in detailed else _FEW
                thinned = curve_of(columns_of(curve), most) if len(curve) > most else curve
                curves.append((mean, thinned))
        return curves

    def _having(self, names: list[str], tag: str) -> tuple[tuple[str, int], ...]:
        """The names and versions of the runs with such a curve."""
        runs = filter(None, map(self._index.run, names))
        return tuple(
            (run.name, run.version) for run in runs if (found := run.tag(tag)) and found.is_scalar
        )

    def _mean(self, members: list[str], tag: str, is_whole: bool) -> Curve | None:
        for which, logged in enumerate((tag, tag.removesuffix(_DEVIATION))):
            if runs := self._having(members, logged):
                if is_whole:
                    return curve_of(self._whole_means(runs, logged)[which])
                return self._sampled_means(runs, logged)[which]
        return None

    def _whole_means(self, runs: tuple[tuple[str, int], ...], tag: str) -> tuple[Columns, Columns]:
        return mean_and_deviation([self._index.whole_curve(run, tag) for run, _ in runs])

    def _sample_means(self, runs: tuple[tuple[str, int], ...], tag: str) -> list[Curve]:
        return [curve_of(columns, self._detail) for columns in self._whole_means(runs, tag)]
