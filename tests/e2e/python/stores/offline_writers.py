"""A writer whose folder is a URL, on any store."""

import os
import signal
import sys
import textwrap
from pathlib import Path

import pytest
from jobs import points, run_job, started_job
from logs import OBEDIENT, contents, do, stays

from harness.build import run
from harness.events import endings, event_files, read_events, read_scalars, story, writer_of
from harness.stores import uploaders
from harness.waiting import wait_until


def wait_for_the_end(spools):
    wait_until(lambda: not uploaders(spools), "the uploader to exit")
    assert os.listdir(spools) == []


def test_bucket_gets_what_a_folder_gets_from_both_fronts(bucket, fetch, spools):
    script = """
        import pathlib, tfeventd.tensorboardx
        def log(w):
            w.add_scalar("a", 1, 2, walltime=3)
            w.add_scalars("m", {"x": 1, "é ?#%+": 2}, 4)
            w.add_hparams({"lr": 0.1}, {"loss": 1}, **{row: "row"})
            w.add_embedding([[1, 2], [3, 4]], ["p", "q"], global_step=5)
            w.close()
        for top in sys.argv[1:]:
            row = "run_name"
            log(SummaryWriter(top + "/torch/"))
            row = "name"
            # With one slash, only the usual schemes are told from a folder.
            path = str if top.startswith("sftp:") else pathlib.Path
            log(tfeventd.tensorboardx.SummaryWriter(path(top + "/.hidden/x")))
    """

    def seen(top):
        return {
            (name.partition("events.out")[0]): (
                [(e.step, e.summary) for e in read_events(top / name)]
                if "tfevents" in name
                else data
            )
            for name, data in contents(top).items()
        }

    assert run_job(script, "local", bucket.url).stderr == ""
    assert seen(fetch()) == seen(Path("local"))
    assert len(bucket.sizes()) == 14
    assert not list(Path().glob("*:"))
    wait_for_the_end(spools)


def test_run_command_takes_over_a_url_also_for_the_service(bucket, fetch):
    script = textwrap.dedent("""
        import sys, tensorboard.summary
        writer = tensorboard.summary.Writer(sys.argv[1])
        writer.add_scalar("a", 0.5, 3)
    """)
    finished = run("tfeventd-run", "--service", sys.executable, "-c", script, f"{bucket.url}/run")
    assert "tfeventd" not in finished.stderr
    [file] = event_files(fetch() / "run")
    assert (writer_of(file), [event.step for event in read_events(file)]) == ("tfeventd", [3])


def test_bucket_gets_all_that_a_killed_job_had_logged(bucket, fetch, spools, private_daemons):
    script = """
        w = SummaryWriter(sys.argv[1])
        print(flush=True)
        input()
        for step in range(2000):
            w.add_scalar("a", step, step)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    with started_job(script, f"{bucket.url}/run") as job:
        job.stdout.readline()
        # The uploader must wait for a daemon that is behind.
        [daemon] = private_daemons.pids()
        os.kill(daemon, signal.SIGSTOP)
        job.communicate("\n")
    wait_until(bucket.sizes, "the first record")
    os.kill(daemon, signal.SIGCONT)
    wait_until(lambda: read_scalars(fetch() / "run") == {"a": points(2000)}, timeout=10)
    wait_for_the_end(spools)


def test_spool_waits_for_the_backlog_of_a_job_that_was_killed_with_its_daemon(
    bucket, fetch, spools, private_daemons
):
    with started_job(OBEDIENT, f"{bucket.url}/run", 30) as job:
        do(job, "w.add_scalar('a', 0, 0); w.flush()")
        [daemon] = private_daemons.pids()
        os.kill(daemon, signal.SIGSTOP)
        do(job, "w.add_scalar('a', 1, 1)")
    os.kill(daemon, signal.SIGKILL)
    wait_until(lambda: read_scalars(fetch() / "run"), "what had been written")
    assert stays(lambda: os.listdir(spools), 1)
    run_job("SummaryWriter('elsewhere')")
    wait_for_the_end(spools)
    assert read_scalars(fetch() / "run") == {"a": points(2)}


@pytest.mark.parametrize(
    ("last", "state", "cause"),
    [
        ("with w: 1 / 0", "failed", "ZeroDivisionError"),
        ("1 / 0", "failed", "ZeroDivisionError"),
        ("exit(1)", "failed", "exit status 1"),
        ("w.close()", "finished", ""),
        ("", "finished", ""),
    ],
)
def test_the_jobs_end_is_in_the_bucket_before_the_exit(bucket, fetch, last, state, cause):
    script = f"w = SummaryWriter(sys.argv[1], lazy=True); w.add_scalar('a', 0, 0)\n{last}"
    run_job(script, f"{bucket.url}/run", check=False)
    [(end, why)] = endings(fetch() / "run")
    assert (end, why.partition("\n")[0].partition(":")[0]) == (state, cause)


def test_two_nodes_of_one_name_both_arrive(bucket, fetch, spools):
    script = """
        w = SummaryWriter(sys.argv[1])
        print(flush=True)
        input()
        for step in range(100):
            w.add_scalar(sys.argv[2], step, step)
        w.add_embedding([[1, 2]], tag=sys.argv[2])
        w.close()
    """
    a, b = (
        started_job(
            script,
            f"{bucket.url}/run",
            node,
            env=os.environ | {"TFEVENTD_SPOOL": str(spools / node)},
        )
        for node in "ab"
    )
    with a as first, b as second:
        assert first.stdout.readline() == second.stdout.readline() == "\n"
        assert first.communicate("\n") == second.communicate("\n") == ("", "")
    folder = fetch() / "run"
    assert read_scalars(folder) == {"a": points(100), "b": points(100)}
    config = (folder / "projector_config.pbtxt").read_text()
    assert [config.count(f'"{node}:00000"') for node in "ab"] == [1, 1]


def test_a_rerun_shows_its_own_labels_of_an_embedding(bucket, fetch, spools):
    script = """
        with SummaryWriter(sys.argv[1]) as w:
            w.add_embedding([[1, 2]], sys.argv[2:] or None)
            w.add_embedding([[1, 2]], tag=f"run {len(sys.argv)}")
    """
    for labels in ([], ["label"]):
        run_job(script, f"{bucket.url}/run", *labels)
        wait_for_the_end(spools)
    config = (fetch() / "run/projector_config.pbtxt").read_text()
    assert (config.count("tensor_name"), config.count("metadata_path")) == (3, 1)


def test_copies_share_a_file_and_a_forked_child_may_outlive_the_run(bucket, fetch, spools):
    script = """
        import pickle, subprocess
        w = SummaryWriter(sys.argv[1])
        w.add_scalar("a", 0, 0)
        code = "import pickle, sys; pickle.load(sys.stdin.buffer).add_scalar('a', 1, 1)"
        subprocess.run([sys.executable, "-c", code], input=pickle.dumps(w), check=True)
        closed, closing = os.pipe()
        if os.fork() == 0:
            os.close(closing)
            os.read(closed, 1)
            w.add_scalar("a", 2, 2)
            os._exit(0)
        w.close()
    """
    assert "tfeventd" not in run_job(script, f"{bucket.url}/run").stderr
    wait_for_the_end(spools)
    [file] = event_files(fetch() / "run")
    assert read_scalars(file) == {"a": points(3)}


def test_closed_runs_leave_the_spool_and_may_be_opened_again(bucket, fetch, spools):
    script = """
        stays = SummaryWriter(sys.argv[1] + "/stays")
        w = SummaryWriter(sys.argv[1] + "/run")
        for step in range(3):
            w.add_scalar("a", step, step)
            w.close()
            SummaryWriter(sys.argv[1] + "/dropped").add_scalar("b", step, step)
            print(flush=True)
            input()
    """
    with started_job(
        script, bucket.url, env=os.environ | {"TFEVENTD_UPLOAD_INTERVAL": "0.05"}
    ) as job:
        for _ in range(3):
            job.stdout.readline()
            [stays] = [Path(at, "stays") for at, below, _ in os.walk(spools) if "stays" in below]
            wait_until(lambda stays=stays: os.listdir(stays.parent) == ["stays"])
            print(file=job.stdin, flush=True)
        assert job.communicate() == ("", "")
    folder = fetch()
    assert read_scalars(folder / "run") | read_scalars(folder / "dropped") == {
        "a": points(3),
        "b": points(3),
    }


def test_resumed_job_purges_the_sub_runs_that_only_the_bucket_has(bucket, fetch, spools):
    script = """
        with SummaryWriter(sys.argv[1]) as w:
            w.add_scalars("m", {"x": 1}, 9)
            w.add_hparams({"lr": 1}, {"loss": 1}, run_name="row")
        os.environ["TFEVENTD_SPOOL"] += "/other-node"
        SummaryWriter(sys.argv[1], purge_step=5).close()
    """
    assert run_job(script, f"{bucket.url}/run").stderr == ""
    folder = fetch()
    starts = {
        name: [event.step for event in read_events(folder / name) if event.HasField("session_log")]
        for name in ("run", "run/m_x", "run/row")
    }
    assert starts == {"run": [5, 5], "run/m_x": [5, 5], "run/row": []}


def test_unmarked_sub_run_in_the_bucket_is_purged_once_when_it_is_logged_to(bucket, fetch):
    script = """
        import pickle
        for name in ("m_x", "m_other"):
            with SummaryWriter(f"{sys.argv[1]}/{name}") as w:
                w.add_scalar("m", 1, 9)
        os.environ["TFEVENTD_SPOOL"] += "/second-node"
        with SummaryWriter(sys.argv[1], purge_step=5) as w:
            copy = pickle.dumps(w)
            w.add_scalars("m", {"x": 1}, 5)
        os.environ["TFEVENTD_SPOOL"] += "/third-node"
        with pickle.loads(copy) as w:
            w.add_scalars("m", {"x": 1}, 6)
    """
    assert run_job(script, f"{bucket.url}/run").stderr == ""
    folder = fetch() / "run"
    assert story(folder / "m_other") == "job 9"
    # Spools know nothing of each other's names, so files of the same second sort in any order.
    files = sorted(story(folder / "m_x").split(" | "))
    assert files == ["job 9", "job^.. 6", "job^.. purge purge 5"]
