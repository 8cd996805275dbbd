"""Opens a writer's run, or says why the original must write it."""

from __future__ import annotations

from .._run.errors import LeftToOriginal
from .._run.location import Location, without_secrets
from .._run.run import Run
from .._run.settings import Settings


def open_run(
    location: Location,
    settings: Settings,
    purge_step: int | None = None,
    new_file: bool = False,
    parent: str = "",
    *,
    unasked: bool,
) -> Run:
    """If the job did not ask for tfeventd, what we refuse and it may take is LeftToOriginal."""
    if not location.is_url:
        if unasked and location.freezes_loaders:
            raise LeftToOriginal(
                'its folder has "tfevents" in its name, which freezes TensorBoard\'s old loaders'
            )
        return Run(location, settings, purge_step, new_file, parent)
    from .._stores.run import SpooledRun

    try:
        return SpooledRun(location, settings, purge_step, new_file, parent)
    except (ImportError, OSError, ValueError) as error:
        if unasked or isinstance(error, LeftToOriginal):
            raise LeftToOriginal(f"its folder is a URL, and {error}") from None
        if isinstance(error, ValueError):
            shown = without_secrets(location.shown)
            raise ValueError(f"{shown!r} is a URL that tfeventd cannot take: {error}") from None
        raise
