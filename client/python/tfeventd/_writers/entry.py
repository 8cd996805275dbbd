"""The two halves of a logging call: making an entry of its arguments, and logging that."""

from __future__ import annotations

import functools
from collections.abc import Callable

from .._native import Summary
from .._run.errors import Error, TooLargeError, describe
from .._run.location import check_inside_run
from .._values.numbers import as_numbers, as_step, as_tag, as_text, as_wall_time
from .._values.protobuf import DT_STRING, STRING_VAL, Split, plugin_metadata, tensor_head
from .file_writer import run_of
from .route import follow, step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ParamSpec

    from .._run.run import Payload
    from .._values.summaries import IsLarge
    from .summary_writer import SummaryWriterBase as Writer

    _Arguments = ParamSpec("_Arguments")


# From here on an event's size is checked before it is built, and copies of it are avoided.
_LARGE_BYTES = 2**20


class Entry:
    def __init__(self, tag: str, payload: Payload, *stamp: Any) -> None:
        """`stamp` is the step and the wall time, as the original passes them to add_summary()."""
        self.tag, self.payload, self.stamp = tag, payload, stamp


def logs(
    conversion: str, name: str = "", needs: str = ""
) -> Callable[[Callable[_Arguments, Entry]], Callable[_Arguments, None]]:
    """Makes a step of a method that returns an Entry, and so has logged nothing if it refuses.

    Arguments that it refuses are given to the original, if that is installed along with the package
    that it `needs`. If the original refuses them too, our error stands, since it names the tag.
    """

    def decorate(prepare: Callable[_Arguments, Entry]) -> Callable[_Arguments, None]:
        public = name or prepare.__name__

        @functools.wraps(prepare)
        def method(self: Any, /, *args: Any, **kwargs: Any) -> None:
            try:
                entry = prepare(self, *args, **kwargs)
            except TooLargeError:
                raise
            except (TypeError, ValueError):
                if not _original_takes(self, public, needs, args, kwargs):
                    raise
            else:
                front = self._TFEVENTD_FRONT
                front.log(self._get_file_writer(), entry.tag, entry.payload, *entry.stamp)

        method.__annotations__["return"] = "None"
        return step(conversion, public)(method)  # type: ignore[arg-type]

    return decorate


def _original_takes(writer: Writer, name: str, needs: str, args: Any, kwargs: Any) -> bool:
    if not writer._TFEVENTD_TWIN.load():
        return False
    try:
        if needs:
            __import__(needs)
        follow(writer, name, *args, **kwargs)
    except (Error, Warning):
        raise
    except Exception:
        return False
    return True


def given(**options: Any) -> dict[str, Any]:
    """Leaves out the defaults, which a patch with a shorter signature would not take."""
    return {k: v for k, v in options.items() if (v is not None if k == "walltime" else v)}


def large_for(writer: Writer) -> IsLarge:
    def is_large(tag: str, size: int) -> bool:
        if size >= _LARGE_BYTES and (
            run := run_of(writer.file_writer or writer._get_file_writer())
        ):
            run.check_size(tag, size)
        return size >= _LARGE_BYTES

    return is_large


def text_payload(tag: str, text: Any, large: IsLarge) -> Summary | Split:
    full_tag = f"{tag}/text_summary"
    is_large = isinstance(text, (str, bytes)) and large(tag, len(text))
    text = as_text(text, f"tag {tag!r}: text")
    if not is_large:
        return Summary.text(full_tag, text)
    body = text if text.isascii() else text.encode()
    large(tag, len(body))
    head = tensor_head(full_tag, plugin_metadata("text"), DT_STRING, [1], STRING_VAL, len(body))
    return Split(head, body)


def layout_entry(layout: Any) -> Entry:
    def listed(tags: Any) -> list[str]:
        return [as_tag(tag) for tag in ([tags] if isinstance(tags, str) else tags)]

    try:
        categories = [
            (
                as_tag(category),
                [
                    (as_tag(title), listed(tags), kind == "Margin")
                    for title, (kind, tags) in charts.items()
                ],
            )
            for category, charts in layout.items()
        ]
    except (AttributeError, TypeError, ValueError) as error:
        form = "{category: {title: ['Multiline' or 'Margin', [tag, ...]]}}"
        raise TypeError(f"a layout must be {form}, got {describe(layout)}") from error
    return Entry("add_custom_scalars", Summary.custom_scalars(categories) if categories else None)


def add_scalars(
    writer: Writer, tag: str, stored_tag: str, values: Any, step: Any, time: Any
) -> dict[str, str]:
    """One tag in a sub-run for each key. Returns the folders of these keys, and of earlier ones.

    Whatever can refuse comes before the first event.
    """
    front = writer._TFEVENTD_FRONT
    run = front.to_logdir.end(writer)
    folders: dict[str, str] = run.sub_run_folders[tag] if run else {}
    logged = front.try_sub_run_scalars(writer.all_writers, folders, stored_tag, values, step, time)
    if logged and logged == len(values):
        return folders

    numbers = as_numbers(tag, values)
    as_step(tag, step)
    as_wall_time(tag, time)
    parent = run.location.shown if run else writer._get_file_writer().get_logdir()
    for key in numbers:
        name = check_inside_run(front.dialect.sub_run_name(tag, key))
        folders[key] = front.dialect.sub_run_folder(parent, name)
    sub_runs = writer._tfeventd.sub_runs(writer, [folders[key] for key in numbers])
    points = list(zip(sub_runs, numbers.values(), strict=True))
    for file_writer, number in points[logged:]:
        front.log(file_writer, stored_tag, number, step, time)
    return folders
