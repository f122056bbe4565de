"""A small transformer answers one request at a time, and a faster GPU would not help.

Finding: its kernels take longer to launch than to run. --graph replays them as one CUDA graph,
and `--timing cupti` then still shows each kernel and module.
"""

import argparse
import time

import torch
from torch import nn

TOKENS = 64
WIDTH = 512
REQUESTS = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", action="store_true", help="capture the model once")
    args = parser.parse_args()

    layer = nn.TransformerEncoderLayer(WIDTH, 8, activation=nn.SiLU(), batch_first=True)
    model = nn.TransformerEncoder(layer, 6, enable_nested_tensor=False)
    model.to("cuda", torch.bfloat16).eval().requires_grad_(False)
    requests = torch.randn(REQUESTS, 1, TOKENS, WIDTH, device="cuda", dtype=torch.bfloat16)
    tokens = requests[0].clone()
    answer = model(tokens)  # warm up
    if args.graph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            answer = model(tokens)
    torch.cuda.synchronize()

    start = time.perf_counter()
    for request in requests:
        tokens.copy_(request)
        if args.graph:
            graph.replay()
        else:
            answer = model(tokens)
        answer[0, -1].argmax().item()
    print(f"{(time.perf_counter() - start) / REQUESTS * 1e3:.2f} ms a request")


if __name__ == "__main__":
    main()
