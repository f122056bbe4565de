"""Captures a model's forward pass from eager mode. Only the replays are in a profiler's window."""

import torch
from torch import nn

layer = nn.TransformerEncoderLayer(512, 8, batch_first=True)
encoder = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
model = nn.Sequential(nn.Embedding(1000, 512), encoder, nn.Linear(512, 1000)).cuda()
tokens = torch.randint(1000, (8, 128), device="cuda")

stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
stream.wait_stream(torch.cuda.current_stream())
with torch.no_grad():
    with torch.cuda.stream(stream):
        model(tokens)  # cuBLAS cannot start up during a capture
    with torch.cuda.graph(graph, stream=stream):
        scores = model(tokens)

torch.cuda.profiler.start()
for _ in range(50):
    graph.replay()
    torch.cuda.synchronize()
torch.cuda.profiler.stop()
