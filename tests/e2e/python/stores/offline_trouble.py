"""What a job sees when its store or its uploader fails, on any store."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading

from jobs import command, points, run_job, started_job
from logs import OBEDIENT, do

from harness.build import run
from harness.events import read_scalars
from harness.offline import KEY, SECRET
from harness.relay import HANG_UP
from harness.stores import uploaders
from harness.waiting import wait_until


def test_missing_bucket_and_denial_are_errors_at_the_opening(bucket, spools):
    with started_job(OBEDIENT, f"{bucket.url}/allowed", 30) as job:
        missing = do(job, f"SummaryWriter('{bucket.url}-absent/run', lazy=True)")
        bucket.relay.fate = lambda r: None if r.method in ("GET", "HEAD") else (403, "AccessDenied")
        denied = do(job, f"SummaryWriter('{bucket.url}/run', purge_step=3)")
        bucket.relay.fate = lambda request: None
        assert job.communicate() == ("", "")
    assert re.match(f"cannot log to {bucket.url}-absent/run: .*(NoSuchBucket|404)", missing)
    assert re.match(f"cannot log to {bucket.url}/run: .*AccessDenied", denied)
    wait_until(lambda: not uploaders(spools), "the uploaders to exit")
    assert os.listdir(spools) == []
    assert [key.partition("/")[0] for key in bucket.sizes()] == ["allowed"]


def test_missing_library_is_named_and_leaves_the_writer_to_its_original(bucket):
    hidden = ("boto3", "gcsfs", "google.cloud.storage", "s3fs")
    hide = f"import sys; sys.modules.update(dict.fromkeys({hidden}))\n"
    failed = run_job(hide + "SummaryWriter(sys.argv[1])", bucket.url, check=False)
    extra = "s3" if bucket.url.startswith("s3") else "gcs"
    assert re.search(rf"ImportError: .* `pip install 'tfeventd\[{extra}\]'`", failed.stderr)
    script = f"""{hide}import tensorboardX.record_writer as r, tensorboardX as x
r.open_file = lambda path: print(path) or open("original", "wb")
x.SummaryWriter(sys.argv[1]).close()"""
    left = run("tfeventd-run", sys.executable, "-c", script, bucket.url)
    assert left.stdout.startswith(f"{bucket.url}/events.out.tfevents.")
    assert re.search(rf"goes to the original writer: .*tfeventd\[{extra}\]", left.stderr)
    assert bucket.relay.requests == []


def test_outage_warns_once_and_close_says_how_to_finish(bucket, fetch, spools, monkeypatch):
    monkeypatch.setenv("TFEVENTD_UPLOAD_INTERVAL", "0.05")
    with started_job(OBEDIENT, f"{bucket.url}/my run", 1) as job:
        do(job, "w.add_scalar('a', 0, 0); w.sync()")
        bucket.relay.fate = lambda request: (403, f"ExpiredToken {SECRET}")
        before = len(bucket.relay.requests)
        do(job, "w.add_scalar('a', 1, 1); w.flush(); w.add_scalars('m', {'x': 1, 'y': 2})")
        wait_until(lambda: len(bucket.relay.requests) > before + 8, "further tries")
        do(job, "os.environ['CHANGED'] = 'by a framework'")
        assert (
            do(job, "w.add_scalar('a', 2, 2); w.add_hparams({'lr': 1}, {'b': 2}, None, 'h')") == ""
        )
        error = do(job, "w.close()")
        [warning] = re.findall("TfeventdWarning: (.*)", job.communicate()[1])
    assert "ExpiredToken ***" in warning and "ExpiredToken ***" in error
    [uploader] = uploaders(spools)
    written = [file.read_bytes() for file in spools.rglob("*") if file.is_file()]
    with open(f"/proc/{uploader}/cmdline", "rb") as command_line:
        assert not re.search(f"{KEY}|{SECRET}".encode(), b"".join([command_line.read(), *written]))

    os.kill(uploader, signal.SIGKILL)
    bucket.relay.fate = lambda request: None
    by_hand = shlex.split(error.partition("To finish by hand: ")[2])
    assert f"the spool {by_hand[1]}," in error
    run(*by_hand)
    folder = fetch() / "my run"
    assert read_scalars(folder) == {"a": points(3)}
    assert read_scalars(folder / "m_y") == {"m": [(0, 2)]}
    assert read_scalars(folder / "h") == {"b": [(0, 2)]}


def test_next_job_finishes_a_left_over_spool_first_however_long_the_store_is_away(
    bucket, fetch, spools, monkeypatch
):
    monkeypatch.setenv("TFEVENTD_TIMEOUT", "0.3")
    with started_job(OBEDIENT, f"{bucket.url}/run", 30) as job:
        do(job, "pass")
        bucket.relay.fate = lambda request: HANG_UP
        do(job, "w.add_scalar('a', 0, 0)")
    os.kill(*uploaders(spools), signal.SIGTERM)
    wait_until(lambda: not uploaders(spools), "the uploader to give up")
    monkeypatch.setenv("TFEVENTD_TIMEOUT", "30")

    def fate(request):
        if not read_scalars(folder := fetch() / "run"):
            first_files.update(re.sub(r"-\d{15}$", "", file.name) for file in folder.glob("*"))

    first_files = set()
    with started_job(OBEDIENT, f"{bucket.url}/run", 30) as job:
        do(job, "w.add_scalar('a', 1, 1)")
        before = len(bucket.relay.requests)
        wait_until(lambda: len(bucket.relay.requests) > before + 3, "further tries")
        bucket.relay.fate = fate
        wait_until(lambda: len(os.listdir(spools)) == 1, "the earlier spool to go")
        assert job.communicate()[1].count("TfeventdWarning") == 1
    assert read_scalars(fetch() / "run") == {"a": points(2)}
    assert len(first_files) == 1


def test_log_may_be_larger_than_the_spools_disk(bucket, fetch, spools):
    script = """
        with SummaryWriter(sys.argv[1]) as w:
            w.add_embedding([[0.123456789] * 100] * 2000)
            for step in range(40):
                w.add_text("ballast", "x" * 500_000)
                w.add_scalar("a", step, step)
    """
    spools.mkdir()
    small_disk = f'mount -t tmpfs -o size=6m none {spools} && exec "$@"'
    inside = ("unshare", "--mount", "sh", "-c", small_disk, "sh")
    run(*inside, *command(script, f"{bucket.url}/run"))
    folder = fetch() / "run"
    assert read_scalars(folder)["a"] == points(40)
    assert (folder / "00000/default/tensors.tsv").read_text().count("\n") == 2000


def test_put_that_lands_late_takes_nothing_away(bucket, fetch, spools):
    held, let_go = threading.Event(), threading.Event()

    def hold_one(request):
        if not held.is_set():
            held.set()
            let_go.wait()

    with started_job(OBEDIENT, f"{bucket.url}/run", 30) as job:
        do(job, "w.add_scalar('a', 0, 0)")
        bucket.relay.fate = hold_one
        print("w.sync(); w.add_scalar('a', 1, 1); w.close()", file=job.stdin, flush=True)
        held.wait()
        os.kill(*uploaders(spools), signal.SIGKILL)
        assert job.communicate()[0] == "\n"
    wait_until(lambda: os.listdir(spools) == [], "the spool to go")
    replies = len(bucket.relay.sizes)
    let_go.set()
    wait_until(lambda: len(bucket.relay.sizes) > replies)
    assert read_scalars(fetch() / "run") == {"a": points(2)}


def test_a_staying_parent_waits_for_the_upload_or_says_how_to_finish(bucket, fetch, monkeypatch):
    die = "w.add_scalar('a', 0, 0); os.kill(os.getpid(), signal.SIGKILL)"

    def killed_job(name, fate):
        staying = ["tfeventd-run", "--stay", *command(OBEDIENT, f"{bucket.url}/{name}", 30)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(staying, text=True, **pipes) as job:
            do(job, "pass")
            bucket.relay.fate = lambda request: fate
            return job.communicate(die)[1]

    assert killed_job("stored", None) == ""
    assert read_scalars(fetch() / "stored") == {"a": points(1)}
    monkeypatch.setenv("TFEVENTD_TIMEOUT", "1")
    said = killed_job("left", HANG_UP)
    bucket.relay.fate = lambda request: None
    monkeypatch.delenv("TFEVENTD_TIMEOUT")
    assert re.search("2 events wait in the spool", said)
    run(*shlex.split(re.findall("To finish: (.*)", said)[0]))
    assert read_scalars(fetch() / "left") == {"a": points(1)}


def test_uploader_is_replaced_and_hurries_after_sigterm(bucket, fetch, spools):
    def arrived(count):
        return lambda: read_scalars(fetch() / "run") == {"a": points(count)}

    with started_job(OBEDIENT, f"{bucket.url}/run", 30) as job:
        do(job, "w.add_scalar('a', 0, 0); w.sync()")
        assert arrived(1)()
        os.kill(*uploaders(spools), signal.SIGKILL)
        do(job, "w.add_scalar('a', 1, 1); w.flush()")
        wait_until(arrived(2), "another uploader")
        [uploader] = uploaders(spools)
        os.kill(uploader, signal.SIGTERM)
        do(job, "w.add_scalar('a', 2, 2)")
        wait_until(arrived(3), "an upload before the interval is over", timeout=20)
        assert uploaders(spools) == [uploader]
        shutil.rmtree(spools)
        wait_until(lambda: set(uploaders(spools)) - {uploader}, "an uploader for a new spool")
        assert do(job, "w.add_scalar('a', 3, 3); w.close()") == ""
    assert arrived(4)()


def test_uploader_that_cannot_start_is_an_error_with_its_cause(bucket):
    script = """
        os.mkdir("broken")
        with open("broken/tempfile.py", "w") as file:
            file.write("raise ImportError('this is broken')")
        import tempfile
        sys.path.insert(0, "broken")
        SummaryWriter(sys.argv[1])
    """
    failed = run_job(script, bucket.url, check=False)
    assert failed.stderr.endswith("has ended with: ImportError: this is broken\n")
