"""File systems of fsspec, each with the rule that its store has."""

import contextlib
import os
import re
import signal
import textwrap
from pathlib import Path

import pytest
from jobs import points, run_job, started_job
from logs import OBEDIENT, do

import tfeventd
from harness.events import read_scalars
from harness.stores import uploaders
from harness.waiting import wait_until
from harness.webhdfs import WebHdfs

STEPS = "[(w.add_scalar('a', step, step), w.sync()) for step in range(3)]; w.close()"

# As on the Hugging Face Hub, whatever changes a file is a commit. It can neither rename nor delete.
HUB = """
import fsspec, io, os, pathlib

class Hub(fsspec.AbstractFileSystem):
    protocol = PROTOCOL

    def __init__(self, token="anonymous", **options):
        super().__init__(**options)
        self.folder = pathlib.Path(token() if callable(token) else token)

    def info(self, path):
        return {"name": path, "type": "file", "size": (self.folder / path).stat().st_size}

    def _open(self, path, mode, **options):
        class Commit(io.BytesIO):
            def close(file):
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / path).write_bytes(file.getvalue())
                with open("commits", "a") as commits:
                    print(path, file=commits)
                super().close()
        return Commit()
"""


def install(monkeypatch, package, protocols, name="Hub"):
    source = HUB.replace("PROTOCOL", repr(protocols)).replace("Hub", name)
    Path(f"{package}.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", os.getcwd(), prepend=os.pathsep)


@pytest.fixture
def hdfs(spools):
    with contextlib.closing(WebHdfs(Path("hdfs").absolute())) as started:
        yield started


def test_hdfs_gets_all_events_though_it_is_away_at_the_opening(hdfs):
    hdfs.is_away = True
    with started_job(OBEDIENT, f"{hdfs.url}/run", 30) as job:
        do(job, "pass")
        hdfs.is_away = False
        assert do(job, STEPS) == ""
        [warning] = re.findall("TfeventdWarning: (.*)", job.communicate()[1])
    assert "cannot upload to webhdfs://" in warning and "503" in warning
    assert read_scalars(hdfs.folder / "run") == {"a": points(3)}
    assert tfeventd.read(hdfs.url)["step"] == [0, 1, 2]
    hdfs.is_away = True
    with pytest.raises(tfeventd.Error, match="503"):
        tfeventd.read(hdfs.url)


def test_tag_with_a_question_mark_begins_no_query(hdfs):
    run_job("SummaryWriter(sys.argv[1]).add_scalars('m', {'ok?::#': 1})", f"{hdfs.url}/run")
    assert read_scalars(hdfs.folder / "run/m_ok?::#") == {"m": [(0, 1)]}


def test_store_that_refuses_connections_at_the_opening_gets_a_warning(spools):
    with started_job(OBEDIENT, "ftp://127.0.0.1:1/run", 1) as job:
        assert do(job, "w.add_scalar('a', 0, 0)") == ""
        assert "TfeventdWarning: cannot upload to ftp://" in job.communicate()[1]


def test_spool_stays_until_the_store_has_confirmed_its_bytes(hdfs, spools):
    with started_job(OBEDIENT, f"{hdfs.url}/run", 2) as job:
        do(job, "pass")
        hdfs.loses_data = True
        assert "the store has kept 0 of" in do(job, "w.add_scalar('a', 0, 0); w.close()")
    assert read_scalars(next(spools.glob("*/files/run"))) == {"a": points(1)}
    hdfs.loses_data = False
    wait_until(lambda: os.listdir(spools) == [], "the spool to go")
    assert read_scalars(hdfs.folder / "run") == {"a": points(1)}


def test_upload_is_one_commit_and_needs_no_rename_or_delete(spools, monkeypatch):
    install(monkeypatch, "huggingface_hub", "hf", "HfFileSystem")
    script = f"w = SummaryWriter('hf://user/repo/run'); {STEPS}"
    assert run_job(script).stderr == ""
    assert read_scalars(Path("anonymous/user/repo/run")) == {"a": points(3)}
    commits = Path("commits").read_text().splitlines()
    assert len(set(commits)) == 1 and len(commits) in (4, 5)  # The opening, and maybe an ending.


@pytest.mark.parametrize("token", ["'mine'", "lambda: 'mine'"], ids=["text", "only in the job"])
def test_token_that_the_job_has_given_gcsfs_is_used(spools, monkeypatch, token):
    install(monkeypatch, "gcsfs", ("gs", "gcs"), "GCSFileSystem")
    script = f"""
        import fsspec
        fsspec.config.conf["gcs"] = {{"token": {token}}}
        w = SummaryWriter("gs://bucket/run")
        {STEPS}
    """
    assert run_job(script).stderr == ""
    assert read_scalars(Path("mine/bucket/run")) == {"a": points(3)}


def test_jobs_share_no_uploader_if_a_variable_may_mean_another_store(spools, monkeypatch):
    install(monkeypatch, "own_store", "own")
    script = "import fsspec, own_store; fsspec.register_implementation('own', own_store.Hub)\n"
    script += textwrap.dedent(OBEDIENT)
    first, second = (
        started_job(script, "own://user/run", 30, env=os.environ | {"LAB_ENDPOINT": name})
        for name in ("first", "second")
    )
    with first as one, second as other:
        assert do(one, "pass") == do(other, "pass") == ""
        assert len(uploaders(spools)) == 2


def test_left_over_spool_is_not_for_a_job_with_other_options(spools, monkeypatch):
    install(monkeypatch, "huggingface_hub", "hf", "HfFileSystem")
    monkeypatch.setenv("FSSPEC_HF_TOKEN", "first-token")
    with started_job(OBEDIENT, "hf://user/first", 30) as job:
        do(job, "pass")
        os.kill(*uploaders(spools), signal.SIGSTOP)
        do(job, "w.add_scalar('a', 0, 0); w.flush()")
    os.kill(*uploaders(spools), signal.SIGKILL)
    assert not any(b"first-token" in f.read_bytes() for f in spools.rglob("*") if f.is_file())
    script = "SummaryWriter('hf://user/second')"
    run_job(script, env={"FSSPEC_HF_TOKEN": "second-token"})
    wait_until(lambda: not uploaders(spools))
    assert os.listdir("second-token/user") == ["second"]
    run_job(script)
    wait_until(lambda: os.listdir(spools) == [], "the spool to go")
    assert read_scalars(Path("first-token/user/first")) == {"a": points(1)}
