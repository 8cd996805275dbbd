"""Logging to file systems that work as buckets do, or that report a quota only at close."""

import contextlib
import os
from pathlib import Path

import pytest
from jobs import command, points, run_job, started_job
from long_run import check_run, log_run

from harness.build import run
from harness.events import event_files, read_scalars
from harness.waiting import wait_until
from tfeventd import SummaryWriter

pytestmark = pytest.mark.root

KINDS = {
    "s3fs": ["subtype=s3fs"],
    "Mountpoint": ["write-once", "fsname=mountpoint-s3"],
    "gcsfuse 3": ["at-close", "subtype=gcsfuse"],
    "rclone": ["at-close", "write-once", "overwrite", "subtype=rclone"],
    "unknown, with new inodes": ["new-inodes"],
    "unknown, write-once": ["at-close", "write-once"],
}
RCLONE_WITH_CACHE = ["at-close", "write-back", "subtype=rclone"]


@pytest.fixture
def mount(tmp_path):
    from harness.bucket_mount import bucket_mount  # It needs libfuse, which only apt gets.

    with contextlib.ExitStack() as cleanup:
        yield lambda *traits: cleanup.enter_context(bucket_mount(tmp_path, *traits))


@pytest.fixture
def eager_daemon(start_daemon, monkeypatch):
    """It thinks of a sync a hundred times as often, and takes side files in several pieces."""
    daemon = start_daemon('sync_interval_seconds = 0.05\nmax_event_bytes = "1 MiB"')
    monkeypatch.setenv("TFEVENTD_SOCKET", str(daemon.socket))
    return daemon


@pytest.mark.parametrize("kind", ["s3fs", "Mountpoint", "unknown, with new inodes"])
def test_a_run_arrives_whole_in_few_files_and_uploads(mount, eager_daemon, kind):
    bucket = mount(*KINDS[kind])
    log_run(bucket.path / "run", 1000, 1.2)
    check_run(bucket.store / "run", 1000, bucket.uploaded_bytes())
    assert "warning" not in eager_daemon.log


@pytest.mark.parametrize("traits", KINDS.values(), ids=KINDS)
def test_logging_goes_on_after_a_sync_and_after_a_close(mount, eager_daemon, traits):
    bucket = mount(*traits)
    writer = SummaryWriter(bucket.path / "run")
    for step, store in enumerate([writer.sync, writer.close] * 2):
        writer.add_scalar("a", step, step)
        store()
        assert read_scalars(bucket.store / "run") == {"a": points(step + 1)}
    assert len(event_files(bucket.path / "run")) == (4 if "write-once" in traits else 1)
    assert "warning" not in eager_daemon.log


@pytest.mark.parametrize("traits", [KINDS["gcsfuse 3"], KINDS["rclone"], RCLONE_WITH_CACHE])
@pytest.mark.parametrize("syncs", [False, True], ids=["by itself", "at a sync"])
def test_a_mount_that_ignores_syncs_gets_the_events_of_a_job_that_logs_on(
    mount, request, traits, syncs
):
    request.getfixturevalue("daemon" if syncs else "eager_daemon")
    bucket = mount(*traits)
    with SummaryWriter(bucket.path / "run") as writer:
        writer.add_scalar("a", 0, 0)
        if syncs:
            writer.sync()

        def has_arrived():
            writer.add_scalar("later", 0, 0)
            return read_scalars(bucket.store / "run").get("a") == points(1)

        wait_until(has_arrived, "the upload", timeout=20)


EMBEDDINGS = """
    with SummaryWriter(sys.argv[1]) as w:
        for step in (0, 1, 1):
            w.add_embedding([[step, 2]], global_step=step)
        w.add_embedding([[0, 2]], ["label"], global_step=0)
        w.add_scalar("a", 0, 0)
"""


@pytest.mark.parametrize("traits", [[], ["write-once", "overwrite"]], ids=["s3fs", "Mountpoint"])
def test_embeddings_add_up(mount, daemon, traits):
    bucket = mount(*traits)
    run_job(EMBEDDINGS, bucket.path)
    config = (bucket.store / "projector_config.pbtxt").read_text()
    assert (config.count("tensor_name"), config.count("metadata_path")) == (2, 1)
    assert not list(bucket.store.rglob(".*"))


def test_daemons_that_replace_embeddings_side_by_side_lose_no_entry(mount):
    script = """
        with SummaryWriter(sys.argv[1]) as w:
            print(flush=True)
            input()
            for step in range(10):
                for labels in (None, ["label"]):
                    w.add_embedding([[1, 2]], labels, global_step=step, tag=sys.argv[2])
    """
    bucket = mount()
    with contextlib.ExitStack() as cleanup:
        jobs = [
            cleanup.enter_context(
                started_job(script, bucket.path, name, env={**os.environ, "SLURM_JOB_ID": name})
            )
            for name in "123"
        ]
        for job in jobs:
            job.stdout.readline()
        for job in jobs:
            print(file=job.stdin, flush=True)
        assert [job.wait(60) for job in jobs] == [0, 0, 0]
    config = (bucket.store / "projector_config.pbtxt").read_text()
    assert (config.count("tensor_name"), config.count("metadata_path")) == (30, 30)


def test_a_second_embedding_that_the_mount_forbids_is_reported_and_costs_no_event(mount, daemon):
    bucket = mount("write-once")
    said = run_job(EMBEDDINGS, bucket.path, check=False).stderr
    assert 'side file "projector_config.pbtxt" cannot be written' in said
    assert read_scalars(bucket.store) == {"a": points(1)}


@pytest.mark.parametrize("synced", [False, True])
def test_a_quota_that_shows_only_at_close_reaches_the_job(mount, daemon, synced):
    bucket = mount(*KINDS["s3fs"])
    writer = SummaryWriter(bucket.path / "run")
    (bucket.store / "quota").touch()
    for step in range(20):
        writer.add_scalar("a", step, step)
    if synced:
        writer.sync()
    with pytest.raises(Exception, match="closing its file failed: Disk quota exceeded"):
        writer.close()
    (bucket.store / "quota").unlink()
    if not synced:
        wait_until(lambda: read_scalars(bucket.store / "run") == {"a": points(20)}, "a second try")


def open_files(daemon, folder):
    links = []
    for link in Path(f"/proc/{daemon.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append((link.name, os.readlink(link)))
    return [link for link in links if link[1].startswith(f"{folder}/events")]


@pytest.mark.parametrize("on_s3fs", [False, True], ids=["local", "s3fs"])
def test_a_file_is_open_from_the_first_writer_to_the_last_close(mount, daemon, tmp_path, on_s3fs):
    folder = mount(*KINDS["s3fs"]).path if on_s3fs else tmp_path / "run"
    first, last = SummaryWriter(folder), SummaryWriter(folder)
    (opened,) = open_files(daemon, folder)
    for writer in (first, last):
        writer.add_scalar("a", 0, 0)
        writer.sync()
        assert open_files(daemon, folder) == [opened]
        writer.close()
    assert open_files(daemon, folder) == []


def test_a_tmpdir_without_sockets_beside_a_read_only_tmp(mount, monkeypatch):
    bucket = mount()
    monkeypatch.delenv("XDG_RUNTIME_DIR")
    setup = """mount --rbind /tmp /tmp && mount -o remount,bind,ro /tmp &&
        mount -t tmpfs tmpfs /dev/shm && cd "$0" && TMPDIR=/proc/self/cwd "$@" &&
        ls /dev/shm/tfeventd-*"""
    job = command("with SummaryWriter('run') as w: w.add_scalar('a', 0, 0)")
    env = {"TFEVENTD_IDLE_EXIT": "1"}
    assert (
        ".sock" in run("unshare", "--mount", "sh", "-c", setup, bucket.path, *job, env=env).stdout
    )
    assert read_scalars(bucket.store / "run") == {"a": points(1)}
