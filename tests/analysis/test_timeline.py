"""What a timeline shows of one process: its tracks, arrows, ranges and filters."""

import json
import random

import harness
from harness import MS, ROOT, US, Trace
from program import Program
from synthetic import as_csv, call, complete, kernel, meta
from timeline_case import HOSTILE_NAMES, TimelineCase, hostile_rows, tangled_rows

TRACES = ROOT / "samples" / "traces"
RELEASED = ROOT / "tests" / "released" / "earlier"


def span(row, start="start_ns", length="api_ns"):
    return row[start], row[start] + row[length]


def gpu_span(row):
    return span(row, "gpu_start_ns", "exec_ns")


def nesting(each):
    return f"{nesting(each.parent)} / {each.name}" if each.parent else each.name


def nvtx(number, name, start_ns, end_ns, parent=None, tid=1):
    cells = {"id": number, "name": name, "start_ns": start_ns, "range": parent, "tid": tid}
    return call("range", "nvtxRangeStart", end_ns - start_ns, **cells)


def pending(of, kind, state, start_ns, **cells):
    detail = f"of={of} kind={kind} state={state}"
    return {"kind": "pending", "start_ns": start_ns, "tid": 1, "detail": detail, **cells}


class Recorded(TimelineCase):
    def test_every_row_is_drawn_at_its_exact_times_with_its_arrow(self):
        paths = [*TRACES.glob("*.csv"), *RELEASED.glob("*.csv")]
        self.assertGreater(len(paths), 30)
        for path in paths:
            with self.subTest(path):
                picture = self.draw(path)
                drawn = {(s.category, s.args.get("id")): s for s in picture.slices}
                for row in Trace(path).calls:
                    host = drawn[row.kind if row.kind in ("range", "clock") else "call", row.id]
                    self.assertEqual(host.span, span(row.values()))
                    self.assertIn(f"thread {row.tid}:", host.track)
                    if row.exec_ns is not None:
                        work = drawn[row.kind, row.id]
                        self.assertEqual(work.span, gpu_span(row.values()))
                        self.assertIn(f"GPU {row.device} stream {row.stream}: work", work.track)
                        self.assertIs(work.source, host)
                    if row.blocked_ns:
                        self.assertEqual(drawn["wait", row.id].length_ns, row.blocked_ns)
                        self.assertIs(drawn["wait", row.id].parent, host)

    def test_the_slow_copy_is_shown_waiting_for_the_kernel(self):
        picture = self.draw(TRACES / "q4_hidden_wait.csv")
        self.assertEqual(picture.names("wait"), ["waiting for infer_kernel"] * 3)
        rests = picture.find("resume", name="cuMemcpyDtoH resumes")
        self.assertEqual([rest.source for rest in rests], picture.find("kernel"))
        for rest in rests:
            self.assertEqual(rest.parent.args["site"], "q4_hidden_wait.cu:38")
            self.assertLess(rest.length_ns, 200 * US)

    def test_ranges_add_up_to_the_reports_table(self):
        for name in "q5_nvtx_range.csv", "pytorch_q5_nvtx_range.csv":
            picture = self.draw(TRACES / name)
            table = json.loads(self.report(TRACES / name, "--format", "json").stdout)["ranges"]
            self.assertIn("backward", [row["name"] for row in table])
            for row in table:
                hosts, gpus = (
                    [each for each in picture.find(side) if nesting(each) == row["nesting"]]
                    for side in ("range", "gpu_range")
                )
                self.assertEqual(sum(each.length_ns for each in hosts), row["host_ns"])
                self.assertEqual(sum(each.length_ns for each in gpus), row["gpu_span"]["total_ns"])
                for key in "gpu_busy", "launch_overhead":
                    drawn_ns = sum(each.args[f"{key}_ns"] for each in gpus)
                    self.assertEqual(drawn_ns, row[key]["total_ns"])
                self.assertEqual(sum(each.args["operations"] for each in gpus), row["operations"])
                self.assertEqual([each.source for each in gpus], hosts)

    def test_filters_keep_the_calls_that_the_report_counts(self):
        path = TRACES / "pytorch_q5_nvtx_range.csv"
        starts = [row.start_ns for row in Trace(path).find(kind="kernel")]
        middle, late = f"{starts[len(starts) // 2]}ns", f"{starts[-9]}ns"
        for options in (
            ["--skip-warmup"],
            ["--range", "back*"],
            ["--from", middle],
            ["--to", middle],
            ["--from", middle, "--to", late, "--range", "step", "--skip-warmup"],
        ):
            with self.subTest(options):
                picture = self.draw(path, *options)
                report = json.loads(self.report(path, "--format", "json", *options).stdout)
                self.assertEqual(
                    len(picture.find("call")), sum(r["count"] for r in report["calls"])
                )
                launches = report["totals"]["steady_launches"] + report["totals"]["first_launches"]
                self.assertEqual(len(picture.find("kernel")), launches)
                self.assertLess(launches, len(starts))

    def test_phases_cover_the_run(self):
        path = TRACES / "q1_warmup.csv"
        phases = self.draw(path).find("phase")
        names = ["before CUDA", "warm-up", "steady state", "after the GPU"]
        self.assertEqual([each.name for each in phases], names)
        self.assertEqual(sum(each.length_ns for each in phases), int(Trace(path).meta["end"]))
        self.assertEqual(self.draw(path, "--skip-warmup").one("phase").span, phases[2].span)

    def test_time_outside_the_windows_is_a_phase_of_its_own(self):
        launch = {"tid": 1, "stream": 1, "api_ns": 5 * US, "exec_ns": MS}
        rows = [
            kernel("k", start_ns=t * MS, gpu_start_ns=t * MS + 6 * US, **launch) for t in (2, 6)
        ]
        for opened in 1, 5:
            rows += [meta("window_open", opened * MS), meta("window_close", (opened + 3) * MS)]
        phases = self.picture([*rows, meta("end", 10 * MS)]).find("phase")
        self.assertEqual(
            [(each.name, each.length_ns // MS) for each in phases],
            [("not recorded", 1), ("steady state", 3)] * 2 + [("not recorded", 2)],
        )


class Waits(TimelineCase):
    def two_streams(self):
        program = Program()
        program.launch("long", 9 * MS, 2, stream=1)
        program.launch("first", MS, 3, stream=2)
        program.record(1, 4, stream=2)
        program.launch("second", 2 * MS, 5, stream=2)
        return program

    def test_the_arrow_comes_from_the_work_that_ended_the_wait(self):
        cases = [
            (("synchronize", 6), "long", "waiting for long and 2 more"),
            (("free", 6), "long", "waiting for long and 2 more"),
            (("synchronize", 6, 2), "second", "waiting for second and 1 more"),
            (("wait_for", 1, 6), "first", "waiting for first"),
        ]
        for (method, *arguments), ender, words in cases:
            with self.subTest(method):
                program = self.two_streams()
                getattr(program, method)(*arguments)
                picture = self.picture(program)
                self.assertEqual(picture.one("wait").name, words)
                self.assertEqual(picture.one("resume").source.name, ender)
                self.assertEqual(picture.one("resume").parent.name, program.calls[-1]["api"])

    def test_a_stream_held_by_another_waits_for_that_ones_work(self):
        program = self.two_streams()
        program.stream_wait(1, 6, stream=3)
        program.synchronize(7, 3)
        self.assertEqual(self.picture(program).one("resume").source.name, "first")

    def test_work_on_another_device_is_not_blamed(self):
        program = self.two_streams()
        program.calls[1]["device"] = 1
        program.synchronize(6)
        picture = self.picture(program)
        self.assertEqual(picture.one("resume").source.name, "second")
        self.assertEqual(picture.one("kernel", name="long").track, "GPU 1 stream 1: work")

    def test_two_threads_that_wait_for_one_kernel_each_get_an_arrow(self):
        launch = kernel("k", tid=1, stream=0, gpu_start_ns=2 * MS, exec_ns=3 * MS)
        waits = [call("sync", "sync", n * MS + 9, tid=n, blocked_ns=n * MS) for n in (3, 2)]
        picture = self.picture(complete(launch, *waits))
        self.assertEqual(
            [each.source for each in picture.find("resume")], picture.find("kernel") * 2
        )

    def test_a_blocking_launch_waits_for_its_own_kernel(self):
        times = {"blocked_ns": 900, "gpu_start_ns": MS + 100, "exec_ns": 900}
        picture = self.picture(complete(kernel("k", 1000, tags="blocking", **times)))
        self.assertEqual(picture.one("wait", name="waiting for k").span, picture.one("kernel").span)
        self.assertIs(picture.one("resume").source, picture.one("kernel"))

    def test_a_full_queue_is_named(self):
        program = Program()
        for _ in range(501):
            program.launch("k", 9 * MS, 2)
        picture = self.picture(program)
        self.assertEqual(picture.names("wait"), ["waiting for room in the launch queue"])
        self.assertIs(picture.one("resume").source, picture.find("kernel")[0])

    def test_a_call_that_did_not_block_is_whole(self):
        program = Program()
        program.launch("k", US, 2)
        program.host(MS)
        program.synchronize(3)
        picture = self.picture(program)
        self.assertEqual(picture.find("wait") + picture.find("resume"), [])


class Ranges(TimelineCase):
    def test_a_range_has_its_own_times_on_the_gpu_with_another_threads_work(self):
        program = Program()
        with program.range("step", 1):
            with program.range("forward", 2):
                program.launch("a", 2 * MS, 3)
            with program.range("backward", 4), program.on_thread(2):
                program.launch("b", 4 * MS, 5)
            with program.range("log", 6):
                program.host(US)
        a, b = (row for row in program.calls if row["kind"] == "kernel")
        picture = self.picture(program)
        step, backward = (picture.one("gpu_range", name=name) for name in ("step", "backward"))
        self.assertEqual(step.span, (gpu_span(a)[0], gpu_span(b)[1]))
        self.assertEqual((backward.span, backward.parent), (gpu_span(b), step))
        self.assertEqual(backward.source.track, "thread 1: ranges")
        self.assertEqual(backward.args, backward.source.args)
        self.assert_has(backward.args, mean_queue_ns=b["queue_ns"], site="app.cu:4")
        self.assertEqual(picture.names("gpu_range"), ["step", "forward", "backward"])
        tracks = ["process: phases", "thread 1: ranges", "thread 1: calls", "thread 2: calls"]
        tracks += ["GPU: ranges", "GPU 0 stream 0: work"]
        self.assertEqual([name for _, name in sorted(picture.tracks.items())], tracks)

    def test_overlapping_ranges_keep_their_times_on_more_tracks(self):
        rows = [nvtx(1, "a", 0, 50), nvtx(2, "b", 10, 70, 1), nvtx(3, "c", 20, 30, 2)]
        rows += [nvtx(4, "d", 60, 90, 2), nvtx(5, "e", 65, 66, 4, tid=2)]
        picture = self.picture(complete(*rows))
        self.assertEqual([each.span for each in picture.find("range")], list(map(span, rows)))
        first, second = "thread 1: ranges", "thread 1: ranges, overlapping"
        tracks = [first, second, second, first, "thread 2: ranges"]
        self.assertEqual([each.track for each in picture.find("range")], tracks)

    def test_a_range_that_runs_beside_another_is_not_drawn_inside_it(self):
        program = Program()
        for stream, (name, exec_ns) in enumerate([("long", 9 * MS), ("short", MS)]):
            with program.range(name):
                program.launch("k", exec_ns, 2, stream)
        short = self.picture(program).one("gpu_range", name="short")
        self.assertEqual((short.parent, short.track), (None, "GPU: ranges, overlapping"))

    def test_none_is_lost_however_deep_or_tangled(self):
        nested = [nvtx(n, "r", n, 5000 - n, n - 1 or None) for n in range(1, 1001)]
        chained = [nvtx(n, "r", n, n + 300, n - 1 or None) for n in range(1, 1001)]
        instants = [nvtx(n, "r", 7, 7) for n in range(1, 1001)]
        for rows in nested, chained, instants:
            found = self.picture(complete(*rows)).find("range")
            self.assertEqual([each.span for each in found], list(map(span, rows)))
        self.assertEqual(len({s.tid for s in self.picture(complete(*chained)).find("range")}), 300)


class Filters(TimelineCase):
    def program(self):
        program = Program()
        with program.range("all"):
            program.launch("over", US, 2)
            program.host(MS)
            program.launch("early", 5 * MS, 3)
            program.host(2 * MS)
            with program.range("inner"):
                program.launch("inside", MS, 4)
                program.clock(5)
                program.synchronize(6)
            program.launch("late", MS, 7)
        return program

    def test_a_window_clips_ranges_and_keeps_calls_whole(self):
        program = self.program()
        picture = self.picture(program, "--from", "3ms", "--to", "6ms")
        outer = picture.one("range", name="all")
        self.assertEqual((outer.span, outer.tags), ((3 * MS, 6 * MS), {"clipped"}))
        self.assertEqual(outer.args["host_ns"], 3 * MS)
        self.assertEqual(picture.names("call"), ["cudaLaunchKernel", "cudaDeviceSynchronize"])
        self.assertGreater(picture.find("call")[-1].end_ns, 8 * MS)
        self.assertEqual(picture.names("kernel"), ["inside"])

    def test_a_clipped_range_has_the_reports_host_time(self):
        trace = harness.ROOT / "samples" / "traces" / "pytorch_q5_nvtx_range.csv"
        ranges = self.draw(trace, "--skip-warmup").find("range")
        report = json.loads(self.report(trace, "--skip-warmup", "--format=json").stdout)
        self.assertTrue(any("clipped" in each.tags for each in ranges))
        self.assertEqual(
            sum(each.args["host_ns"] for each in ranges),
            sum(row["host_ns"] for row in report["ranges"]),
        )

    def test_other_work_in_that_time_is_set_apart(self):
        for options in ["--range", "inner"], ["--from", "3ms", "--to", "6ms"]:
            early = self.picture(self.program(), *options).one("unselected")
            self.assertEqual((early.name, early.track), ("early", "GPU 0 stream 0: unselected"))

    def test_a_range_leaves_out_those_around_it(self):
        picture = self.picture(self.program(), "--range", "in?er")
        self.assertEqual(picture.names("range") + picture.names("gpu_range"), ["inner"] * 2)
        self.assertEqual((picture.names("clock"), picture.names("phase")), (["clock_gettime"], []))

    def test_filters_that_leave_nothing_say_so(self):
        name = self.write(self.program().rows())
        for options in ["--range", "none"], ["--from", "1h"]:
            self.assertIn("the filters leave no call", self.timeline(name, *options).stderr)
            self.assertEqual(self.draw(name, *options).slices, [])


class Imperfect(TimelineCase):
    def test_a_hang_shows_the_call_and_the_kernel_that_never_ended(self):
        launch = {"api": "cuLaunchKernel", "api_ns": 50, "stream": 1, "range": 2}
        rows = [
            kernel("done", id=1, tid=1, stream=1, start_ns=0, gpu_start_ns=9000, exec_ns=MS),
            {"kind": "pending", "name": "step", "start_ns": 6000, "detail": "of=2 kind=range"},
            pending(3, "kernel", "gpu", 7000, name="stuck", site="a.py:3", **launch),
            pending(4, "kernel", "gpu", 8000, name="next", **launch),
            pending(5, "sync", "call", 9000, api="cuCtxSynchronize", range=2),
        ]
        for options in [], ["--range", "step"]:
            picture, end_ns = self.picture(rows, *options), 9000 + 200 * MS
            sync, stuck = picture.one("call", name="cuCtxSynchronize"), picture.one("unfinished")
            self.assertEqual((sync.span, sync.tags), ((9000, end_ns), {"pending"}))
            self.assertEqual((stuck.name, stuck.span), ("stuck", (9000 + MS, end_ns)))
            self.assert_has(stuck.args, queued_behind=1, site="a.py:3", range="step")
            self.assertEqual(stuck.source.span, (7000, 7050))
            self.assertEqual(picture.one("range").span, (6000, end_ns))

    def test_a_final_row_supersedes_its_pending_one_in_any_order(self):
        final = kernel("k", id=1, start_ns=5, gpu_start_ns=9000, exec_ns=300 * MS)
        early = pending(1, "kernel", "gpu", 5, name="k", api_ns=5000)
        for rows in [early, final], [final, early]:
            picture = self.picture([*rows, meta("end", 400 * MS)])
            self.assertEqual((picture.one("call").tags, picture.find("unfinished")), (set(), []))

    def test_what_was_unfinished_at_exit_lasts_to_the_end(self):
        timed = kernel("k", stream=0, gpu_start_ns=MS + 9000, exec_ns=US)
        hung = kernel("k", stream=0, tags="unfinished")
        picture = self.picture(complete(timed, hung, call("sync", "s", None, tags="unfinished")))
        self.assertEqual(picture.one("unfinished").span, (2 * MS + 5000, 2000 * MS))
        self.assertEqual(picture.one("call", name="s").span, (3 * MS, 2000 * MS))
        self.assertEqual(picture.find("estimated"), [])

    def sampled(self, every):
        program = Program()
        with program.range("step"):
            for _ in range(8):
                program.launch("k", MS, 2)
            program.synchronize(3)
        for number, row in enumerate(program.calls[2:-1]):
            untimed = {"exec_ns": None, "gpu_start_ns": None, "queue_ns": None}
            row |= {"weight": every} if every and number % every == 0 else untimed
        program.calls[-1]["blocked_ns"] = None
        return self.picture(program)

    def test_sampled_work_is_estimated_and_says_so(self):
        picture = self.sampled(4)
        self.assertEqual([each.args["weight"] for each in picture.find("kernel")], [4, 4])
        guesses = picture.find("estimated", track="GPU 0 stream 0: estimated", length_ns=MS)
        self.assertEqual(len(guesses), 6)
        for each in *guesses, picture.one("gpu_range"), picture.one("wait"):
            self.assertIn("estimated", each.tags)
        self.assertIs(picture.one("resume").source, guesses[-1])

    def test_with_no_gpu_times_only_the_host_is_drawn(self):
        self.assertEqual({s.category for s in self.sampled(0).slices}, {"phase", "range", "call"})

    def test_failed_and_captured_launches_have_no_work(self):
        times = {"gpu_start_ns": 5 * MS, "exec_ns": US}
        picture = self.picture(
            complete(*(kernel("k", tags=t, **times) for t in ("failed", "captured")))
        )
        self.assertEqual([each.tags for each in picture.find("call")], [{"failed"}, {"captured"}])
        self.assertEqual(picture.find("kernel"), [])

    def test_the_four_needed_columns_are_enough(self):
        trace = as_csv(complete(kernel("k", 7)), ["kind", "name", "start_ns", "api_ns"])
        self.assertEqual(self.picture(trace).one("call", track="thread: calls").span, (MS, MS + 7))

    def test_what_cannot_be_drawn_is_named(self):
        name = self.write(complete(kernel("k", start_ns=None), kernel("k")))
        self.assertIn("1 of the calls had no start_ns", self.timeline(name).stderr)
        self.assertEqual(len(self.draw(name).find("call")), 1)
        name = self.write(complete(kernel("k", start_ns=2**63 - 9000)))
        self.assertIn("too large to draw", self.timeline(name).stderr)
        self.assertEqual(self.draw(name).slices, [])

    def test_nanoseconds_survive_a_long_run(self):
        start_ns = 2**56 + 1
        self.assertEqual(
            self.picture([kernel("k", 1, start_ns=start_ns)]).one("call").span,
            (start_ns, start_ns + 1),
        )

    def test_hostile_names_stay_text(self):
        picture = self.picture(hostile_rows())
        for category in "kernel", "range", "gpu_range":
            self.assertEqual(picture.names(category), HOSTILE_NAMES)
        self.assertEqual([each.args["site"] for each in picture.find("kernel")], HOSTILE_NAMES)
        self.assertEqual(picture.names("wait"), [f"waiting for {name}" for name in HOSTILE_NAMES])
        self.assertNotIn('\\\\"', picture.text.replace('\\\\\\"', ""), "Perfetto 52 misreads that")
        self.assertNotRegex(picture.text, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202e]")

    def test_lawless_rows_still_nest_and_lose_no_call(self):
        for seed in range(60):
            with self.subTest(seed):
                rows = tangled_rows(random.Random(seed))
                picture = self.picture(rows)
                drawn = {s.args["id"] for c in ("call", "range", "clock") for s in picture.find(c)}
                final = [row for row in rows if row["kind"] not in ("meta", "pending")]
                self.assertLessEqual({r["id"] for r in final if r["start_ns"] is not None}, drawn)
                for options in ["--from", "20ns", "--to", "40ns"], ["--range", "a"]:
                    self.assertLess(len(self.picture(rows, *options).slices), len(picture.slices))


if __name__ == "__main__":
    harness.main()
