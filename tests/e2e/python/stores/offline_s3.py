"""What is particular to S3, and TensorBoard, which reads it with no other library."""

import os
import random
import signal
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from jobs import points, run_job, started_job
from logs import MIB, NAME, OBEDIENT, append, do, record

from harness.build import run
from harness.events import event_files, read_scalars, read_steps
from harness.stores import uploaders

LOGS = Path("logs")
NOT_EVERYWHERE = ("if-", "x-amz-checksum", "x-amz-copy", "x-amz-sdk-checksum", "x-amz-trailer")


def test_tensorboard_follows_a_run_across_objects(bucket, start_tensorboard):
    script = """
        w = SummaryWriter(sys.argv[1])
        for turn, line in enumerate(sys.stdin):
            w.add_text("ballast", "x" * int(line), turn)
            for step in range(100 * turn, 100 * turn + 100):
                w.add_scalar("a", step, step)
    """
    board = start_tensorboard(f"{bucket.url}/logs", "py")
    often = os.environ | {"TFEVENTD_UPLOAD_INTERVAL": "0.1"}
    with started_job(script, f"{bucket.url}/logs/run", env=often) as job:
        for turn, size in enumerate((0, 5 * MIB, 0, 5 * MIB, 0), 1):
            print(size, file=job.stdin, flush=True)
            assert board.scalars("run", "a", 100 * turn) == points(100 * turn)
    assert len(bucket.sizes()) == 3


def test_profile_and_the_jobs_own_session_choose_the_credentials(bucket, fetch, monkeypatch):
    key, secret = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    Path("config").write_text(
        f"[profile lab]\nendpoint_url = {bucket.relay.endpoint}\n"
        f"aws_access_key_id = {key}\naws_secret_access_key = {secret}\n"
    )
    for name in (*bucket.variables, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    script = """
        import boto3
        def log(step):
            with SummaryWriter(sys.argv[1]) as w:
                w.add_scalar("a", step, step)
        boto3.setup_default_session(profile_name="lab")
        log(0)
        key, secret = sys.argv[2:4]
        boto3.setup_default_session(aws_access_key_id=key, aws_secret_access_key=secret)
        os.environ["S3_ENDPOINT"], os.environ["S3_USE_HTTPS"] = sys.argv[4], "0"
        log(1)
    """
    address = bucket.relay.endpoint.removeprefix("http://")
    run_job(script, f"{bucket.url}/run", key, secret, address, env={"AWS_CONFIG_FILE": "config"})
    monkeypatch.undo()
    assert read_scalars(fetch() / "run") == {"a": points(2)}


@pytest.mark.conditions
@pytest.mark.parametrize("refusal", [(501, "NotImplemented"), (412, "PreconditionFailed")])
def test_store_without_conditional_writes_is_written_without(bucket, refusal):
    bucket.write(NAME, record(b"1"))
    append(LOGS / NAME, record(b"1") + record(b"2"))
    bucket.relay.fate = lambda request: refusal if "If-Match" in request.headers else None
    run("tfeventd-upload", LOGS, bucket.url)
    assert bucket.read(NAME) == record(b"1") + record(b"2")


@pytest.mark.conditions
def test_late_write_of_an_older_state_does_not_shorten_the_object(bucket):
    longer = record(b"1") + record(b"2") + record(b"3")
    bucket.write(NAME, record(b"1"))
    append(LOGS / NAME, record(b"1") + record(b"2"))
    bucket.relay.fate = lambda r: bucket.write(NAME, longer) if r.method == "PUT" else None
    run("tfeventd-upload", LOGS, bucket.url)
    assert bucket.read(NAME) == longer


def test_throttled_upload_is_tried_again_in_the_same_object(bucket, fetch):
    fates = [None, (503, "SlowDown")] * 3 + [None]
    bucket.relay.fate = lambda request: fates.pop() if fates else None
    script = """
        w = SummaryWriter(sys.argv[1])
        for step in range(3):
            w.add_scalar("a", step, step)
            w.sync()
    """
    assert run_job(script, bucket.url).stderr == ""
    [file] = event_files(fetch())
    assert read_scalars(file) == {"a": points(3)}


def test_file_that_is_too_large_for_one_request_goes_in_parts(bucket):
    append(LOGS / "checkpoint", data := random.Random(0).randbytes(9 * MIB))
    script = "from tfeventd._stores import command, s3; s3.LARGEST_PUT = 1; command.main()"
    run(sys.executable, "-c", script, LOGS, bucket.url)
    assert bucket.read("checkpoint") == data


def test_150_uploads_make_few_objects_and_few_versions(bucket, fetch):
    script = """
        w = SummaryWriter(sys.argv[1])
        for step in range(150):
            w.add_text("ballast", "x" * int(sys.argv[2]), step)
            w.sync()
    """
    bucket.keep_versions()
    run_job(script, bucket.url, os.environ.get("BALLAST", 1000))
    sizes = bucket.sizes()
    kept = sum(len(bucket.read(k, VersionId=v)) for k in sizes for v in bucket.versions(k))
    print(
        f"{len(sizes)} objects, whose versions have {kept / sum(sizes.values()):.1f} times the log"
    )
    assert len(sizes) <= 10 and kept <= 30 * sum(sizes.values())
    assert read_steps(fetch()) == list(range(150))


def test_writer_needs_only_the_right_to_put_and_sends_plain_bodies(bucket, fetch, spools):
    def fate(request):
        assert "aws-chunked" not in request.headers.get("Content-Encoding", "")
        extras = [name for name in request.headers if name.lower().startswith(NOT_EVERYWHERE)]
        is_plain_put = request.method == "PUT" and "?" not in request.path and not extras
        return None if is_plain_put and "Content-MD5" in request.headers else (403, "AccessDenied")

    bucket.relay.fate = fate
    with started_job(OBEDIENT, f"{bucket.url}/run", 30) as job:
        do(job, "w.add_text('t', 'x' * 6 * 2**20); w.add_scalar('a', 0, 0); w.sync()")
        do(job, "w.add_scalar('a', 1, 1); w.add_embedding([[1, 2]]); w.sync()")
        os.kill(*uploaders(spools), signal.SIGKILL)
        assert job.communicate("w.add_scalar('a', 2, 2); w.close()") == ("\n", "")
    folder = fetch() / "run"
    assert read_scalars(folder) == {"a": points(3)}
    assert (folder / "projector_config.pbtxt").exists()


def test_doubled_slash_is_kept_where_the_store_takes_it(bucket, server):
    script = """
        import tfeventd, tfeventd.tensorboardx
        with tfeventd.tensorboardx.SummaryWriter(sys.argv[1]) as w:
            w.add_scalar("a", 1, 1)
            w.add_scalars("m", {"x": 2}, 1)
        print(tfeventd.read(sys.argv[1])["value"])
    """
    kept = run_job(script, f"{bucket.url}/runs//kept/")
    bucket.relay.fate = lambda r: (400, "InvalidName") if "//" in unquote(r.path) else None
    folded = run_job(script, f"{bucket.url}/runs//folded")
    assert kept.stdout == folded.stdout == "[1.0, 2.0]\n"
    assert f"stored at {bucket.url}/runs/folded:" in folded.stderr
    where = "runs/kept" if server.kind == "minio" else "runs//kept"
    assert ("stored at" in kept.stderr) == (server.kind == "minio")
    runs = {where, f"{where}/m/x", "runs/folded", "runs/folded/m/x"}
    assert set(map(os.path.dirname, bucket.sizes())) == runs
    append(LOGS / NAME, record(b"1"))
    run("tfeventd-upload", LOGS, f"{bucket.url}/by//hand")
    assert f"by/hand/{NAME}" in bucket.sizes()


def test_bytes_that_are_refused_over_and_over_are_no_progress(bucket):
    append(LOGS / NAME, record(b"1"))
    bucket.relay.fate = lambda request: (500, "InternalError") if request.method == "PUT" else None
    variables = {"TFEVENTD_TIMEOUT": "2"}
    failed = run("tfeventd-upload", LOGS, bucket.url, env=variables, check=False, timeout=60)
    assert failed.returncode == 1 and "InternalError" in failed.stderr.splitlines()[-1]


def test_a_store_that_is_mocked_inside_the_job_is_left_to_the_original(spools):
    script = """
import boto3, moto, tensorboardX
with moto.mock_aws():
    boto3.client("s3").create_bucket(Bucket="mocked")
    tensorboardX.SummaryWriter("s3://mocked/run").close()
    print(boto3.client("s3").list_objects_v2(Bucket="mocked")["KeyCount"])
"""
    done = run("tfeventd-run", sys.executable, "-c", script)
    assert done.stdout == "1\n"
    assert "moto mocks S3" in done.stderr
