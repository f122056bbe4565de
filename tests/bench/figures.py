"""The benchmark's statistics, and its tables."""

import math
import random
from statistics import median

RESAMPLES = 1000


def percentile(values, percent):
    """By nearest rank."""
    return sorted(values)[max(math.ceil(len(values) * percent / 100) - 1, 0)]


def slowdown(ratios):
    """`ratios` has a list for each worker: its step over the plain step beside it, by round."""
    return median(ratio for worker in ratios for ratio in worker)


def with_interval(statistic, *tools):
    """`statistic(*tools)` and its bootstrap interval, from 2.5% to 97.5%.

    A process keeps a speed of its own for life, so workers are resampled as well as rounds.
    """
    generator = random.Random(0)

    def resampled(ratios):
        workers = generator.choices(ratios, k=len(ratios))
        return [generator.choices(worker, k=len(worker)) for worker in workers]

    values = [statistic(*map(resampled, tools)) for _ in range(RESAMPLES)]
    return statistic(*tools), percentile(values, 2.5), percentile(values, 97.5)


def interval_text(figure):
    return "{:.2f} ({:.2f}-{:.2f})".format(*figure)


def print_table(title, headings, rows):
    print(f"\n### {title}\n")
    for cells in headings, ["---"] * len(headings), *rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
