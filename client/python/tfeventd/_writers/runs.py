"""The one object that a SummaryWriter holds: how its run and sub-runs are opened and closed."""

from __future__ import annotations

import contextlib
import functools
import os
import time

from .._native import Summary
from .._run.errors import warn
from .._run.location import Location, path_text
from .._run.settings import Opening, Settings, opening
from .._values.hparams import as_hparams
from .._values.imports import when_imported
from .._values.numbers import as_numbers, as_step
from .._values.protobuf import field
from .event_file_writer import why_left
from .file_writer import NoFileWriter, run_of
from .notices import announce
from .sub_runs import SubRunOpener

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .front import Front
    from .summary_writer import SummaryWriterBase as Writer


class Runs:
    """The open FileWriters are the writer's own `file_writer` and `all_writers`, since scripts and
    the original's code change those. Each method is given the writer: holding it would make a
    cycle, and a writer that is dropped would stay open.
    """

    def __init__(
        self,
        home: Location,
        settings: Settings,
        dropped: int = 0,
        unpurged: dict[str, int] | None = None,
    ) -> None:
        self.home = home
        self.settings = settings
        self.dropped_before_close = dropped
        self._unpurged = dict(unpurged or {})  # See SubRunOpener.
        self._announced = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Runs, (self.home, self.settings, self.dropped_before_close, self._unpurged.copy())

    @classmethod
    def of_writer(cls, home: Location, settings: Settings) -> Runs:
        """A writer that another makes in its folder, as add_hparams() does, is a part of it."""
        outer = opening.get()
        if outer is None or home.folder is None or not outer.home.holds(home.shown):
            return cls(home, settings)
        runs = cls(outer.home.related(home.shown), settings.within(outer.settings))
        runs._announced = True
        return runs

    def home_of(self, writer: Writer) -> Location:
        """Scripts and the original's constructor may have changed the writer's folder."""
        folder = getattr(writer, writer._TFEVENTD_FRONT.dialect.folder_argument, None)
        return self.home.related(folder or self.home.shown)

    @contextlib.contextmanager
    def opening_sub_runs(self, writer: Writer) -> Iterator[None]:
        """For the original's add_scalars(), which makes its FileWriters by itself."""
        opener = SubRunOpener(lambda: run_of(writer.file_writer), self._unpurged)
        with opener, Opening(self.home_of(writer), self.settings, open_sub_run=opener.open):
            yield

    def open(self, writer: Writer) -> Any:
        front = writer._TFEVENTD_FRONT
        _let_clearml_listen(front)
        front.summary_writer.choose_entries()
        folder = getattr(writer, front.dialect.folder_argument)
        step = None if writer.purge_step is None else as_step("purge_step", writer.purge_step)[0]
        file_writer = self._new_file_writer(writer, folder, step)
        writer.purge_step = None
        writer.all_writers = {file_writer.get_logdir(): file_writer}
        writer.file_writer = file_writer
        if step is not None:
            if front.from_add_event.end(file_writer) is None:
                _add_purge_events(front, file_writer, step)
            self._purge_sub_runs(writer, file_writer, step)
        if self.settings.write_to_disk and not self._announced:
            self._announced = True
            self._announce(front, file_writer, folder)
        return file_writer

    def sub_runs(
        self, writer: Writer, folders: list[str], purge_step: int | None = None
    ) -> list[Any]:
        """The FileWriters for add_scalars()."""
        writers = writer.all_writers
        while writers is None:  # Another thread has closed it.
            self.open(writer)
            writers = writer.all_writers
        parent = run_of(writer.file_writer)
        with SubRunOpener(lambda: parent, self._unpurged) as opener:
            for folder in folders:
                if folder not in writers:
                    made = self._new_file_writer(writer, folder, purge_step, opener)
                    writers.setdefault(folder, made)
                    if self.settings.write_to_disk and not run_of(made) and parent:
                        self._announce(writer._TFEVENTD_FRONT, made, folder)
        return [writers[folder] for folder in folders]

    def _purge_sub_runs(self, writer: Writer, file_writer: Any, step: int) -> None:
        """Along with the run, for those that name it as their parent. The rest may be any run."""
        run, dialect = run_of(file_writer), writer._TFEVENTD_FRONT.dialect
        below = run.runs_below() if run else {}
        self._unpurged.clear()
        self._unpurged.update({name: step for name, named in below.items() if not named})
        for name in filter(below.get, below):
            folder = dialect.sub_run_folder(file_writer.get_logdir(), name)
            try:
                self.sub_runs(writer, [folder], step)
            except (OSError, ValueError) as error:
                warn(f"purge_step does not reach the sub-run {name!r}: {error}")

    def _new_file_writer(
        self,
        writer: Writer,
        folder: Any,
        purge_step: int | None,
        opener: SubRunOpener | None = None,
    ) -> Any:
        """Without an `opener` it is the run itself."""
        if not self.settings.write_to_disk:
            return NoFileWriter(folder)
        front = writer._TFEVENTD_FRONT
        make = front.file_writer.as_seen_from(front.dialect.module)
        open_sub_run = opener.open if opener else None
        with Opening(
            self.home, self.settings, purge_step, anywhere=True, open_sub_run=open_sub_run
        ):
            return front.dialect.new_file_writer(make, writer, folder, opener is None)

    def _announce(self, front: Front, file_writer: Any, folder: Any) -> None:
        location = self.home.related(folder)
        reason = why_left(getattr(file_writer, "event_writer", None), location)
        announce(front.summary_writer.name, location.shown, reason)

    def add_hparams(
        self,
        writer: Writer,
        file_writer: Any,
        values: Any,
        metrics: Any,
        domains: Any,
        name: Any,
        step: Any,
        same_run: bool,
    ) -> None:
        front = writer._TFEVENTD_FRONT
        dialect = front.dialect
        hparams = as_hparams(values, domains, keep_bools=dialect.bool_hparams)
        numbers = {dialect.clean(k): v for k, v in as_numbers("metric_dict", metrics).items()}
        experiment = Summary.hparams_experiment(hparams, list(numbers))
        summaries = [experiment, Summary.hparams(hparams), Summary.hparams_end()]
        as_step("add_hparams", step)  # For its error, before anything is logged.
        stamp = () if dialect.hparams_at_step_zero else (step,)
        if same_run and name:
            raise ValueError(f"same_run=True makes no sub-run, so it cannot be named {name!r}")
        if same_run:
            # The run goes on. With no metric to name, TensorBoard shows all of its scalars.
            for summary in summaries[:2] if numbers or domains else summaries[1:2]:
                front.log(file_writer, "add_hparams", summary, *stamp)
            for tag, number in numbers.items():
                front.log(file_writer, tag, number, step)
        elif self.settings.write_to_disk:
            folder = os.path.join(file_writer.get_logdir(), path_text(name or time.time()))
            make = front.summary_writer.as_seen_from(dialect.module)
            with (
                Opening(self.home.related(folder), self.settings),
                make(**{dialect.folder_argument: folder}) as row,
            ):
                for summary in summaries:
                    front.log(row.file_writer, "add_hparams", summary, *stamp)
                for tag, value in metrics.items():
                    row.add_scalar(tag if isinstance(tag, str) else str(tag), value, step)

    def close(self, writer: Writer) -> None:
        front, writers = writer._TFEVENTD_FRONT, open_writers(writer)
        writer.file_writer = writer.all_writers = None
        with contextlib.ExitStack() as each_even_if_one_fails:
            for file_writer in reversed(writers):
                each_even_if_one_fails.callback(file_writer.close)
                if front.from_file_flush.end(file_writer) is None:
                    each_even_if_one_fails.callback(file_writer.flush)
            self.dropped_before_close += _dropped(writers)

    def dropped(self, writer: Writer) -> int:
        return self.dropped_before_close + _dropped(open_writers(writer))


def open_writers(writer: Writer) -> list[Any]:
    writers = writer.all_writers
    return list(writers.values()) if writers else []


def _dropped(writers: list[Any]) -> int:
    return sum(run.dropped for run in map(run_of, writers) if run)


def _add_purge_events(front: Front, file_writer: Any, step: int) -> None:
    """The original's, for a route that someone has touched."""
    version, start = field(3, "brain.Event:2"), field(7, field(1, 1))
    for what in () if isinstance(file_writer, NoFileWriter) else (version, start):
        file_writer.add_event(front.event(field(2, step) + what))


@functools.cache
def _let_clearml_listen(front: Front) -> None:
    """It patches an original only once that is imported, which a changed import never does."""
    when_imported("clearml", lambda _: front.summary_writer.load())
