"""Draws what a run's jobs do, and notes what should show by what each of them meant to do."""

import itertools
import random

TAGS = ("loss", "top1", "lr")


class History:
    """`actions` are (job, name of a stage's method, arguments). No two points have one value."""

    def __init__(self, seed):
        self.actions = []
        self.curves = {tag: [] for tag in TAGS}  # (step, value)
        self.last = {}
        self.stored = 0
        self.has_died = False
        self._draw = draw = random.Random(seed)
        self._firsts = {}  # The value of each job's first point of a tag, which is lone.
        self._values = itertools.count(1)
        self._jobs = itertools.count()
        self._time = 1.6e9
        self._step = 0  # The latest of training.
        self._stride = draw.choice([1, 1, 10])
        self._may_overlap = False
        episodes = (self._train, self._train, self._train, self._validate, self._purge_only)
        self._train()
        for _ in range(draw.randrange(6)):
            draw.choice(episodes)()
        self.curves = {tag: curve for tag, curve in self.curves.items() if curve}
        for tag, curve in self.curves.items():
            for step, value in curve:
                if value not in self._firsts.values() or step >= self.last.get(tag, (0,))[0]:
                    self.last[tag] = (step, value)

    def _open(self, node=0, purge=None):
        job = next(self._jobs)
        self.actions.append((job, "open", (node, purge, self._time)))
        return job

    def _close(self, *jobs):
        deaths = [self._draw.random() < 0.3 for _ in jobs]
        for job, has_died in zip(jobs, deaths, strict=True):
            self.actions.append((job, "close", (has_died, self._time + 0.5)))
        self.has_died = any(deaths)

    def _log(self, job, tag, step, value):
        if self._draw.random() < 0.08:
            self.actions.append((job, self._draw.choice(["rotate", "rotate", "lose_daemon"]), ()))
        self._time += 1
        self.stored += 1
        self.actions.append((job, "scalar", (tag, value, step, self._time)))

    def _point(self, job, tag, step):
        value = next(self._values)
        self._log(job, tag, step, value)
        self.curves[tag].append((step, value))
        self._firsts.setdefault((job, tag), value)

    def _abandon(self, tags, step):
        for tag in tags:
            self.curves[tag] = [point for point in self.curves[tag] if point[0] < step]

    def _checkpoint(self):
        return self._draw.randrange(0, self._step + 2 * self._stride, self._stride)

    def _settings(self, job, tag):
        """With a placeholder, as Lightning and as PyTorch log them."""
        is_before = self._draw.random() < 0.5
        if is_before:
            self._log(job, tag, 0, self._draw.choice([-1, 0, 0.5]))
        self.actions.append((job, "hparams", (tag, self._time)))
        if not is_before:
            self._log(job, tag, 0, self._draw.choice([-1, 0.5]))

    def _train(self):
        """One job, or workers on several nodes that take turns."""
        draw = self._draw
        first = self._checkpoint() if self.actions else 0
        tags = draw.sample(TAGS, draw.randint(1, 3))
        purge = first if draw.random() < 0.3 else None
        workers = draw.choice([1, 1, 2, 3])
        overlaps = self._may_overlap and workers == 1 and draw.random() < 0.5
        self._time += -2.5 if overlaps else 100  # On a node whose clock is behind.
        self._abandon(tags if purge is None else TAGS, first)
        jobs = [self._open(node, purge) for node in range(workers)]
        if draw.random() < 0.4:
            self._settings(jobs[0], tags[0])
        if first >= 6 * self._stride * workers and draw.random() < 0.3:
            self._point(jobs[0], tags[0], 0)  # It evaluates, and then resumes.
        paces = [1] * workers if draw.random() < 0.7 else draw.sample([1, 2, 3], workers)
        for round_ in range(draw.randint(6, 9)):
            for rank, job in enumerate(jobs):
                self._step = first + (round_ * workers * paces[rank] + rank) * self._stride
                for tag in tags:
                    self._point(job, tag, self._step)
        self._close(*jobs)
        self._may_overlap = workers == 1

    def _validate(self):
        self._time += 100
        job, tag = self._open(), self._draw.choice(TAGS)
        if self._draw.random() < 0.4:
            self._settings(job, tag)
        self._point(job, tag, self._draw.choice([0, self._checkpoint()]))
        had_died = self.has_died
        self._close(job)
        self.has_died |= had_died  # A lone point replaces no failure.
        self._may_overlap = False

    def _purge_only(self):
        self._time += 100
        step = self._checkpoint()
        self._abandon(TAGS, step)
        self.actions.append((self._open(purge=step), "close", (False, self._time)))
        self._may_overlap = False
