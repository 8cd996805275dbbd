"""With nothing set up, a job's first writer starts the private daemon."""

import contextlib
import os
import signal
import stat
from pathlib import Path

from jobs import command, points, run_job, started_job

from harness.build import program, run
from harness.events import event_files, read_scalars
from harness.waiting import wait_until

RUN = Path("run")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_sixteen_jobs_at_once_get_one_daemon_which_exits_when_idle(private_daemons, monkeypatch):
    counting = Path("counting-daemon")
    starts = Path("starts").absolute()
    counting.write_text(f'#!/bin/sh\necho >>"{starts}"\nexec "{program("tfeventd")}" "$@"\n')
    counting.chmod(0o755)
    monkeypatch.setenv("TFEVENTD_DAEMON", str(counting.absolute()))
    monkeypatch.setenv("TFEVENTD_IDLE_EXIT", "1")
    script = """
        print(flush=True)
        input()
        w = SummaryWriter("run")
        w.add_scalar(sys.argv[1], 0, 0)
        print(flush=True)
        sys.stdin.read()
    """
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(started_job(script, rank)) for rank in range(16)]
        assert [job.stdout.readline() for job in jobs] == ["\n"] * 16
        for job in jobs:
            print(file=job.stdin, flush=True)
        assert [job.stdout.readline() for job in jobs] == ["\n"] * 16
        [pid] = private_daemons.pids()
        assert [job.communicate(timeout=60) for job in jobs] == [("", "")] * 16
    assert starts.read_text() == "\n"
    assert len(event_files(RUN)) == 1
    assert read_scalars(RUN) == {str(rank): points(1) for rank in range(16)}
    wait_until(lambda: has_ended(pid), "the idle daemon to exit")


def test_pipeline_ends_with_the_script(private_daemons):
    job = command("SummaryWriter('run').add_scalar('a', 0); print('done')")
    assert run("sh", "-c", '"$@" 2>&1 3>&1 | cat', "sh", *job).stdout == "done\n"
    assert len(private_daemons.pids()) == 1, "the pipeline waited for the daemon"


def test_killed_daemon_is_replaced_and_nothing_is_lost(private_daemons):
    script = """
        w = SummaryWriter("run")
        for i in range(3000):
            w.add_scalar("a", i, i)
            if i % 1000 == 500:
                w.flush(wait=True)
                print(flush=True)
                input()
    """
    with started_job(script) as job:
        for _ in range(3):
            assert job.stdout.readline() == "\n"
            [pid] = private_daemons.pids()
            os.kill(pid, signal.SIGSTOP)  # Or the job's next flush could come before the kill.
            print(file=job.stdin, flush=True)
            os.kill(pid, signal.SIGKILL)
        assert job.wait(60) == 0
    assert read_scalars(RUN) == {"a": points(3000)}


def test_files_get_each_jobs_umask_and_working_directory(private_daemons):
    for name, umask in (("open", 0o002), ("closed", 0o077)):
        os.mkdir(name)
        run_job(f"os.umask({umask}); SummaryWriter('run').add_scalar('a', 0)", cwd=name)
        [file] = event_files(name / RUN)
        assert stat.S_IMODE(file.stat().st_mode) == 0o666 & ~umask
        assert stat.S_IMODE(file.parent.stat().st_mode) == 0o777 & ~umask
    assert len(private_daemons.pids()) == 1


def test_failure_to_start_reaches_the_job_with_its_cause():
    failed = run_job("SummaryWriter('run')", env={"TFEVENTD_DAEMON": "./absent"}, check=False)
    assert "tfeventd.Error: cannot start the private daemon" in failed.stderr
    assert "absent" in failed.stderr and "No such file" in failed.stderr
