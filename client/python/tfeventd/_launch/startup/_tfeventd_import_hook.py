"""Waits for modules to be imported. For tfeventd-run, it then has tfeventd take their writers over.

Every Python process of the job loads this, whatever its version and whether or not it logs, so it
imports nothing until then.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# replace.py says what happens to each.
_WRITERS = (
    "tensorboard.summary.v2",
    "tensorboard.summary.writer.event_file_writer",
    "tensorboardX",
    "tensorboardX.event_file_writer",
    "tensorboardX.writer",
    "tensorflow",
    "tensorflow.python.ops.gen_summary_ops",
    "torch.utils.tensorboard",
    "torch.utils.tensorboard.writer",
)
_PACKAGE = os.path.abspath(os.path.join(__file__, "../../.."))


class ImportWatch:
    """A finder for sys.meta_path that calls back once a module has run, before anyone gets it."""

    def __init__(self, callbacks: "dict[str, list[Callable[[ModuleType], object]]]") -> None:
        self.callbacks = callbacks
        self._searching: set[str] = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in self.callbacks:
            return None
        spec = self._ask_the_others(name)
        if spec is not None and spec.loader is not None:
            loader: Any = _Loader(spec.loader, self.callbacks[name])
            spec.loader = loader
        return spec

    def _ask_the_others(self, name: str) -> "ModuleSpec | None":
        if name in self._searching:
            return None
        from importlib.util import find_spec

        self._searching.add(name)
        try:
            return find_spec(name)
        finally:
            self._searching.discard(name)


class _Loader:
    def __init__(self, loader: "Any", callbacks: "list[Callable[[ModuleType], object]]") -> None:
        self._loader = loader
        self._callbacks = callbacks

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        # Tools that read a package's files go by the type of its loader.
        if module.__spec__ is not None:
            module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for callback in self._callbacks:
            callback(module)


class _Launcher(ImportWatch):
    def __init__(self) -> None:
        super().__init__({name: [self._take_over] for name in _WRITERS})
        self._failed = False

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "tfeventd" or name in self._searching:
            return super().find_spec(name, path, target)
        # The job's own package, else the one of tfeventd-run, which pipx may have installed.
        found = self._ask_the_others(name)
        if found is not None and found.origin is not None:
            return found
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, os.path.join(_PACKAGE, "__init__.py"))

    def _take_over(self, module: "ModuleType") -> None:
        if self._failed:
            return
        try:
            from tfeventd._launch.replace import take_over
        except Exception as error:
            self._failed = True
            sys.stderr.write(
                f"tfeventd-run: {sys.executable} cannot load tfeventd ({error}), so it keeps the "
                "original writers: install this version of tfeventd for that Python\n"
            )
        else:
            take_over(module)


def install() -> None:
    if not any(isinstance(finder, _Launcher) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Launcher())
