"""Texts, and layouts of charts. Imports no NumPy."""

from __future__ import annotations

from .._native import Summary, text_head
from .._run.errors import describe
from .._run.run import Split
from .numbers import as_tag, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeAlias

    IsLarge: TypeAlias = Callable[[str, int], bool]
    """Given a tag and the least size of its event. Raises if that is over the daemon's limit."""


def text(tag: str, given: Any, large: IsLarge) -> Summary | Split:
    full_tag = f"{tag}/text_summary"
    is_large = isinstance(given, (str, bytes)) and large(tag, len(given))
    markdown = as_text(given, f"tag {tag!r}: text")
    if not is_large:
        return Summary.text(full_tag, markdown)
    body = markdown if markdown.isascii() else markdown.encode()
    large(tag, len(body))
    return Split(text_head(full_tag, len(body)), body)


def layout(given: Any) -> Summary | None:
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
            for category, charts in given.items()
        ]
    except (AttributeError, TypeError, ValueError) as error:
        form = "{category: {title: ['Multiline' or 'Margin', [tag, ...]]}}"
        raise TypeError(f"a layout must be {form}, got {describe(given)}") from error
    return Summary.custom_scalars(categories) if categories else None
