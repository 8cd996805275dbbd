"""Where two concerns meet: a replay and a new config, a restart and a resumed job, a path and a
link, a hopeless folder and the other runs of its process."""

import signal
from contextlib import closing

import pytest

from harness.events import event_files, read_steps
from harness.raw_client import RawClient, event, request
from harness.torn_write import BAD_DISK, killed_halfway, start_on_bad_disk
from harness.waiting import freeze, wait_until

# Long enough for a job that does not wait to get ahead. No correct result depends on it.
SLOW_RUN = {"LD_PRELOAD": str(BAD_DISK), "SLOW_WRITE_MS": "400"}


@pytest.mark.parametrize("before", [10, 390], ids=["written", "unwritten"])
def test_a_replay_keeps_an_event_that_is_over_the_new_limit(manager, start_job, before):
    start_on_bad_disk(manager)
    job = start_job(manager.socket)
    job.do("run r", "log 1", "flush")
    with killed_halfway(manager):
        job.do(f"log {before}", "large 2000", f"log {400 - before}")
    assert 11 < len(read_steps(manager.logdir / "r")) < 390

    manager.config_file.write_text('max_event_bytes = "1 KiB"')
    manager.start()
    job.tell("close")
    wait_until(lambda: not manager.store, "the closed ring to leave the store")
    assert read_steps(manager.logdir / "r") == list(range(402))
    job.answer()


def test_after_a_restart_a_dead_jobs_backlog_comes_before_its_successors(manager, start_job):
    manager.start()
    dead = start_job(manager.socket)
    dead.do("run slow")
    manager.stop(signal.SIGKILL)
    dead.do("log 1", "run r", "log 1000")
    dead.kill()

    successor = start_job(manager.socket)
    for command in ("run r", "log 10", "close"):
        successor.tell(command)
    manager.start(SLOW_RUN)
    wait_until(lambda: len(read_steps(manager.logdir / "r")) == 1010, "both jobs' events")
    assert read_steps(manager.logdir / "r") == [*range(1, 1001), *range(10)]


def test_a_dead_socket_clients_events_come_before_its_successors(start_daemon, start_job):
    daemon = start_daemon(env=SLOW_RUN)
    with closing(RawClient(daemon.socket)) as dead:
        dead.send(
            request(run=2, open={"name": b"slow"})
            + request(run=1, open={"name": b"r"})
            + b"".join(event(step) for step in range(100, 120))
        )
    start_job(daemon.socket).do("run r", "log 10", "close")
    wait_until(lambda: len(read_steps(daemon.logdir / "r")) == 30, "both clients' events")
    assert read_steps(daemon.logdir / "r") == [*range(100, 120), *range(10)]


@pytest.fixture
def linked(tmp_path):
    """A folder whose `link/..` is its `elsewhere`."""
    (tmp_path / "elsewhere/deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to("elsewhere/deep")
    return tmp_path


def test_two_folders_are_two_runs_though_their_paths_fold_to_one(daemon, start_job, linked):
    job = start_job(daemon.socket)
    job.do(f"directory {linked}/run", f"directory {linked}/link/../run", "log 100", "close")
    assert read_steps(linked / "run") == list(range(100))
    assert read_steps(linked / "elsewhere/run") == list(range(100))


def test_a_folder_is_one_run_however_it_is_spelled(daemon, start_job, linked):
    spellings = ["elsewhere/run", "link/../run", "elsewhere//run/."]
    job = start_job(daemon.socket)
    job.do(*(f"directory {linked}/{spelling}" for spelling in spellings), "flush")
    freeze(daemon.pid)
    job.do("log 100")
    daemon.process.send_signal(signal.SIGCONT)
    job.do("close")
    assert read_steps(linked / "elsewhere/run") == sorted(list(range(100)) * len(spellings))
    assert len(event_files(linked / "elsewhere/run")) == 1
    assert not (linked / "run").exists()


def test_each_writer_of_a_hopeless_folder_hears_of_its_own_events(daemon):
    daemon.logdir.mkdir(exist_ok=True)
    with closing(RawClient(daemon.socket)) as client:
        for handle in (1, 2):
            assert client.ask(run=handle, open={"name": b"file/r", "lazy": True}).HasField("done")
        (daemon.logdir / "file").touch()
        client.send(b"".join(request(run=handle, event=b"\x10\x01") for handle in (1, 2)))
        for handle in (1, 2):
            reply = client.reply()
            assert (reply.run, reply.refusal.message[:24]) == (handle, "1 events were not stored")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.mkdir(0o555), "Permission denied"),
        (lambda path: path.touch(), "Not a directory"),
    ],
    ids=["forbidden", "a file"],
)
def test_a_lazy_writer_whose_folder_cannot_be_made_costs_only_its_own_run(
    start_daemon, start_job, unprivileged, tmp_path, spoil, cause
):
    daemon = start_daemon(wrapper=unprivileged)
    job = start_job(daemon.socket, TFEVENTD_TIMEOUT="10")
    job.do(f"lazy {tmp_path}/parent/hopeless", "run good")
    spoil(tmp_path / "parent")
    job.do("log 100")

    refusal = job.refusal("flush")
    assert "events were not stored" in refusal
    assert "parent/hopeless" in refusal
    assert cause in refusal
    wait_until(lambda: cause in daemon.log, "a line in the log")
    job.do("log 100")
    wait_until(lambda: read_steps(daemon.logdir / "good") == list(range(200)), "the other run")


def test_a_denial_ends_with_its_repair(start_daemon, start_job, unprivileged, tmp_path):
    job = start_job(start_daemon(wrapper=unprivileged).socket)
    (tmp_path / "run").mkdir(0o555)
    for _ in range(8):
        assert "Permission denied" in job.refusal(f"directory {tmp_path}/run")
    (tmp_path / "run").chmod(0o755)
    job.do(f"directory {tmp_path}/run", "log 3", "close")
    assert read_steps(tmp_path / "run") == [0, 1, 2]


@pytest.fixture
def held_up(start_daemon, start_job, unprivileged):
    """A daemon, and a job whose step 1 waits for the folder of its run "held"."""
    daemon = start_daemon(wrapper=unprivileged)
    job = start_job(daemon.socket)
    job.do("run held", "log 1", "flush")
    (daemon.logdir / "held").chmod(0)
    job.do("log 1")
    wait_until(lambda: "held up" in job.warnings)
    return daemon, job


def test_a_job_that_dies_while_the_daemon_stops_loses_nothing(held_up):
    daemon, job = held_up
    daemon.process.terminate()
    wait_until(lambda: "stopping" in daemon.log)
    job.do("log 1")
    job.kill()
    (daemon.logdir / "held").chmod(0o755)
    assert daemon.process.wait(60) == 0
    assert read_steps(daemon.logdir / "held") == [0, 1, 2]


def test_a_successor_waits_for_a_run_that_its_held_up_predecessor_never_reached(held_up, start_job):
    daemon, dead = held_up
    dead.do("run r", "log 2")
    dead.kill()
    successor = start_job(daemon.socket, TFEVENTD_TIMEOUT="2")
    successor.do("run r", "log 1")
    assert "without progress" in successor.refusal("flush")
    (daemon.logdir / "held").chmod(0o755)
    wait_until(lambda: len(read_steps(daemon.logdir / "r")) == 3, "both jobs' events")
    assert read_steps(daemon.logdir / "r") == [2, 3, 0]
