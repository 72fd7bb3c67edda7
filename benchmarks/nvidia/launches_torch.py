"""The PyTorch workloads of launches.py: a transformer's training step.

`time` prints a step's nanoseconds. `count` runs steps eagerly and then from a CUDA graph.
`profile` does the same under torch.profiler, and prints how many kernels that saw.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch


def make_step(sequences=32):
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, dropout=0, batch_first=True, device="cuda")
    model = torch.nn.TransformerEncoder(layer, 6)
    optimiser = torch.optim.AdamW(model.parameters(), capturable=True)
    batch = torch.randn(sequences, 512, 1024, device="cuda")

    def step():
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            loss = model(batch).square().mean()
        loss.backward()
        optimiser.step()

    return step


def seconds(step, count):
    start = time.perf_counter()
    for _ in range(count):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def eager_then_graph():
    step, graph, stream = make_step(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream), torch.cuda.nvtx.range("eager"):
        seconds(step, 3)
    with torch.cuda.graph(graph):
        step()
    with torch.cuda.nvtx.range("graph"):
        seconds(graph.replay, 5)


def profiled_kernels():
    torch.cuda.init()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        eager_then_graph()
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(f"{folder}/trace.json")
        events = json.loads(Path(folder, "trace.json").read_bytes())["traceEvents"]
    return sum(event.get("cat") == "kernel" for event in events)


def step_ns():
    # With fewer sequences an H200 finishes a step about as fast as the host launches it, so it is not GPU-bound.
    step = make_step(128)
    seconds(step, 10)
    return statistics.median(seconds(step, 10) for _ in range(5)) * 1e9


if __name__ == "__main__":
    print("result", {"time": step_ns, "count": eager_then_graph, "profile": profiled_kernels}[sys.argv[1]]())
