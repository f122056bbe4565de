"""The web page's steps: as data, and in headless Chromium with a real pointer and keyboard."""

import json
import re

import browser
import harness
from drawn_loops import calls_of, running_ahead, side_by_side, stalling
from harness import MS, SYNCPROF, US
from html_case import (
    RUNS,
    TRACES,
    BrowserCase,
    HtmlCase,
    Panel,
    bars_of,
    data_of,
    labels_of,
    table_of,
)
from program import Program
from synthetic import complete, kernel

STALL = {17: 13_000 * MS}
BIG_STALLS = {index: (100 + index) * MS for index in (40, 110, 150)}


def length_ns(step):
    return step["time"][1] - step["time"][0]


def many_steps(count, slow):
    program = Program()
    for index in range(1, count + 1):
        program.host(slow.get(index, 20 * US))
        program.launch("k", 20 * US + index % 7, 5)
        program.synchronize(6)
    return program


class Data(HtmlCase):
    def assert_exact(self, data, rows, indexes):
        (timeline,) = data["timelines"]
        self.assertGreater(timeline["summed_calls"], 0)
        hosts, works = ({bar.from_ns for bar in bars_of(timeline, k)} for k in ("thread", "stream"))
        for index in indexes:
            calls = calls_of(rows, index)
            self.assertTrue(calls)
            self.assertLessEqual({row["start_ns"] for row in calls}, hosts, index)
            self.assertLessEqual({r["gpu_start_ns"] for r in calls if "exec_ns" in r}, works, index)

    def test_the_plot_has_the_reports_figures_however_the_table_is_sorted(self):
        side = self.side(stalling(30, STALL, evaluates_every=10))
        report = json.loads(self.execute(SYNCPROF, "report", side, "--format=json").stdout)
        steps = self.data("report", side, "--sort=time")["steps"]
        keys = [part["key"].replace("host_code", "host") + "_ns" for part in steps["parts"]]
        self.assertEqual(len(steps["bars"]), 30)
        for bar, row in zip(steps["bars"], report["steps"]):
            step = bar["step"]
            self.assertEqual(step["time"], [row["start_ns"], row["start_ns"] + row["time_ns"]])
            self.assertEqual(step["parts_ns"], [row[key] for key in keys])
            self.assertEqual(sum(step["parts_ns"]), row["time_ns"])
            for key in "index", "slow", "stage", "gpu_busy_ns", "launches":
                self.assertEqual(step[key], row[key])
        between = [bar["interlude"]["after"] for bar in steps["bars"] if "interlude" in bar]
        self.assertEqual(between, [10, 20])

    def test_very_many_steps_share_bars_and_the_slow_ones_stay(self):
        slow = {77_777: 900 * MS, 77_778: 500 * MS, 119_999: 300 * MS}
        path = self.html("report", many_steps(120_000, slow))
        self.assertLess(path.stat().st_size, 3_000_000)
        data = data_of(path)
        bars = data["steps"]["bars"]
        self.assertEqual((len(bars), sum(bar["count"] for bar in bars)), (500, 120_000))
        self.assertEqual(
            [(bar["step"]["index"], bar["slow_count"]) for bar in bars if bar["step"]["slow"]],
            [(77_777, 2), (119_999, 1)],
        )
        sources = {bar.source for bar in bars_of(data["timelines"][0], "stream")}
        for bar in bars:
            self.assertIn(bar["step"]["index"] - bar["first"], range(bar["count"]))
            self.assertIn(bar["step"]["first_call"], sources)
        table = table_of(data, "steps")
        self.assertEqual(
            (table["title"], table["rows"]["left_out"]), ("Steps: the longest", 119_000)
        )
        self.assertLessEqual({f"{index}, slow" for index in slow}, set(labels_of(data, "steps")))

    def test_slow_steps_and_a_typical_one_are_exact_in_a_summed_run(self):
        rows = stalling(170, BIG_STALLS, layers=150).rows()
        data = self.data("report", rows)
        typical = data["steps"]["typical"]
        self.assertEqual(length_ns(typical), data["steps"]["median_ns"])
        self.assertEqual(data["timelines"][0]["typical"]["index"], typical["index"])
        self.assert_exact(data, rows, [typical["index"], *BIG_STALLS])

    def test_both_ends_of_a_creeping_loop_are_exact(self):
        rows = stalling(150, layers=lambda index: 20 + 2 * index).rows()
        data = self.data("report", rows)
        (moment,) = next(
            each["moments"] for each in data["findings"]["items"] if "creeping" in each["title"]
        )
        self.assertEqual(moment["step"]["index"], 150)
        self.assert_exact(data, rows, [2, 150])

    def test_a_step_is_exact_on_both_sides_when_the_host_is_ahead(self):
        rows = running_ahead(7000).rows()
        data = self.data("report", rows)
        self.assert_exact(data, rows, [bar["step"]["index"] for bar in data["steps"]["bars"][::50]])

    def test_with_step_only_its_calls_and_their_work_are_not_faded(self):
        for rows, index in (
            (stalling(20).rows(), 9),
            (running_ahead().rows(), 50),
            (side_by_side(), 10),
        ):
            (timeline,) = self.data("report", rows, f"--step={index}")["timelines"]
            for kind, key in ("thread", "start_ns"), ("stream", "gpu_start_ns"):
                self.assertEqual(
                    [bar.from_ns for bar in bars_of(timeline, kind) if not bar.filtered_out],
                    [row[key] for row in calls_of(rows, index) if key in row],
                )


class InTheBrowser(BrowserCase):
    def spot(self, page, at, count):
        """On the plot, so many bars from its left."""
        page.locator(".step-plot").scroll_into_view_if_needed()
        box = page.locator(".step-plot .median").bounding_box()
        return box["x"] + box["width"] * at / count, box["y"]

    def click_step(self, page, index, count):
        page.mouse.click(*self.spot(page, index - 0.5, count))
        page.evaluate(browser.NEXT_FRAME)
        return [Panel(page, i, "#steps") for i in range(page.locator("#steps .panel").count())]

    def titles(self, page):
        return page.locator("#steps .caption > span:first-child").all_inner_texts()

    def heights(self, page, key):
        shape = page.locator(f".step-plot .{key}").get_attribute("d")
        return [float(each) for each in re.findall(r"v([\d.e-]+)", shape)]

    def assert_shows(self, panel, stretch):
        from_ns, to_ns = panel.view_ns()
        self.assertTrue(from_ns <= stretch[0] < stretch[1] <= to_ns)
        self.assertLess(to_ns - from_ns, 1.2 * (stretch[1] - stretch[0]))

    def test_the_steps_follow_the_verdict_in_the_texts_words(self):
        side = self.side(stalling(30, STALL, evaluates_every=10))
        page, text = self.visit("report", side), self.execute(SYNCPROF, "report", side).stdout
        figures, details = re.search(r"^Steps +(.*?)  \S+\n(.*?)\n\n", text, re.M | re.S).groups()
        line = page.locator("#verdict + #steps #steps-line").inner_text()
        self.assertEqual(line, f"Steps {figures}; {' '.join(details.split())}")
        signs = [page.locator(f".step-plot .{k}").count() for k in ("slow", "interlude", "warm-up")]
        self.assertEqual(signs, [1, 2, 1])

    def test_one_long_step_does_not_flatten_the_others(self):
        path = self.html("report", stalling(30, STALL))
        page, step = self.open(path), data_of(path)["steps"]["bars"][9]["step"]
        host, waiting = (self.heights(page, key) for key in ("host_code", "waiting"))
        self.assertGreater(waiting[9], max(host) / 3)
        self.assert_near(host[9] / waiting[9], step["parts_ns"][1] / step["parts_ns"][3])
        busy, whole = (self.heights(page, key)[9] for key in ("gpu_busy", "gpu_idle"))
        self.assert_near(busy / whole, step["gpu_busy_ns"] / length_ns(step))
        self.assertEqual(page.locator(".step-plot .cut").all_text_contents(), ["13.0 s"])
        page.mouse.move(*self.spot(page, 16.5, 30))
        self.assertRegex(
            page.locator("#tooltip").inner_text(), r"(?s)^Step 17, slow.*Host code\s+13.0 s"
        )

    def test_the_parts_have_the_splits_colours_in_both_schemes(self):
        page, seen = self.visit("report", stalling(30)), set()
        for scheme in "light", "dark":
            page.emulate_media(color_scheme=scheme)
            bar = page.locator(".step-plot .waiting").evaluate("e => getComputedStyle(e).fill")
            split = page.locator("#split [title^=Waiting]").first
            self.assertEqual(bar, split.evaluate("e => getComputedStyle(e).backgroundColor"))
            seen.add(bar)
        self.assertEqual(len(seen), 2)

    def test_a_click_opens_a_step_above_a_typical_one_on_one_scale(self):
        path = self.html("report", stalling(30, {17: 40 * MS}))
        page, steps = self.open(path), data_of(path)["steps"]
        both = steps["bars"][16]["step"], steps["typical"]
        slow, typical = panels = self.click_step(page, 17, 30)
        index = steps["typical"]["index"]
        self.assertEqual(self.titles(page), ["Step 17, slow", f"Step {index} a typical step"])
        self.assert_shows(slow, both[0]["time"])
        slow.canvas.focus()
        for key in "+", "a":
            page.keyboard.press(key)
            self.assert_near(slow.span_ns(), typical.span_ns())
            starts = [panel.spot("Host", step["time"][0])[0] for panel, step in zip(panels, both)]
            self.assertAlmostEqual(*starts, delta=2)

        page.get_by_label("One scale").uncheck()
        for panel, step in zip(panels, both):
            self.assert_shows(panel, step["time"])
        page.get_by_label("Compare with").select_option("the last step")
        self.assertEqual(self.titles(page)[1], "Step 30 the last step")
        self.assertEqual(len(self.click_step(page, 30, 30)), 1)
        page.get_by_role("button", name="Close").click()
        self.assertEqual(self.titles(page), [])

    def test_the_keyboard_reaches_each_step_and_jumps_to_the_marked_ones(self):
        page = self.visit("report", stalling(30, STALL, evaluates_every=10))
        page.keyboard.press("Tab")
        for key, title in (
            ("ArrowRight", "Step 1, warm-up"),
            ("Shift+ArrowRight", "Evaluation after step 10"),
            ("Shift+ArrowRight", "Step 17, slow"),
            ("ArrowLeft", "Step 16"),
            ("End", "Step 30"),
            ("Home", "Step 1, warm-up"),
        ):
            page.keyboard.press(key)
            self.assertEqual(page.locator("#steps .spoken b").text_content(), title)
            page.keyboard.press("Enter")
            self.assertEqual(page.locator("#steps .caption b").first.inner_text(), title)
        page.keyboard.press("Escape")
        self.assertEqual(self.titles(page), [])

    def test_a_finger_finds_a_slow_step_that_is_thinner_than_a_pixel(self):
        path = self.html("report", many_steps(2000, {1234: 90 * MS}))
        page = self.open(path, width=360, has_touch=True)
        x, y = self.spot(page, 1234, 2000)
        page.touchscreen.tap(x + 6, y)
        self.assertIn("Step 1,234, slow", self.titles(page)[0])
        self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 360)

    def test_it_opens_on_a_typical_step_and_a_finding_shows_its_own(self):
        path = self.html("report", stalling(30, STALL))
        page, steps = self.open(path), data_of(path)["steps"]
        self.assert_shows(Panel(page), steps["typical"]["time"])
        page.get_by_role("button", name="Show slow_step").click()
        self.assert_shows(Panel(page), steps["bars"][16]["step"]["time"])
        self.assertIn("step 17", page.locator("#showing").inner_text())
        page.get_by_role("button", name="Typical step").click()
        self.assert_shows(Panel(page), steps["typical"]["time"])

        self.assertEqual(page.locator("#table-steps tbody th").first.inner_text(), "17, slow")
        page.get_by_role("button", name="17, slow").click()
        self.assertIn("Step 17, slow", self.titles(page)[0])
        self.assertGreaterEqual(page.locator(".step-plot").bounding_box()["y"], 0)

    def test_when_the_host_is_ahead_a_step_has_its_own_work_and_calls(self):
        rows = running_ahead().rows()
        page, own = self.visit("report", rows), calls_of(rows, 50)
        panel, _ = self.click_step(page, 50, 60)
        works = own[3], calls_of(rows, 49)[-1]
        times_ns = [row["gpu_start_ns"] + row["exec_ns"] - 100 * US for row in works]
        self.assertEqual([panel.is_lit("GPU stream 0", ns) for ns in times_ns], [True, False])
        self.assertLess(panel.span_ns(), 15 * MS)
        panel.root.get_by_role("button", name="Show its calls").click()
        self.assert_shows(panel, (own[0]["start_ns"], own[-1]["start_ns"] + own[-1]["api_ns"]))
        self.assertTrue(panel.is_lit("Host", own[5]["start_ns"] + 500 * US))

    def test_a_summed_step_says_so_and_gives_the_command_for_its_calls(self):
        side = self.side(stalling(170, BIG_STALLS, layers=150))
        page = self.visit("report", side)
        summaries = [p.root.locator(".summary") for p in self.click_step(page, 110, 170)]
        self.assertEqual([each.inner_text() for each in summaries], ["", ""])
        self.click_step(page, 60, 170)
        self.assertIn("summed", summaries[0].inner_text())
        _, *words = summaries[0].locator("code").inner_text().split()
        data = self.data(words[0], side, *words[1:])
        (timeline,) = data["timelines"]
        self.assertEqual((timeline["typical"]["index"], timeline["summed_calls"]), (60, 0))

    def test_what_was_not_measured_is_not_drawn(self):
        sampled = stalling(30).rows()
        for row in [each for each in sampled if each["kind"] == "kernel"][40::3]:
            row |= {"exec_ns": None, "gpu_start_ns": None, "queue_ns": None}
        for rows, count, parts, words in (
            (sampled, 30, 1, "not all work was timed"),
            (side_by_side(), 24, 0, "side by side"),
        ):
            page = self.visit("report", rows)
            drawn = [page.locator(f".step-plot .{key}").count() for key in ("waiting", "gpu_busy")]
            self.assertEqual(drawn, [parts, 0])
            self.assertEqual(len(self.click_step(page, 5, count)), 2)
            self.assertIn(words, page.locator("#steps").inner_text())
            self.assertNotRegex(page.locator("#steps").inner_html(), "NaN|undefined|null")

    def test_with_no_loop_there_is_no_plot(self):
        page = self.visit("report", complete(kernel("k")))
        self.assertEqual(page.locator("#steps").count(), 0)
        self.assertEqual(page.get_by_role("button", name="Typical step").count(), 0)

    def test_a_step_opens_under_each_option(self):
        path = TRACES / "pytorch_q5_nvtx_range.csv"
        for arguments in (
            (path, "--step=2"),
            (path, "--range=backward"),
            (path, "--per=forward"),
            (path, "--name=gemm"),
            (path, "--table=steps"),
            (RUNS / "torchrun",),
        ):
            page = self.visit("report", *arguments)
            page.locator(".step-plot").press("End")
            page.keyboard.press("Enter")
            self.assertGreater(Panel(page, 0, "#steps").span_ns(), 0)
            self.assertNotRegex(page.locator("#steps").inner_html(), "NaN|undefined|null")

    def test_the_steps_may_be_those_of_a_process_with_no_gpu_work(self):
        driver = Program()
        for _ in range(5):
            with driver.range("tick"):
                driver.host(MS)
        page = self.visit("report", driver, stalling(5), "--per=tick")
        self.click_step(page, 2, 5)
        self.assertIn("Step 2", self.titles(page)[0])

    def test_threads_have_names(self):
        page = self.visit("report", TRACES / "pytorch_q5_nvtx_range.csv")
        names = page.locator(".names").text_content()
        self.assertRegex(names, r"main thread \d+backward thread \d+")


if __name__ == "__main__":
    harness.main()
