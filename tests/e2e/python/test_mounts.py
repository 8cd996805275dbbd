"""Logging to file systems that work as buckets do, or that report a quota only at close."""

import contextlib
import os
from pathlib import Path

import pytest
from jobs import command, points, run_job
from long_run import check_run, log_run

from harness.build import run
from harness.events import event_files, read_scalars
from harness.waiting import wait_until
from tfeventd import SummaryWriter

pytestmark = pytest.mark.root

each_kind = pytest.mark.parametrize(
    "traits", [[], ["new-inodes"], ["write-once"]], ids=["s3fs", "new inodes", "Mountpoint"]
)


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


@each_kind
def test_a_run_arrives_whole_in_few_files_and_uploads(mount, eager_daemon, traits):
    bucket = mount(*traits)
    log_run(bucket.path / "run", 1000, 1.2)
    check_run(bucket.store / "run", 1000, bucket.uploaded_bytes())
    assert "warning" not in eager_daemon.log


@each_kind
def test_logging_goes_on_after_a_sync_and_after_a_close(mount, eager_daemon, traits):
    bucket = mount(*traits)
    writer = SummaryWriter(bucket.path / "run")
    for step, store in enumerate([writer.sync, writer.close] * 2):
        writer.add_scalar("a", step, step)
        store()
        assert read_scalars(bucket.store / "run") == {"a": points(step + 1)}
    assert len(event_files(bucket.path / "run")) == (4 if "write-once" in traits else 1)
    assert "warning" not in eager_daemon.log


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


def test_a_second_embedding_that_the_mount_forbids_is_reported_and_costs_no_event(mount, daemon):
    bucket = mount("write-once")
    said = run_job(EMBEDDINGS, bucket.path, check=False).stderr
    assert 'side file "projector_config.pbtxt" cannot be written' in said
    assert read_scalars(bucket.store) == {"a": points(1)}


@pytest.mark.parametrize("synced", [False, True])
def test_a_quota_that_shows_only_at_close_reaches_the_job(mount, daemon, synced):
    bucket = mount()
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


@pytest.mark.parametrize("on_fuse", [False, True], ids=["local", "FUSE"])
def test_a_file_is_open_from_the_first_writer_to_the_last_close(mount, daemon, tmp_path, on_fuse):
    folder = mount().path if on_fuse else tmp_path / "run"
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
