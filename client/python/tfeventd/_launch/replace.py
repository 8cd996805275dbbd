"""Puts tfeventd in place of the writers of a module that has just been imported: tfeventd-run."""

from __future__ import annotations

from types import ModuleType

from .._writers import pytorch, tensorboardx, tensorflow


def take_over(module: ModuleType) -> None:
    for twin in (*pytorch.FRONT.twins, *tensorboardx.FRONT.twins):
        if twin.module == module.__name__:
            twin.take_over(module)
    if replace := tensorflow.REPLACEMENTS.get(module.__name__):
        replace(module)
