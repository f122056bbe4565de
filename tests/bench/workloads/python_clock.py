"""As host_calls.c, for time.perf_counter and the loop around it. Usage: DRIVER"""

import ctypes
import sys
import time
from statistics import median

BURSTS, CALLS_PER_BURST = 21, 5000


def burst_cost_ns():
    began_ns = time.thread_time_ns()
    for _ in range(CALLS_PER_BURST):
        time.perf_counter()
    return (time.thread_time_ns() - began_ns) // CALLS_PER_BURST


ctypes.CDLL(sys.argv[1]).cuInit(0)
print(median(burst_cost_ns() for _ in range(BURSTS)))
