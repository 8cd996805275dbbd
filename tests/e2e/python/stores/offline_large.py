"""What takes too long for CI, or needs packages that it lacks: frameworks, listings and FTP."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from jobs import points, run_job
from same_training import TRAININGS

from harness.build import run
from harness.events import read_events, read_scalars, writer_of
from harness.waiting import wait_until


@pytest.mark.parametrize(("name", "tag"), [("lightning", "epoch"), ("transformers", "train/loss")])
def test_frameworks_log_folder_may_be_a_url(bucket, fetch, name, tag):
    def logged(top):
        runs = {file.parent for file in top.rglob("*tfevents*")}
        assert {writer_of(file) for file in top.rglob("*tfevents*")} == {"tfeventd"}
        return {
            folder.relative_to(top): (len(read_events(folder)), read_scalars(folder).get(tag))
            for folder in runs
        }

    def train(folder):
        script = (TRAININGS / f"with_{name}.py").read_text().replace('"logs"', repr(folder))
        return run("tfeventd-run", sys.executable, "-c", script, env={"OMP_NUM_THREADS": "1"})

    with ThreadPoolExecutor() as pool:
        _, remote = pool.map(train, ("local", f"{bucket.url}/logs"))
    assert "TfeventdWarning" not in remote.stderr
    expected = logged(Path("local"))
    assert logged(fetch() / "logs") == expected
    assert any(points for _, points in expected.values())


def test_purge_reaches_a_sub_run_on_the_second_page_of_the_listing(bucket):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bucket.write(f"run/checkpoints/{n}", b""), range(1100)))
    job = "SummaryWriter(sys.argv[1]).add_scalars('m', {'x': 1}, 9)"
    run_job(job, f"{bucket.url}/run")
    resumed = "os.environ['TFEVENTD_SPOOL'] += '/other'; SummaryWriter(sys.argv[1], purge_step=5)"
    run_job(resumed, f"{bucket.url}/run")
    assert sum(key.startswith("run/m_x/") for key in bucket.sizes()) == 2
    assert any("continuation-token" in request.path for request in bucket.relay.requests)


def test_s3fs_serves_where_there_is_no_boto3(bucket):
    script = """
        sys.modules["boto3"] = None
        with SummaryWriter(sys.argv[1]) as w:
            for step in range(3):
                w.add_scalar("a", step, step)
                w.sync()
        import tfeventd
        print(tfeventd.read(sys.argv[1])["step"])
    """
    done = run_job(script, f"{bucket.url}/run")
    assert (done.stdout, done.stderr) == ("[0, 1, 2]\n", "")


def test_other_scheme_takes_a_password_and_shows_it_nowhere(spools):
    script = """
        w = SummaryWriter(f"ftp://user:{sys.argv[1]}@127.0.0.1:2121/logs/run")
        for step in range(3):
            w.add_scalar("a", step, step)
            w.add_text("ballast", "x" * 3 * 2**20)
            w.sync()
        import tfeventd
        assert tfeventd.read(w.log_dir)["step"] == [0, 1, 2]
        os.system("cd $TFEVENTD_SPOOL; grep -r pass-word; find; ps -wwo args -C tfeventd-upload")
    """
    served, log = Path("served"), Path("ftp.log")
    served.mkdir()
    options = ("--interface=127.0.0.1", "--port=2121", "--write", "-u", "user", "-P", "pass-word")
    command = [sys.executable, "-m", "pyftpdlib", *options]
    with log.open("w") as file, subprocess.Popen(command, cwd=served, stderr=file) as server:
        try:
            wait_until(lambda: "starting FTP" in log.read_text())
            refused = run_job(script, "wrong-word", check=False).stderr.splitlines()[-1]
            finished = run_job(script, "pass-word")
        finally:
            server.kill()
    assert "cannot log to ftp://user@127.0.0.1:2121/logs/run: 530" in refused
    assert "tfeventd-upload" in finished.stdout and finished.stderr == ""
    assert "-word" not in refused + finished.stdout
    assert read_scalars(served / "logs/run") == {"a": points(3)}
    assert len(list((served / "logs/run").iterdir())) == 2
