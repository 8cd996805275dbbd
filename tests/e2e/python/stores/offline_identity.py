"""A job's events go to its own store, signed as it would sign them, and nobody else's do."""

import json
import os
import re
import shlex
import signal
import sys
import textwrap
from pathlib import Path

import pytest
from jobs import points, run_job, started_job
from logs import NAME, OBEDIENT, append, contents, do, joined, record

from harness.build import run
from harness.events import read_scalars
from harness.offline import KEY, SECRET
from harness.relay import HANG_UP, Relay
from harness.stores import uploaders
from harness.waiting import wait_until

LOG = "w = SummaryWriter(sys.argv[1]); w.add_scalar('a', 0, 0)"


@pytest.fixture
def configure(bucket, monkeypatch, tmp_path):
    """Writes ~/.aws/config, which alone says where the store is and who we are."""
    for name in (*bucket.variables, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))

    def write(relay=bucket.relay, key=KEY, **more):
        keys = {"aws_access_key_id": key, "aws_secret_access_key": SECRET} if key else {}
        settings = {"endpoint_url": relay.endpoint} | keys | more
        Path(".aws").mkdir(exist_ok=True)
        lines = (f"{name} = {value}\n" for name, value in settings.items())
        Path(".aws/config").write_text("[default]\n" + "".join(lines))

    write()
    return write


@pytest.fixture
def other_store(server):
    """It has the same buckets, under another endpoint."""
    relay = Relay(server.port)
    yield relay
    relay.close()


def uploads(relay):
    """The run and the signer of each."""
    return {
        (request.path.split("/")[2], re.search("Credential=(.*?)/", str(request.headers))[1])
        for request in relay.requests
        if request.method == "PUT"
    }


def leave_spool(bucket, spools, name):
    with started_job(OBEDIENT, f"{bucket.url}/{name}", 30) as job:
        do(job, "pass")
        bucket.relay.fate = lambda request: HANG_UP
        do(job, "w.add_scalar('a', 0, 0); w.flush()")
    os.kill(*uploaders(spools), signal.SIGKILL)
    bucket.relay.fate = lambda request: None


def test_edited_config_mixes_no_jobs_events(bucket, fetch, spools, configure, other_store):
    with started_job(OBEDIENT, f"{bucket.url}/first", 30) as first:
        do(first, "pass")
        [uploader] = uploaders(spools)
        configure(key="second-key")
        run_job(LOG, f"{bucket.url}/second")
        configure(other_store)
        run_job(LOG, f"{bucket.url}/third")
        os.kill(uploader, signal.SIGKILL)
        rest = "w.add_scalars('m', {'x': 1}); w.add_hparams({}, {'b': 1}); w.close()"
        assert first.communicate(rest) == ("\n", "")
    assert uploads(bucket.relay) == {("first", KEY), ("second", "second-key")}
    assert uploads(other_store) == {("third", KEY)}
    assert read_scalars(fetch() / "first/m_x") == {"m": [(0, 1)]}


def test_two_writers_of_one_url_each_keep_their_store(bucket, other_store):
    script = """
        above, first = SummaryWriter(sys.argv[1]), SummaryWriter(sys.argv[1] + "/run")
        os.environ["S3_ENDPOINT"] = sys.argv[2]
        second = SummaryWriter(sys.argv[1] + "/run")
        above.close()
        for name, w in (("first", first), ("second", second)):
            w.add_scalars("m", {name: 1})
            w.add_hparams({}, {"b": 1}, None, name)
    """
    assert run_job(script, bucket.url, other_store.endpoint).stderr == ""
    for relay, name in ((bucket.relay, "first"), (other_store, "second")):
        parts = {re.search("/run/(.*first|.*second)/|$", each.path)[1] for each in relay.requests}
        assert parts - {None} == {name, f"m_{name}"}


def test_writer_below_an_open_one_goes_by_the_config_of_its_own_opening(
    bucket, configure, other_store
):
    with started_job(OBEDIENT, f"{bucket.url}/run", 30) as job:
        do(job, "pass")
        configure(other_store, "second-key")
        assert job.communicate("SummaryWriter(sys.argv[1] + '/below').close()") == ("\n", "")
    assert uploads(other_store) == {("run", "second-key")}
    assert not any("below" in request.path for request in bucket.relay.requests)


def test_left_over_spool_waits_for_its_own_store_and_keys(
    bucket, fetch, spools, configure, other_store
):
    leave_spool(bucket, spools, "first")
    [spool] = spools.iterdir()
    configure(other_store)
    assert run_job(LOG, f"{bucket.url}/second").stderr == ""
    refused = run("tfeventd-upload", spool / "files", bucket.url, check=False)
    assert refused.returncode == 1 and f"at {bucket.relay.endpoint}, not to" in refused.stderr
    configure(key="third-key")
    assert (
        f"{spool} is not uploaded: its job had other" in run_job(LOG, f"{bucket.url}/third").stderr
    )
    wait_until(lambda: not uploaders(spools))
    assert read_scalars(fetch() / "first") == {}
    configure()
    run_job(LOG, f"{bucket.url}/fourth")
    wait_until(lambda: os.listdir(spools) == [], "all spools to go")
    assert read_scalars(fetch() / "first") == {"a": points(1)}
    assert uploads(bucket.relay) == {("first", KEY), ("third", "third-key"), ("fourth", KEY)}
    assert uploads(other_store) == {("second", KEY)}


def test_spool_of_the_first_release_is_named_once_and_its_object_goes_on(bucket, fetch, spools):
    spool = spools / f"s3-{bucket.name}-0123456789ab-01234567"
    begun, rest = record(bytes(6 << 20)), record(b"rest")
    append(spool / "files/old" / NAME, begun + rest)
    (spool / "lock").touch()
    bucket.write(f"old/{NAME}", begun)
    first, second = (run_job(LOG, f"{bucket.url}/new").stderr for _ in range(2))
    [command] = re.findall("TfeventdWarning: .* an older tfeventd .* run `(.*)`", first)
    assert second == ""
    wait_until(lambda: not uploaders(spools))
    assert contents(fetch() / "old") == {NAME: begun}
    run(*shlex.split(command))
    assert joined(contents(fetch() / "old")) == begun + rest == contents(spool)[f"files/old/{NAME}"]


def test_temporary_keys_give_way_to_those_of_a_new_login(bucket, fetch, configure):
    configure(key="early", aws_session_token="early")
    with started_job(OBEDIENT, f"{bucket.url}/run", 30) as job:
        do(job, "pass")
        bucket.relay.fate = lambda r: (400, "ExpiredToken") if "early" in str(r.headers) else None
        configure(key="late", aws_session_token="late")
        assert do(job, "w.add_scalar('a', 0, 0); w.close()") == ""
    assert read_scalars(fetch() / "run") == {"a": points(1)}


def test_uploader_gets_its_own_keys_from_a_credential_process(bucket, spools, configure):
    keys = {"AccessKeyId": "made", "SecretAccessKey": SECRET, "Expiration": "2100-01-01T00:00:00Z"}
    Path("keys").write_text(json.dumps(keys | {"Version": 1}))
    configure(key=None, credential_process=f"cat {Path('keys').absolute()}")
    script = "import boto3; boto3.client('s3')\n" + textwrap.dedent(OBEDIENT)
    with started_job(script, f"{bucket.url}/run", 30) as job:
        do(job, "pass")
        assert len(uploaders(spools)) == 1
    assert uploads(bucket.relay) == {("run", "made")}


SESSIONS = {
    "hook": """
        def tag(params, **_):
            params["Tagging"] = "ours=1"
        boto3.DEFAULT_SESSION.events.register("provide-client-params.s3.PutObject", tag)""",
    "patched": """
        def client(*args, make=boto3.client, **kwargs):
            return make(*args, **kwargs, aws_access_key_id="ours", aws_secret_access_key="s")
        boto3.client = client""",
    "assumed role": """
        from botocore.credentials import DeferredRefreshableCredentials
        keys = dict(access_key="ours", secret_key="s", token="t", expiry_time="2100-01-01T00:00Z")
        made = DeferredRefreshableCredentials(lambda: keys, "assume-role")
        boto3.DEFAULT_SESSION._session._credentials = made""",
}


@pytest.mark.parametrize("session", SESSIONS)
def test_session_that_only_the_job_has_is_used_from_there(bucket, fetch, spools, session):
    script = f"""if True:
        import boto3
        boto3.setup_default_session(){SESSIONS[session]}
        w = SummaryWriter(sys.argv[1])
        w.add_scalar("a", 0, 0)
        if os.fork() == 0:
            w.add_scalar("a", 1, 1)
            w.close()
            os._exit(0)
        os.wait()
        w.add_scalar("a", 2, 2)
    """
    bucket.relay.fate = lambda request: None if "ours" in str(request.headers) else (403, "No")
    done = run_job(script, f"{bucket.url}/run")
    assert "tfeventd" not in done.stderr.lower()
    assert read_scalars(fetch() / "run") == {"a": points(3)}
    assert os.listdir(spools) == []


def test_jobs_own_uploader_finishes_where_exit_handlers_can_start_no_thread(bucket, fetch):
    script = f"""if True:
        import atexit, boto3, threading
        boto3.setup_default_session(){SESSIONS["hook"]}
        w = SummaryWriter(sys.argv[1], timeout=5)
        w.add_scalar("a", 0, 0)
        def refuse(thread):  # As Python 3.12.1 does.
            raise RuntimeError("can't create new thread at interpreter shutdown")
        atexit.register(setattr, threading.Thread, "start", refuse)
    """
    assert run_job(script, f"{bucket.url}/run").stderr == ""
    assert read_scalars(fetch() / "run") == {"a": points(1)}


def test_changed_private_name_of_boto3_leaves_the_writer_to_its_original(bucket, fetch):
    script = """if True:
        sys.modules["torch"] = None  # It takes long.
        import botocore.hooks, tfeventd.tensorboardx
        source = open(botocore.hooks.__file__).read().replace("._root", "._renamed")
        exec(source, vars(botocore.hooks))
        with tfeventd.tensorboardx.SummaryWriter(sys.argv[1]) as w:
            w.add_scalar("a", 0, 0)
    """
    [warning] = re.findall("TfeventdWarning: (.*)", run_job(script, f"{bucket.url}/run").stderr)
    assert re.search("goes to the original writer: .*'_root'", warning)
    assert read_scalars(fetch() / "run") == {"a": points(1)}


def test_refused_writer_goes_to_its_original_after_one_warning(bucket, fetch, spools):
    script = """if True:
        import sys; sys.modules["torch"] = None  # It takes long.
        import tensorboardX
        from botocore.client import BaseClient
        call = BaseClient._make_api_call
        BaseClient._make_api_call = lambda *a: call(*a[:2], a[2] | {"Tagging": "a=1"})
        with tensorboardX.SummaryWriter(sys.argv[1]) as w:
            w.add_scalar("a", 0, 0)
    """
    bucket.relay.fate = lambda r: None if "x-amz-tagging" in r.headers else (403, "AccessDenied")
    done = run("tfeventd-run", sys.executable, "-c", script, f"{bucket.url}/run")
    [warning] = re.findall("TfeventdWarning: (.*)", done.stderr)
    assert re.search("goes to the original writer: .*AccessDenied", warning)
    wait_until(lambda: os.listdir(spools) == [], "the spool to go")
    assert len(bucket.sizes()) == 1 and read_scalars(fetch() / "run") == {"a": points(1)}


def test_two_stores_or_identities_share_no_cache(bucket, configure, other_store):
    run_job(LOG, f"{bucket.url}/run")

    def fetches(relay):
        relay.requests.clear()
        assert "run" in run("tfeventctl", "ls", bucket.url).stdout
        return any("Range" in request.headers for request in relay.requests)

    assert fetches(bucket.relay) and not fetches(bucket.relay)
    configure(key="second-key")
    assert fetches(bucket.relay)
    configure(other_store)
    assert fetches(other_store)
