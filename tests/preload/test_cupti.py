"""The CUPTI timer, on a fake that delivers late and out of order. Its fallbacks are next door."""

import ctypes
import os
import random
import sys
import threading
from pathlib import Path

from cupti_case import CuptiCase
from fake_cuda import (
    FAULT,
    FOREVER,
    SECOND,
    Cuda,
    capture,
    compute,
    cupti,
    runtime,
    sleep,
    writer_in_step,
)
from fake_nvtx import Nvtx
from harness import MS, US, main

TIMES = "blocked_ns", "queue_ns", "exec_ns"


def random_calls():
    cupti("late_ns").value = 30 * MS
    chance, cu = random.Random(int(sys.argv[1])), Cuda().start()
    kernel, event = cu.kernel(), cu.event()
    streams = [0, cu.stream(), cu.stream(), cu.stream(blocking=True)]
    memory, pageable = cu.make("cuMemAlloc_v2", 1 << 20), ctypes.create_string_buffer(8)
    graph = capture(cu, streams[1], lambda: [cu.launch(kernel, MS, streams[1]) for _ in range(7)])
    cu.cuEventRecord(event, 0)
    with writer_in_step():
        for _ in range(150):
            stream = chance.choice(streams)
            cu.launch(kernel, chance.choice([200 * US, MS, 8 * MS]), stream)
            function, *arguments = chance.choice(
                [
                    (cu.cuStreamSynchronize, stream),
                    (cu.cuCtxSynchronize,),
                    (cu.cuEventRecord, event, stream),
                    (cu.cuEventSynchronize, event),
                    (cu.cuStreamWaitEvent, stream, event, 0),
                    (cu.cuMemcpyDtoHAsync_v2, pageable, memory, 1 << 20, stream),
                    (cu.cuMemsetD8Async, memory, 0, 1 << 20, stream),
                    (cu.cuLaunchHostFunc, stream, 0, 2 * MS),
                    (cu.cuGraphLaunch, graph, stream),
                    (compute, chance.randrange(3 * MS)),
                ]
            )
            function(*arguments)


def three_kernels_then_a_wait():
    cupti(sys.argv[1]).value = int(sys.argv[2])
    cu = Cuda().start()
    kernel = cu.kernel()
    for duration_ns in MS, 2 * MS, 3 * MS:
        cu.launch(kernel, duration_ns)
    cu.cuCtxSynchronize()


class Matching(CuptiCase):
    def test_rows_waits_and_times_are_those_that_events_give(self):
        for seed in range(5):
            with self.subTest(seed=seed):
                ours = self.take(random_calls, seed)
                true = self.take(random_calls, seed, env={"SYNCPROF_TIMING": "events"})
                self.assertGreater(sum(row.blocked_ns > MS for row in true.find(kind="sync")), 15)
                self.assert_nothing_lost(ours)
                self.assertEqual(len(ours.nodes), 7 * len(ours.find(kind="graph")))
                self.assertEqual([r.api for r in ours.calls], [r.api for r in true.calls])
                for row, other in zip(ours.calls, true.calls):
                    for column in TIMES:
                        mine, its = getattr(row, column), getattr(other, column)
                        self.assertEqual(mine is None, its is None, (row, other))
                        # Events lengthen a queue, by microseconds for each operation in it.
                        slack_ns = 15 * US if column == "exec_ns" else 150 * US
                        self.assertAlmostEqual(mine or 0, its or 0, delta=slack_ns, msg=row)

    def test_times_are_exact_and_no_event_is_recorded(self):
        def program():
            cu = Cuda().start()
            kernel, recorded = cu.kernel(), cu.variable("events_recorded")
            before = recorded.value
            for duration_ns in range(600, 700):
                cu.dependent_launch(kernel, duration_ns)
            cu.cuCtxSynchronize()
            sleep(30 * MS)
            assert recorded.value == before

        for sample in 1, 10, "auto":
            with self.subTest(sample=sample):
                trace = self.take(program, env={"SYNCPROF_SAMPLE": sample})
                kernels = trace.find(kind="kernel")
                self.assertEqual([row.exec_ns for row in kernels], list(range(600, 700)))
                self.assertEqual({(row.weight, *row.tags) for row in kernels[1:]}, {(None,)})
                self.assertEqual(trace.meta["timing"], "cupti")

    def test_each_threads_launches_get_their_own_records(self):
        def program():
            cu = Cuda().start()
            kernel, stream = cu.kernel(), cu.stream()

            def work(first):
                for threads in range(first, first + 200):
                    cu.launch(kernel, US + threads, stream, threads=threads)

            threads = [threading.Thread(target=work, args=(n,)) for n in (1, 201, 401, 601)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
            cu.cuCtxSynchronize()

        kernels = self.take(program).find(kind="kernel")
        self.assertEqual(len(kernels), 800)
        self.assertEqual([r for r in kernels if r.block != f"{r.exec_ns - US}x1x1"], [])

    def test_only_kernels_that_overlap_are_concurrent(self):
        def program():
            cu = Cuda().start()
            kernel, one, other = cu.kernel(), cu.stream(), cu.stream()
            for duration_ns, stream in (3 * MS, one), (MS, one), (MS, other):
                cu.launch(kernel, duration_ns, stream)
            cu.cuCtxSynchronize()

        kernels = self.take(program).find(kind="kernel")
        self.assertEqual(["concurrent" in row.tags for row in kernels], [True, False, True])

    def test_a_clock_that_is_out_changes_no_length(self):
        for skew_ns in -50 * US, 50 * US:
            with self.subTest(skew_ns=skew_ns):
                trace = self.take(three_kernels_then_a_wait, "skew_ns", skew_ns)
                lengths = [row.exec_ns for row in trace.find(kind="kernel")]
                self.assertEqual(lengths, [MS, 2 * MS, 3 * MS])

    def test_nor_after_the_first_synchronize_any_gap_or_wait(self):
        def program():
            cupti("skew_ns").value = int(sys.argv[1])
            cu = Cuda().start()
            kernel = cu.kernel()
            for _ in range(3):
                for _ in range(4):
                    cu.launch(kernel, 100 * US)
                cu.cuCtxSynchronize()

        for skew_ns in -SECOND, -300 * US, 300 * US, SECOND:
            with self.subTest(skew_ns=skew_ns):
                trace = self.take(program, skew_ns)
                starts_ns = [row.gpu_start_ns for row in trace.find(kind="kernel")[4:8]]
                self.assertEqual({b - a for a, b in zip(starts_ns, starts_ns[1:])}, {101 * US})
                self.assert_near(trace.find(kind="sync")[1].blocked_ns, 392 * US)

    def test_a_dropped_record_is_counted_and_lends_nothing_to_its_neighbours(self):
        for place, lengths in (2, [MS, None, 3 * MS]), (3, [MS, 2 * MS, None]):
            with self.subTest(place=place):
                trace = self.take(three_kernels_then_a_wait, "records_until_drop", place)
                self.assertEqual([row.exec_ns for row in trace.find(kind="kernel")], lengths)
                self.assert_counts(trace, dropped_records=1, dropped_timings=1)
                self.assertIsNone(trace.find(kind="sync")[0].blocked_ns)

    def test_a_call_in_several_parts_is_timed_from_the_first_to_the_last(self):
        def program():
            cudart, cu = runtime("runtime13"), Cuda()
            cudart("synchronize")
            assert cudart("fill", cu.make("cuMemAlloc_v2", 1), 1000, 2000, 3, cu.stream()) == 0

        trace = self.take(program)
        self.assertEqual(trace.find(kind="memset")[0].exec_ns, 602 * US)
        self.assert_nothing_lost(trace)

    def test_a_copy_within_the_host_is_timed_and_its_record_is_no_stray(self):
        def program():
            cu, memory = Cuda().start(), ctypes.create_string_buffer(8)
            cu.cuMemcpy(memory, memory, 10 * MS)

        trace = self.take(program)
        self.assert_near(trace.find(name="HtoH")[0].exec_ns, MS)
        self.assert_nothing_lost(trace)

    def test_work_that_went_past_the_hooks_is_counted_as_unmatched(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            cu.launch(kernel, MS)
            cu.unseen = cu.past_the_hooks("cuLaunchKernel")
            cu.launch(kernel, 2 * MS, cu.stream(), symbol="unseen")
            cu.launch(kernel, 3 * MS)
            cu.cuCtxSynchronize()

        trace = self.take(program)
        self.assertEqual([row.exec_ns for row in trace.find(kind="kernel")], [MS, 3 * MS])
        self.assert_counts(trace, unmatched_records=1)


def replays():
    """Two kernels of one name from two lines, a memset and a copy."""
    cupti("records_until_drop").value = int(os.environ.get("DROP", 0))
    cu = Cuda().start()
    kernel, stream, memory = cu.kernel(), cu.stream(), cu.make("cuMemAlloc_v2", 1 << 20)

    def body():
        cu.launch(kernel, MS, stream, blocks=2)
        cu.cuMemsetD8Async(memory, 0, 1000, stream)
        cu.cuMemcpyAsync(memory + 4096, memory, 2000, stream)
        cu.launch(kernel, 2 * MS, stream, symbol="cuLaunchCooperativeKernel", threads=64)
        if "host" in sys.argv:
            cu.cuLaunchHostFunc(stream, 0, 5 * MS)

    graph = capture(cu, stream, body)
    sleep(50 * MS)
    cu.cuProfilerStart()
    with writer_in_step(10 * MS):
        for _ in range(int(sys.argv[1])):
            cu.cuGraphLaunch(graph, stream)
            cu.cuStreamSynchronize(stream)


class Nodes(CuptiCase):
    WORK = [
        ("kernel", "cuLaunchKernel", "work", "2x1x1", None, MS),
        ("memset", "cuMemsetD8Async", "", "", 1000, 100),
        ("memcpy", "cuMemcpyAsync", "DtoD", "", 2000, 200),
        ("kernel", "cuLaunchCooperativeKernel", "work", "1x1x1", None, 2 * MS),
    ]

    def nodes_of(self, trace, graph):
        nodes = [node for node in trace.nodes if node.details["of"] == str(graph.id)]
        self.assertEqual(len(nodes), int(graph.details.get("nodes", 0)))
        return sorted(nodes, key=lambda node: node.gpu_start_ns)

    def assert_holds_the_work(self, nodes):
        self.assertEqual(
            [(n.details["kind"], n.api, n.name, n.grid, n.bytes, n.exec_ns) for n in nodes],
            self.WORK,
        )

    def test_each_has_its_work_and_its_captured_call_and_the_graph_spans_them(self):
        trace = self.take(replays, 3, env={"SYNCPROF_CONTEXT": 1})
        captured = [(r.site, r.details["context"]) for r in trace.calls if "captured" in r.tags]
        self.assertEqual(len(set(captured)), 4)
        self.assertEqual(len(trace.nodes), 12)
        for graph in trace.find(kind="graph"):
            first, *_, last = nodes = self.nodes_of(trace, graph)
            self.assert_holds_the_work(nodes)
            self.assertEqual([(n.site, n.details["context"]) for n in nodes], captured)
            self.assertEqual(graph.gpu_start_ns, first.gpu_start_ns)
            self.assertEqual(graph.exec_ns, last.gpu_start_ns + last.exec_ns - first.gpu_start_ns)
            self.assertEqual({(n.stream, n.api_ns) for n in nodes}, {(graph.stream, None)})
        self.assert_nothing_lost(trace)

    def test_a_capture_before_the_window_still_explains_them(self):
        trace = self.take(replays, 1, env={"SYNCPROF_WINDOW": "profiler", "SYNCPROF_CONTEXT": 1})
        self.assertEqual([row.kind for row in trace.calls], ["graph", "sync"])
        self.assert_holds_the_work(self.nodes_of(trace, trace.calls[0]))
        self.assertEqual(len({node.details["context"] for node in trace.nodes}), 4)

    def test_an_update_changes_the_calls_only_of_launches_after_it(self):
        def program():
            cu = Cuda().start()
            kernel, stream = cu.kernel(), cu.stream()
            symbols = "cuLaunchKernel", "cuLaunchCooperativeKernel", "cuLaunchKernel"
            graph, *others = (
                capture(cu, stream, lambda s=symbol: cu.launch(kernel, 40 * MS, stream, s))
                for symbol in symbols
            )
            cu.cuGraphLaunch(graph, stream)
            for other in others:
                cu.cuGraphExecUpdate_v2(graph, other, 0)
                cu.cuGraphLaunch(graph, stream)

        nodes = sorted(self.take(program).nodes, key=lambda node: node.gpu_start_ns)
        # Only the last two are kept, and the first is not guessed.
        self.assertEqual(
            [n.api for n in nodes], ["", "cuLaunchCooperativeKernel", "cuLaunchKernel"]
        )

    def test_a_graph_that_holds_work_with_no_record_is_timed_whole(self):
        trace = self.take(replays, 2, "host")
        for graph, wait in zip(trace.find(kind="graph"), trace.find(kind="sync")):
            self.assert_holds_the_work(self.nodes_of(trace, graph))
            self.assert_near(graph.exec_ns, 8 * MS)
            self.assert_near(wait.blocked_ns, 8 * MS)

    def test_a_launch_that_lost_a_node_has_no_time(self):
        trace = self.take(replays, 1, env={"DROP": 4})
        self.assertEqual((trace.find(kind="graph")[0].exec_ns, trace.nodes), (None, []))
        self.assert_counts(trace, dropped_records=1, dropped_timings=1)

    def test_sampling_thins_the_nodes_and_not_the_launches(self):
        trace = self.take(replays, 500, env={"SYNCPROF_SAMPLE": 10})
        graphs = trace.find(kind="graph")
        self.assertEqual({(row.exec_ns, row.weight) for row in graphs}, {(graphs[0].exec_ns, None)})
        self.assertLess(len(trace.nodes), 4 * 100)
        self.assertAlmostEqual(sum(node.weight for node in trace.nodes), 4 * 500, delta=4 * 10)

    def test_they_keep_to_the_size_cap(self):
        def program():
            cu = Cuda().start()
            kernel, stream = cu.kernel(), cu.stream()
            graph = capture(cu, stream, lambda: [cu.launch(kernel, US, stream) for _ in range(99)])
            for _ in range(100):
                cu.cuGraphLaunch(graph, stream)

        trace = self.profile(program, env={"SYNCPROF_MAX_SIZE": "256K"})
        self.assertLessEqual(trace.path.stat().st_size, 256 << 10)
        self.assertIn("max_size_reached", trace.meta)
        self.assertEqual({len(self.nodes_of(trace, g)) for g in trace.find(kind="graph")}, {0, 99})


class Endings(CuptiCase):
    def test_the_last_calls_are_timed_at_every_ending(self):
        def program():
            cupti("late_ns").value = 30 * MS
            cu = Cuda().start()
            cu.launch(cu.kernel(), 3 * MS)
            cu.cuCtxSynchronize()
            {
                "exit": lambda: None,
                "exec": lambda: os.execv("/bin/true", ["true"]),
                "_exit": lambda: os._exit(0),
                "reset": lambda: cu.cuDevicePrimaryCtxReset_v2(0),
            }[sys.argv[1]]()

        for ending in "exit", "exec", "_exit", "reset":
            with self.subTest(ending):
                trace = self.take(program, ending)
                self.assertEqual(trace.find(kind="kernel")[0].exec_ns, 3 * MS)
                self.assert_near(trace.find(kind="sync")[0].blocked_ns, 3 * MS)

    def test_at_exit_only_what_never_ended_is_unfinished(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            for duration_ns in MS, FOREVER, 2 * MS:
                cu.launch(kernel, duration_ns, cu.stream())

        kernels = self.take(program).find(kind="kernel")
        self.assertEqual(
            [(row.exec_ns, "unfinished" in row.tags) for row in kernels],
            [(MS, False), (None, True), (2 * MS, False)],
        )

    def test_nor_is_work_that_was_waited_for_though_its_record_never_comes(self):
        def program():
            cupti("is_stuck").value = 1
            cu = Cuda().start()
            kernel = cu.kernel()
            cu.launch(kernel, MS)
            cu.cuCtxSynchronize()
            cu.launch(kernel, FOREVER)

        trace = self.take(program)
        self.assertEqual(["unfinished" in r.tags for r in trace.find(kind="kernel")], [False, True])
        self.assert_counts(trace, dropped_timings=2)

    def test_a_kill_in_a_hang_leaves_a_row_for_every_call(self):
        def program():
            cu = Cuda().start()
            kernel, other = cu.kernel(), cu.stream()
            with writer_in_step():
                cu.launch(kernel, 20 * MS, other)
                sleep(50 * MS)
                cu.launch(kernel, FOREVER, cu.stream(), threads=64)
                sleep(50 * MS)
                cu.cuStreamSynchronize(other)
                sleep(250 * MS)
                os.kill(os.getpid(), 9)

        trace = self.take(program, status=-9)
        self.assertEqual([row.exec_ns for row in trace.find(kind="kernel")], [20 * MS])
        pending = [(r.block, r.details["state"]) for r in trace.rows if r.kind == "pending"]
        self.assertEqual(pending, [("64x1x1", "gpu"), ("", "returned")])

    def test_a_hang_before_the_first_flush_returns_still_names_the_timer(self):
        def program():
            cupti("flush_hangs").value = 1
            cu = Cuda().start()
            cu.launch(cu.kernel(), FOREVER)
            while b"state=gpu" not in Path(f"syncprof.{os.getpid()}.csv").read_bytes():
                sleep(100 * MS)
            os.kill(os.getpid(), 9)

        self.assertIn("cupti", self.take(program, status=-9).meta)

    def test_a_long_kernel_keeps_its_time_and_so_does_the_work_beside_it(self):
        def program():
            cu = Cuda().start()
            kernel, other = cu.kernel(), cu.stream()
            with writer_in_step(10 * MS):
                cu.launch(kernel, 5 * SECOND, cu.stream())
                for _ in range(600):
                    cu.launch(kernel, 10 * MS, other)
                    cu.cuStreamSynchronize(other)

        trace = self.take(program)
        self.assertEqual(
            [row.exec_ns for row in trace.find(kind="kernel")], [5 * SECOND] + [10 * MS] * 600
        )
        self.assert_near(min(row.blocked_ns for row in trace.find(kind="sync")), 10 * MS)

    def test_a_deep_queue_of_slow_kernels_keeps_all_its_times(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            with writer_in_step(50 * MS):
                for _ in range(400):
                    cu.launch(kernel, 400 * MS)
                    compute(60 * MS)
                cu.cuCtxSynchronize()

        self.assertEqual(
            {row.exec_ns for row in self.take(program).find(kind="kernel")}, {400 * MS}
        )

    def test_a_kernel_that_runs_on_gives_up_its_time_before_rows_are_lost(self):
        def program():
            cu = Cuda().start()
            kernel, other = cu.kernel(), cu.stream()
            with writer_in_step(20 * MS):
                cu.launch(kernel, FOREVER, cu.stream())
                for _ in range(140_000):
                    cu.launch(kernel, 600, other)
                sleep(20 * MS)

        trace = self.take(program)
        untimed = [row for row in trace.find(kind="kernel") if row.exec_ns is None]
        self.assertEqual(untimed[0], trace.find(kind="kernel")[0])
        self.assertLess(len(untimed), 5)
        self.assert_counts(trace, dropped_records=len(untimed), dropped_timings=len(untimed))

    def test_and_before_ranges_are(self):
        def program():
            cu, nvtx = Cuda().start(), Nvtx()
            kernel, other = cu.kernel(), cu.stream()
            with writer_in_step(20 * MS):
                cu.launch(kernel, 6 * SECOND, cu.stream())
                for _ in range(4500):
                    for _ in range(30):
                        nvtx.push(b"range")
                        nvtx.pop()
                    cu.launch(kernel, US, other)
                    compute(MS)

        self.run_program(program)
        self.assertRegex(self.traces()[0].read_text(), ",dropped_ranges,.*,0\n")

    def test_the_end_of_one_context_costs_another_no_times(self):
        def program():
            cu = Cuda().start()
            first = cu.context
            with writer_in_step(5 * MS):
                cu.launch(cu.kernel(), 5 * SECOND)
                cu.start(1).launch(cu.kernel(), MS)
                cu.cuCtxSynchronize()
                cu.cuDevicePrimaryCtxRelease_v2(1)
                cu.cuCtxSetCurrent(first)
                cu.cuCtxSynchronize()

        trace = self.take(program)
        self.assertEqual([row.exec_ns for row in trace.find(kind="kernel")], [5 * SECOND, MS])

    def test_a_fault_reaches_the_program(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), FAULT)
            assert cu.cuCtxSynchronize() == 700

        self.assertEqual(self.take(program).find(kind="sync")[0].details["error"], "700")

    def test_tracing_is_off_while_the_window_is_shut(self):
        def program():
            enabled, cu = cupti("enabled_kinds"), Cuda().start()
            kernel = cu.kernel()
            with writer_in_step():
                for duration_ns in 30 * MS, 40 * MS:
                    for _ in range(50):
                        cu.launch(kernel, MS)
                        cu.cuCtxSynchronize()
                    assert not enabled.value
                    cu.cuProfilerStart()
                    cu.launch(kernel, duration_ns)
                    cu.cuProfilerStop()

        trace = self.take(program, env={"SYNCPROF_WINDOW": "profiler"})
        self.assertEqual([row.exec_ns for row in trace.find(kind="kernel")], [30 * MS, 40 * MS])
        self.assert_nothing_lost(trace)


if __name__ == "__main__":
    main()
