"""Folded stacks, and the web page's flame graph."""

import os
import random
import re
import shutil
import subprocess
from urllib.parse import quote

import harness
from diff_case import training as plain_training
from harness import MS, US
from html_case import BrowserCase, HtmlCase, data_of
from synthetic import meta
from torch_program import LAYERS, LOADER, TorchProgram, total, training

WEIGHTS = "gpu", "launch_overhead", "waiting", "idle"
HOSTILE = "a;b 12\n#</script><img src=x onerror=alert(1)>\x1b[2J"


def stalling_step(program):
    program.pause("asleep", 2 * MS, 9, (LOADER,))
    program.train_step(attention_ns=(200 * US,) * LAYERS)
    program.read()


class Folded(HtmlCase):
    def stacks(self, rows, *options):
        lines = self.text(rows, "--format=folded", *options).splitlines()
        pairs = [re.fullmatch(r"(\S.*) ([1-9]\d*)", line).groups() for line in lines]
        return {tuple(stack.split(";")): int(weight) for stack, weight in pairs}

    def test_a_stack_has_lines_modules_operators_and_the_kernel(self):
        stacks = self.stacks(training().rows())
        forward = "forward (zoo/net.py:7)"
        modules = "Net", forward, "layers.* (Block)", forward, "mlp (Linear)", forward
        stack = "main (train.py:9)", *modules, "aten::linear", "aten::mm", "gemm_False"
        self.assertEqual(stacks[stack], 20 * LAYERS * 4 * US)
        (backward,) = (each for each in stacks if each[-1] == "gemm_True")
        self.assertEqual(backward[4:7], modules[::2])

    def test_each_weight_adds_up_to_the_reports_figure(self):
        rows = training(stalling_step).rows()
        for options in (), ("--step=5-7",):
            report = self.json(rows, *options)
            totals = report["totals"]
            expected = [
                total(totals, "kernel_exec") + total(totals, "copy_exec"),
                total(totals, "launch_overhead"),
                total(totals, "waiting"),
                sum(row["time_ns"] for row in report["idle"]),
            ]
            sums = [sum(self.stacks(rows, "--weight", w, *options).values()) for w in WEIGHTS]
            self.assertEqual(sums, expected)

    def test_idle_time_has_the_stack_that_was_seen_and_its_cause(self):
        stacks = self.stacks(training(stalling_step).rows(), "--weight=idle")
        self.assertEqual(
            max(stacks, key=stacks.get),
            ("main (train.py:9)", "__next__ (torch/utils/data/dataloader.py:7)", "[data_loader]"),
        )

    def test_without_context_a_stack_is_ranges_site_and_kernel(self):
        stacks = self.stacks(plain_training().rows())
        self.assertEqual(stacks["step", "app.cu:13", "project"], 20 * MS)
        self.assertNotIn("flame", self.data("report", plain_training()))

    def test_names_cannot_break_the_format(self):
        program = TorchProgram()
        program.run(HOSTILE, MS, HOSTILE)
        ((stack, weight),) = self.stacks(program.rows()).items()
        self.assertEqual((len(stack), weight), (3, MS))
        self.assertTrue(all(frame.isprintable() for frame in stack))

    def test_lost_frames_lose_no_time(self):
        whole = training(stalling_step).rows()
        for seed in range(8):
            rng = random.Random(seed)
            rows = [
                r for r in whole if r.get("name") not in ("frame", "file") or rng.random() > 0.3
            ]
            self.assertEqual(sum(self.stacks(rows).values()), sum(self.stacks(whole).values()))

    def test_native_frames_are_named_while_their_file_is_unchanged(self):
        if not (shutil.which("c++") and shutil.which("nm")):
            self.skipTest("there is no c++ or nm")
        source = "namespace app { template <class T> void solve(T) {} } "
        (self.folder / "app.cpp").write_text(source + "int main() { app::solve(1); }")
        subprocess.run(["c++", "app.cpp", "-o", "app"], cwd=self.folder, check=True)
        path = self.folder / "app"
        symbols = subprocess.check_output(["nm", path], text=True)
        main, solve = (
            int(re.search(rf"(?m)^(\w+) . {name}", symbols)[1], 16) + 2
            for name in ("main$", r"_ZN3app5solve")
        )
        program = TorchProgram()
        with program.having(native=f"1+{main:#x}/1+{solve:#x}/1+0x1/2+0x20"):
            program.launch("relax", MS, 9)
        rows = program.rows()
        context = next(row for row in rows if row.get("name") == "call_context")
        native = int(re.search(r"native=(\d+)", context["detail"])[1])
        context["detail"] = f"number={native + 4} native={native + 3}"
        next(row for row in rows if row["kind"] == "kernel")["detail"] = f"context={native + 4}"
        status = path.stat()
        identity = (
            f"path={quote(str(path))} bytes={status.st_size} modified_ns={status.st_mtime_ns}"
        )
        rows.insert(1, meta("module", f"number=1 {identity}"))
        unnamed = "app+0x1", "?+0x20", "relax"
        self.assertEqual(list(self.stacks(rows)), [("main", "app::solve", *unnamed)])
        os.utime(path, (1, 1))
        self.assertEqual(list(self.stacks(rows)), [(f"app+{main:#x}", f"app+{solve:#x}", *unnamed)])

    def test_options_that_do_not_fit_are_refused(self):
        trace = self.write(training(steps=1).rows())
        for options, complaint in [
            (["--weight=idle"], "--weight is for --format folded"),
            (["--format=folded", "--weight=cpu"], "--weight takes gpu,"),
            (["--format=folded", "--table=sites"], "has no tables"),
        ]:
            self.assertIn(complaint, self.report(trace, *options, status=2).stderr)

    def test_the_page_keeps_the_largest_frames_that_fit(self):
        program = TorchProgram()
        for number in range(4000):
            program.run(f"{number}_{'x' * 150}", US + number)
        program.run("largest", MS)
        path = self.html("report", program)
        flame = data_of(path)["flame"]
        self.assertGreater(flame["left_out"], 0)
        self.assertIn("largest", flame["names"])
        self.assertEqual(flame["frames"][0][3], flame["weights"][0]["total_ns"])
        self.assertTrue(all(frame[0] <= i for i, frame in enumerate(flame["frames"])))
        self.assertLess(path.stat().st_size, 10_000_000)


class Graph(BrowserCase):
    def frames(self, page, name):
        return page.locator(".flame").get_by_role("button", name=f"{name}: ")

    def share(self, page, name):
        """Of the width, that the widest frame of that name has."""
        widths = [each.bounding_box()["width"] for each in self.frames(page, name).all()]
        return max(widths, default=0) / page.locator(".flame").bounding_box()["width"]

    def test_it_switches_between_weights(self):
        page = self.visit("report", training(stalling_step))
        self.assertAlmostEqual(self.share(page, "attend_True"), 0.65, delta=0.02)
        self.assertEqual(self.share(page, "[data_loader]"), 0)
        for words, name, least in [
            ("Idle time", "[data_loader]", 0.85),
            ("Waiting", "aten::item", 0.99),
            ("Launch overhead", "gemm_False", 0.15),
        ]:
            switch = page.locator("#flame .tools").get_by_role("button", name=words)
            switch.click()
            self.assertEqual(switch.get_attribute("aria-pressed"), "true")
            self.assertGreater(self.share(page, name), least, words)
        self.assertIn("backward", page.inner_text("#steps-phases"))

    def test_a_click_zooms_in_and_the_keyboard_out(self):
        page = self.visit("report", training(stalling_step))
        self.frames(page, "attend_False").hover()
        self.assertRegex(page.inner_text("#tooltip"), r"attend_False\s+GPU time\s+12\.0 ms, 32\.")
        self.frames(page, "attend_False").click()
        self.assertAlmostEqual(self.share(page, "attend_False"), 1, delta=0.01)
        self.assertEqual(self.share(page, "attend_True"), 0)
        for key in ["ArrowUp"] * 10 + ["Enter"]:
            page.keyboard.press(key)
        self.assertAlmostEqual(self.share(page, "attend_True"), 0.65, delta=0.02)

    def test_library_frames_are_shown_on_request(self):
        page = self.visit("report", training())
        self.assertEqual(self.share(page, "step (torch/optim/adam.py:7)"), 0)
        page.get_by_label("Library frames").check()
        self.assertGreater(self.share(page, "step (torch/optim/adam.py:7)"), 0)

    def test_names_stay_text_on_a_phone(self):
        program = TorchProgram()
        program.run(HOSTILE, MS)
        page = self.open(self.html("report", program), width=360)
        self.assertIn("<img src=x", page.inner_text(".flame"))
        self.assertEqual(page.locator("img").count(), 0)
        self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 360)


if __name__ == "__main__":
    harness.main()
