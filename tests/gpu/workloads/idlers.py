"""Loops whose GPU idles for a known reason, at the line marked with it: `idlers.py CAUSE`."""

import gc
import os
import subprocess
import sys
import tempfile
import threading
import time

import torch


def sleep():
    time.sleep(0.02)  # sleep


def io(blob=bytes(32 << 20)):
    with tempfile.TemporaryFile() as file:
        file.write(blob)  # io


def lock():
    done = threading.Event()
    threading.Timer(0.02, done.set).start()
    done.wait()  # lock


def host_compute():
    sum(range(1_000_000))  # host_compute


def descheduled():
    sum(range(200_000))  # descheduled


def collect():
    gc.collect()  # gc


class SlowItems(torch.utils.data.Dataset):
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        time.sleep(0.02)
        return torch.zeros(8)


def loading():
    batches = iter(torch.utils.data.DataLoader(SlowItems(), num_workers=1, pin_memory=True))
    return lambda: next(batches)  # data_loader


def contending():
    def hog():
        while True:
            sum(range(2_000_000))  # gil

    threading.Thread(target=hog, daemon=True).start()
    return lambda: None


def saving():
    weights = torch.zeros(8 << 20)
    return lambda: torch.save(weights, "weights.pt")  # save


PAUSES = {"gc": collect} | {f.__name__: f for f in (sleep, io, lock, host_compute, descheduled)}
SET_UP = {"data_loader": loading, "gil": contending, "save": saving}


def main(cause):
    x = torch.randn(2048, 2048, device="cuda")
    (x @ x).sum().item()
    pause = SET_UP[cause]() if cause in SET_UP else PAUSES[cause]
    rivals = []
    if cause == "descheduled":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(5)]
    try:
        for _ in range(30):
            pause()
            (x @ x).sum().item()
    finally:
        for rival in rivals:
            rival.kill()


if __name__ == "__main__":
    main(sys.argv[1])
