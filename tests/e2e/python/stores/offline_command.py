"""tfeventd-upload, on any store."""

import os
import pty
import random
import re
import signal
from pathlib import Path

import pytest
from logs import MIB, NAME, append, contents, following, joined, record, stays

from harness.build import run
from harness.waiting import wait_until

LOGS = Path("logs")


def upload(url, *options, folder=LOGS, **arguments):
    return run("tfeventd-upload", folder, url, *options, **arguments)


def test_second_run_uploads_only_what_is_new(bucket, fetch):
    large = record(random.Random(0).randbytes(6 * MIB))
    files = {
        f"a/{NAME}": large,
        f"b c/é/{NAME}": record(b"1"),
        "a/hparams.yaml": b"lr: 1",
        "a/none": b"",
    }
    for name, data in (
        files | dict.fromkeys((".env", ".git/HEAD", "a/ckpt/1", "a/x.pt"), b"x")
    ).items():
        append(LOGS / name, data)
    (LOGS / "latest").symlink_to("a")
    os.mkfifo(LOGS / "pipe")
    options = ("--exclude=ckpt/", "--exclude=*.pt")
    assert upload(bucket.url, *options).stdout.startswith("Uploaded 6.3 MB of 3 files")
    assert contents(fetch()) == files

    bucket.relay.requests.clear()
    assert upload(bucket.url, *options).stdout == "Nothing is new\n"
    assert {request.method for request in bucket.relay.requests} <= {"GET", "HEAD"}

    bucket.relay.sizes.clear()
    append(LOGS / "a" / NAME, record(b"new") + record(b"torn")[:-1])
    (LOGS / "a/hparams.yaml").write_text("lr: 2")
    assert "ends in 19 bytes that are no whole record" in upload(bucket.url, *options).stderr
    assert bucket.relay.moved() < 100_000
    now = contents(fetch())
    grown = {name: now.pop(name) for name in [*now] if name.startswith(f"a/{NAME}")}
    assert joined(grown) == files.pop(f"a/{NAME}") + record(b"new")
    assert now == files | {"a/hparams.yaml": b"lr: 2"}


def test_follow_sends_whole_records_and_no_request_while_nothing_is_new(bucket):
    file, requests = LOGS / NAME, bucket.relay.requests
    screen, terminal = pty.openpty()
    with following(LOGS, bucket.url, stderr=terminal) as uploader:
        os.close(terminal)
        wait_until(lambda: requests)
        append(file, record(b"1") + record(b"2")[:5])
        wait_until(lambda: bucket.sizes() == {NAME: 17})
        count = len(requests)
        append(file, record(b"2")[5:15])
        assert stays(lambda: len(requests) == count, 0.5)
        append(file, record(b"2")[15:])
        uploader.send_signal(signal.SIGTERM)
        assert uploader.wait(60) == 0
    assert bucket.read(NAME) == file.read_bytes()
    assert b"bytes, 1 of 1 files" in os.read(screen, 1 << 16)
    os.close(screen)


def test_object_with_other_or_more_events_is_never_replaced(bucket, fetch):
    one, two, damaged = record(b"1"), record(b"2"), record(b"1") + bytes(100) + record(b"2")
    theirs = {f"other/{NAME}": two, f"longer/{NAME}": one + two}
    for name, data in theirs.items():
        bucket.write(name, data)
        append(LOGS / name, one)
    append(LOGS / NAME, damaged + bytes(50))
    said = upload(bucket.url).stderr
    assert f"'other/{NAME}' gets a number" in said and f"'{NAME}' is damaged at byte 17" in said
    append(LOGS / "other" / NAME, two)
    upload(bucket.url)
    assert contents(fetch()) == theirs | {f"other/{NAME}.001": one + two, NAME: damaged}


def test_file_that_cannot_be_uploaded_is_named_and_holds_up_no_other(bucket):
    append(LOGS / os.fsdecode(b"a\xff\x1b") / NAME, record(b"1"))
    append(LOGS / "b" / NAME, record(b"1"))
    failed = upload(bucket.url, check=False)
    assert failed.returncode == 1 and r"not uploaded: 'a\udcff\x1b/" in failed.stderr
    assert list(bucket.sizes()) == [f"b/{NAME}"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent", "URL"], "cannot read the folder 'absent': No such file"),
        (["URL", "."], "the folder comes first"),
        ([".", "bucket/run"], "does not have the form s3://bucket/folder"),
        ([".", "s4://bucket"], "no installed package gives fsspec the scheme s4://"),
        ([".", "URL", "--interval=0,5"], "--interval is '0,5': give a number of seconds"),
        ([".", "URL-absent", "--follow"], "cannot upload to .*-absent/: .*(NoSuchBucket|404)"),
    ],
)
def test_mistake_gets_an_error_that_names_it(bucket, arguments, message):
    words = (word.replace("URL", bucket.url) for word in arguments)
    failed = run("tfeventd-upload", *words, check=False)
    assert failed.returncode != 0 and re.search(message, failed.stderr)
    assert "Traceback" not in failed.stderr


def test_file_goes_on_in_new_objects_and_one_that_is_short_or_gone_is_mended(bucket, fetch):
    generator = random.Random(1)
    for _ in range(3):
        append(LOGS / NAME, record(generator.randbytes(4 * MIB)) + record(b"1"))
        upload(bucket.url)
    objects = contents(fetch())
    assert len(objects) == 3 and joined(objects) == (LOGS / NAME).read_bytes()
    first, second, _ = sorted(objects)
    bucket.write(second, objects[second][:-17])
    bucket.delete(first)
    upload(bucket.url)
    assert contents(fetch()) == objects


def test_an_object_that_was_copied_in_mid_record_is_completed(bucket, fetch):
    whole = record(b"one") + record(b"two")
    bucket.write(NAME, whole[:-5])
    append(LOGS / NAME, whole)
    assert upload(bucket.url).stderr == ""
    assert contents(fetch())[NAME] == whole


def test_a_folder_that_is_left_out_may_be_unreadable(bucket, unprivileged):
    append(LOGS / NAME, record(b"1"))
    for name in ("lost+found", ".Trash"):
        (LOGS / name).mkdir(0)
    done = run(*unprivileged, "tfeventd-upload", LOGS, bucket.url, "--exclude=lost+found")
    assert done.stderr == ""


def test_an_embedding_replaces_its_namesake_however_that_is_laid_out(bucket, fetch):
    def entry(name, indent, sprite):
        lines = [f'tensor_name: "{name}"', *(["sprite {", "single_image_dim: 4", "}"] * sprite)]
        return "embeddings {\n" + "".join(f"{indent}{line}\n" for line in lines) + "}\n"

    config = LOGS / "projector_config.pbtxt"
    other = entry("b", "", True)
    append(config, (entry("é", "", True) + other).encode())
    upload(bucket.url)
    for shown in (entry(r"\303\251", "  ", False), entry("é", "", True)):
        config.write_text(shown + entry("é", "  ", True))
        upload(bucket.url)
        assert (fetch() / config.name).read_text() == shown + other
