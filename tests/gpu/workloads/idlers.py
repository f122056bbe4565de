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


def main(cause):
    x = torch.randn(2048, 2048, device="cuda")
    (x @ x).sum().item()
    rivals = []
    if cause == "descheduled":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(5)]
    try:
        for _ in range(30):
            globals()["collect" if cause == "gc" else cause]()
            (x @ x).sum().item()
    finally:
        for rival in rivals:
            rival.kill()


main(sys.argv[1])
