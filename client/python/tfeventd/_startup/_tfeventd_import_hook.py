"""Waits for PyTorch's or tensorboardX's writer to be imported, then has tfeventd replace it.

Every Python process of the job loads this, whatever its version and whether or not it logs, so it
imports nothing until then.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_WRITERS = ("torch.utils.tensorboard.writer", "tensorboardX.writer")
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


class _Finder:
    def __init__(self) -> None:
        self._searching: set[str] = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in _WRITERS or name in self._searching:
            return None
        from importlib.util import find_spec

        self._searching.add(name)
        try:
            spec = find_spec(name)
        finally:
            self._searching.discard(name)
        if spec is not None:
            loader: Any = _Loader(spec.loader)
            spec.loader = loader
        return spec


class _Loader:
    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        self._loader.exec_module(module)
        try:
            _import_package()
            from tfeventd._replace import replace_writer
        except (ImportError, SyntaxError) as error:
            sys.stderr.write(
                f"tfeventd-run: {sys.executable} cannot load tfeventd ({error}), so it keeps the "
                "original writer: install tfeventd for that Python\n"
            )
        else:
            replace_writer(module)


def _import_package() -> None:
    """The job's own tfeventd, else the one of tfeventd-run, which pipx may have installed."""
    from importlib import util

    found = util.find_spec("tfeventd")
    if found is not None and found.loader is not None and found.origin is not None:
        return
    spec: Any = util.spec_from_file_location("tfeventd", os.path.join(_PACKAGE, "__init__.py"))
    sys.modules["tfeventd"] = util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules["tfeventd"])
    except BaseException:
        del sys.modules["tfeventd"]
        raise
