"""The benchmark's statistics, and its tables."""

import math
import random
from statistics import median

RESAMPLES = 1000


def percentile(values, percent):
    """By nearest rank."""
    return sorted(values)[max(math.ceil(len(values) * percent / 100) - 1, 0)]


def paired_ratio(times, plain):
    """The median ratio of a tool's step to the plain step of the same round.

    Each is a list of workers, and each worker a list of its time in every round.
    """
    rounds = zip(zip(*times), zip(*plain))
    return median(median(ours) / median(theirs) for ours, theirs in rounds)


def with_interval(statistic, *tools):
    """`statistic(*tools)` and its 95% bootstrap interval.

    A process keeps a speed of its own for life, so workers are resampled as well as rounds.
    """
    generator = random.Random(0)
    count = len(tools[0][0])

    def resampled():
        rounds = generator.choices(range(count), k=count)
        for workers in tools:
            yield [[w[i] for i in rounds] for w in generator.choices(workers, k=len(workers))]

    values = [statistic(*resampled()) for _ in range(RESAMPLES)]
    return statistic(*tools), percentile(values, 2.5), percentile(values, 97.5)


def interval_text(figure):
    return "{:.2f} ({:.2f}-{:.2f})".format(*figure)


def print_table(title, headings, rows):
    print(f"\n### {title}\n")
    for cells in headings, ["---"] * len(headings), *rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
