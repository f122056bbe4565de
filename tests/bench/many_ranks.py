"""The time and memory of `report` and `diff` as a job's ranks multiply."""

import shutil

from figures import print_table
from harness import SYNCPROF
from report_speed import cost, lengthen, on_cores

ROWS_PER_RANK = 10_000


def run(options, folder):
    folder.mkdir(parents=True)
    lengthen(folder / "rank.csv", ROWS_PER_RANK)
    header, format_row, rest = (folder / "rank.csv").read_text().split("\n", 2)
    job, rows = folder / "job", []
    job.mkdir()
    for ranks in 16, 128, 1024:
        for rank in range(len(list(job.iterdir())), ranks):
            rank_row = f",meta,,rank{',' * (header.count(',') - 3)}{rank}"
            (job / f"{rank}.csv").write_text("\n".join([header, format_row, rank_row, rest]))
        with on_cores(1):
            alone_seconds, _ = cost([SYNCPROF, "report", job], options.workers)
        report = cost([SYNCPROF, "report", job], options.workers)
        diff = cost([SYNCPROF, "diff", job, job], options.workers)
        rows.append([f"{ranks:,}", alone_seconds, *report, *diff])
    shutil.rmtree(job)
    print_table(
        f"A job of {ROWS_PER_RANK:,} rows a rank: median of {options.workers} runs",
        ["Ranks", "`report` on one core, s", "On all, s", "MiB", "`diff` of two such, s", "MiB"],
        rows,
    )
