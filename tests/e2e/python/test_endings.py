"""What each end of a job logs to its runs."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest
from containers import AS_ROOT, CONTAINER, IN_SHELL, SLOW
from jobs import command, points, run_job, started_job

from harness.build import program, run
from harness.events import endings, read_scalars, story
from harness.raw_client import status
from harness.tool import json_lines, tfeventctl
from harness.waiting import wait_until

START = """
import atexit, ctypes, gc, multiprocessing, resource, threading
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
def train(folder="run", steps=range(3)):
    writer = SummaryWriter(folder)
    for step in steps:
        writer.add_scalar("a", step, step)
    return writer
def fail():
    raise ValueError("bad\\nshape")
def main(then):
    writer = train()
    then()
def throw(error):
    raise error
def in_worker(work):
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join()
"""
FINISHED, FAILED = ("finished", ""), ("failed", "ValueError: bad")


def await_jobs(daemon):
    wait_until(
        lambda: all(c.pid == os.getpid() for c in status(daemon.socket).clients), "the job's end"
    )


def end_job(daemon, script):
    """Its status is collected late, so that any Linux shows it to the daemon."""
    with started_job(START + script) as job:
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        await_jobs(daemon)
        said = job.stderr.read()
        assert "Exception ignored" not in said, said


def ends(folder="run"):
    return [(state, cause.partition("\n")[0]) for state, cause in endings(Path(folder))]


def states(folder="."):
    return {row["run"]: row["state"] for row in json_lines("ls", folder, "--json")}


CASES = {
    FINISHED: [
        "w = train()",
        "train().close()",
        "main(int)",
        "with train(): sys.exit()",
        "main(lambda: sys.exit(0))",
        "train().close(); os.kill(os.getpid(), signal.SIGKILL)",
        "train().close(); fail()",
        "train().close(); sys.exit(1)",
        "w = train()\ntry: fail()\nexcept ValueError: pass\nw.close()",
        "w = train()\ntry: sys.exit(1)\nexcept SystemExit: pass",
        "try: fail()\nexcept ValueError: train().close()",
        "class TrialPruned(Exception): pass\nwith train(): raise TrialPruned",
        "def steps():\n with train(): yield\nnext(steps())",
        "w = train(); ctypes.CDLL(None).exit(0)",
        "w = train(); threading.Thread(target=lambda: sys.exit(1)).start()",
        "w = train(); threading.Thread(target=fail).start()",
        "w = train(steps=[0, 1]); in_worker(lambda: (w.add_scalar('a', 2, 2), fail()))",
        "w = train(); in_worker(lambda: sys.exit(1))",
        "in_worker(lambda: globals().update(w=train()))",
        "w = train(); SummaryWriter('run').close()",
        "w = train(steps=[0, 1]); w.sync(); os.closerange(3, 99); w.add_scalar('a', 2, 2)",
        "train().close(); idle = SummaryWriter('idle', lazy=True); fail()",
        "train().close(); idle = SummaryWriter('idle', lazy=True); raise SystemExit(1)",
        "train().close(); idle = SummaryWriter('idle', lazy=True); os._exit(1)",
    ],
    FAILED: [
        "w = train(); fail()",
        "main(fail)",
        "with train(): fail()",
        "try:\n with train(): fail()\nexcept ValueError: pass",
        "w = train()\ntry: fail()\nexcept ValueError: w.close(); raise OSError",
        "atexit.register(train().close); fail()",
        "w = train(); atexit.register(os.kill, os.getpid(), signal.SIGKILL); fail()",
        "try: main(fail)\nexcept ValueError: sys.exit(1)",
        "in_worker(lambda: main(fail))",
        "def work():\n try: main(fail)\n except ValueError: sys.exit(1)\nin_worker(work)",
        "threading.Thread(target=main, args=[fail]).start()",
    ],
    ("failed", "exit status 3"): [
        "w = train(); sys.exit(3)",
        "main(lambda: exit(3))",
        "with train(): raise SystemExit(3)",
        "atexit.register(train().close); sys.exit(3)",
        "w = train(); os._exit(3)",
        "w = train(); ctypes.CDLL(None).exit(3)",
        "in_worker(lambda: main(lambda: sys.exit(3)))",
    ],
    ("failed", "SystemExit: no data"): ["w = train(); sys.exit('no data')"],
    ("failed", "RecursionError: maximum recursion depth exceeded"): [
        "def again(): again()\nmain(again)"
    ],
    ("failed", "Mute"): ["class Mute(Exception): __str__ = None\nmain(lambda: throw(Mute))"],
    ("killed", "SIGKILL"): ["w = train(); os.kill(os.getpid(), signal.SIGKILL)"],
    ("killed", "SIGTERM"): ["w = train(); os.kill(os.getpid(), signal.SIGTERM)"],
    ("killed", "SIGSEGV"): ["w = train(); ctypes.string_at(0)"],
    ("killed", "SIGINT"): [
        "w = train(); signal.default_int_handler(2, None)",
        "try: main(lambda: throw(KeyboardInterrupt))\nexcept KeyboardInterrupt: sys.exit(0)",
    ],
}


@pytest.mark.parametrize("ending", CASES, ids=" ".join)
def test_each_end_is_logged_once(daemon, tmp_path, monkeypatch, ending):
    for number, script in enumerate(CASES[ending]):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        end_job(daemon, script)
        assert ends() == [ending], script
        assert states() == {"run": ending[0]}, script
        assert read_scalars(Path("run")) == {"a": points(3)}, script


@pytest.mark.parametrize(
    "script", ["w = train(); raise SystemExit(3)", "main(lambda: throw(SystemExit(3)))"]
)
def test_a_status_that_only_the_exit_shows_has_the_last_word(daemon, script):
    end_job(daemon, script)
    assert ends()[-1] == ("failed", "exit status 3")
    assert states() == {"run": "failed"}


def test_the_exit_does_not_bring_back_a_run_that_the_job_has_removed(daemon):
    clean_up = "w = train(); atexit.register(lambda: (w.close(), shutil.rmtree('run')))"
    end_job(daemon, f"import shutil; {clean_up}; raise SystemExit(3)")
    assert not Path("run").exists()


def test_a_job_that_its_parent_collects_at_once_is_killed_too(daemon):
    run_job(START + "w = train(); os.kill(os.getpid(), signal.SIGTERM)", check=False)
    await_jobs(daemon)
    linux = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    causes = ["SIGTERM"] if linux >= (6, 16) else ["SIGTERM", "killed or crashed"]
    assert ends() in [[("killed", cause)] for cause in causes]


def test_a_cause_has_the_frames_of_each_exception_and_keeps_no_variable_alive(daemon):
    Path("job.py").write_text(
        f"""from tfeventd import SummaryWriter\n{START}
import weakref
def sweep():
    model = threading.Event()
    alive = weakref.ref(model)
    try:
        with train():
            try:
                fail()
            except ValueError as error:
                raise KeyError("learning_rate") from error
    except KeyError:
        pass
    del model
    assert not alive()
sweep()
"""
    )
    run(sys.executable, "job.py")
    cause = re.sub(r'File ".*job.py", line \d+, ', "", endings(Path("run"))[0][1])
    assert [line.strip() for line in cause.split("\n")] == [
        "KeyError: 'learning_rate'",
        "Traceback (most recent call last):",
        "in sweep",
        "fail()",
        "in fail",
        r'raise ValueError("bad\nshape")',
        "ValueError: bad",
        "shape",
        "",
        "That led to:",
        "Traceback (most recent call last):",
        "in sweep",
        'raise KeyError("learning_rate") from error',
    ]


def test_a_huge_cause_is_cut_and_keeps_its_class_and_innermost_frame(start_daemon, monkeypatch):
    daemon = start_daemon("max_event_bytes = 1024")
    monkeypatch.setenv("TFEVENTD_SOCKET", str(daemon.socket))
    calls = "".join(f"def {'f' * 300}{i}(): {'f' * 300}{i + 1}()\n" for i in range(99))
    last = f"def {'f' * 300}99(): raise OSError('é\\udc80 ' * 10**6)\n"
    end_job(daemon, f"sys.excepthook = lambda *_: None\n{calls}{last}main({'f' * 300}0)")
    ((_, cause),) = endings(Path("run"))
    assert cause.startswith("OSError: é\\udc80 é")
    assert cause.endswith("f99")
    assert len(cause.encode()) == 8000


def test_no_secret_is_in_any_stored_byte(daemon):
    Path("job.py").write_text(
        f"""import os\nfrom tfeventd import SummaryWriter\n{START}
def login(password):
    access_token = open("file").read()
    url = "https://me:" + "hidden2@example.org/data?X-Amz-Signature=" + "hidden3"
    raise OSError(f"401 with {{os.environ['HF_TOKEN']}} and {{access_token}} for {{url}}")
main(lambda: login(password="hidden4"))
"""
    )
    Path("file").write_text("hidden-five")
    ended = run(sys.executable, "job.py", env={"HF_TOKEN": "hf_hidden1"}, check=False)
    assert len(set(re.findall("hidden.", ended.stderr))) == 5
    assert ends() == [
        (
            "failed",
            "OSError: 401 with *** and *** for https://***@example.org/data?X-Amz-Signature=***",
        )
    ]
    assert [b"hidden" in file.read_bytes() for file in Path("run").iterdir()] == [False]


@pytest.mark.parametrize(("last", "state"), [("w.close()", "finished"), ("fail()", "failed")])
def test_sub_runs_end_with_their_run_and_a_row_of_hparams_at_once(daemon, last, state):
    script = "w = train(); w.add_scalars('b', {'c': 1}); w.add_hparams({}, {'d': 1}, None, 'row')"
    end_job(daemon, f"{script}; {last}")
    assert [ends(f"run/{name}")[0][0] for name in (".", "b_c", "row")] == [state, state, "finished"]


def test_a_run_of_the_service_is_told_too(daemon):
    run("tfeventd-run", "--service", *command(START + "main(fail)"), check=False)
    assert ends(daemon.logdir / Path.cwd().name / "run") == [FAILED]


@pytest.mark.parametrize(
    ("first", "expected"), [("w.close()", [FINISHED]), ("fail()", [FAILED])], ids=["well", "badly"]
)
def test_of_several_ranks_the_last_says_finished_unless_one_has_died(daemon, first, expected):
    script = "w = train(steps=[]); print(flush=True); input(); w.add_scalar('a', 0, 0)"
    with started_job(START + script) as last:
        last.stdout.readline()
        run_job(f"{START}w = train(); {first}", check=False)
        assert states() == {"run": "failed" if expected == [FAILED] else "running"}
        last.communicate("\n")
    assert ends() == expected
    assert states() == {"run": expected[0][0]}


@pytest.mark.parametrize(
    ("last", "ending"),
    [("w.close()", FINISHED), ("", FINISHED), ("os.kill(os.getpid(), 9)", ("killed", "SIGKILL"))],
)
def test_the_end_is_logged_by_a_daemon_that_never_saw_an_event(daemon, last, ending):
    script = f"w = train(); train('closed').close(); w.sync(); print(flush=True); input(); {last}"
    with started_job(START + script) as job:
        job.stdout.readline()
        daemon.kill()
        daemon.start()
        wait_until(lambda: any(c.ring for c in status(daemon.socket).clients), "the job's return")
        print(file=job.stdin, flush=True)
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        await_jobs(daemon)
    assert (ends(), ends("closed")) == ([ending], [FINISHED])
    assert story(Path("run")).count("job") == 1


@pytest.mark.parametrize(
    ("wrap", "last", "ending"),
    [
        ([], "", FINISHED),
        ([], "raise SystemExit(3)", ("failed", "exit status 3")),
        ([], "os._exit(3)", ("failed", "exit status 3")),
        ([], "ctypes.string_at(0)", ("killed", "SIGSEGV")),
        ([], "os.abort()", ("killed", "SIGABRT")),
        (IN_SHELL, "signal.raise_signal(15)", ("killed", "SIGTERM")),
        (["--mount-proc", "tfeventd-run"], "os.kill(os.getpid(), 9)", ("killed", "SIGKILL")),
    ],
)
def test_the_end_is_stored_before_a_container_takes_the_daemon_with_it(wrap, last, ending):
    run(*CONTAINER, *wrap, *command(f"{START}w = train('slow'); {last}"), env=SLOW, check=False)
    assert ends("slow")[-1] == ending


@pytest.mark.parametrize(
    ("death", "ending"),
    [
        ("exit", ("failed", "exit status 3")),
        ("static", ("failed", "exit status 3")),
        ("throw", ("failed", "std::out_of_range: no such layer")),
        ("fail", ("failed", "the solver diverged")),
    ],
)
def test_a_job_in_c_or_cpp_tells_its_end(death, ending):
    run(*CONTAINER, program("crashing_job"), "slow", "-", "-", death, env=SLOW, check=False)
    assert ends("slow")[-1] == ending
    assert states() == {"slow": "failed"} | ({"slow/static": "failed"} if death == "static" else {})
    assert death == "static" or len(ends("slow")) == 1


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/task", "job/memory.events"), ("4:memory:/docker/1", "memory/memory.oom_control")],
    ids=["v2", "v1"],
)
def test_a_kill_for_lack_of_memory_is_put_down_to_one_job(start_daemon, tmp_path, line, file):
    """The daemon sees files of ours in place of the kernel's."""
    counts = tmp_path / "groups" / file
    counts.parent.mkdir(parents=True)
    counts.write_text("oom_kill_disable 0\noom_kill 2\n")
    Path("cgroup").write_text(line + "\n")
    mount = 'mount --bind groups /sys/fs/cgroup && exec "$@"'
    daemon = start_daemon(wrapper=["unshare", "--mount", *AS_ROOT, "sh", "-c", mount, "-"])
    enter = ["nsenter", f"--target={daemon.pid}", "--mount"]
    enter += ["--user", "--preserve-credentials"] if AS_ROOT else []
    script = START + "input(); w = train(sys.argv[1]); w.sync(); print(flush=True); input()"
    env = {**os.environ, **daemon.client_env}
    with (
        started_job(script, "early", env=env) as early,
        started_job(script, "stopped", env=env) as stopped,
        started_job(script, "greedy", env=env) as greedy,
        started_job(script, "late", env=env) as late,
    ):
        for job in (early, stopped, greedy, late):
            run(*enter, "mount", "-n", "--bind", tmp_path / "cgroup", f"/proc/{job.pid}/cgroup")
            print(file=job.stdin, flush=True)
            job.stdout.readline()
        for job, number in ((early, 9), (stopped, signal.SIGTERM), (greedy, 9), (late, 9)):
            os.kill(job.pid, number)
            wait_until(lambda job=job: ends(job.args[-1]), "its mark")
            counts.write_text("oom_kill_disable 0\noom_kill 3\n")
    causes = [ends(name)[0][1] for name in ("early", "stopped", "greedy", "late")]
    assert causes == ["SIGKILL", "SIGTERM", "SIGKILL: out of memory", "SIGKILL"]


def test_trials_that_leave_their_writers_open(daemon):
    """With what Optuna and Hydra call. scripts/check-frameworks runs the real ones."""
    script = """
import datetime, types
optuna = sys.modules["optuna.study._optimize"] = types.SimpleNamespace()
optuna._log_failed_trial = lambda *arguments, **named: None
class JobReturn:
    return_value = property(None, lambda job, value: None)
sys.modules["hydra.core.utils"] = types.SimpleNamespace(JobReturn=JobReturn)
earlier = train("earlier")
JobReturn().return_value = 0.5
trial = types.SimpleNamespace(datetime_start=datetime.datetime.now())
left, shared = train("left"), train("shared")
optuna._log_failed_trial(0, {}, "it has returned NaN")
try: fail()
except ValueError: optuna._log_failed_trial(0, {}, "", exc_info=sys.exc_info())
shared.add_scalar("a", 3, 3)
del left
JobReturn().return_value = 0.5
job = train("job")
JobReturn().return_value = ValueError("bad")
"""
    end_job(daemon, script)
    found = [ends(name) for name in ("earlier", "left", "shared", "job")]
    assert found == [[FINISHED], [FAILED], [FINISHED], [FAILED]]


def test_import_adds_no_mark_and_send_does(daemon):
    end_job(daemon, "main(fail)")
    tfeventctl("import", "run", "--run", "copy")
    tfeventctl("send", "--run", "sent", stdin='{"step": 1, "a": 1}\n')
    assert (ends(daemon.logdir / "copy"), ends(daemon.logdir / "sent")) == ([FAILED], [FINISHED])


def test_tensorboard_reads_past_every_mark(daemon, loader, start_tensorboard):
    end_job(daemon, "w = train('logs/run', range(50)); fail()")
    board = start_tensorboard(Path("logs").resolve(), loader)
    assert board.scalars("run", "a", 50) == points(50)
    end_job(daemon, "train('logs/run', range(50, 55)).close()")
    assert states() == {"logs/run": "finished"}
    end_job(daemon, "w = train('logs/run', range(55, 60)); os.kill(os.getpid(), 9)")
    assert board.scalars("run", "a", 60) == points(60)
    assert [state for state, _ in ends("logs/run")] == ["failed", "finished", "killed"]
