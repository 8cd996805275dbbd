"""Plays a later release of another library, by editing its source as it is imported."""

import re
import sys
from importlib.machinery import SourceFileLoader

_unused, _edits = set(), []
_as_installed = SourceFileLoader.get_code


def edit(package, pattern, replacement):
    assert package not in sys.modules
    SourceFileLoader.get_code = _get_code
    _edits.append((package, pattern, replacement))
    _unused.add(pattern)


def rename(package, name):
    edit(package, rf"\b{name}\b", f"{name}_renamed")


def assert_all_applied():
    assert not _unused, _unused


def _get_code(loader, name):
    source = installed = None
    for package, pattern, replacement in _edits:
        if f"{name}.".startswith(f"{package}."):
            installed = installed or loader.get_source(name)
            source, count = re.subn(pattern, replacement, source or installed)
            if count:
                _unused.discard(pattern)
    if source == installed:
        return _as_installed(loader, name)
    return loader.source_to_code(source, loader.path)
