"""Seeded random traces: saved in any way they give one report, and no damage causes a crash."""

import json
import random
import subprocess

import harness
from resaving import damage, random_trace, resave
from synthetic import ReportCase

TRACES = 60
TRIES = 6


class Properties(ReportCase):
    def each_trace(self):
        for seed in range(TRACES):
            rng = random.Random(seed)
            yield seed, rng, random_trace(rng)

    def outcome(self, data):
        command = [harness.SYNCPROF, "report", "-", "--format=json"]
        return subprocess.run(command, input=data, capture_output=True, timeout=120)

    def test_saving_again_changes_nothing(self):
        for seed, rng, rows in self.each_trace():
            expected = self.json(rows)
            self.assertEqual(expected["warnings"], [])
            for attempt in range(TRIES):
                with self.subTest(seed=seed, attempt=attempt):
                    self.assertEqual(self.json(resave(rng, rows)), expected)

    def test_a_lost_row_is_always_noticed(self):
        for seed, rng, rows in self.each_trace():
            rows.remove(rng.choice([row for row in rows if row["kind"] not in ("meta", "setup")]))
            with self.subTest(seed=seed):
                warnings = self.json(resave(rng, rows))["warnings"]
                self.assertEqual([(w["kind"], w["count"]) for w in warnings], [("lost_rows", 1)])

    def test_damage_gives_a_report_or_a_cause(self):
        statuses = set()
        for seed, rng, rows in self.each_trace():
            for attempt in range(TRIES):
                with self.subTest(seed=seed, attempt=attempt):
                    done = self.outcome(damage(rng, resave(rng, rows)))
                    statuses.add(done.returncode)
                    if done.returncode == 0:
                        self.assertIn("totals", json.loads(done.stdout))
                    else:
                        self.assertEqual((done.returncode, done.stdout), (2, b""))
                        self.assertRegex(done.stderr, rb"^syncprof: standard input(:\d+)?: .+\n$")
        self.assertEqual(statuses, {0, 2})


if __name__ == "__main__":
    harness.main()
