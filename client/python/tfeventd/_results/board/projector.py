"""The projector reads its files itself, and needs TensorFlow for checkpoints."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import time
from typing import Any

from tensorboard.context import RequestContext
from tensorboard.plugins.projector import metadata, projector_plugin

_SIGNS = (
    metadata.PROJECTOR_FILENAME,
    os.path.join(metadata.PLUGINS_DIR, metadata.PLUGIN_ASSETS_NAME, metadata.PROJECTOR_FILENAME),
)
_SIGNS_OF_CHECKPOINTS = ("checkpoint", "../checkpoint")
_REST = 100  # Times as long as a search took.


class _Projector(projector_plugin.ProjectorPlugin):  # type: ignore[misc]
    """The original searches all runs at each refresh, which a live page cannot afford."""

    _has_files = False
    _next_search = 0.0

    def is_active(self) -> bool:
        start = time.monotonic()
        if self.logdir and not self._has_files and start >= self._next_search:
            signs = _SIGNS + _SIGNS_OF_CHECKPOINTS * _has_tensorflow()
            runs = self.data_provider.list_runs(RequestContext(), experiment_id="")
            self._has_files = any(
                os.access(f"{self.logdir}/{run}/{sign}", os.F_OK)
                for run in (".", *(run.run_name for run in runs))
                for sign in signs
            )
            self._next_search = start + (time.monotonic() - start) * _REST
        return self._has_files

    def get_plugin_apps(self) -> dict[str, Any]:
        routes = super().get_plugin_apps()
        return {path: functools.partial(_with_tensorflow, app) for path, app in routes.items()}


@functools.cache
def _has_tensorflow() -> bool:
    return importlib.util.find_spec("tensorflow") is not None


def _with_tensorflow(route: Any, *request: Any) -> Any:
    if _has_tensorflow():
        projector_plugin.tf = importlib.import_module("tensorflow")
    return route(*request)


def in_place_of(plugin: Any) -> Any:
    return _Projector if plugin is projector_plugin.ProjectorPlugin else plugin
