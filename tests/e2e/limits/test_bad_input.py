"""Each bad input gets an error that names its cause, stores nothing, and hurts no one else."""

import os
import random
import socket
import struct

import pytest
from tensorboard.compat.proto.event_pb2 import Event

from harness.build import program, run
from harness.events import event_files, read_events
from harness.raw_client import F_SEAL_GROW, RawRing, event, framed, request, status
from harness.waiting import wait_until

UNEVEN_HISTOGRAM = Event(summary={"value": [{"histo": {"bucket": [1, 2], "bucket_limit": [0]}}]})


@pytest.fixture(autouse=True)
def others_go_on(daemon, bystander):
    goes_on = bystander(daemon)
    yield goes_on
    goes_on()


def steps(daemon, name="run"):
    return [stored.step for stored in read_events(daemon.logdir / name)]


def assert_fatal(client, cause):
    refusal = client.reply().refusal
    assert cause in refusal.message
    assert refusal.fatal
    assert client.reply() is None


def test_a_bad_request_is_refused_by_its_number_and_the_next_goes_on(daemon, connect):
    bad_requests = [
        (framed(b"\xff\xff\xff"), "no protobuf Request"),
        (framed(b""), "no request"),
        (framed(b"\x08\x01\x1a\x01\xff"), "no protobuf WriteSummary"),
        (framed(b"\x08\x01\x32\x82\x01" + b"\x78\x00" * 65), "no protobuf Flush"),
        (framed(event(99)[4:] * 2), "more than one request"),
        (request(run=2, event=b""), "no run is open under handle 2"),
        (request(run=1, open={"name": b"again"}), "open already"),
        (request(open={"name": b"zero"}), "other than 0"),
        (request(hello={"version": 1}), "only be the first"),
        (request(attach={}), "right after `hello`"),
        (request(run=1, event=b"no protobuf"), "would break TensorBoard"),
        (request(run=1, event=b"\xff" * 100_000), "does not parse"),
        (request(run=1, event=UNEVEN_HISTOGRAM.SerializeToString()), "2 buckets but 1 limits"),
        (request(run=1, summary={"summary": b"\x0a\x03\x0a\x01\xff"}), "not UTF-8"),
        (request(run=1, summary={"wall_time": float("nan")}), "not finite"),
    ]
    client = connect(daemon, "run")
    for step, (frame, cause) in enumerate(bad_requests):
        client.send(event(step) + frame)
        reply = client.reply()
        assert cause in reply.refusal.message
        assert (reply.sequence, reply.refusal.fatal) == (4 + 2 * step, False)
    assert client.ask(run=1, close={}).HasField("done")
    assert steps(daemon) == list(range(len(bad_requests)))


def test_a_bad_run_name_makes_nothing(daemon, connect, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (daemon.logdir / "link").symlink_to(outside)
    (daemon.logdir / "up").symlink_to("..")
    before = set(tmp_path.rglob("*"))
    client = connect(daemon)
    for name, cause in [
        ("", "is empty"),
        (f"{outside}/run", "is absolute"),
        ("a/../../outside", "leaves the log directory"),
        ("link", "symbolic link"),
        ("link/run", "symbolic link"),
        ("up/outside/run", "symbolic link"),
        ("a/tfevents/b", 'contains "tfevents"'),
    ]:
        for lazy in (False, True):
            reply = client.ask(run=1, open={"name": name.encode(), "lazy": lazy})
            assert cause in reply.refusal.message
            client.send(event(1))
            assert client.reply().HasField("refusal")
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        ({"hello": {"version": 2}}, "protocol version 2 is unknown"),
        ({"run": 1, "open": {"name": b"run"}}, "must be `hello`"),
        (b"GET / HTTP/1.1\r\n\r\n", "max_event_bytes"),
    ],
)
def test_a_bad_greeting_ends_the_connection(daemon, connect, first, cause):
    client = connect(daemon, greet=False)
    frame = first if isinstance(first, bytes) else request(**first)
    client.send(frame + request(run=1, open={"name": b"run"}))
    assert_fatal(client, cause)
    assert not (daemon.logdir / "run").exists()


@pytest.mark.parametrize(("padding", "sent"), [(100, 2), (100, 50), (200_000, 100_000)])
def test_half_a_frame_holds_up_no_one_and_is_not_stored(
    daemon, connect, others_go_on, padding, sent
):
    client = connect(daemon, "run")
    client.send(event(0) + event(1, padding)[:sent])
    others_go_on()
    client.socket.shutdown(socket.SHUT_WR)
    assert_fatal(client, f"cut short: only {sent} of")
    assert steps(daemon) == [0]


@pytest.mark.parametrize("asking", [{"status": {}}, {"run": 1, "flush": {}}, {"run": 9}])
def test_a_client_that_reads_no_replies_is_not_read_until_it_does(
    daemon, connect, others_go_on, asking
):
    client = connect(daemon, "run")
    sent = client.send_until_blocked(request(**asking))
    others_go_on()
    assert sent < 500_000
    assert [client.reply().sequence for _ in range(sent)] == list(range(3, sent + 3))


def test_a_flood_leaves_others_their_turn(daemon, start_job, others_go_on):
    floods = [start_job(daemon.client_env) for _ in range(2)]
    for job in floods:
        job.do("run flood")
        job.tell(f"log {1 << 60}")
    wait_until(lambda: status(daemon.socket).events > 200_000, "the flood")
    for _ in range(3):
        others_go_on()
    for job in floods:
        assert job.process.poll() is None
        job.close()


@pytest.fixture
def ring(keep):
    return keep(RawRing())


def test_a_ring_that_could_shrink_is_refused(daemon, connect, keep, tmp_path):
    with (tmp_path / "file").open("wb") as file:
        unsealed = [keep(RawRing(seals)).descriptor for seals in (0, F_SEAL_GROW)]
        for descriptors in ([], [file.fileno()], unsealed[:1], unsealed[1:]):
            refusal = connect(daemon).attach(descriptors).refusal
            assert "sealed against shrinking" in refusal.message
            assert refusal.fatal


@pytest.mark.parametrize(
    ("offset", "cause"), [(0, "layout version"), (8, "size does not match"), (68, "out of range")]
)
def test_a_ring_with_a_bad_header_is_refused(daemon, connect, ring, offset, cause):
    struct.pack_into("<I", ring.memory, offset, 999)
    assert cause in connect(daemon).attach([ring.descriptor]).refusal.message


def test_a_ring_serves_one_connection_at_a_time(daemon, connect, ring):
    assert "exactly one" in connect(daemon).attach([ring.descriptor] * 2).refusal.message
    assert connect(daemon).attach([ring.descriptor]).HasField("done")
    assert "still being read" in connect(daemon).attach([ring.descriptor]).refusal.message


def attach_and_log(client, ring):
    assert client.attach([ring.descriptor]).HasField("done")
    ring.publish(request(run=1, open={"name": b"run"}) + event(0) + request(run=1, flush={}))
    client.send(request(wake={}))
    assert [client.reply().HasField("done") for _ in range(2)] == [True, True]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda ring: ring.set_published(1), "position is out of range"),
        (lambda ring: ring.set_published(1 << 63), "position is out of range"),
        (lambda ring: ring.publish(event(1)[:-1]), "cut short"),
        (lambda ring: ring.publish(b"\xff\xff\xff\xff"), "cut short"),
        (
            lambda ring: (
                os.pwrite(ring.descriptor, b"\x02", ring.TABLE_AT),
                ring.publish(event(1)),
            ),
            "segment table",
        ),
    ],
)
def test_a_broken_ring_ends_only_its_connection(daemon, connect, ring, damage, cause):
    client = connect(daemon)
    attach_and_log(client, ring)
    with pytest.raises(PermissionError):
        os.ftruncate(ring.descriptor, 0)
    damage(ring)
    assert_fatal(client, cause)
    assert steps(daemon) == [0]


def test_scribbling_on_a_ring_in_use_damages_no_file(daemon, connect, keep):
    chance = random.Random(1)
    for _ in range(20):
        client, ring = connect(daemon), keep(RawRing())
        attach_and_log(client, ring)
        ring.publish(event(1, 40) * 4000)
        for _ in range(2000):
            start, size = chance.choice([(0, 896)] + [(ring.SEGMENTS_AT, 200_000)] * 20)
            ring.memory[start + chance.randrange(size)] = chance.randrange(256)
        client.close()
    wait_until(lambda: len(status(daemon.socket).clients) == 2, "the scribblers' end")
    assert steps(daemon).count(0) >= 20
    run(program("count_events_bench"), *event_files(daemon.logdir / "run"))


def test_a_refused_handle_does_not_take_another_handles_events_with_it(daemon, connect):
    (daemon.logdir / "run").touch()
    client = connect(daemon)
    assert "Not a directory" in client.ask(run=1, open={"name": b"run"}).refusal.message
    (daemon.logdir / "run").unlink()
    assert client.ask(run=2, open={"name": b"run"}).HasField("done")
    client.send(event(1) + request(run=2, event=b"\x10\x02") + request(run=2, flush={}))
    assert client.reply().HasField("done")
    assert 2 in steps(daemon)


def test_a_summary_that_waits_in_a_ring_is_stored_whole(start_daemon, connect, keep):
    daemon = start_daemon('queue_bytes = "1 MiB"')
    client, ring = connect(daemon), keep(RawRing())
    attach_and_log(client, ring)
    image = random.Random(1).randbytes(400 << 10)
    summary = Event(summary={"value": [{"image": {"encoded_image_string": image}}]}).summary
    ring.publish(request(run=1, summary={"summary": summary.SerializeToString(), "step": 5}))
    client.close()
    wait_until(lambda: len(status(daemon.socket).clients) == 1, "the client's end")
    stored = read_events(daemon.logdir / "run")[-1]
    assert (stored.step, stored.summary) == (5, summary)
