"""Real Slurm, gVisor, s3fs and rclone. scripts/check-clusters runs these, as root and offline."""

import contextlib
import itertools
import os
import shlex
import signal
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from containers import CONTAINER, IN_SHELL, SLOW, SPOILT
from jobs import check_flood, command, count_in, points, run_job
from long_run import check_run, log_run

from harness.bucket_mount import bucket_mount, fuse_mount
from harness.build import program, run
from harness.events import event_files, read_scalars
from harness.offline import KEY, SECRET, check_offline
from harness.stores import StoreServer, download
from harness.waiting import wait_until
from tfeventd import SummaryWriter

STEPS, SECONDS = 1200, 120


def mount_command(kind, bucket, path):
    if kind == "s3fs":
        keys = ("env", f"AWSACCESSKEYID={KEY}", f"AWSSECRETACCESSKEY={SECRET}")
        options = f"url={bucket.relay.endpoint},use_path_request_style"
        return (*keys, "s3fs", "-f", bucket.name, path, "-o", options)
    remote = f":s3,provider=Minio,env_auth,endpoint='{bucket.relay.endpoint}':{bucket.name}"
    cache = ("--vfs-cache-mode", "writes" if kind == "rclone-cache" else "off")
    return ("rclone", "mount", "--config=", remote, path, *cache)


def test_two_minutes_on_each_mount(tmp_path, start_tensorboard, monkeypatch):
    with contextlib.ExitStack() as cleanup, ThreadPoolExecutor(4) as pool:
        server = cleanup.enter_context(contextlib.closing(StoreServer("minio", tmp_path)))
        buckets = {kind: server.bucket() for kind in ("s3fs", "rclone", "rclone-cache")}
        for kind, bucket in buckets.items():
            path = tmp_path / kind
            cleanup.enter_context(fuse_mount(path, *mount_command(kind, bucket, path)))
        mountpoint = cleanup.enter_context(
            bucket_mount(tmp_path, "write-once", "fsname=mountpoint-s3")
        )
        runs = [tmp_path / kind / "run" for kind in (*buckets, "mount")]
        list(pool.map(lambda folder: log_run(folder, STEPS, SECONDS), runs))

        check_run(mountpoint.store / "run", STEPS, mountpoint.uploaded_bytes())
        for kind, bucket in buckets.items():
            # With its cache, rclone uploads some seconds after a close.
            names = {f"run/{file.name}" for file in event_files(tmp_path / kind / "run")}
            wait_until(lambda b=bucket, names=names: names <= b.sizes().keys(), "the uploads")
            uploaded = sum(
                int(request.headers.get("Content-Length", 0)) for request in bucket.relay.requests
            )
            print(kind, end=": ")
            check_run(download(bucket, tmp_path / f"{kind}-copy") / "run", STEPS, uploaded)
            for name, value in bucket.variables.items():
                monkeypatch.setenv(name, value)
            board = start_tensorboard(f"{bucket.url}/run", "py")
            assert board.scalars(".", "loss", STEPS) == points(STEPS)
            board.close()  # Before its server.


@pytest.mark.parametrize("kind", ["s3fs", "rclone", "rclone-cache"])
def test_a_sync_stores_on_each_mount_while_the_job_logs_on(tmp_path, kind):
    path = tmp_path / kind
    copies = (tmp_path / f"copy-{number}" for number in itertools.count())
    with contextlib.ExitStack() as cleanup:
        bucket = cleanup.enter_context(contextlib.closing(StoreServer("minio", tmp_path))).bucket()
        cleanup.enter_context(fuse_mount(path, *mount_command(kind, bucket, path)))
        writer = cleanup.enter_context(SummaryWriter(path / "run"))

        def is_stored(count):
            writer.add_scalar("later", 0, 0)
            return read_scalars(download(bucket, next(copies)) / "run").get("a") == points(count)

        for step in range(3):
            writer.add_scalar("a", step, step)
            writer.sync()
            # rclone's cache uploads 5 s later.
            patience = 20 if kind == "rclone-cache" else 0
            wait_until(lambda count=step + 1: is_stored(count), "the upload", patience)


def test_rclone_gets_the_events_of_a_job_that_logs_on_within_minutes(tmp_path):
    copies = (tmp_path / f"copy-{number}" for number in itertools.count())
    with contextlib.ExitStack() as cleanup:
        server = cleanup.enter_context(contextlib.closing(StoreServer("minio", tmp_path)))
        buckets = {kind: server.bucket() for kind in ("rclone", "rclone-cache")}
        writers = []
        for kind, bucket in buckets.items():
            path = tmp_path / kind
            cleanup.enter_context(fuse_mount(path, *mount_command(kind, bucket, path)))
            writers.append(cleanup.enter_context(SummaryWriter(path / "run")))

        def have_arrived(tag):
            for writer in writers:
                writer.add_scalar(tag, 0, 0)
            stored = (download(bucket, next(copies)) / "run" for bucket in buckets.values())
            return all(tag in read_scalars(folder) for folder in stored)

        wait_until(lambda: have_arrived("first"), "the first upload", 30)
        wait_until(lambda: have_arrived("later"), "the next upload", 150)


@pytest.mark.parametrize("kind", ["s3fs", "rclone", "rclone-cache"])
def test_a_rerun_replaces_an_embedding_on_each_mount(tmp_path, kind):
    script = """
        with SummaryWriter(sys.argv[1]) as w:
            w.add_embedding([[1, 2]], sys.argv[2:] or None)
            w.add_embedding([[1, 2]], tag=f"run {len(sys.argv)}")
    """
    path = tmp_path / kind
    with (
        contextlib.closing(StoreServer("minio", tmp_path)) as server,
        fuse_mount(path, *mount_command(kind, server.bucket(), path)),
    ):
        for labels in ([], ["label"]):
            assert run_job(script, path / "run", *labels).stderr == ""
        config = (path / "run/projector_config.pbtxt").read_text()
        assert (config.count("tensor_name"), config.count("metadata_path")) == (3, 1)
        assert not list(path.rglob(".*"))


# It notes each call that has returned, in memory that outlives it.
FLOOD = """
    import mmap, time
    name = sys.argv[1] + "/" + os.environ.get("SLURM_PROCID", "0")
    w = SummaryWriter(name)
    with open(name + "/count", "w+b") as file:
        file.truncate(8)
        count = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
    while True:
        w.add_scalar("a", count[0], count[0])
        count[0] += 1
        time.sleep(0.001 if count[0] < 2000 or len(sys.argv) < 3 else 0.005)
"""


SLURM_CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
AuthType=auth/none
CredType=cred/none
MpiDefault=none
ProctrackType=proctrack/{tracker}
JobAcctGatherType=jobacct_gather/{accounts}
SelectType=select/cons_tres
SlurmdParameters=config_overrides
CommunicationParameters=NoAddrCache
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
NodeName={host} NodeAddr=127.0.0.1 CPUs=16
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm(tmp_path, monkeypatch, request):
    check_offline()
    # Slurm's look-ups fail on a host whose only address is 127.0.0.1.
    run("/usr/sbin/ip", "address", "replace", "127.0.0.2/8", "dev", "lo")
    tracker = request.param
    accounts = "cgroup" if tracker == "cgroup" else "none"
    names = {"host": socket.gethostname().partition(".")[0], "folder": tmp_path}
    Path("slurm.conf").write_text(SLURM_CONFIG.format(tracker=tracker, accounts=accounts, **names))
    is_v1 = Path("/sys/fs/cgroup/freezer").exists()
    Path("cgroup.conf").write_text("CgroupPlugin=cgroup/v1" if is_v1 else "IgnoreSystemd=yes")
    for name in ("state", "spool"):
        Path(name).mkdir()
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "slurm.conf"))
    with contextlib.ExitStack() as cleanup:
        for name in ("slurmctld", "slurmd"):
            server = cleanup.enter_context(subprocess.Popen([f"/usr/sbin/{name}", "-D"]))
            cleanup.callback(server.terminate)
        cleanup.callback(run, "scancel", "--user=root", check=False)
        wait_until(lambda: "idle" in run("sinfo", check=False).stdout, "the node")
        yield tracker


@pytest.mark.parametrize("launcher", [["tfeventd-run"], []], ids=["launcher", "last words"])
@pytest.mark.parametrize("slurm", ["cgroup", "linuxproc"], indirect=True)
def test_slurm_loses_nothing_to_scancel_or_a_time_limit(slurm, private_daemons, launcher):
    def submit(name, *options):
        earlier = set(private_daemons.pids())  # linuxproc does not see a daemon, which then idles.
        step = shlex.join(["srun", *launcher, *command(FLOOD, name, "slowly")])
        job = run("sbatch", "--parsable", "--ntasks=8", *options, "--wrap", step).stdout.strip()
        wait_until(lambda: all(count_in(Path(name, str(r))) > 100 for r in range(8)), "its tasks")
        assert len(set(private_daemons.pids()) - earlier) == 1
        return job

    def check(name, job, state):
        def has_ended():
            return not run("squeue", "--noheader").stdout

        wait_until(has_ended, "the job's end", timeout=180)
        assert f"JobState={state}" in run("scontrol", "show", "job", job).stdout
        for rank in range(8):
            # linuxproc signals a launcher's descendants, so that one has to start another daemon.
            check_flood(Path(name, str(rank)), 2 if launcher and slurm == "linuxproc" else 1)

    job = submit("cancelled")
    run("scancel", job)
    check("cancelled", job, "CANCELLED")
    job = submit("late", "--time=1")
    run("scontrol", "update", f"JobId={job}", "EndTime=now+1seconds")
    check("late", job, "TIMEOUT")


def test_gvisor_has_one_daemon_for_many_processes_and_loses_nothing(tmp_path):
    script = """
        import glob, subprocess
        child = '''if True:
            import os, sys, tfeventd
            w = tfeventd.SummaryWriter("run")
            w.add_scalar(sys.argv[1], 0, 0)
            print(flush=True)
            input()
        '''
        jobs = []
        for rank in range(16):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            jobs.append(subprocess.Popen([sys.executable, "-c", child, str(rank)], **pipes))
            assert jobs[-1].stdout.readline()
        print(sum(open(name).read() == "tfeventd\\n" for name in glob.glob("/proc/[0-9]*/comm")))
        sys.stdout.flush()
        SummaryWriter("run").add_scalar("last", 0, 0)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    sandbox = ("runsc", f"--root={tmp_path}/state", "--network=none", "--ignore-cgroups", "do")
    options = ("--force-overlay=false", f"--cwd={tmp_path}")
    result = run(*sandbox, *options, "tfeventd-run", *command(script), check=False)
    assert (result.stdout, result.returncode) == ("1\n", 128 + signal.SIGKILL), result.stderr
    assert len(read_scalars(Path("run"))) == 17
    assert len(event_files(Path("run"))) == 1


@pytest.mark.parametrize("death", ["segv", "abort", "term"])
def test_a_death_under_gvisor_is_as_without_us_and_loses_nothing(tmp_path, death):
    sandbox = ("runsc", f"--root={tmp_path}/state", "--network=none", "--ignore-cgroups", "do")
    job = (*sandbox, "--force-overlay=false", f"--cwd={tmp_path}", program("crashing_job"))
    ours, plain = (
        run(*job, each, "-", "-", death, env=SLOW, check=False) for each in ("slow", "-")
    )
    assert (ours.returncode, ours.stderr) == (plain.returncode, plain.stderr)
    assert read_scalars(Path("slow")) == {"a": points(100)}


@pytest.mark.parametrize("place", [[], IN_SHELL], ids=["first", "second"])
@pytest.mark.parametrize("death", ["segv", "bus", "abort"])
def test_a_core_dump_is_as_without_us(place, death):
    def dump_of(folder):
        """The signal with its code, and the instruction and stack that the thread was at."""
        job = ("setarch", "-R", program("crashing_job"), folder, "-", "-", death)
        dumping = ("prlimit", "--core=unlimited", *job)
        run("prlimit", "--core=0:", *CONTAINER, *place, *dumping, check=False)
        (core,) = Path().glob("core*")  # The kernel's core_pattern must be the usual one.
        data = core.read_bytes()
        core.unlink()
        cause = struct.unpack_from("iii", data, data.index(b"IGISCORE") + 12)
        # In the first note, NT_PRSTATUS, on x86-64.
        registers = struct.unpack_from("27Q", data, data.index(b"\1\0\0\0CORE") + 12 + 112)
        return cause, registers[16], registers[19]

    assert dump_of("r") == dump_of("-")


@pytest.mark.parametrize("trouble", ["stalled", "full"])
def test_a_sick_disk_delays_a_crash_by_five_seconds_at_most(tmp_path, trouble):
    """The job's first handler speaks at the fault, and ours is met twice after that."""
    Path(trouble).touch()
    job = [*CONTAINER, program("crashing_job"), "run", "returns", "returns", "segv"]
    env = {**os.environ, **SPOILT, "BAD_DISK": tmp_path}
    with subprocess.Popen(job, env=env, stderr=subprocess.PIPE) as crashing:
        crashing.stderr.readline()
        began = time.monotonic()
        assert crashing.wait(60) == -signal.SIGSEGV
    print(f"{trouble}: {(delay := time.monotonic() - began):.2f} s")
    assert 4 < delay < 5
