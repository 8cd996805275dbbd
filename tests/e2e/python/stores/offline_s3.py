"""What is particular to S3, and TensorBoard, which reads it with no other library."""

import collections
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from jobs import points, run_job, started_job
from logs import MIB, NAME, append, following, is_whole_records, record

from harness.build import run
from harness.events import read_scalars
from harness.relay import HANG_UP, LOSE_REPLY
from harness.waiting import wait_until

LOGS = Path("logs")
GIB = 2**30


def test_tensorboard_follows_a_run_past_five_mib(bucket, start_tensorboard):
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
        for turn, size in enumerate((0, 5 * MIB, 0), 1):
            print(size, file=job.stdin, flush=True)
            assert board.scalars("run", "a", 100 * turn) == points(100 * turn)
    [size] = bucket.sizes().values()
    assert size > 5 * MIB
    assert any("x-amz-copy-source" in request.headers for request in bucket.relay.requests)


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


def test_parts_stay_within_the_limits_of_s3():
    from tfeventd._stores.s3 import part_size

    generator = random.Random(2)
    edges = [0, 5 * MIB, 5 * MIB + 1, 256 * MIB + 1, 5 * GIB, 5 * GIB + 1, 4000 * GIB]
    for same in edges + [int(2 ** generator.uniform(20, 42)) for _ in range(1000)]:
        for added in (1, 256 * MIB, min(same, 900 * GIB) + 2 * GIB):
            size = part_size(same + added, same)
            assert 5 * MIB < size <= 5 * GIB and same + added <= 10_000 * size
            assert same <= 5 * MIB or same % size < 20_000


@pytest.mark.parametrize("refusal", [(501, "NotImplemented"), (412, "PreconditionFailed")])
def test_store_without_conditional_writes_is_written_without(bucket, refusal):
    bucket.write(NAME, record(b"1"))
    append(LOGS / NAME, record(b"1") + record(b"2"))
    bucket.relay.fate = lambda request: refusal if "If-Match" in request.headers else None
    run("tfeventd-upload", LOGS, bucket.url)
    assert bucket.read(NAME) == record(b"1") + record(b"2")


def test_late_write_of_an_older_state_does_not_shorten_the_object(bucket):
    longer = record(b"1") + record(b"2") + record(b"3")
    bucket.write(NAME, record(b"1"))
    append(LOGS / NAME, record(b"1") + record(b"2"))
    bucket.relay.fate = lambda r: bucket.write(NAME, longer) if r.method == "PUT" else None
    run("tfeventd-upload", LOGS, bucket.url)
    assert bucket.read(NAME) == longer


def test_throttled_upload_is_tried_again_and_none_stays_unfinished(bucket, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    append(LOGS / NAME, record(bytes(6 * MIB)))
    bucket.write(NAME, (LOGS / NAME).read_bytes())
    bucket.client.create_multipart_upload(Bucket=bucket.name, Key=NAME)  # Of a killed uploader.
    append(LOGS / NAME, record(b"1"))
    fates, unfinished = [None, (503, "SlowDown")], []

    def fate(request):
        if "partNumber=2" in request.path:
            unfinished.append(bucket.unfinished_uploads(NAME))
            return fates.pop()

    bucket.relay.fate = fate
    assert "SlowDown" in run("tfeventd-upload", LOGS, bucket.url).stderr
    assert bucket.read(NAME) == (LOGS / NAME).read_bytes()
    assert [*unfinished, bucket.unfinished_uploads(NAME)] == [2, 2, 0]


def test_bytes_that_are_refused_over_and_over_are_no_progress(bucket):
    append(LOGS / NAME, record(b"1"))
    bucket.relay.fate = lambda request: (500, "InternalError") if request.method == "PUT" else None
    variables = {"AWS_MAX_ATTEMPTS": "1", "TFEVENTD_TIMEOUT": "3"}
    failed = run("tfeventd-upload", LOGS, bucket.url, env=variables, check=False, timeout=60)
    assert failed.returncode == 1 and "InternalError" in failed.stderr.splitlines()[-1]


def test_kills_lost_replies_and_two_uploaders_leave_only_whole_records(bucket, server):
    """Each kill follows one of the uploader's requests. The bucket keeps every state."""
    kills = int(os.environ.get("KILLS", 4))
    bucket.keep_versions()
    # The copy stands for another machine's view of the folder, so no lock keeps the two apart.
    folders = [LOGS, Path("copy") if server.kind == "minio" else LOGS]
    names = [f"small/{NAME}", f"large/{NAME}"]
    generator, done = random.Random(3), threading.Event()
    counts = collections.Counter()

    def grow(name, data):
        for folder in set(folders):
            append(folder / name, data)

    def keep_logging():
        while not done.wait(0.05):
            name, data = (
                generator.choice(names),
                record(generator.randbytes(generator.randrange(2000))),
            )
            cut = generator.randrange(len(data))
            grow(name, data[:cut])
            time.sleep(0.02)
            grow(name, data[cut:])

    def keep_killing(number):
        chance = random.Random(number)
        key = {"AWS_MAX_ATTEMPTS": str(number + 1), "AWS_SDK_UA_APP_ID": f"uploader{number}"}
        for _ in range(kills // 2):
            goal = counts[f"uploader{number}"] + chance.randrange(2, 25)
            with following(folders[number], bucket.url, env=os.environ | key) as uploader:
                wait_until(lambda goal=goal: counts[f"uploader{number}"] >= goal, timeout=120)
                time.sleep(chance.uniform(0, 0.02))
                assert uploader.poll() is None, uploader.stderr.read()
            counts["kills"] += 1
            if number == 0 and chance.random() < 0.1 and server.kind == "minio":
                server.close()
                server.start()
                counts["restarts"] += 1

    def fate(request):
        counts[request.headers["User-Agent"].partition("app/")[2][:9]] += 1
        chosen = generator.choices([None, LOSE_REPLY, HANG_UP], [92, 6, 2])[0]
        counts[chosen] += 1
        counts["copied parts"] += "x-amz-copy-source" in request.headers
        return chosen

    grow(names[1], record(generator.randbytes(5 * MIB - 1000 * kills)))
    bucket.relay.fate = fate
    with ThreadPoolExecutor() as pool:
        logging = pool.submit(keep_logging)
        try:
            list(pool.map(keep_killing, range(2)))
        finally:
            done.set()
        logging.result()
    bucket.relay.fate = lambda request: None
    for name in names:
        grow(name, record(b"last"))
    run("tfeventd-upload", LOGS, bucket.url)

    assert sorted(bucket.sizes()) == sorted(names)
    for name in names:
        whole, sizes = (LOGS / name).read_bytes(), []
        for version in bucket.versions(name):
            state = bucket.read(name, VersionId=version)
            assert whole.startswith(state) and is_whole_records(state)
            sizes.append(len(state))
        assert sizes == sorted(sizes) and bucket.read(name) == whole
        counts[f"states of {name}"] = len(sizes)
    print(dict(counts))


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
