"""GPU times that are estimates: those of thinned work, and the interval of a sampled total."""

import random

from harness import MS, US, main
from synthetic import ReportCase, call, complete, kernel, meta


def timed(name, start_ns, gpu_start_ns, exec_ns, stream=1, **cells):
    times = {"start_ns": start_ns, "gpu_start_ns": gpu_start_ns, "exec_ns": exec_ns}
    return kernel(name, US, device=0, stream=stream, **times, **cells)


def thinned(name, start_ns, stream=1, spares="chain"):
    cells = {"tags": "thinned", "detail": f"spares={spares}", "blocked_ns": None}
    return kernel(name, US, device=0, stream=stream, start_ns=start_ns, **cells)


def synchronize(start_ns, until_ns, stream=None):
    api = "cuStreamSynchronize" if stream else "cuCtxSynchronize"
    return call("sync", api, until_ns - start_ns, start_ns=start_ns, device=0, stream=stream)


class Thinned(ReportCase):
    def chain(self, *closers):
        """One launch that took 50 us alone, and a hundred more from 10 ms on."""
        links = [thinned("link", 10 * MS + (i - 1) * US) for i in range(100)]
        return self.json(complete(timed("link", MS, MS + US, 50 * US), *links, *closers))

    def test_a_chain_shares_the_time_up_to_whatever_shows_its_end(self):
        record = call("event", "cuEventRecord", US, start_ns=10 * MS + 200 * US, device=0, stream=1)
        for closer, own_ns in [
            (synchronize(10 * MS + 200 * US, 11 * MS), 0),
            (synchronize(10 * MS + 200 * US, 11 * MS, stream=1), 0),
            (timed("next", 10 * MS + 200 * US, 11 * MS, 7 * US), 7 * US),
            (record | {"gpu_start_ns": 11 * MS}, 0),
        ]:
            self.assert_has(
                self.chain(closer)["totals"]["kernel_exec"],
                total_ns=50 * US + MS + own_ns,
                unmeasured=100,
                estimated=True,
            )

    def test_none_is_given_more_than_its_time_alone(self):
        for closer in synchronize(11 * MS, 90 * MS), synchronize(10 * MS, 11 * MS, stream=2):
            self.assertEqual(self.chain(closer)["totals"]["kernel_exec"]["total_ns"], 101 * 50 * US)

    def test_medians_are_of_measured_times_and_the_warning_says_why(self):
        report = self.chain(synchronize(10 * MS + 200 * US, 11 * MS))
        self.assert_has(report["kernels"][0]["steady"]["exec"], median_ns=50 * US, measured=1)
        (warning,) = report["warnings"]
        self.assert_has(warning, kind="thinned", count=100)
        self.assertIn("a chain of dependent launches", warning["message"])
        self.assertTrue(warning["message"].endswith("syncprof run --timing cupti -- COMMAND"))

    def test_among_many_streams_the_median_is_of_the_timings_that_events_did_not_inflate(self):
        rows = [timed("k", MS + i * US, 2 * MS, 4 * MS, i, tags="concurrent") for i in range(1, 17)]
        rows.append(timed("k", 10 * MS, 11 * MS, 2 * MS, tags="concurrent|thinned"))
        times = self.json(complete(*rows))["kernels"][0]["steady"]["exec"]
        self.assert_has(times, median_ns=2 * MS, total_ns=66 * MS)

    def test_a_thinned_run_is_a_sampled_one_whatever_its_setting(self):
        rows = timed("k", MS, MS + US, US), thinned("k", 2 * MS, spares="streams")
        text = self.text(complete(meta("sample", 1), *rows))
        self.assertIn("GPU times are estimates from 1 of 2 operations", text)
        self.assertIn("more busy streams than hardware connections", " ".join(text.split()))

    def test_no_stream_works_for_longer_than_its_steps_took(self):
        for seed in range(10):
            choose = random.Random(seed)
            streams, now_ns, steps_ns = choose.randint(1, 4), 10 * MS, 0
            rows = [timed(name, MS, MS + US, MS, stream=9) for name in "abc"]
            for _ in range(choose.randint(1, 5)):
                began_ns = now_ns
                for _ in range(choose.randint(20, 60)):
                    rows.append(thinned(choose.choice("abc"), now_ns, choose.randint(1, streams)))
                    now_ns += choose.randint(US, 20 * US)
                rows.append(synchronize(now_ns, now_ns + MS))
                steps_ns += now_ns + MS - began_ns
                now_ns += choose.randint(MS, 50 * MS)
            total_ns = self.json(complete(*rows))["totals"]["kernel_exec"]["total_ns"] - 3 * MS
            self.assertTrue(0.8 * streams * steps_ns < total_ns <= streams * steps_ns, seed)


class Intervals(ReportCase):
    def total(self, rows, *options):
        return self.json(complete(meta("sample", 10), *rows), *options)["totals"]["kernel_exec"]

    def sampled(self, times_ns, pick=lambda: 0, streams=1, **cells):
        """One of each ten is timed. They are 50 us apart."""
        rows, picked = [], {i + pick() for i in range(0, len(times_ns), 10)}
        for i, exec_ns in enumerate(times_ns):
            start_ns, stream = MS + i * 50 * US, 1 + i % streams
            rows.append(
                timed("k", start_ns, start_ns + US, exec_ns, stream, weight=10, **cells)
                if i in picked
                else kernel("k", US, device=0, stream=stream, start_ns=start_ns)
            )
        return rows

    def test_the_doubt_of_each_timing_does_not_average_out(self):
        rows = self.sampled([2 * US] * 1000)
        self.assert_has(self.total(rows), total_ns=2 * MS, low_ns=1500 * US, high_ns=2500 * US)
        text = self.text(complete(meta("sample", 10), *rows))
        self.assertIn("took about 2.00 ms in all: between 1.50 ms and 2.50 ms", text)

    def test_beside_other_streams_a_timing_is_mostly_too_long(self):
        rows = self.sampled([12 * US] * 1000, streams=3)
        self.assert_has(self.total(rows), total_ns=12 * MS, low_ns=4 * MS, high_ns=14 * MS)

    def test_an_upper_bound_may_be_nothing(self):
        self.assertEqual(self.total(self.sampled([20 * US] * 100, tags="upper_bound"))["low_ns"], 0)

    def test_launches_that_no_weight_stands_for_are_counted(self):
        rows = self.sampled([20 * US] * 19, pick=iter([0, 9]).__next__)
        rows[1] |= {"exec_ns": 20 * US, "gpu_start_ns": rows[1]["start_ns"] + US}
        self.assert_has(self.total(rows), total_ns=220 * US, high_ns=19 * 20_500)

    def test_there_is_none_without_grounds_for_one(self):
        exact, sampled = [timed("k", MS, MS + US, US)], self.sampled([US] * 100)
        for rows in exact, [*sampled, kernel("never timed")], [*sampled, *[thinned("k", MS)] * 9]:
            self.assert_has(self.total(rows), low_ns=None, high_ns=None)

    def test_it_holds_the_truth_and_is_not_idly_wide(self):
        for seed in range(20):
            choose = random.Random(seed)
            spread = choose.uniform(0.1, 1)
            times_ns = [int(10 * US * choose.lognormvariate(0, spread)) for _ in range(2000)]
            rows = self.sampled(times_ns, pick=lambda choose=choose: choose.randrange(10))
            for options, true_ns in ((), sum(times_ns)), (["--to=51ms"], sum(times_ns[:1000])):
                total = self.total(rows, *options)
                self.assertTrue(total["low_ns"] <= true_ns <= total["high_ns"], seed)
                self.assertLess(total["high_ns"], 1.8 * true_ns, seed)


if __name__ == "__main__":
    main()
