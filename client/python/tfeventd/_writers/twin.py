"""One of our classes, and the original whose place it takes."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType

from .._values.imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Twin:
    """Makes our class a subclass of the original once the job has that, and sees patches to it."""

    def __init__(
        self,
        ours: type,
        module: str,
        keeps_original: Callable[[Any], bool] = lambda _: False,
    ) -> None:
        """`keeps_original` says whether an instance runs the original's code in every method."""
        self.ours = ours
        self.module = module
        self.name = f"{module.removesuffix('.writer')}.{ours.__name__}"
        self.original: Any = None
        self.taken_over = False
        self._base = ours.__bases__[0]
        self._keeps_original = keeps_original
        self._adopted: Callable[[], None] = lambda: None
        self._package = module.partition(".")[0] + "."
        self.names: dict[str, Any] = {}
        self._missing = False
        self.entries: dict[str, tuple[object, object]] = {}
        # Tools that wrap a class's methods look for them in its own dict, as the original has them.
        for name, member in vars(self._base).items():
            inherited = type(member) is FunctionType and name not in vars(ours)
            if inherited and (hasattr(member, "__wrapped__") or not name.startswith("_")):
                setattr(ours, name, member)
        when_imported(module, self._adopt)

    def when_adopted(self, callback: Callable[[], None]) -> None:
        """Calls back now if there is an original, and whenever its module has defined one."""
        self._adopted = callback
        if self.original is not None:
            callback()

    def _adopt(self, module: ModuleType) -> None:
        # A tracker may have put its own subclass under the name already.
        named = getattr(module, self.ours.__name__, None)
        for cls in named.__mro__ if isinstance(named, type) else ():
            if cls.__module__ == self.module:
                self.original, self.names = cls, vars(module)
                self.ours.__bases__ = (self._base, cls)
                self._adopted()
                return

    def take_over(self, module: ModuleType) -> None:
        """Puts our class under the original's name, for tfeventd-run."""
        self._adopt(module)
        setattr(module, self.ours.__name__, self.ours)
        self.taken_over = True

    def load(self) -> bool:
        """Imports the original, and says whether it is installed."""
        if self.original is None and not self._missing:
            with contextlib.suppress(ImportError):
                __import__(self.module)
            self._missing = self.original is None
        return self.original is not None

    def as_seen_from(self, module: str) -> Any:
        """What the original's code in `module` would call: ours, unless someone replaced it."""
        for place in (module, self.module):
            named = getattr(sys.modules.get(place), self.ours.__name__, None)
            if named is not None:
                return self.ours if named is self.original else named
        return self.ours

    def is_patched(self, method: str) -> bool:
        if self.original is None:
            return False
        function = getattr(self.original, method, None)
        if type(function) is FunctionType:
            return function.__globals__ is not self.names
        return function is not getattr(object, method, None)

    def is_replaced(self, conversion: str) -> bool:
        """For a function that the original's module has imported, such as `image`."""
        function = self.names.get(conversion)
        if type(function) is FunctionType:
            return not function.__globals__.get("__name__", "").startswith(self._package)
        return function is not None

    def must_follow(self, instance: object, method: str, conversion: str) -> bool:
        """Whether a call has to run the original's method in place of ours."""
        return self.original is not None and (
            self.is_patched(method)
            or self.is_replaced(conversion)
            or (self._keeps_original(instance) and hasattr(self.original, method))
        )

    def choose_entries(self) -> None:
        """`entries` has methods in two forms: for a plain original, and for a patched one."""
        for name, forms in self.entries.items():
            current, wanted = vars(self.ours).get(name), forms[self.is_patched(name)]
            if current is not wanted and current in forms:
                setattr(self.ours, name, wanted)

    def method(self, instance: object, name: str) -> Any:
        """The original's method as it is now, bound to one of our instances."""
        return getattr(super(self._base, instance), name)
