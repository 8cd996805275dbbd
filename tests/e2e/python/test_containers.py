"""tfeventd-run where the daemon would die with the job: in a container, or in a Slurm step."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest
from containers import AS_ROOT, CONTAINER, DEATHS, IN_SHELL, PIPES, SPOILT, child_of, has_nodes_ipc
from jobs import check_flood, command, points

from harness.build import BUILD, program, run
from harness.events import event_files, read_scalars, read_steps
from harness.volume import Volume
from harness.waiting import wait_until

DIE = """
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    w = SummaryWriter(sys.argv[1])
    for step in range(100):
        w.add_scalar("a", step, step)
    os.kill(os.getpid(), int(sys.argv[2]))
"""
WAIT = """
    w = SummaryWriter(sys.argv[1])
    for step in range(100):
        w.add_scalar("a", step, step)
    print(flush=True)
    input()
    w.add_scalar("a", 100, 100)
    os._exit(3)
"""


def test_a_job_that_dies_as_its_containers_only_work_loses_nothing(private_daemons):
    for death in range(DEATHS):
        cause = (signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL)[death % 3]
        own_proc = ["--mount-proc"] if death % 2 else []
        job = command(DIE, death, cause.value)
        result = run(*CONTAINER, *own_proc, "tfeventd-run", *job, check=False)
        assert (result.returncode, result.stderr) == (128 + cause, "")
        assert read_scalars(Path(str(death))) == {"a": points(100)}
    assert [path for path in private_daemons.folder.rglob("*") if not path.is_dir()] == []


@pytest.mark.parametrize("first", [[], IN_SHELL, 2 * IN_SHELL], ids=["first", "shell", "deeper"])
def test_it_waits_for_a_slow_disk(first):
    slow = ["env", f"LD_PRELOAD={BUILD / 'lib/libbad_disk.so'}", "SLOW_WRITE_MS=300"]
    job = command(DIE, "slow", signal.SIGKILL.value)
    assert run(*CONTAINER, *first, "tfeventd-run", *slow, *job, check=False).returncode == 137
    assert read_scalars(Path("slow")) == {"a": points(100)}


def test_it_stays_in_a_pod_that_shares_its_process_ids():
    with subprocess.Popen([*CONTAINER, "sh", "-c", "echo; read -r _"], **PIPES) as pause:
        pause.stdout.readline()
        enter = ["nsenter", f"--target={child_of(pause.pid)}", "--pid"]
        enter += ["--user", "--preserve-credentials"] if AS_ROOT else []
        check_that_it_stays(enter)


def test_it_stays_in_a_container_that_shares_the_nodes_process_ids():
    check_that_it_stays(["unshare", "--mount", "--propagation=unchanged", *AS_ROOT])


def check_that_it_stays(container):
    job = command(DIE, "slow", signal.SIGKILL.value)
    run(*container, "tfeventd-run", *job, env={**SPOILT, "SLOW_WRITE_MS": "300"}, check=False)
    assert read_scalars(Path("slow")) == {"a": points(100)}


# Its disk is full, and it does not wait for that itself.
LEAVE = """
    w = SummaryWriter("run")
    w.flush(wait=True)
    open("full", "w").close()
    for step in range(100):
        w.add_scalar("a", step, step)
    os._exit(int(sys.argv[1]))
"""


def with_own_shared_memory(size):
    script = f'mount --make-rprivate /; mount -t tmpfs -o size={size} shm /dev/shm && exec "$@"'
    unshare = ["unshare", "--mount", "--propagation=unchanged", *AS_ROOT]
    return [*unshare, "env", "TFEVENTD_SHM=/dev/shm", "sh", "-c", script, "sh"]


VOLUME = 'mkdir v; mount --bind "$TFEVENTD_SHM" v; mount -t tmpfs shm /dev/shm'
WITH_VOLUME = ["sh", "-ec", f'{VOLUME}; export TFEVENTD_SHM="$PWD/v"; exec "$@"', "sh"]
# Where these tests run in a container themselves, the node's shared memory is out of their reach.
NODES = (0, "not stored yet: they wait in") if has_nodes_ipc() else (74, "lost: they are in")


@pytest.mark.parametrize(
    ("container", "status", "becomes", "said"),
    [
        ([*CONTAINER, *with_own_shared_memory("64m")], 0, 74, "lost: the daemon could not"),
        ([*CONTAINER, *with_own_shared_memory("64m")], 3, 3, "lost: the daemon could not"),
        ([*CONTAINER, *with_own_shared_memory("16g")], 0, 74, 'lost: they are in "/dev/shm"'),
        ([*CONTAINER, "--ipc"], 0, 74, "lost: they are in"),
        (["env", "SLURM_JOB_ID=7", *with_own_shared_memory("16g")], 0, 74, "lost: they are in"),
        (CONTAINER, 0, *NODES),
        ([*CONTAINER, "--ipc", "--mount", *WITH_VOLUME], 0, 0, "not stored yet: they wait in"),
    ],
    ids=["memfd", "failed job", "own mount", "own IPC", "Slurm's own", "the node's", "volume"],
)
def test_events_that_it_leaves_are_counted(tmp_path, container, status, becomes, said):
    env = {**SPOILT, "BAD_DISK": tmp_path, "TFEVENTD_STAY_TIMEOUT": "0.3"}
    ended = run(*container, "tfeventd-run", *command(LEAVE, status), env=env, check=False)
    assert ended.returncode == becomes
    assert f"100 events are {said}" in ended.stderr
    assert "No space left on device" in ended.stderr


def test_a_daemon_that_was_killed_with_the_job_is_replaced(tmp_path):
    script = """
        import time
        w = SummaryWriter("run")
        w.flush(wait=True)
        os.environ["TFEVENTD_DAEMON"] = "false"
        open("fatal", "w").close()
        for step in range(100):
            w.add_scalar("a", step, step)
        while os.path.exists("fatal"):
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    env = {**SPOILT, "BAD_DISK": tmp_path}
    ended = run(*CONTAINER, "tfeventd-run", *command(script), env=env, check=False)
    assert ended.returncode == 137
    assert read_scalars(Path("run")) == {"a": points(100)}


def test_what_its_replacement_cannot_store_either_is_counted(tmp_path):
    script = """
        import time
        w = SummaryWriter("run")
        w.flush(wait=True)
        os.environ["TFEVENTD_DAEMON"] = "false"
        open("fatal", "w").close()
        w.add_scalar("a", 0, 0)
        while os.path.exists("fatal"):
            time.sleep(0.001)
        open("full", "w").close()
        for step in range(1, 100):
            w.add_scalar("a", step, step)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    env = {**SPOILT, "BAD_DISK": tmp_path, "TFEVENTD_STAY_TIMEOUT": "1"}
    ended = run(*CONTAINER, "--ipc", "tfeventd-run", *command(script), env=env, check=False)
    assert "100 events are lost" in ended.stderr


def test_a_full_disk_stops_no_logging_call_and_delays_a_close_once(tmp_path):
    script = """
        import contextlib, itertools, time
        import tfeventd
        w = SummaryWriter("disk/run", timeout=1)
        with contextlib.suppress(OSError):
            for name in itertools.count():
                os.mkdir(f"disk/{name}")
        w.add_hparams({"rate": 1}, {"best": 2}, run_name="row")
        w.add_scalars("a", {str(key): key for key in range(150)}, 0)
        with contextlib.suppress(tfeventd.Error):
            w.close()
        for name in filter(str.isdigit, os.listdir("disk")):
            os.rmdir(f"disk/{name}")
    """
    with contextlib.closing(Volume(tmp_path / "disk", 8 << 20)) as volume:
        inodes = ["mount", "--options-mode=ignore", "-o", "remount,nr_inodes=400", "tmpfs"]
        run(*volume.wrapper, *inodes, volume.path)
        # A wait for each sub-run would take longer than this.
        run(*volume.wrapper, "env", f"--chdir={tmp_path}", *command(script), timeout=100)
        wait_until(lambda: read_scalars(volume.view / "run/a_149") == {"a": [(0, 149)]})
        assert read_scalars(volume.view / "run/row") == {"best": [(0, 2)]}


def test_a_healthy_run_is_waited_for_beside_one_that_is_given_up(tmp_path):
    """The slow run's writes, a batch at a time, take longer in all than the launcher's patience."""
    script = """
        stuck, slow = SummaryWriter("full/run"), SummaryWriter("slow")
        with contextlib.suppress(OSError), open("full/filler", "wb") as filler:
            filler.write(bytes(1 << 20))
        for step in range(12):
            stuck.add_text("a", 10_000 * "a", step)
            slow.add_text("a", 300_000 * "a", step)
        os._exit(0)
    """
    env = {**SPOILT, "SLOW_WRITE_MS": "200", "TFEVENTD_STAY_TIMEOUT": "1.5"}
    with contextlib.closing(Volume(tmp_path / "full", 256 << 10)) as volume:
        job = (
            *CONTAINER,
            "--ipc",
            "tfeventd-run",
            *command("import contextlib\n" + dedent(script)),
        )
        ended = run(*volume.wrapper, "env", f"--chdir={tmp_path}", *job, env=env, check=False)
    assert ended.returncode == 74
    assert "12 events are lost" in ended.stderr
    assert read_steps(Path("slow")) == list(range(12))


def test_a_task_that_leaves_events_with_a_daemon_in_use_keeps_its_status(tmp_path, monkeypatch):
    step = {**SPOILT, "BAD_DISK": tmp_path, "SLURM_JOB_ID": 7, "TFEVENTD_STAY_TIMEOUT": 0.3}
    for name, value in step.items():
        monkeypatch.setenv(name, str(value))
    with subprocess.Popen(["tfeventd-run", *command(WAIT, "other")], **PIPES) as other:
        other.stdout.readline()
        said = run("tfeventd-run", *command(LEAVE, 0)).stderr
        assert "100 events are not stored yet: the daemon goes on trying" in said
        Path("full").unlink()
        wait_until(lambda: read_scalars(Path("run")) == {"a": points(100)}, "the left events")
        other.communicate("\n", timeout=60)


def test_a_bad_limit_on_the_wait_is_refused_before_the_job_starts():
    env = {"TFEVENTD_STAY_TIMEOUT": "1min"}
    refused = run("tfeventd-run", "--stay", "echo", "started", env=env, check=False)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.endswith("give a number of seconds above 0, such as 30 or 0.5\n")


def test_sigterm_to_the_first_process_reaches_the_job():
    with subprocess.Popen([*CONTAINER, "tfeventd-run", *command(WAIT, "run")], **PIPES) as outer:
        outer.stdout.readline()
        os.kill(child_of(outer.pid), signal.SIGTERM)
        assert outer.wait(60) == 128 + signal.SIGTERM
    assert read_scalars(Path("run")) == {"a": points(100)}


def test_a_cpp_job_is_served_too(tmp_path):
    job = [*CONTAINER, program("tfeventctl"), "run", program("scripted_job")]
    with subprocess.Popen(job, **PIPES) as outer:
        print(f"directory {tmp_path}/run\nlog 100", file=outer.stdin, flush=True)
        outer.stdout.readline(), outer.stdout.readline()
        os.kill(child_of(child_of(outer.pid)), signal.SIGKILL)
        assert outer.wait(60) == 137
    assert read_steps(Path("run")) == list(range(100))


def test_orphans_are_reaped_and_statuses_and_arguments_pass():
    script = """
        orphan=$(sh -c 'true & echo $!')
        while test -e /proc/$orphan; do sleep 0.01; done
        printf '%s|' "$@"; exit 7
    """
    job = ("sh", "-c", script, "sh", "[a,b]", "--help", "")
    result = run(*CONTAINER, "--mount-proc", "tfeventd-run", *job, check=False, timeout=30)
    assert (result.returncode, result.stdout) == (7, "[a,b]|--help||")
    missing = run(*CONTAINER, "tfeventd-run", "no-such-program", check=False)
    assert missing.returncode == 127
    assert "cannot run" in missing.stderr


@pytest.mark.parametrize("wrap", [[], ["prlimit", "--nofile=999"]], ids=["plain", "other limits"])
def test_a_steps_tasks_share_a_daemon_that_ends_with_the_last(private_daemons, monkeypatch, wrap):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SLURM_STEP_ID", "0")
    tasks = []
    for rank in range(3):
        tasks.append(subprocess.Popen(["tfeventd-run", *wrap, *command(WAIT, rank)], **PIPES))
        tasks[-1].stdout.readline()
    (daemon,) = private_daemons.pids()
    for rank, task in enumerate(tasks):
        assert private_daemons.pids() == [daemon]
        task.communicate("\n", timeout=60)
        assert task.returncode == 3
        assert read_scalars(Path(str(rank))) == {"a": points(101)}
        assert len(event_files(Path(str(rank)))) == 1
    assert private_daemons.pids() == []


def test_a_staying_parent_dies_as_its_job_did_and_takes_its_job_with_it():
    died = run("tfeventd-run", "--stay", *command(DIE, "run", signal.SIGSEGV.value), check=False)
    assert died.returncode == -signal.SIGSEGV
    with subprocess.Popen(["tfeventd-run", "--stay", *command(WAIT, "run")], **PIPES) as parent:
        parent.stdout.readline()
        parent.kill()
        wait_until(lambda: parent.stdout.read() == "", "the job's end")


FLOOD = """
    import mmap
    w = SummaryWriter(sys.argv[1])
    with open(sys.argv[1] + "/count", "w+b") as file:
        file.truncate(8)
        count = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
    print(flush=True)
    while True:
        w.add_scalar("a", count[0], count[0])
        count[0] += 1
        sum(range(20_000))
"""


@pytest.mark.parametrize("first", [[], IN_SHELL], ids=["first", "shell"])
def test_a_worker_that_outlives_its_script_loses_nothing(first):
    script = ["sh", "-c", '"$@"; echo done', "sh", *command(FLOOD, "run")]
    with subprocess.Popen([*CONTAINER, *first, "tfeventd-run", *script], **PIPES) as outer:
        outer.stdout.readline()
        parent = child_of(outer.pid)
        os.kill(child_of(parent) if first else parent, signal.SIGTERM)
        assert outer.wait(60) == 128 + signal.SIGTERM
    check_flood(Path("run"))


def test_a_signal_reaches_the_job_once_whoever_else_gets_it():
    script = """
        wanted = {signal.SIGRTMIN, signal.SIGRTMIN + 1}  # These are queued, and never merged.
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
        print(flush=True)
        count = 0
        while signal.sigwait(wanted) == signal.SIGRTMIN:
            count += 1
        print(count)
    """
    job = ["tfeventd-run", "--stay", *command(script)]
    with subprocess.Popen(job, start_new_session=True, **PIPES) as parent:
        parent.stdout.readline()
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        wait_until(lambda: len(children.read_text().split()) == 2, "the witness")
        for send in (os.killpg, os.killpg, os.kill):
            send(parent.pid, signal.SIGRTMIN)
        parent.send_signal(signal.SIGRTMIN + 1)
        assert parent.communicate(timeout=60)[0] == "3\n"
