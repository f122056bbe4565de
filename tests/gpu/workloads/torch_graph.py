"""Captures a CUDA graph, replays it argv[1] times, and checks each result against eager mode."""

import sys
import time

import torch

torch.manual_seed(0)
# Small whole numbers are exact whichever kernel cuBLAS picks.
weights = torch.randint(-1, 2, (512, 512)).float().cuda()
x = torch.zeros(512, 512, device="cuda")


def layers():
    return torch.relu(x @ weights) @ weights + 1


stream = torch.cuda.Stream()
stream.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(stream):
    layers()  # cuBLAS cannot start up during a capture

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph, stream=stream):
    y = layers()
    time.sleep(0.1)  # so that the profiler's own thread runs while the capture is open

for _ in range(int(sys.argv[1])):
    x.copy_(torch.randint(-1, 2, (512, 512)).float())
    graph.replay()
    if not torch.equal(y, layers()):
        sys.exit("the replay's result is wrong")
    print(y.double().sum().item())
