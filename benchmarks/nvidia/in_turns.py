"""Times PyTorch's steps in processes that take turns on the GPU, so that a drift in speed falls on all alike."""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing.connection import Client, Listener
from pathlib import Path

import numpy as np

SLICE_NS = 25_000_000


class Runner:
    """A process that runs a model of models.py when it is asked to. `prefix` is the profiler's command, if any."""

    def __init__(self, *prefix, **variables):
        self._folder = tempfile.TemporaryDirectory()
        self._listener, self._connection = Listener(address := f"{self._folder.name}/socket"), None
        self.log = Path(self._folder.name, "log")
        with self.log.open("w") as log:
            command = list(map(str, [*prefix, sys.executable, __file__, address]))
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | variables
            )

    def step_ns(self, model):
        self._connection = self._connection or self._listener.accept()
        self._connection.send(model)
        return self._connection.recv()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self._connection:
            self._connection.close()
        self._listener.close()
        if self._process.wait():
            sys.exit(f"{self._process.args[0]} failed:\n{self.log.read_text()}")


def in_turns(kinds, model, rounds):
    """For each kind of runner, its mean step in each round, in nanoseconds. Compare kinds within a round."""
    slices = [[[each.step_ns(model) for each in mix] for mix in zip(*kinds, strict=True)] for _ in range(rounds)]
    return np.mean(slices, axis=1).T


def serve(address):
    import models
    import torch

    steps = {model.__name__: model() for model in (models.decode, models.pointwise, models.empty)}
    for step in steps.values():
        step()
    # All run on one core. The threads that a profiler has started by now stay free to use the others.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with Client(address) as connection:
        while True:
            try:
                model = connection.recv()
            except EOFError:
                return
            ends = [time.perf_counter_ns()]
            while len(ends) < 3 or ends[-1] - ends[0] < SLICE_NS:
                steps[model]()
                torch.cuda.synchronize()
                ends.append(time.perf_counter_ns())
            # The first step finds the caches cold.
            connection.send((ends[-1] - ends[1]) / (len(ends) - 2))


if __name__ == "__main__":
    serve(sys.argv[1])
