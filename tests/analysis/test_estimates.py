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


if __name__ == "__main__":
    main()
