"""A page stays small whatever the trace, says what it left out, and is exact where it matters."""

import harness
from harness import MS, US
from html_case import HtmlCase, bars_of, blocks_of, data_of, labels_of, table_of
from program import Program
from synthetic import complete, kernel

MOST_BYTES = 10_000_000


def long_run(steps=5000):
    """Steps of 20 launches and a wait, with one long pause of the host a third of the way in."""
    program = Program()
    for step in range(steps):
        with program.range("step"):
            for line in range(20):
                program.launch(f"layer{line}", 20 * US, 10 + line)
            program.synchronize(40, 0)
        if step == steps // 3:
            program.host(1000 * MS)
    return program


def all_different(count, padding="", exec_ns=20 * US):
    """Each launch has its own kernel, site and range, and one of many threads and streams."""
    program = Program(f"{padding}.cu")
    for number in [*range(count)] * 2:
        with program.on_thread(1 + number % 50), program.range(f"{padding}range {number}"):
            program.launch(f"{padding}kernel {number}", exec_ns + number, 2 + number, number % 70)
    program.synchronize(1)
    return program


class Size(HtmlCase):
    def small(self, *arguments, **options):
        path = self.html(*arguments, **options)
        self.assertLess(path.stat().st_size, MOST_BYTES)
        return data_of(path)

    def test_a_long_run_is_summed_without_loss_and_exact_around_its_findings(self):
        program = long_run()
        side = self.side(program)
        data = self.small("report", side)
        (timeline,) = data["timelines"]
        calls = [row for row in program.calls if row["kind"] != "range"]
        bars, blocks = bars_of(timeline, "thread"), blocks_of(timeline, "thread")
        self.assertGreater(timeline["summed_calls"], len(calls) / 2)
        self.assertEqual(sum(block.count for block in blocks), timeline["summed_calls"])
        self.assertEqual(len(bars) + timeline["summed_calls"], len(calls))
        self.assertEqual(
            sum(bar.length_ns for bar in bars_of(timeline, "stream"))
            + sum(block.kernel for block in blocks_of(timeline, "stream")),
            sum(row.get("exec_ns", 0) for row in calls),
        )

        self.assertIn("slow_step", " ".join(each["title"] for each in data["findings"]["items"]))
        starts, drawn = [row["start_ns"] for row in calls], {bar.from_ns for bar in bars}
        for finding in data["findings"]["items"]:
            for time_ns in finding["moments"][0]["mark"]:
                at = sum(start_ns < time_ns for start_ns in starts)
                self.assertLessEqual(set(starts[max(at - 500, 0) : at + 500]), drawn)
                self.assertEqual([b for b in blocks if 0 < time_ns - b.from_ns < b.length_ns], [])

        narrowed = self.small("report", side, "--from=1800ms", "--to=1900ms")["timelines"][0]
        self.assertEqual((narrowed["calls"] > 1000, narrowed["summed_calls"]), (True, 0))

    def test_very_many_names_with_the_costliest_characters(self):
        count, padding = 12_000, "<" * 140
        old, new = (self.side(all_different(count, padding, ns)) for ns in (20 * US, 90 * US))
        data = self.small("report", old)
        for key in "kernels", "ranges":
            rows = table_of(data, key)["rows"]
            self.assertGreater(len(rows["items"]), 50)
            self.assertEqual(len(rows["items"]) + rows["left_out"], count)
        self.assertEqual(labels_of(data, "kernels")[0], f"{padding}kernel {count - 1}")
        self.assertEqual(len(data["dots"]["items"]) + data["dots"]["left_out"], count)
        names = {track["name"] for track in data["timelines"][0]["tracks"]}
        self.assertLessEqual({"45 other threads", "59 other streams"}, names)

        gates = self.small("diff", old, new, "--fail-above=kernel:kernel=1", status=1)["gates"]
        self.assertEqual(len(gates["items"]) + gates["left_out"], count)

    def test_limit_all_gives_every_row(self):
        data = self.data("report", all_different(6000), "--limit=all")
        self.assertEqual(
            (len(labels_of(data, "kernels")), len(data["dots"]["items"])), (6000, 6000)
        )

    def test_names_of_a_megabyte(self):
        rows = (kernel(f"{n}" + "\x01" * 10**6, exec_ns=US, gpu_start_ns=MS) for n in range(12))
        names = labels_of(self.small("report", complete(*rows)), "kernels")
        self.assertEqual([name[-7:] for name in names], ["\\x01..."] * 12)

    def test_many_ranks_with_a_warning_each(self):
        rows = long_run(3).rows()[:-1]
        data = self.small("report", self.side(*[rows] * 1500))
        warnings, ranks = data["warnings"], table_of(data, "ranks")["rows"]
        self.assertGreaterEqual(len(warnings["items"]) + warnings["left_out"], 1500)
        self.assertEqual(len(ranks["items"]) + ranks["left_out"], 1500)


if __name__ == "__main__":
    harness.main()
