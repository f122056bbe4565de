"""The time, memory and size of `syncprof timeline`, beside `report` on the same trace."""

from figures import print_table
from harness import SYNCPROF
from report_speed import MIB, cost, lengthen


def run(options, folder):
    folder.mkdir(parents=True)
    trace, timeline, count = (
        folder / "trace.csv",
        folder / "timeline.json",
        options.millions * 10**5,
    )
    lengthen(trace, count)
    ours = cost([SYNCPROF, "timeline", trace, "-o", timeline], options.workers)
    report = cost([SYNCPROF, "report", trace], options.workers)
    sizes = [f"{path.stat().st_size / MIB:,.0f}" for path in (trace, timeline)]
    print_table(
        f"Writing a timeline: median of {options.workers} runs",
        ["Rows", "Trace, MiB", "Timeline, MiB", "`timeline`, s", "MiB", "`report`, s", "MiB"],
        [[f"{count:,}", *sizes, *ours, *report]],
    )
    trace.unlink()
    timeline.unlink()
