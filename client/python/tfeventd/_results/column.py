"""A long column of numbers."""

from __future__ import annotations

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Array = array[Any]
else:
    Array = array


class Column(Array):
    """Takes 8 bytes a number where a list takes 40, and compares and adds as a list does."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        # A view would keep the column from growing.
        return numpy.array(memoryview(self), dtype=dtype)

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return found.tolist() if isinstance(index, slice) else found

    def __eq__(self, other: object) -> bool:
        return self.tolist() == other if isinstance(other, list) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __add__(self, other: Any) -> Any:
        return [*self, *other]

    def __radd__(self, other: Any) -> Any:
        return [*other, *self]

    def __iadd__(self, other: Any) -> Any:
        self.extend(other)
        return self

    def copy(self) -> Column:
        return Column(self.typecode, self)

    def sort(self, **order: Any) -> None:
        self[:] = array(self.typecode, sorted(self, **order))
