"""What the flags ask of the log."""

from __future__ import annotations

import argparse
import os
import re
from typing import NamedTuple

from ..._run.location import Location, is_event_file_name

USUAL_DETAIL = 1000  # As in TensorBoard.


class ForTensorBoard(Exception):
    """The reason to run plain TensorBoard in the board's place."""


class Choice(NamedTuple):
    roots: tuple[tuple[str, str], ...]
    """Folders and URLs, each after what its runs' names begin with."""
    detail: int = USUAL_DETAIL
    """The most points of a curve; 0 for all."""
    interval: float | None = None
    """Seconds between looks at the log, and 0 for a single look. None follows it."""

    @classmethod
    def of_flags(cls, flags: argparse.Namespace) -> Choice:
        if flags.grpc_data_provider or not (flags.logdir or flags.logdir_spec):
            raise ForTensorBoard("the board reads only --logdir and --logdir_spec")
        if not flags.purge_orphaned_data:
            raise ForTensorBoard("the board hides the steps that a resumed job abandoned")
        detail = flags.samples_per_plugin.get("scalars", USUAL_DETAIL)
        return cls(_roots(flags.logdir, flags.logdir_spec), detail, flags.reload_interval)

    @classmethod
    def guessed(cls, arguments: list[str]) -> Choice | None:
        """For a plain command line with a local folder."""
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--logdir", nargs="?")
        given, others = parser.parse_known_args(arguments)
        unusual = re.compile("-h$|--(help|inspect|version|reload_interval|samples_per_plugin)")
        if not given.logdir or is_url(given.logdir) or any(map(unusual.match, others)):
            return None
        return cls(_roots(given.logdir, ""))


def is_url(text: str) -> bool:
    return Location(text, text).is_url and not os.path.exists(text)


def _roots(logdir: str, spec: str) -> tuple[tuple[str, str], ...]:
    """A part of `spec` is PLACE or NAME:PLACE, where a name does not begin with a slash."""
    named = {logdir: ""} if logdir else {}
    for part in filter(None, spec.split(",")):
        name, colon, place = part.partition(":")
        if not colon or part.startswith("/") or place.startswith("//"):
            name, place = "", part
        named[place] = name and os.path.join(name, "")
    roots = []
    taken: set[str] = set()
    for place, name in named.items():
        runs = {name + top for top in _tops(os.path.expanduser(place))} if spec else set()
        # TensorBoard would show only one of two runs with the same name.
        roots.append((os.path.join(name + place, "") if runs & taken else name, place))
        taken |= runs
    return tuple((name, os.path.expanduser(place)) for name, place in roots)


def _tops(folder: str) -> set[str]:
    """How the names of its runs may begin."""
    try:
        with os.scandir(folder) as entries:
            kept = [each for each in entries if each.is_dir() or is_event_file_name(each.name)]
        return {each.name if each.is_dir() else "." for each in kept}
    except OSError:
        return set()


def _name(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("give the name of a hyperparameter, such as seed")
    return text


def add_own_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        *("--average-over", "--average_over"),
        metavar="NAME",
        type=_name,
        action="append",
        default=[],
        help="Adds a run with the mean and the standard deviation of each group of runs that "
        "differ only in this hyperparameter, or in this part of their names (seed1, seed_2, "
        "seed=3). May be repeated.",
    )


def without_own_flags(arguments: list[str]) -> list[str]:
    parser = argparse.ArgumentParser("tfeventd-board", add_help=False, allow_abbrev=False)
    add_own_flags(parser)
    return parser.parse_known_args(arguments)[1]
