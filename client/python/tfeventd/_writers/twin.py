"""One of our classes, and the original whose place it takes."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType

from .imports import names_in, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Twin:
    """Makes our class a subclass of the original once the job has that, and sees patches to it.

    The original's code may then run on our objects, so the two must agree on their members.
    """

    def __init__(self, ours: Any, module: str, needs: str, may_set: str | None = None) -> None:
        """Both lists are names with spaces between them.

        Args:
            needs: What the original must still use, or we leave its writers to it.
            may_set: What else its constructor is known to set. If it sets more, it runs in place
                of ours. None is for a class whose original constructor must never run for that.
        """
        self.ours = ours
        self.module = module
        self.name = f"{module.removesuffix('.writer')}.{ours.__name__}"
        self.original: Any = None
        self.names: dict[str, Any] = {}
        """The globals of the original's module."""
        self.taken_over = False
        self.why_unfit: str | None = None
        self.when_adopted: Callable[[], None] = lambda: None
        self._needs = needs.split()
        self._known = None if may_set is None else {*self._needs, *may_set.split()}
        self._has_new_members = False
        self._bases = ours.__mro__[1:-1]
        self._missing = False
        ours._TFEVENTD_TWIN = self
        # Tools that wrap a class's methods look for them in its own dict, as the original has them.
        for base in self._bases:
            for name, member in vars(base).items():
                inherited = type(member) is FunctionType and name not in vars(ours)
                if inherited and (hasattr(member, "__wrapped__") or not name.startswith("_")):
                    setattr(ours, name, member)

    def adopt_when_imported(self) -> None:
        when_imported(self.module, self._adopt)

    def _adopt(self, module: ModuleType) -> None:
        # A tracker may have put its own subclass under the name already.
        named = getattr(module, self.ours.__name__, None)
        if not isinstance(named, type):
            return
        original = next((cls for cls in named.__mro__ if cls.__module__ == self.module), None)
        if original is None:
            raise LookupError(f"{self.ours.__name__} comes from {named.__module__}")
        self.ours.__bases__ = (self._bases[0], original)
        self.original, self.names = original, vars(module)
        self._compare_members()
        self.when_adopted()

    def _compare_members(self) -> None:
        """By the original's code, unless a patch hides some of that."""
        import dis
        import inspect

        functions = {k: v for k, v in vars(self.original).items() if type(v) is FunctionType}
        methods = {name: inspect.unwrap(function) for name, function in functions.items()}
        is_own = [getattr(each, "__globals__", None) is self.names for each in methods.values()]
        if "__init__" not in methods or not all(is_own):
            return
        used = set().union(*map(names_in, methods.values()))
        gone = [name for name in self._needs if name not in used]
        self.why_unfit = f"this release's {self.name} has no {gone[0]}" if gone else None
        code = dis.get_instructions(methods["__init__"])
        members = {each.argval for each in code if each.opname == "STORE_ATTR"}
        self._has_new_members = self._known is not None and not members <= self._known

    def take_over(self, module: ModuleType) -> None:
        """Puts our class under the original's name, for tfeventd-run."""
        self._adopt(module)
        if self.original is not None:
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
            home: str = function.__globals__.get("__name__", "")
            return home.partition(".")[0] != self.module.partition(".")[0]
        return function is not None

    def must_follow(self, instance: object, method: str, conversion: str = "") -> bool:
        """Whether a call has to run the original's method in place of ours."""
        return self.original is not None and (
            self.is_patched(method)
            or self.is_replaced(conversion)
            or ("_tfeventd_follows" in vars(instance) and hasattr(self.original, method))
            or (method == "__init__" and (self._has_new_members or self.why_unfit is not None))
        )

    def method(self, instance: object, name: str) -> Any:
        """The original's method as it is now, bound to one of our instances."""
        return getattr(super(self._bases[-1], instance), name)
