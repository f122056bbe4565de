"""NVTX ranges get rows, and every call says which one it was in."""

import os
import shutil
import signal
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from fake_case import PROGRAMS, VIRTUAL_CLOCK, FakeCase
from fake_cuda import NOT_READY, Cuda, compute, sleep, writer_in_step
from fake_nvtx import Nvtx
from harness import LIBRARY, MS, US, Trace, main

REAL_NVTX = PROGRAMS / "real_nvtx"
REAL_PAYLOADS = PROGRAMS / "real_payloads"
needs_headers = unittest.skipUnless(REAL_NVTX.exists(), "the toolkit has no nvtx3 headers")
MAX_DEPTH, MAX_STARTED = 1024, 16384


def places(trace, kind):
    """For each row of a kind, the name of its range; with a `*` if that is borrowed."""
    names = {None: None} | {row.id: row.name for row in trace.find(kind="range")}
    rows = trace.find(kind=kind)
    return [names[r.range] + "*" if "borrowed" in r.tags else names[r.range] for r in rows]


def names(trace):
    return [row.name for row in trace.find(kind="range")]


def on_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()


class Ranges(FakeCase):
    @needs_headers
    def test_every_form_in_the_real_headers(self):
        done = self.execute(REAL_NVTX, env=self.environment())
        self.assertEqual(done.stdout, "0 1 2 0 0 2 1 0 -1")
        trace = self.only_trace()
        self.assertEqual(
            [(r.api, r.name, r.details.get("domain")) for r in trace.find(kind="range")],
            [("nvtxRangePush", f"push {form}", None) for form in ("a", "w", "ex")]
            + [("nvtxRangeStart", f"start {form}", None) for form in ("a", "w", "ex")]
            + [("nvtxRangePush", "known", "narrow"), ("nvtxRangeStart", "known w", "wide")],
        )
        self.assertEqual(places(trace, "setup"), ["push a"])
        self.assertFalse(any(row.tags for row in trace.calls))

    @unittest.skipUnless(REAL_PAYLOADS.exists(), "the toolkit has no payload extension")
    def test_the_core_and_the_payload_extension_close_each_others_ranges(self):
        done = self.execute(REAL_PAYLOADS, env=self.environment())
        self.assertEqual(done.stdout, "0 0 1 1 0 0 1 1 1")
        trace = self.only_trace()
        self.assertEqual(places(trace, "range"), [None, "step", "step"] * 2)
        self.assertEqual(places(trace, "setup"), [None, "step", "step"])
        self.assertFalse(any(row.tags for row in trace.calls))

    @needs_headers
    def test_the_library_is_found_under_any_file_name(self):
        shutil.copy(LIBRARY, self.folder / "renamed")
        self.execute(REAL_NVTX, env=self.environment({"LD_PRELOAD": f"./renamed {VIRTUAL_CLOCK}"}))
        self.assertEqual(len(names(self.only_trace())), 8)

    @needs_headers
    def test_a_range_from_an_earlier_librarys_constructor(self):
        env = {"NVTX_INJECTION64_PATH": LIBRARY.name, "SYNCPROF_CLOCKS": 1}
        env["LD_PRELOAD"] = f"{LIBRARY} {VIRTUAL_CLOCK} {PROGRAMS / 'libearly_range.so'}"
        self.execute(REAL_NVTX, env=self.environment(env))
        self.assertEqual(places(self.only_trace(), "range")[:2], [None, "at load"])

    @needs_headers
    def test_a_child_without_the_preload_has_no_tool(self):
        done = self.execute("env", "-u", "LD_PRELOAD", REAL_NVTX, env=self.environment())
        self.assertEqual((set(done.stdout.split()), done.stderr, self.traces()), ({"-2"}, "", []))

    def test_a_shell_passes_the_variable_on(self):
        script = "env -u LD_PRELOAD printenv NVTX_INJECTION64_PATH"
        for shell in "sh", "bash":
            done = self.execute(shell, "-c", script, env={"LD_PRELOAD": LIBRARY})
            self.assertEqual((done.stdout, done.stderr), ("libsyncprof.so\n", ""))

    def test_another_tool_keeps_nvtx(self):
        def program():
            Cuda().start()
            print(os.environ["NVTX_INJECTION64_PATH"])

        trace = self.profile(program, env={"NVTX_INJECTION64_PATH": "/tools/other.so"})
        self.assertEqual((self.done.stdout, trace.meta["nvtx"]), ("/tools/other.so\n", "taken"))
        self.assertEqual(self.done.stderr.count("NVTX ranges are not recorded"), 1)

    def test_nesting_times_and_order(self):
        def program():
            cu, nvtx = Cuda().start(), Nvtx()
            kernel = cu.kernel()
            cu.launch(kernel, US)
            nvtx.push(b"outer")
            cu.launch(kernel, US)
            nvtx.push(b"inner")
            cu.launch(kernel, 5 * MS)
            cu.cuCtxSynchronize()
            nvtx.pop()
            cu.launch(kernel, US)
            nvtx.pop()
            cu.launch(kernel, US)

        trace = self.profile(program)
        self.assertEqual(places(trace, "kernel"), [None, "outer", "inner", "outer", None])
        self.assertEqual(places(trace, "range"), [None, "outer"])
        kinds = " ".join(row.kind for row in trace.calls if row.kind != "setup")
        self.assertEqual(kinds, "kernel range kernel range kernel sync kernel kernel")
        (inner,), (sync,) = trace.find(name="inner"), trace.find(kind="sync")
        self.assert_near(inner.api_ns, 5 * MS, 50 * US)
        self.assertEqual(inner.start_ns + inner.api_ns, sync.start_ns + sync.api_ns)
        self.assertEqual((inner.pid, inner.tid), (sync.pid, sync.tid))
        self.assertNotIn("nvtx", trace.meta)

    def test_domains_need_not_nest(self):
        def program():
            cu, nvtx = Cuda().start(), Nvtx()
            domain = nvtx.domain("my domain, 100% é".encode())
            assert nvtx.push(b"a") == nvtx.push(b"b", domain) == 0
            started = nvtx.start(b"c")
            cu.cuCtxSynchronize()
            nvtx.pop()
            nvtx.end(started)
            cu.cuCtxSynchronize()
            nvtx.pop(nvtx.domain("my domain, 100% é".encode()))
            cu.cuCtxSynchronize()

        trace = self.profile(program)
        self.assertEqual(places(trace, "sync"), ["c", "b", None])
        details = [row.details for row in trace.find(kind="range")]
        self.assertEqual(details, [{}, {"domain": "my domain, 100% é"}, {}])

    def test_text_stays_text_and_is_cut_between_characters(self):
        def program():
            _, nvtx = Cuda().start(), Nvtx()
            long = "x" + "😀" * 100
            for text in b'=1+1,"a"\nb', long.encode(), long, nvtx.register(long.encode()):
                nvtx.push(text)
            for text in b"y" * 500, b"\xff" * 500, "é€\ud800", 0:
                nvtx.push(text)
            assert nvtx.push_null() == [8, 9, 10]

        cut = "x" + "😀" * 39
        self.assertEqual(
            names(self.profile(program)),
            ['=1+1,"a"\nb', cut, cut, cut, "y" * 160, "\ufffd" * 53, "é€\ufffd", "", "", "", ""],
        )

    def test_a_thread_borrows_only_when_there_is_one_lender(self):
        def program():
            cu, nvtx = Cuda().start(), Nvtx()
            worker, other = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

            def on(thread, function, *arguments):
                compute(US)
                result = thread.submit(function, *arguments).result()
                compute(US)
                return result

            on(worker, cu.cuCtxSetCurrent, cu.context)
            on(worker, cu.cuCtxSynchronize)
            nvtx.push(b"step")
            on(worker, cu.cuCtxSynchronize)
            on(worker, nvtx.push, b"backward")
            on(worker, cu.cuCtxSynchronize)
            on(worker, nvtx.pop)
            started = on(other, nvtx.start, b"load")
            on(worker, cu.cuCtxSynchronize)
            on(worker, nvtx.end, started)
            on(worker, cu.cuCtxSynchronize)
            nvtx.pop()

        trace = self.profile(program)
        self.assertEqual(places(trace, "sync"), [None, "step*", "backward", None, "step*"])
        self.assertEqual(places(trace, "range"), [None, "step*", "step*"])
        self.assertEqual(len({row.tid for row in trace.find(kind="range")}), 3)

    def test_a_pushed_range_ends_with_its_thread(self):
        def program():
            cu, nvtx = Cuda().start(), Nvtx()
            threads = os.listdir("/proc/self/task")
            on_thread(nvtx.push, b"left open")
            while os.listdir("/proc/self/task") != threads:  # join returns before it is gone
                sleep(MS)
            compute(US)
            cu.cuCtxSynchronize()

        trace = self.profile(program)
        self.assertEqual(places(trace, "sync"), [None])
        self.assertEqual(trace.find(kind="range")[0].tags, {"unfinished"})

    def test_ranges_open_before_the_first_call_are_kept(self):
        def program():
            nvtx = Nvtx()
            for _ in range(200_000):
                nvtx.end(nvtx.start(b"over"))
            nvtx.push(b"main")
            started = nvtx.start(b"load")
            compute(30 * MS)
            on_thread(Cuda().start)
            nvtx.end(started)
            nvtx.pop()

        trace = self.profile(program)
        self.assertEqual([row.name for row in trace.calls[:2]], ["main", "load"])
        self.assertEqual(places(trace, "range"), [None, "main"])
        self.assertEqual(set(places(trace, "setup")), {"load*"})
        self.assert_near(trace.calls[2].start_ns - trace.calls[0].start_ns, 30 * MS)
        self.assertEqual(trace.meta["dropped_ranges"], "0")

    def test_ranges_alone_start_nothing(self):
        def program():
            nvtx = Nvtx()
            print(nvtx.push(b"a"), nvtx.push(b"b"), nvtx.pop(), len(os.listdir("/proc/self/task")))

        done = self.run_program(program)
        self.assertEqual((done.stdout, done.stderr, self.traces()), ("0 1 1 1\n", "", []))

    def test_a_child_keeps_the_ranges_of_the_thread_that_forked(self):
        def program():
            nvtx, others = Nvtx(), []
            on_thread(lambda: others.append(nvtx.start(b"another thread's")))
            nvtx.push(b"mine")
            if os.fork():
                assert os.wait()[1] == 0
                return
            Cuda().start()
            nvtx.end(others[0])
            if not os.fork():  # it can have no trace, but NVTX still answers
                os._exit(0 if (nvtx.push(b"late"), nvtx.pop(), nvtx.pop()) == (1, 1, 0) else 1)
            assert os.wait()[1] == 0
            nvtx.pop()

        trace = self.profile(program)
        (mine,) = trace.find(kind="range")
        self.assertEqual((mine.name, mine.tid, mine.tags), ("mine", mine.pid, set()))
        self.assertEqual(set(places(trace, "setup")), {"mine"})

    def test_a_range_open_at_exit_is_unfinished(self):
        def program():
            Nvtx().push(b"all")
            Cuda().start()
            compute(7 * MS)

        trace = self.profile(program)
        (row,) = trace.find(kind="range")
        self.assertEqual(row.tags, {"unfinished"})
        self.assertEqual(row.start_ns + row.api_ns, int(trace.meta["end"]))

    def test_a_killed_program_shows_its_open_ranges(self):
        def program():
            _, nvtx = Cuda().start(), Nvtx()
            nvtx.push(b"outer")
            nvtx.push(b"inner", nvtx.domain(b"mine"))
            with writer_in_step():
                sleep(300 * MS)
                os.kill(os.getpid(), signal.SIGKILL)

        self.run_program(program, status=-signal.SIGKILL)
        outer, inner = (row for row in Trace(self.traces()[0]).rows if row.kind == "pending")
        self.assertEqual((outer.name, inner.name), ("outer", "inner"))
        self.assertEqual(inner.range, int(outer.details["of"]))
        self.assertEqual((inner.details["kind"], inner.details["domain"]), ("range", "mine"))

    def test_misuse_and_excess_leave_the_rest_balanced(self):
        def program():
            cu, nvtx = Cuda().start(), Nvtx()
            assert nvtx.pop() < 0
            nvtx.push(b"outer")
            assert [nvtx.push(b"deep") for _ in range(3000)] == list(range(1, 3001))
            assert [nvtx.pop() for _ in range(3000)] == list(range(3000, 0, -1))
            started = [nvtx.start(b"many") for _ in range(MAX_STARTED + 10)]
            assert len(set(started) - {0}) == len(started)
            for each in started:
                nvtx.end(each)
            nvtx.start(b"last")
            for stale in *started, 0, 12345, 2**64 - 1:
                nvtx.end(stale)
            cu.cuCtxSynchronize()
            assert nvtx.pop() == 0

        trace = self.profile(program)
        self.assertEqual(int(trace.meta["dropped_ranges"]), 3001 - MAX_DEPTH + 10)
        self.assertEqual(len(names(trace)), MAX_DEPTH + MAX_STARTED + 1)
        self.assertEqual((places(trace, "sync"), places(trace, "range")[-1]), (["last"], "outer"))
        self.assertEqual([row.name for row in trace.calls if "unfinished" in row.tags], ["last"])

    def test_ranges_do_not_break_a_run_of_queries(self):
        def program():
            cu, nvtx = Cuda().start(), Nvtx()
            cu.launch(cu.kernel(), MS)
            while cu.cuStreamQuery(0) == NOT_READY:
                nvtx.push(b"idle")
                nvtx.pop()

        trace = self.profile(program)
        (run,) = trace.find(kind="sync")
        self.assertEqual(len(names(trace)), int(run.details["polls"]) - 1)
        self.assertIsNone(run.range)


if __name__ == "__main__":
    main()
