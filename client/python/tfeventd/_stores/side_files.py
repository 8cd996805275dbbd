"""Uploads the files that lie beside event files, such as embeddings. Each goes whole."""

from __future__ import annotations

import re

from .bucket import ABSENT, MIB, Bucket, Source, Stored

PROJECTOR_CONFIG = "projector_config.pbtxt"

# Writers differ in how they indent, but all end a line at a brace.
_FIELD = rb"(?:.*[^{}\n])?\n"
_EMBEDDING = re.compile(
    rb"^embeddings \{\n(?:%b|.*\{\n(?:%b)* *\}\n)*\}\n" % (_FIELD, _FIELD), re.MULTILINE
)
_NAME = re.compile(rb"tensor_name: .*")


def _look(bucket: Bucket, key: str) -> Stored | None:
    """None if we may only write."""
    try:
        return bucket.stat(key)
    except Exception as error:
        if bucket.status_of(error) != 403:
            raise
        return None


def update_side_file(bucket: Bucket, key: str, source: Source, stamp: str) -> int:
    """Returns how many bytes were sent."""
    stored = _look(bucket, key) or ABSENT
    if (
        stored != ABSENT
        and stored.size == source.size
        and (stored.note == stamp or _is_equal(bucket, key, source))
    ):
        return 0
    return bucket.write(key, source.body(0, source.size), stamp).size


def _is_equal(bucket: Bucket, key: str, source: Source) -> bool:
    ours = source.body(0, source.size)  # Reading this counts as progress.
    return all(
        bucket.read(key, start, min(start + MIB, source.size)) == ours.read(MIB)
        for start in range(0, source.size, MIB)
    )


def update_projector_config(bucket: Bucket, key: str, source: Source) -> int:
    """Keeps the embeddings that another node or an earlier job has listed there."""
    stored = _look(bucket, key)
    theirs = bucket.read(key, 0, stored.size) if stored and stored.size else b""
    merged = ours = source.read(0, source.size)
    if not ours.startswith(theirs) and (entries := _EMBEDDING.findall(ours)):
        # TensorBoard goes by the first entry of a name, so ours takes the place of theirs.
        unlisted: dict[str, bytes] = {}
        for entry in entries:
            unlisted.setdefault(_name_of(entry), entry)
        merged = _EMBEDDING.sub(lambda found: unlisted.pop(_name_of(found[0]), found[0]), theirs)
        merged += b"".join(unlisted.values())
    if merged == theirs or not merged:
        return 0
    return bucket.write(key, source.body(0, 0, merged), instead_of=stored).size


def _name_of(entry: bytes) -> str:
    """Writers differ in which characters they escape."""
    return (found[0] if (found := _NAME.search(entry)) else entry).decode(
        "unicode_escape", "replace"
    )
