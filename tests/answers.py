"""What the report must say of the five samples, whether they run now or were recorded."""

from harness import MS, ROOT

SAMPLES = ROOT / "samples"
FIRST_SCREEN_LINES = 40


class Answers:
    """A test case adds `suffix`, and `report_on`, which gives a sample's text and JSON reports."""

    def ask(self, sample):
        self.sample = sample
        text, self.report = self.report_on(sample)
        self.screen = " ".join(" ".join(text.splitlines()[:FIRST_SCREEN_LINES]).split())
        self.fixed = self.report_on(sample, "--fixed")[1]

    def site(self, cuda_text, python_text):
        """The last line of the sample that holds the text."""
        in_cuda = self.suffix == ".cu"
        path = SAMPLES / ("" if in_cuda else "pytorch") / f"{self.sample}{self.suffix}"
        lines = enumerate(path.read_text().splitlines(), 1)
        text = cuda_text if in_cuda else python_text
        return f"{path.name}:{max(number for number, line in lines if text in line)}"

    def answer(self, kind, site):
        """The one such finding, which is on the first screen and which the fixed form loses."""
        found = [f for f in self.report["findings"] if (f["kind"], f["site"]) == (kind, site)]
        self.assertEqual(len(found), 1, self.screen)
        self.assertIn(found[0]["message"], self.screen)
        self.assertNotIn(kind, [finding["kind"] for finding in self.fixed["findings"]])
        return found[0]

    def assert_near(self, actual, expected, share=0.1):
        self.assertAlmostEqual(actual, expected, delta=expected * share)

    def test_q1_the_first_step_pays_for_start_up(self):
        self.ask("q1_warmup")
        found = self.answer("warmup", self.site("const Stopwatch", "start = time"))
        self.assertEqual(self.report["verdict"]["kind"], "start-up-bound")
        self.assertEqual(self.fixed["verdict"]["kind"], "gpu-bound")
        self.assertGreater(found["time_ns"], 0.9 * found["evidence"]["read_ns"])
        timers = self.fixed["timers"]
        steady_ns = sum(t["read_ns"] for t in timers) / sum(t["count"] for t in timers)
        self.assert_near(found["evidence"]["steady_ns"], steady_ns, 0.25)

    def test_q2_the_stopwatch_started_behind_earlier_work(self):
        self.ask("q2_wrong_timer")
        found = self.answer("wrong_timer", self.site("const Stopwatch", "start = time"))
        (events,) = (timer for timer in self.report["timers"] if timer["clock"] == "events")
        self.assertEqual(events["own_ns"], events["read_ns"])
        (mended,) = (timer for timer in self.fixed["timers"] if timer["clock"] != "events")
        self.assert_near(found["evidence"]["own_ns"], mended["read_ns"], 0.25)
        self.assertGreater(found["evidence"]["earlier_ns"], 20 * events["read_ns"])

    def test_q3_the_loop_is_bound_by_its_launches(self):
        self.ask("q3_tiny_launches")
        found = self.answer("launch_bound", self.site("i * LENGTH", "vector.mul_"))
        self.assertEqual(self.report["verdict"]["kind"], "launch-bound")
        self.assert_near(found["count"], 1000, 0.02)
        self.assertGreater(found["saving_ns"], 0.75 * self.report["timers"][0]["read_ns"])

    def test_q4_the_copy_is_a_wait_and_the_synchronize_only_moves_it(self):
        self.ask("q4_hidden_wait")
        found = self.answer("hidden_sync", self.site("cudaMemcpy(", "scores.cpu()"))
        self.assertEqual(found["waited_for"][0]["name"], self.report["kernels"][0]["name"])
        self.assertLess(found["evidence"]["own_ns"] / found["count"], 2 * MS)
        self.assertEqual(found["saving_ns"], 0)
        (moved,) = self.fixed["findings"][:1]
        synchronize = self.site("cudaDeviceSynchronize", "torch.cuda.synchronize()")
        self.assertEqual((moved["kind"], moved["site"]), ("needless_sync", synchronize))
        self.assert_near(moved["time_ns"], found["time_ns"])
        self.assertEqual(moved["saving_ns"], 0)

    def test_q5_the_range_owns_the_backward_threads_kernels(self):
        self.ask("q5_nvtx_range")
        found = self.answer("wrong_timer", self.site('PushA("step")', 'range("step")'))
        ranges = {each["nesting"]: each for each in self.report["ranges"]}
        step, forward, backward = (ranges[f"step{n}"] for n in ("", " / forward", " / backward"))
        self.assertRegex(self.screen, "GPU span step 4 .* backward 4 ")
        self.assertGreater(backward["borrowed"], 0.8 * backward["operations"])
        self.assertEqual(forward["borrowed"], 0)
        busy_ns = step["gpu_busy"]["total_ns"]
        self.assertEqual(
            busy_ns, forward["gpu_busy"]["total_ns"] + backward["gpu_busy"]["total_ns"]
        )
        self.assert_near(found["evidence"]["own_ns"] * step["count"], busy_ns)
        (measured,) = (each for each in self.fixed["ranges"] if each["nesting"] == "step")
        # Between a step's kernels the GPU idles for as long as the host takes, which varies.
        idle_ns = measured["gpu_span"]["total_ns"] - measured["gpu_busy"]["total_ns"]
        self.assert_near(busy_ns, measured["host_ns"] - idle_ns)
