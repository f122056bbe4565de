"""The web page in headless Chromium, used with a real pointer and keyboard."""

import harness
from browser import NEXT_FRAME
from diff_case import training
from harness import MS, US
from html_case import RUNS, TRACES, BrowserCase, Panel, bars_of, blocks_of, data_of
from program import Program, doing, loop
from ranks import write_job
from synthetic import complete, kernel, meta, mixed_rows
from test_html_size import all_different, long_run
from test_nodes import serving

Q4 = TRACES / "q4_hidden_wait.csv"
Q5 = TRACES / "pytorch_q5_nvtx_range.csv"


def middle_ns(row, on_gpu=False):
    start, length = ("gpu_start_ns", "exec_ns") if on_gpu else ("start_ns", "api_ns")
    return row[start] + row[length] / 2


def turn_wheel(page, pixels):
    """Playwright returns before the page has had the event."""
    page.evaluate("turned = false; addEventListener('wheel', () => turned = true, true)")
    page.mouse.wheel(0, pixels)
    page.wait_for_function("() => turned")


def two_streams(wait):
    """Rows: the same kernel on streams 1 and 2, a wait, and a later kernel on stream 1."""
    program = Program()
    program.launch("work", 10 * MS, 5, stream=1)
    program.record(1, 6, stream=1)
    program.launch("work", 9 * MS, 7, stream=2)
    wait(program)
    program.launch("later", 5 * MS, 9, stream=1)
    program.synchronize(10)
    return program, [program.calls[i] for i in (1, 3, 4, 5)]


class Timeline(BrowserCase):
    def whole(self, *arguments):
        page = self.visit("report", *arguments)
        page.get_by_role("button", name="Whole run").click()
        return page, Panel(page)

    def test_hovering_a_wait_lights_up_what_it_waited_for(self):
        for wait, lights_other_stream in (
            (("synchronize", 8, 1), False),
            (("wait_for", 1, 8), False),
            (("synchronize", 8), True),
        ):
            program, (first, beside, waiter, later) = two_streams(doing(wait))
            page, panel = self.whole(program)
            works = [
                (f"GPU stream {r['stream']}", middle_ns(r, True)) for r in (first, beside, later)
            ]
            panel.point_at("Host", middle_ns(waiter))
            self.assertEqual([panel.is_lit(*w) for w in works], [True, lights_other_stream, False])
            self.assertIn("Waited for work", page.locator("#tooltip").inner_text())
            page.mouse.move(0, 0)
            self.assertEqual([panel.is_lit(*work) for work in works], [True] * 3)
            self.assertFalse(page.locator("#tooltip").is_visible())

    def test_a_node_tells_its_line_and_its_graph(self):
        program = serving(3)
        page, panel = self.whole(program)
        panel.point_at("Graph nodes", middle_ns(program.nodes[4], True))
        tooltip = " ".join(page.locator("#tooltip").inner_text().split())
        for part in "attend", "app.cu:11", "in graph graph 1", "execution 300 us":
            self.assertIn(part, tooltip)
        self.assertNotIn("queue", tooltip)

    def test_hovering_a_range_lights_up_its_work_from_any_thread(self):
        program = Program()
        with program.range("step"):
            program.host(2 * MS)
            with program.range("inner"), program.on_thread(2):
                program.launch("inside", 5 * MS, 5)
        program.launch("outside", 5 * MS, 6)
        _, step, _, inside, outside = program.calls
        _, panel = self.whole(program)
        panel.point_at("Ranges", middle_ns(step))
        lit = [panel.is_lit("GPU stream 0", middle_ns(row, True)) for row in (inside, outside)]
        self.assertEqual(lit, [True, False])

    def test_clicking_a_finding_shows_its_moment(self):
        path = self.html("report", Q4)
        page = self.open(path)
        panel, findings = Panel(page), data_of(path)["findings"]["items"]
        for index, finding in reversed(list(enumerate(findings))):
            page.get_by_role("button", name="Whole run").click()
            page.locator(".finding p").nth(2 * index).click()
            (from_ns, to_ns), (mark_from_ns, mark_to_ns) = (
                panel.view_ns(),
                finding["moments"][0]["mark"],
            )
            self.assertTrue(from_ns < mark_from_ns < mark_to_ns < to_ns)
            self.assertLess(to_ns - from_ns, 2 * (mark_to_ns - mark_from_ns))
            self.assertIn(finding["title"], page.locator("#showing").inner_text())
            box = panel.canvas.bounding_box()
            self.assertTrue(0 <= box["y"] <= 800 - box["height"])
        self.assertIn("cuMemcpyDtoH Waited for infer_kernel", panel.details())

    def test_the_pointer_zooms_and_pans(self):
        page, panel = self.whole(training())
        whole_ns, at_ns = panel.span_ns(), 20 * MS
        x, y = panel.point_at("Host", at_ns)
        page.keyboard.down("Control")
        turn_wheel(page, -320)
        page.keyboard.up("Control")
        self.assert_near(panel.span_ns(), whole_ns / 4)
        self.assertAlmostEqual(panel.point_at("Host", at_ns)[0], x, delta=5)

        page.mouse.down()
        page.mouse.move(x - 200, y, steps=4)
        page.mouse.up()
        self.assertAlmostEqual(panel.point_at("Host", at_ns)[0], x - 200, delta=5)

        panel.root.locator(".overview").click()
        self.assert_near(sum(panel.view_ns()) / 2, whole_ns / 2)
        for name, span_ns in ("in", whole_ns / 8), ("out", whole_ns / 4), ("out", whole_ns / 2):
            page.get_by_role("button", name=f"Zoom {name}").click()
            self.assert_near(panel.span_ns(), span_ns)

    def test_two_fingers_zoom(self):
        page = self.open(self.html("report", training()), has_touch=True)
        panel, session = Panel(page), page.context.new_cdp_session(page)
        span_ns, (x, y) = panel.span_ns(), panel.point_at("Host", sum(panel.view_ns()) / 2)
        for kind, offsets in ("Start", (-50, 50)), ("Move", (-100, 100)), ("End", ()):
            points = [{"x": x + dx, "y": y, "id": i} for i, dx in enumerate(offsets)]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )
        self.assert_near(panel.span_ns(), span_ns / 2)

    def test_a_bare_wheel_scrolls_the_page(self):
        page, panel = self.whole(training())
        panel.point_at("Host", MS)
        view, top = panel.view_ns(), page.evaluate("scrollY")
        turn_wheel(page, 100)
        page.wait_for_function("top => scrollY > top", arg=top)
        self.assertEqual(panel.view_ns(), view)

    def test_a_double_click_zooms_to_a_bar(self):
        program = training()
        project = [row for row in program.calls if row.get("name") == "project"][9]
        page, panel = self.whole(program)
        page.mouse.dblclick(*panel.point_at("GPU stream 0", middle_ns(project, True)))
        self.assert_near(panel.span_ns(), 1.5 * MS)
        self.assertRegex(panel.details(), "^project .*site ?app.cu:13.*execution ?1.00 ms")

    def test_the_keyboard_does_it_all(self):
        page = self.visit("report", Q4)
        panel, press = Panel(page), page.keyboard.press
        press("Tab")  # to the plot of steps
        press("Tab")
        press("Enter")
        self.assertTrue(panel.canvas.evaluate("canvas => canvas === document.activeElement"))
        press("ArrowDown")
        self.assertRegex(panel.details(), "^infer_kernel .*execution ?33.0 ms")
        press("ArrowRight")
        self.assertRegex(panel.details(), "^DtoH ")
        press("Enter")
        span_ns = panel.span_ns()
        self.assertLess(span_ns, 200 * US)
        for key, factor in ("+", 0.5), ("-", 1):
            press(key)
            self.assert_near(panel.span_ns(), span_ns * factor)
        from_ns = panel.view_ns()[0]
        press("a")
        self.assert_near(from_ns - panel.view_ns()[0], span_ns / 5, 0.05)
        press("0")
        self.assert_near(panel.span_ns(), 331 * MS)
        press("Escape")
        self.assertEqual(panel.details(), "")
        press("Tab")
        press("ArrowRight")
        self.assertIn("infer_kernel", page.locator("#plot .spoken").text_content())

    def test_a_summary_says_so_and_how_to_see_more(self):
        side = self.side(long_run())
        path = self.html("report", side)
        page = self.open(path)
        panel, blocks = Panel(page), blocks_of(data_of(path)["timelines"][0], "stream")
        page.get_by_role("button", name="Whole run").click()
        panel.view_ns()
        self.assertRegex(panel.root.inner_text(), r"Summarised to fit: [\d,]+ of 105,001 calls")
        page.mouse.dblclick(*panel.point_at("GPU stream 0", blocks[len(blocks) // 2].from_ns))
        self.assertRegex(panel.details(), r"^\d+ operations, summed")
        panel.view_ns()
        flags = panel.root.locator(".summary code").inner_text().split()
        (timeline,) = self.data("report", side, *flags)["timelines"]
        self.assertEqual(
            (len(bars_of(timeline, "stream")) > 10, timeline["summed_calls"]), (True, 0)
        )

    def test_time_that_was_not_recorded_does_not_look_idle(self):
        edges = ("open", 10), ("close", 13), ("open", 20), ("close", 23)
        rows = [meta(f"window_{edge}", at * MS) for edge, at in edges]
        rows += [
            kernel("k", start_ns=at * MS, stream=0, gpu_start_ns=at * MS, exec_ns=MS)
            for at in (11, 21)
        ]
        _, panel = self.whole(complete(*rows))
        self.assertEqual(panel.view_ns(), [10 * MS, 23 * MS])
        self.assertEqual(panel.opacity("GPU stream 0", 12.5 * MS), 0)
        self.assertGreater(panel.opacity("GPU stream 0", 16.5 * MS), 0)

    def test_a_finding_opens_its_rank(self):
        write_job(self.folder / "job", 12, slow=5)
        page = self.visit("report", "job")
        self.assertIn("8 of 12 processes", page.locator("#timeline").inner_text())
        page.get_by_label("Process").select_option(index=7)
        self.assertNotIn("rank 5 ", page.locator(".caption").inner_text())
        page.get_by_role("button", name="Show straggler").click()
        self.assertIn("rank 5 ", page.locator(".caption").inner_text())

    def test_the_sides_of_a_diff_are_lined_up_and_move_together(self):
        path = self.html("diff", training(), training(project_ns=2 * MS))
        page = self.open(path)
        page.locator(".finding").first.click()
        moments, panels = (
            data_of(path)["findings"]["items"][0]["moments"],
            [Panel(page, 0), Panel(page, 1)],
        )
        for key in "+", "a":
            page.keyboard.press(key)
            old, new = (p.spot("Host", m["mark"][0])[0] for p, m in zip(panels, moments))
            self.assertAlmostEqual(old, new, delta=2)
            self.assert_near(panels[0].span_ns(), panels[1].span_ns())
        self.assertEqual([p.details().split()[0] for p in panels], ["project"] * 2)


class PlotAndTables(BrowserCase):
    def test_a_dot_is_on_its_side_of_the_break_even_line(self):
        turn = doing(
            *(
                ("launch", name, ns, 5)
                for name, ns in (("tiny", 500), ("even", 5 * US), ("long", MS))
            )
        )
        page = self.visit("report", loop(5, turn))
        line = page.locator(".break-even line")
        x1, y1, x2, y2 = (float(line.get_attribute(key)) for key in ("x1", "y1", "x2", "y2"))
        right_of_line = {}
        for dot in page.locator(".dot circle").all():
            dot.hover()
            x, y = (float(dot.get_attribute(key)) for key in ("cx", "cy"))
            right_of_line[page.locator("#tooltip b").inner_text()] = (
                x - x1 - (y - y1) * (x2 - x1) / (y2 - y1)
            )
        decade = -right_of_line["tiny"]
        self.assertGreater(decade, 50)
        self.assertAlmostEqual(right_of_line["even"], 0, delta=0.5)
        self.assert_near(right_of_line["long"] / decade, 2.301)

    def test_only_scrolling_after_a_tooltip_opened_closes_it(self):
        page = self.visit("report", training())
        # In one task, so that the key always comes before the scroll's event.
        page.locator("#plot svg[tabindex]").evaluate("""plot => {
            plot.focus();
            plot.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
        }""")
        page.evaluate(NEXT_FRAME)
        self.assertGreater(page.evaluate("scrollY"), 0)
        self.assertTrue(page.is_visible("#tooltip"))
        page.evaluate("scrollBy(0, -10)")
        page.evaluate(NEXT_FRAME)
        self.assertFalse(page.is_visible("#tooltip"))

    def test_old_and_new_are_joined(self):
        page = self.visit("diff", training(), training(project_ns=9 * MS))
        dot = page.locator(".dot:not(.same)")
        ends = [dot.locator("line").get_attribute(key) for key in ("x1", "x2")]
        self.assertEqual(ends, [each.get_attribute("cx") for each in dot.locator("circle").all()])
        dot.locator("circle").last.hover()
        self.assertIn("1.00 ms → 9.00 ms", page.locator("#tooltip").inner_text())

    def test_tables_sort_by_value_and_not_by_text(self):
        times = {"k10": 900 * US, "k9": 2 * MS, "k2": None, "k1": 30 * US}
        page = self.visit("report", complete(*(kernel(k, exec_ns=ns) for k, ns in times.items())))
        table = page.locator("#table-kernels")
        for heading, way, names in (
            ("execution", "descending", "k9 k10 k1 k2"),
            ("execution", "ascending", "k1 k10 k9 k2"),
            ("name", "ascending", "k1 k2 k9 k10"),
        ):
            table.get_by_role("button", name=heading).click()
            self.assertEqual(table.locator("tbody th").all_inner_texts(), names.split())
            self.assertEqual(table.locator(f"[aria-sort={way}]").inner_text(), heading)
        page.keyboard.press("Enter")
        self.assertEqual(table.locator("tbody th").all_inner_texts(), ["k10", "k9", "k2", "k1"])

    def test_a_long_table_folds_searches_and_says_what_it_lacks(self):
        page = self.visit("report", all_different(300), "--limit=250", "--sort=exec_p95")
        table = page.locator("#table-kernels")
        rows = table.locator("tbody th")
        self.assertEqual(table.locator("[aria-sort=descending]").inner_text(), "exec p95")
        self.assertIn("holds 250 of 300 rows", table.inner_text())
        self.assertEqual(rows.count(), 10)
        table.get_by_role("button", name="Show 200 more").click()
        self.assertEqual(rows.count(), 210)
        table.get_by_role("searchbox").fill("KERNEL 51")
        self.assertEqual(rows.all_inner_texts(), ["kernel 51"])
        table.get_by_label("All columns").check()
        self.assertIn("first count", table.locator("thead").inner_text())


class Looks(BrowserCase):
    def test_a_narrow_window_needs_no_sideways_scrolling(self):
        for command in (
            ("report", Q5),
            ("report", RUNS / "torchrun"),
            ("diff", RUNS / "before", RUNS / "wait"),
        ):
            page = self.open(self.html(*command), width=360, has_touch=True)
            self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 360)
            page.locator(".finding").first.tap()
            self.assertGreater(Panel(page).canvas.bounding_box()["width"], 200)

    def test_it_follows_the_colour_scheme(self):
        page = self.visit("report", Q4)
        colours = (
            "[getComputedStyle(document.body).color, document.querySelector('canvas').toDataURL()]"
        )
        light = page.evaluate(colours)
        page.emulate_media(color_scheme="dark")
        Panel(page).view_ns()
        self.assertEqual([a != b for a, b in zip(light, page.evaluate(colours))], [True, True])

    def test_traces_with_little_in_them_open(self):
        untimed = [row | {"exec_ns": None, "gpu_start_ns": None} for row in training().rows()]
        huge = complete(kernel("k", 2**61, exec_ns=2**61, gpu_start_ns=2**61))
        instant = [
            meta("format", 1),
            kernel("", 0, start_ns=0, exec_ns=0, gpu_start_ns=0),
            meta("end", 1),
        ]
        for rows in complete(), mixed_rows(), untimed, huge, instant:
            for command in ("report", rows), ("diff", rows, rows), ("diff", rows, training()):
                page = self.visit(*command)
                self.assertEqual(page.locator("#verdict, #timeline, #plot").count(), 3)
                self.assertNotRegex(page.locator("main").inner_text(), "NaN|undefined|null")

    def test_each_option_opens(self):
        for option, sections in (
            ("--table=split", ["split"]),
            ("--table=findings", ["findings", "timeline"]),
            ("--table=kernels", ["plot", "table-kernels"]),
            ("--table=steps", ["steps", "table-steps"]),
            ("--table=ranges", ["table-ranges"]),
            ("--from=1h", ["split", "findings", "timeline", "plot", "table-totals"]),
        ):
            shown = self.visit("report", Q4, option).locator("section").all()
            self.assertEqual([each.get_attribute("id") for each in shown], sections)


if __name__ == "__main__":
    harness.main()
