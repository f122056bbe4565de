"""A timeline's steps, what --step leaves of it, and the names of its threads."""

import json

import harness
from drawn_loops import calls_of, running_ahead, side_by_side, stalling
from harness import MS, ROOT, US
from program import Program
from synthetic import call, complete, kernel, meta
from timeline_case import HOSTILE_NAMES, TimelineCase


def ids_of(slices):
    return sorted(each.args["id"] for each in slices)


class Steps(TimelineCase):
    def test_the_track_has_the_reports_steps_and_interludes(self):
        path = self.write(stalling(30, {17: 200 * MS}, evaluates_every=10).rows())
        picture = self.draw(path)
        report = json.loads(self.report(path, "--format=json").stdout)
        for category, count in ("step", 30), ("interlude", 2):
            slices = picture.find(category, track="process: steps")
            self.assertEqual(len(slices), count)
            self.assertEqual(
                [(each.start_ns, each.length_ns, each.args["stage"]) for each in slices],
                [(r["start_ns"], r["time_ns"], r["stage"]) for r in report[f"{category}s"]],
            )
        self.assertEqual(picture.names("step")[:2], ["step 1, warmup", "step 2"])
        self.assertEqual(picture.one("step", name="step 17, slow").args["lost_ns"], 200 * MS)

    def test_with_no_loop_there_is_no_track(self):
        picture = self.picture(complete(kernel("k")))
        self.assertNotIn("process: steps", picture.tracks.values())

    def test_of_very_many_steps_only_typical_ones_share_a_slice(self):
        program = Program()
        for index in range(1, 25_001):
            program.host(100 * MS if index == 12_345 else 20 * US)
            program.launch("k", 20 * US, 5)
            program.synchronize(6)
        slices = self.picture(program).find("step")
        self.assertLess(len(slices), 10_000)
        self.assertEqual(sum(each.args.get("steps", 1) for each in slices), 25_000)
        self.assertEqual(sum(each.args["launches"] for each in slices), 25_000)
        self.assertEqual([s.args["step"] for s in slices if "slow" in s.name], [12_345])

    def test_a_step_has_its_own_calls_and_their_work(self):
        for name, rows, index in (
            ("waits", stalling(20).rows(), 9),
            ("ahead", running_ahead().rows(), 20),
            ("queue full", running_ahead().rows(), 50),
            ("side by side", side_by_side(), 10),
        ):
            with self.subTest(name):
                picture, calls = self.picture(rows, f"--step={index}"), calls_of(rows, index)
                self.assertEqual(ids_of(picture.find("call")), [row["id"] for row in calls])
                self.assertEqual(
                    ids_of(picture.find("kernel") + picture.find("memcpy")),
                    [row["id"] for row in calls if "exec_ns" in row],
                )
                step = picture.one("step", name=f"step {index}")
                for work in picture.find("kernel"):
                    self.assertTrue(step.start_ns <= work.start_ns < work.end_ns <= step.end_ns)
                tracks = {each.track.split(":")[0] for each in picture.slices}
                self.assertEqual(len([each for each in tracks if "thread" in each]), 1)

    def test_a_step_says_how_far_ahead_the_host_was(self):
        picture = self.picture(running_ahead(), "--step=20")
        step, first = picture.one("step"), picture.find("call")[0]
        self.assertGreater(step.args["ahead_ns"], 15 * step.length_ns)
        self.assertAlmostEqual(step.start_ns - step.args["ahead_ns"], first.start_ns, delta=MS)


class ThreadNames(TimelineCase):
    def names(self, *rows, functions=()):
        sites = [
            meta("site", f"cell=a.py%3A{line} path=a.py line={line} function={name}")
            for line, name in enumerate(functions, 1)
        ]
        main = kernel("at::native::fill", pid=1, tid=1, site="main.py:1")
        tracks = self.picture(complete(*sites, main, *rows)).tracks.values()
        return [each.removesuffix(": calls") for each in tracks if each.endswith(": calls")]

    def test_a_recorded_backward_pass(self):
        tracks = self.draw(ROOT / "samples/traces/pytorch_q5_nvtx_range.csv").tracks.values()
        self.assertRegex(
            "|".join(each for each in tracks if each.endswith("calls")),
            r"^main thread \d+: calls\|backward thread \d+: calls$",
        )

    def test_each_is_named_by_what_it_does(self):
        names = self.names(
            kernel("gemm", tid=2, site="a.py:1", tags="borrowed"),
            call("memcpy", "cudaMemcpyAsync", US, name="HtoD", tid=3),
            call("sync", "cudaStreamSynchronize", US, tid=3),
            call("setup", "cuCtxSetCurrent", US, tid=4),
            call("sync", "cudaEventQuery", US, tid=4, tags="poll"),
            *(kernel("k", tid=5, site=f"a.py:{line}") for line in (1, 2, 3)),
            *(kernel("k", tid=6, site=f"a.py:{line}") for line in (1, 2)),
            call("memcpy", "cudaMemcpyAsync", US, name="HtoD", tid=7),
            kernel("k", tid=7),
            functions=("train", "serve", "serve"),
        )
        roles = "main ", "backward ", "upload ", "polling ", "serve() ", "", ""
        self.assertEqual(names, [f"{role}thread {tid}" for tid, role in enumerate(roles, 1)])

    def test_borrowing_is_a_backward_pass_only_in_pytorch(self):
        fusion = kernel("loop_add_fusion", pid=1, tid=2, site="a.py:1", tags="borrowed")
        self.assertIn("worker thread 2: calls", self.picture(complete(fusion)).tracks.values())
        native = kernel("at::native::fill", pid=1, tid=2, tags="borrowed")
        self.assertIn("thread 2: calls", self.picture(complete(native)).tracks.values())

    def test_a_thread_that_may_only_borrow_a_range_is_not_a_backward_pass(self):
        outer = call("range", "nvtxRangePush", 50 * MS, id=99, name="serving", tid=1)
        inner = kernel("gemm", tid=2, site="a.py:1", tags="borrowed", range=99)
        self.assertEqual(self.names(outer, inner, functions=["serve"])[1], "serve() thread 2")

    def test_a_function_stays_text_and_short(self):
        escaped = ["".join(f"%{byte:02X}" for byte in name.encode()) for name in HOSTILE_NAMES[:2]]
        launches = (kernel("k", tid=n + 1, site=f"a.py:{n}") for n in (1, 2, 3))
        names = self.names(*launches, functions=[*escaped, "f" * 100])
        expected = [*(f"{name}()" for name in HOSTILE_NAMES[:2]), "f" * 40 + "..."]
        self.assertEqual(names[1:], [f"{name} thread {n}" for n, name in enumerate(expected, 2)])


if __name__ == "__main__":
    harness.main()
