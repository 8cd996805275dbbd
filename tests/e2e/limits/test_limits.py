"""Each limit is refused by its name in the config, and the daemon stays within its bounds."""

import os
import resource
import struct
from pathlib import Path

import pytest

from harness.build import program, run
from harness.events import event_files, read_events
from harness.job import JobError
from harness.limits import prlimit
from harness.raw_client import RawRing, event, framed, status
from harness.stopped_disk import flood_stopped_disk
from harness.waiting import wait_until

FEW_FILES = ["prlimit", "--nofile=1024:1024"]


def assert_limit(reply, words):
    assert words in reply.refusal.message
    assert reply.refusal.code == reply.refusal.LIMIT


def count_events(files):
    return int(run(program("count_events_bench"), *files).stdout)


def test_the_size_of_an_event(start_daemon, connect):
    daemon = start_daemon('max_event_bytes = "64 KiB"')
    client = connect(daemon, "run")
    largest = (64 << 10) - 6
    client.send(event(0, largest) + event(1, largest + 1) + event(2) + struct.pack("<I", 65 << 10))
    assert_limit(client.reply(), "65537 bytes; the limit is 64 KiB (max_event_bytes")
    assert_limit(client.reply(), "65 KiB; the limit is 64 KiB (max_event_bytes")
    assert client.reply() is None
    assert [stored.step for stored in read_events(daemon.logdir / "run")] == [0, 2]


def test_what_a_peer_asks_for_is_not_allocated(start_daemon, connect, bystander):
    daemon = start_daemon(wrapper=["prlimit", f"--as={512 * 1000 * 1000}"])
    goes_on = bystander(daemon)
    client = connect(daemon, "run")
    client.send(b"\xff\xff\xff\xff")
    assert_limit(client.reply(), "4294967295 bytes; the limit is 128 MiB (max_event_bytes")

    for _ in range(20):
        connect(daemon).send(struct.pack("<I", 128 << 20))
    assert status(daemon.socket).queue_bytes < 1 << 20

    # Parsed, these unknown fields would take many times their 64 MiB.
    client = connect(daemon, "run")
    client.send(framed(b"\x08\x01\x32\x80\x80\x80\x20" + b"\x78\x00" * (32 << 20)))
    assert "no protobuf Flush" in client.reply().refusal.message
    goes_on()


def test_a_stalled_large_frame_gives_way_to_another(start_daemon, connect):
    daemon = start_daemon('queue_bytes = "4 MiB"')
    stalled, other = connect(daemon, "stalled"), connect(daemon, "other")
    stalled.send(event(0, 2 << 20)[:-1])
    other.send(event(0, 2 << 20))
    assert other.ask(run=1, flush={}).HasField("done")
    assert_limit(stalled.reply(), "queue_bytes")


def test_the_size_of_a_run_name(start_daemon, connect):
    client = connect(start_daemon("max_run_name_bytes = 10\nmax_run_name_levels = 2"), "a/34567890")
    assert_limit(client.ask(run=2, open={"name": b"a/345678901"}), "10 (max_run_name_bytes")
    assert_limit(client.ask(run=2, open={"name": b"a/b/c"}), "2 (max_run_name_levels")


def test_connections(start_daemon, connect, bystander, start_job):
    daemon = start_daemon("max_connections_per_user = 3")
    goes_on = bystander(daemon)
    second = connect(daemon)
    wait_until(lambda: len(second.ask(status={}).status.clients) == 2, "only our connections")
    third = connect(daemon)
    job = start_job(daemon.client_env)
    with pytest.raises(JobError, match=r"3 \(max_connections_per_user"):
        job.do("run late")
    goes_on()
    third.close()
    wait_until(lambda: len(second.ask(status={}).status.clients) == 2, "a free connection")
    job.do("run late", "close")


def test_more_connections_than_descriptors(start_daemon, connect, bystander):
    daemon = start_daemon(wrapper=["prlimit", "--nofile=128:128"])
    goes_on = bystander(daemon)
    clients = [connect(daemon, greet=False) for _ in range(200)]
    assert_limit(clients[-1].reply(), "ulimit -n")
    goes_on()


def test_open_runs(start_daemon, connect, bystander, start_job):
    daemon = start_daemon("max_open_runs_per_user = 2")
    goes_on = bystander(daemon)
    client = connect(daemon, "second")
    job = start_job(daemon.client_env)
    with pytest.raises(JobError, match=r"2 \(max_open_runs_per_user"):
        job.do("run third")
    assert not (daemon.logdir / "third").exists()
    goes_on()
    assert client.ask(run=1, close={}).HasField("done")
    job.do("run third", "close")


def test_ring_memory(start_daemon, connect, bystander, keep):
    daemon = start_daemon('max_ring_bytes_per_user = "1 MiB"')
    goes_on = bystander(daemon)
    reply = connect(daemon).attach([keep(RawRing()).descriptor])
    assert_limit(reply, "1 MiB (max_ring_bytes_per_user")
    goes_on()


def test_a_stopped_disk_fills_the_queue_no_further_than_its_bound(start_daemon):
    daemon = start_daemon('queue_bytes = "16 MiB"\nmax_backlog_bytes = "2 MiB"')
    with flood_stopped_disk(daemon, jobs=4, scalars=100_000) as accepted:
        now = status(daemon.socket)
        assert 2 << 20 < now.queue_bytes <= 12 << 20
        assert all(client.ring_bytes <= 4 << 20 for client in now.clients)
        assert any("File too large" in held.held_up for held in now.runs)
    assert {name: count_events(event_files(daemon.logdir / name)) for name in accepted} == accepted


def test_2000_runs_need_no_more_threads_or_descriptors_than_one(start_daemon, start_job):
    daemon = start_daemon(wrapper=FEW_FILES)
    job = start_job(daemon.client_env, FEW_FILES)

    def held(kind, pid=job.process.pid):
        return len(os.listdir(f"/proc/{pid}/{kind}"))

    job.do("run first")
    with_one = held("task"), held("fd")
    job.do("runs 2000", "log 1", "flush", "log 2", "flush")
    assert (held("task"), held("fd")) == with_one
    assert held("task", daemon.pid) < 100
    assert prlimit(daemon.pid, resource.RLIMIT_NOFILE) == (1024, 1024)
    job.do("close")
    assert job.finish() == ""
    for number in range(2000):
        folder = daemon.logdir / str(number)
        assert len(event_files(folder)) == 1
        assert [stored.step for stored in read_events(folder)] == [0, 1, 2]


@pytest.mark.alone
def test_a_paced_scalar_allocates_nothing_and_makes_no_system_call(daemon, start_job, tmp_path):
    trace = tmp_path / "trace"
    job = start_job({}, ["strace", "-o", trace])
    # Over a second, and through many of the ring's segments.
    assert job.do("run run", "paced 1200") == 0
    assert job.do("large 5000") > 0, "allocations are not counted"
    job.finish()
    calls = [line.partition("(")[0] for line in trace.read_text().splitlines()]
    first = calls.index("getppid")
    assert calls[first : first + 2] == ["getppid", "getppid"]
    assert count_events(event_files(daemon.logdir / "run")) == 120_002


def test_a_second_daemon_refuses_a_live_socket(daemon, bystander, tmp_path):
    goes_on = bystander(daemon)
    command = [program("tfeventd"), "--socket", daemon.socket, "--logdir", tmp_path / "second"]
    for _ in range(2):
        second = run(*command, check=False, timeout=60)
        assert second.returncode == 1
        assert f'already running on "{daemon.socket}"' in second.stderr
        assert status(daemon.socket).pid == daemon.pid
        # As a cleaner of old files would.
        Path(f"{daemon.socket}.lock").unlink(missing_ok=True)
    goes_on()


def test_a_stale_socket_is_replaced_but_no_other_file(daemon):
    daemon.kill()
    assert daemon.socket.is_socket()
    daemon.start()
    assert status(daemon.socket).pid == daemon.pid
    assert daemon.stop() == 0
    assert not daemon.socket.exists()

    daemon.socket.write_text("precious")
    with pytest.raises(AssertionError, match="is no socket"):
        daemon.start()
    assert daemon.socket.read_text() == "precious"
