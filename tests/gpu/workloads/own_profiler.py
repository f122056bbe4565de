"""Starts the framework's own profiler in mid-run, twice: `own_profiler.py torch|jax`.

Prints how many kernels it saw each time, and the result. It takes ROUNDS steps before, between and
after, and each time that it profiles.
"""

import sys
import tempfile
from pathlib import Path

ROUNDS = 50


def with_torch():
    import torch

    values = torch.zeros(1 << 20, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values.add_(1).add_(1)

    def work():
        for _ in range(ROUNDS):
            values.abs_()
            graph.replay()
        return values[0].item()

    def profiled():
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            work()
        on_gpu = (e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA)
        return sum(not event.name.startswith("Mem") for event in on_gpu)

    return work, profiled


def with_jax():
    import jax

    values = jax.numpy.zeros(1 << 20)
    step = jax.jit(lambda x: abs(x) + 2)

    def work():
        nonlocal values
        for _ in range(ROUNDS):
            values = step(values)
        return values.__array__()[0]

    def profiled():
        with tempfile.TemporaryDirectory() as folder:
            with jax.profiler.trace(folder):
                work()
            (path,) = Path(folder).rglob("*.xplane.pb")
            profile = jax.profiler.ProfileData.from_file(str(path))
        return sum(
            not event.name.startswith("Mem")
            for plane in profile.planes
            if plane.name.startswith("/device:GPU")
            for line in plane.lines
            if line.name.startswith("Stream")
            for event in line.events
        )

    return work, profiled


work, profiled = {"torch": with_torch, "jax": with_jax}[sys.argv[1]]()
for _ in range(2):
    work()
    print(profiled())
print(work())
