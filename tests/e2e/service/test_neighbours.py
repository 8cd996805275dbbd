from harness.events import event_files
from harness.waiting import wait_until


def test_two_daemons_keep_a_file_each_in_one_run_and_say_so_once(start_daemon, start_job):
    daemons = [start_daemon("sync_interval_seconds = 0.02") for _ in range(2)]
    jobs = [start_job(daemon.socket) for daemon in daemons]
    for job in jobs:
        job.do("run r")

    def both_have_warned():
        for job in jobs:
            job.do("log 1", "flush")
        return all("--reload_multifile" in job.warnings for job in jobs)

    wait_until(both_have_warned)
    for job, daemon in zip(jobs, daemons, strict=True):
        job.do("log 1", "close")
        assert daemon.stop() == 0
        assert daemon.log.count("another writer") == job.warnings.count("another writer") == 1
    assert len(event_files(daemons[0].logdir / "r")) == 2


def test_a_run_that_has_moved_to_another_daemon_is_no_neighbour(start_daemon, start_job, tmp_path):
    # The first daemon keeps trying to sync a run that the job has closed.
    failing = ["strace", "--daemonize", "-f", "-y", "-o", str(trace := tmp_path / "trace")]
    failing += ["-e", "trace=fsync", "-e", "inject=fsync:error=EIO"]
    first = start_daemon("sync_interval_seconds = 0.02", wrapper=failing)
    start_job(first.socket).do("run r", "log 1", "close")
    job = start_job(start_daemon().socket)
    job.do("run r")
    rounds = trace.read_text().count("fsync(")

    def has_tried_again():
        job.do("log 1", "flush")
        return trace.read_text().count("fsync(") > rounds + 5

    wait_until(has_tried_again)
    first.kill()
    assert "another writer" not in first.log
