"""Runs when a Python starts under tfeventd-run, which puts this folder on PYTHONPATH."""

import os
import sys


def _start():
    # type: () -> None
    if sys.version_info[0] >= 3:  # noqa: UP036 (the tools of a job may run on any Python)
        __import__("_tfeventd_import_hook").install()

    # This file hides the environment's own sitecustomize, so that one is run from here.
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    this_module = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this_module)


_start()
