"""`.cpu()` takes 30 ms. I add a device synchronize and now that takes 30 ms.

Finding: the 1 MiB download takes a fraction of a millisecond. The rest of the call is a wait for
the model's matrix products. The synchronize of --fixed lets the stopwatch charge them to
inference, but the program is no faster: the wait has only moved.
"""

import argparse
import time

import torch
from torch import nn

BATCH = 8192
WIDTH = 4096
CLASSES = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixed", action="store_true", help="synchronize before the download")
    args = parser.parse_args()

    hidden = [nn.Linear(WIDTH, WIDTH, device="cuda") for _ in range(6)]
    model = nn.Sequential(*hidden, nn.Linear(WIDTH, CLASSES, device="cuda"))
    model.requires_grad_(False)
    frames = torch.randn(BATCH, WIDTH, device="cuda")
    model(frames)  # warm up
    torch.cuda.synchronize()

    for batch in range(1, 4):
        start = time.perf_counter()
        scores = model(frames)
        if args.fixed:
            torch.cuda.synchronize()
        inferred = time.perf_counter()
        scores.cpu()
        downloaded = time.perf_counter()
        print(
            f"batch {batch}: inference {(inferred - start) * 1e3:5.2f} ms,"
            f" download {(downloaded - inferred) * 1e3:5.2f} ms"
        )


if __name__ == "__main__":
    main()
