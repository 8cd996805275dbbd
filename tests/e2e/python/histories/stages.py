"""Where a history happens: in files that are written here, or through real daemons."""

import itertools

from tensorboard.compat.proto.event_pb2 import Event, SessionLog, SourceMetadata
from torch.utils.tensorboard.summary import hparams

import tfeventd
from harness.tool import framed, length_delimited

CONTINUES = 1000


class Files:
    """Each call is one write, of which a follower may first see only a part."""

    def __init__(self, folder, draw, look):
        self._folder, self._draw, self._look = folder, draw, look
        self._files = {}  # By job.
        self._latest = {}  # By node.
        self._nodes = {}
        self._counter = itertools.count()
        self._time = 0
        folder.mkdir(parents=True)

    def _write(self, job, **fields):
        self._time = fields.setdefault("wall_time", self._time)
        record = framed(Event(**fields).SerializeToString())
        cut = self._draw.choice([0, self._draw.randrange(len(record))])
        with self._files[job].open("ab", buffering=0) as file:
            file.write(record[:cut])
            if self._draw.random() < 0.3:
                self._look()
            file.write(record[cut:])

    def _new_file(self, job):
        name = f"events.out.tfevents.{1_600_000_000 + next(self._counter)}.{self._nodes[job]}"
        self._files[job] = self._latest[self._nodes[job]] = self._folder / name

    def open(self, job, node, purge, time):
        self._nodes[job] = node
        if node in self._latest and self._draw.random() < 0.5:
            self._files[job] = self._latest[node]
        else:
            self._new_file(job)
        self._write(job, wall_time=time, file_version="brain.Event:2")
        for _ in range(0 if purge is None else 2):
            self._write(job, step=purge, session_log={"status": SessionLog.START})

    def scalar(self, job, tag, value, step, time):
        summary = {"value": [{"tag": tag, "simple_value": value}]}
        self._write(job, wall_time=time, step=step, summary=summary)

    def hparams(self, job, metric, time):
        for summary in hparams({"rate": 1}, {metric: 0}):
            self._write(job, wall_time=time, summary=summary)

    def rotate(self, job):
        marks = length_delimited(CONTINUES, self._files[job].name.encode())
        self._new_file(job)
        self._write(
            job, file_version="brain.Event:2", source_metadata=SourceMetadata.FromString(marks)
        )

    def lose_daemon(self, job):
        with self._files[job].open("ab") as file:
            file.write(framed(bytes(30))[:20])
        self.rotate(job)

    def close(self, job, has_died, time):
        if has_died:
            mark = {"status": SessionLog.STOP, "msg": "tfeventd: the job died"}
            self._write(job, wall_time=time, session_log=mark)


class Daemons:
    """A daemon for each node. Its jobs do not die, since they are the test's own writers."""

    def __init__(self, run, daemons, look):
        self._run, self._daemons, self._look = run, daemons, look
        self._writers, self._nodes = {}, {}

    def _writer(self, node, **options):
        return tfeventd.SummaryWriter(
            run=self._run, socket=str(self._daemons[node].socket), **options
        )

    def open(self, job, node, purge, _time):
        """One node purges: that takes the real time, which is after all of the history's points."""
        purge = None if node else purge
        self._writers[job], self._nodes[job] = self._writer(node, purge_step=purge), node
        self._writers[job].flush(wait=True)

    def scalar(self, job, tag, value, step, time):
        self._writers[job].add_scalar(tag, value, step, time)
        if step % 3 == 0:
            self._writers[job].flush(wait=True)
            self._look()

    def hparams(self, job, metric, time):
        for summary in hparams({"rate": 1}, {metric: 0}):
            self._writers[job].file_writer.add_summary(summary, walltime=time)

    def rotate(self, job):
        """Beside the rotation by size."""
        self._writers[job].flush(wait=True)
        self._writer(self._nodes[job], filename_suffix=".more").close()

    def lose_daemon(self, job):
        self._daemons[self._nodes[job]].kill()
        self._daemons[self._nodes[job]].start()

    def close(self, job, _has_died, _time):
        self._writers.pop(job).close()
