"""Every rank of my job takes equally long. Which one holds up the others?

    syncprof run -- torchrun --standalone --nproc-per-node 2 straggler.py --slow 1

Finding: the rank given to --slow is the straggler. It loses its time in host code, before the copy
of its batch; with --on gpu, in a kernel. The others wait as long in `loss.backward()`, where the
gradients are exchanged. All ranks share one GPU, so the backend is gloo.
"""

import argparse
import os
import time

import torch
import torch.distributed


def load_batch(slow: bool) -> torch.Tensor:
    time.sleep(0.010 if slow else 0.002)
    return torch.randn(256, 256)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--slow", type=int, metavar="RANK", help="the rank that is to be slow")
    parser.add_argument("--on", choices=["host", "gpu"], default="host")
    options = parser.parse_args()
    slow = options.slow == int(os.environ["RANK"])

    torch.distributed.init_process_group("gloo")
    layers = torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers).cuda())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    size = 6144 if slow and options.on == "gpu" else 1024
    table = torch.randn(size, size, device="cuda")

    for _ in range(30):
        with torch.cuda.nvtx.range("step"):
            batch = load_batch(slow and options.on == "host").cuda()
            torch.mm(table, table)
            loss = model(batch).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    torch.cuda.synchronize()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
