"""Hyperparameters of any type as numbers, truth values or text. Imports no NumPy."""

from __future__ import annotations

from collections.abc import Mapping

from .._run.errors import describe
from .numbers import as_float, as_name, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import HParam, Setting


def as_hparams(values: Any, domains: Any, keep_bools: bool) -> list[HParam]:
    domains = domains or {}
    for name, given in (("hparam_dict", values), ("hparam_domain_discrete", domains)):
        if not isinstance(given, Mapping):
            raise TypeError(f"{name} must be a dict, got {describe(given)}")
    for name, domain in domains.items():
        if name not in values:
            raise TypeError(f"hparam_domain_discrete has {name!r}, which hparam_dict lacks")
        if not isinstance(domain, (list, tuple, range)):
            raise TypeError(f"the domain of {name!r} must be a list, got {describe(domain)}")
    return [
        (
            as_name(name),
            _setting(value, keep_bools),
            [
                _setting(choice, keep_bools)
                for choice in domains.get(name, ())
                if choice is not None
            ],
        )
        for name, value in values.items()
        # As text, it would break sorting by a column whose other rows are numbers.
        if value is not None
    ]


def _setting(value: Any, keep_bools: bool) -> Setting:
    if isinstance(value, (str, bytes)):
        return as_text(value, "a hyperparameter")
    if hasattr(value, "__float__"):
        try:
            number = as_float(value)
        except (TypeError, ValueError):
            return as_text(str(value), "a hyperparameter")
        is_bool = isinstance(value, bool) or "bool" in str(getattr(value, "dtype", ""))
        return bool(number) if keep_bools and is_bool else number
    name = getattr(value, "__name__", None) if callable(value) else None
    return as_text(str(name or value), "a hyperparameter")
