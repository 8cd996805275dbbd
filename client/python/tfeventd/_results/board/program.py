"""TensorBoard's program. Its one private name that the board needs is `_make_data_provider`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from absl import app, logging
from tensorboard import default, program
from tensorboard.plugins import base_plugin

from ..._run.location import without_secrets
from .curves import Curves
from .flags import Choice, ForTensorBoard, add_own_flags, is_url
from .log import Log
from .projector import in_place_of
from .provider import Provider
from .routes import Routes

_CHANGED = "this TensorBoard has changed the hook by which the board gives it data"


class _OwnFlags(base_plugin.TBLoader):  # type: ignore[misc]
    def define_flags(self, parser: argparse.ArgumentParser) -> None:
        add_own_flags(parser)
        parser.prog = "tfeventd-board"
        parser.set_defaults(reload_interval=None)


class _Board(program.TensorBoard):  # type: ignore[misc]
    def __init__(self, log_for: Callable[[Choice], Log]) -> None:
        plugins = [*map(in_place_of, default.get_plugins()), _OwnFlags]
        super().__init__(plugins=plugins, server_class=self._make_own_server)
        self._log_for = log_for
        self._served: tuple[Log, Curves] | None = None

    def _make_data_provider(self) -> tuple[Provider, None]:
        flags = self.flags
        log = self._log_for(Choice.of_flags(flags))
        for _, place in log.choice.roots:
            if is_url(place):  # The page shows these flags.
                flags.logdir = flags.logdir.replace(place, without_secrets(place))
                flags.logdir_spec = flags.logdir_spec.replace(place, without_secrets(place))
        # Whoever names a number of samples gets it for each run.
        curves = Curves(log, flags.average_over, "scalars" not in flags.samples_per_plugin)
        self._served = log, curves
        log.start()
        if flags.reload_task == "blocking":
            log.wait_until_read()
        return Provider(log.index, curves, flags.logdir or flags.logdir_spec), None

    def _make_own_server(self, application: Any, flags: argparse.Namespace) -> Any:
        if self._served is None:
            raise ForTensorBoard(_CHANGED)
        routes = Routes(application, flags.path_prefix, *self._served)
        return program.create_port_scanning_werkzeug_server(routes, flags)


def run(log_for: Callable[[Choice], Log]) -> NoReturn:
    if not hasattr(program.TensorBoard, "_make_data_provider"):
        raise ForTensorBoard(_CHANGED)
    logging.set_verbosity(logging.WARNING)
    board = _Board(log_for)
    try:
        app.run(board.main, flags_parser=board.configure)
    except base_plugin.FlagsError as error:
        sys.exit(f"tfeventd-board: {error}")
    sys.exit()
