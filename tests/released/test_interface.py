"""What worked with a release still works. Each has a folder of its interface and its traces, which
is never edited."""

import gzip
import json
import re
from collections import Counter

import interface
from harness import Trace, main, skip_under
from interface import RELEASES

FACTS = {
    fact for path in RELEASES.glob("*/interface.txt") for fact in path.read_text().splitlines()
}


class Released(interface.Interface):
    @skip_under("address", "the interface is that of the plain build")
    def test_every_fact_of_every_release_holds(self):
        self.assertEqual({fact.split()[0] for fact in FACTS}, set(self.TOPICS))
        for topic in self.TOPICS:
            with self.subTest(topic):
                self.setUp()
                released = {fact for fact in FACTS if fact.startswith(f"{topic} ")}
                self.assertEqual(sorted(released - self.facts(topic)), [])

    def test_the_next_release_will_hold_every_flag_and_variable(self):
        tried = " ".join(
            [
                *interface.COMMANDS,
                *interface.VARIABLES,
                *interface.RUN_OPTIONS,
                *(option for options in interface.OPTIONS.values() for option in options),
                *interface.REPEAT_OPTIONS,
                *interface.DOCTOR_OPTIONS,
            ]
        )
        pattern = r"(?<![\w-])(?:--?[a-z][a-z-]*|SYNCPROF_\w+)"
        for verb in "", *interface.VERBS:
            named = set(re.findall(pattern, self.syncprof(f"{verb} --help").stdout))
            self.assertEqual(named - set(re.findall(pattern, tried)), set(), verb)

    def test_traces_open_whole(self):
        paths = list(RELEASES.glob("*/*.csv.gz"))
        self.assertGreaterEqual(len(paths), 10)
        for path in paths:
            with self.subTest(path.name):
                (self.folder / "plain.csv").write_bytes(gzip.decompress(path.read_bytes()))
                trace = Trace(self.folder / "plain.csv")
                counts, times_ns = Counter(), Counter()
                for row in trace.calls:
                    if row.kind not in ("range", "clock"):
                        counts[row.api] += 1
                        times_ns[row.api] += row.api_ns or 0

                report = json.loads(self.syncprof("report --format json", path).stdout)
                calls = {call["api"]: call for call in report["calls"]}
                self.assertEqual({api: call["count"] for api, call in calls.items()}, counts)
                self.assertEqual(
                    {api: call["call"]["total_ns"] for api, call in calls.items()}, times_ns
                )
                self.assertEqual(
                    sum(each["count"] for each in report["ranges"]), len(trace.find(kind="range"))
                )
                self.assertEqual(report["traces"][0]["complete"], "end" in trace.meta)

                self.syncprof("timeline", path)
                for name in interface.FORMATS:
                    self.syncprof(f"report --format {name}", path)
                    self.syncprof(f"diff plain.csv --format {name}", path)


if __name__ == "__main__":
    main()
