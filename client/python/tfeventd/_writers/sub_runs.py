"""How the sub-runs of add_scalars() are opened: each names its parent, and is purged with it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from .._run.location import Location
from .._run.run import Run
from .._run.settings import Settings
from .opening import open_run


class SubRunOpener(contextlib.ExitStack):
    """For one call of add_scalars(), as a `with` block around it.

    A folder that another writer made is known for a sub-run only once add_scalars() logs to it, and
    is purged then. By that time another rank, thread or copy of the writer may have done so and
    logged on. So they take turns, and purge only while none of its files names the parent.
    """

    def __init__(self, parent: Callable[[], Run | None], unpurged: dict[str, int]) -> None:
        """`unpurged` has the step for each folder that named no parent when the writer resumed."""
        super().__init__()
        self._parent, self._unpurged = parent, unpurged
        self._unmarked: set[str] | None = None

    def open(
        self,
        location: Location,
        settings: Settings,
        purge_step: int | None,
        new_file: bool,
        *,
        unasked: bool,
    ) -> Run:
        parent = self._parent()
        name = parent and parent.location.way_down_to(location)
        if not parent or not name:
            return open_run(location, settings, purge_step, new_file, unasked=unasked)
        way_up = "/".join(".." for _ in name.split("/"))
        is_late = name in self._unpurged and name in self._unmarked_in_our_turn(parent)
        step = self._unpurged.get(name) if is_late else purge_step
        run = open_run(location, settings, step, new_file, way_up, unasked=unasked)
        self._unpurged.pop(name, None)
        if is_late:
            self.callback(run.wait_unless_lagging)  # Whoever comes next must find it in the file.
        return run

    def _unmarked_in_our_turn(self, parent: Run) -> set[str]:
        if self._unmarked is None:
            self.enter_context(parent.turn_to_purge())
            self._unmarked = {name for name, named in parent.runs_below().items() if not named}
        return self._unmarked
