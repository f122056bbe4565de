"""SYNCPROF_KEEP: parts that are whole traces, which together are the run, under a cap."""

import json
import os
import random
import signal
import sys
from pathlib import Path

import fake_nvtx
from fake_case import PROGRAMS, FakeCase
from fake_cuda import FOREVER, Cuda, await_writer, capture, drain_writer, sleep, writer_in_step
from harness import MS, SYNCPROF, US, main
from trace_files import definitions, read_trace, windows

KEEP = 1 << 20
SETUP_CALLS = 4
OPENING = "format", "job", "version", "command", "host", "origin", "sample", "timing", "keep"
DAMAGE = {"cut_short", "lost_rows", "lost_columns", "dropped_rows", "pending", "unfinished"}
CONTEXTS = {"SYNCPROF_CONTEXT": 1, "SYNCPROF_IDLE": 1}


def launch(count, cu=None):
    """About 125 bytes for each, so 1,000 fill a part. It waits for the GPU now and then."""
    cu = cu or Cuda().start()
    kernel = cu.kernel()
    for number in range(1, count + 1):
        cu.launch(kernel, US, blocks=number)
        if number % 100 == 0:
            cu.cuCtxSynchronize()
    await_writer()
    return cu


def launches():
    launch(int(sys.argv[1]))
    drain_writer()


def nearly_fill_cap():
    """So far that the first part's deletion begins, and no further."""
    cu = Cuda().start()
    while sum(path.stat().st_size for path in Path().glob("t.part*")) < KEEP * 61 // 64:
        with writer_in_step(MS):
            launch(100, cu)
            sleep(50 * MS)


def noisy_ranges():
    """With names that hardly compress."""
    chance, cu, nvtx = random.Random(1), Cuda().start(), fake_nvtx.Nvtx()
    for _ in range(15_000):
        nvtx.push(chance.randbytes(80).hex().encode())
        nvtx.pop()
    cu.cuCtxSynchronize()
    drain_writer()


def random_calls():
    chance, cu, nvtx = random.Random(int(sys.argv[1])), Cuda().start(), fake_nvtx.Nvtx()
    kernels = [cu.kernel(f"kernel_{number}") for number in range(30)]
    streams = [0, cu.stream(), cu.stream(blocking=True)]
    memory, event, serial = cu.make("cuMemAlloc_v2", 1 << 20), cu.event(), iter(range(1, 10**6))

    def act(depth):
        choice = chance.randrange(100)
        if choice < 12 and depth < 5:
            nvtx.push(f"range {next(serial)}".encode())
            for _ in range(chance.randrange(10)):
                act(depth + 1)
            nvtx.pop()
        elif choice < 14:
            cu.cuCtxSynchronize()
        elif choice < 20:
            cu.cuEventRecord(event, chance.choice(streams))
        elif choice < 30:
            cu.cuMemsetD8Async(memory, 0, next(serial), chance.choice(streams))
        else:
            kernel, stream = chance.choice(kernels), chance.choice(streams)
            cu.launch(kernel, chance.randrange(40 * US), stream, blocks=next(serial))

    nvtx.push(b"all")
    while next(serial) < int(sys.argv[2]):
        act(0)
    nvtx.pop()
    cu.cuCtxSynchronize()
    drain_writer()


def facts(calls):
    """What does not depend on ids, or on how the threads took turns."""
    ranges = {row.id: row.name for row in calls if row.kind == "range"}
    columns = "kind", "api", "name", "symbol", "device", "stream", "grid", "bytes", "site"
    return [
        (*(getattr(row, column) for column in columns), ranges[row.range] if row.range else None)
        + (row.exec_ns is None, row.details.get("event"))
        for row in sorted(calls, key=lambda row: row.id)
    ]


class PartsCase(FakeCase):
    def settings(self, name="t.csv", **more):
        return {"SYNCPROF_OUTPUT": name, "SYNCPROF_KEEP": "1M"} | more

    def watched(self, **faults):
        """A disk that ends the program if the parts ever pass the cap."""
        preload = f"{self.environment()['LD_PRELOAD']} {PROGRAMS / 'libfaulty_disk.so'}"
        return {"LD_PRELOAD": preload, "DISK_MOST_IN_FOLDER": KEEP} | faults

    def names(self):
        return sorted(path.name for path in self.folder.iterdir() if ".csv" in path.name)

    def parts(self, pattern="t.part*"):
        parts = [read_trace(path) for path in sorted(self.folder.glob(pattern))]
        numbers = [int(part.meta["part"]) for part in parts]
        self.assertEqual(numbers, list(range(numbers[0], numbers[-1] + 1)))
        for number, part in zip(numbers, parts):
            self.assertIn(f".part{number:06}.csv", part.path.name)
        return parts

    def warnings(self, path):
        report = json.loads(self.execute(SYNCPROF, "report", "--format=json", path).stdout)
        return {each["kind"] for each in report["warnings"]}

    def assert_whole(self, parts):
        known = {}
        for part in parts:
            self.assertEqual(
                [part.meta[key] for key in OPENING], [parts[0].meta[key] for key in OPENING]
            )
            self.assertEqual(part.rows[-1].name, "end")
            self.assertEqual(int(part.meta["rows"]), sum(row.kind != "meta" for row in part.rows))
            self.assertEqual(part.meta.get("ending") == "next_part", part is not parts[-1])
            for key, row in definitions(part).items():
                self.assertEqual(known.setdefault(key, row), row)
            self.assertEqual(self.warnings(part.path) & DAMAGE, set())
        ids = [row.id for part in parts for row in part.rows]
        self.assertEqual(len(set(ids)), len(ids))


class Parts(PartsCase):
    def test_together_they_have_the_rows_of_one_file_and_each_is_whole(self):
        for seed, name, size in (1, "t.csv", 6000), (2, "t.csv", 5000), (3, "t.csv.gz", 25_000):
            with self.subTest(seed=seed):
                env = CONTEXTS | {"SYNCPROF_OUTPUT": "one.csv"}
                self.run_program(random_calls, seed, size, env=env)
                self.run_program(random_calls, seed, size, env=CONTEXTS | self.settings(name))
                parts = self.parts(name.replace(".", ".part*.", 1))
                self.assertEqual(parts[0].meta["part"], "1")
                self.assertGreater(len(parts), 2)
                self.assert_whole(parts)
                calls = [row for part in parts for row in part.calls]
                self.assertEqual(facts(calls), facts(read_trace(self.folder / "one.csv").calls))

                cuts = [int(part.meta["end"]) for part in parts[:-1]]
                self.assertEqual(
                    [windows(part) for part in parts],
                    [[pair] for pair in zip([0, *cuts], [*cuts, None])],
                )
                self.assert_ranges_are_known(parts)
                for part, end_ns in zip(parts, cuts):
                    self.assertLessEqual(max(row.start_ns for row in part.calls), end_ns + 10 * US)

    def assert_ranges_are_known(self, parts):
        """All but those that had closed in an earlier part, while their work was still queued."""
        closed = set()
        for part in parts:
            closed |= {row.id for row in part.find(kind="range")}
            pending = {int(row.details["of"]) for row in part.rows if row.kind == "pending"}
            self.assertLessEqual({row.range for row in part.calls} - {None}, closed | pending)

    def test_they_never_pass_the_cap_and_the_newest_are_kept(self):
        for name, count in ("t.csv", 15_000), ("u.csv.gz", 0):
            with self.subTest(name):
                for path in self.folder.glob("t.part*"):
                    path.unlink()
                env = self.settings(name) | self.watched()
                self.run_program(launches if count else noisy_ranges, count, env=env)
                pattern = name.replace(".", ".part*.", 1)
                parts = self.parts(pattern)
                self.assertGreater(int(parts[0].meta["part"]), 1)
                self.assert_whole(parts)
                size = sum(part.path.stat().st_size for part in parts)
                self.assertIn(size, range(KEEP * 3 // 4, KEEP))
                self.assertEqual(parts[-1].calls[-1].api, "cuCtxSynchronize")
                self.assertEqual(self.names(), [part.path.name for part in parts])
                self.assertIn(
                    f"the last {len(parts)} of its {parts[-1].meta['part']} parts\n"
                    f"syncprof: next: syncprof report {pattern}\n",
                    self.done.stderr,
                )

    def test_a_cut_with_work_queued_and_pending_is_no_damage(self):
        def program():
            cu = Cuda().start()
            kernel = cu.kernel()
            with writer_in_step(20 * MS):
                for number in range(1, 3001):
                    cu.launch(kernel, MS, blocks=number)
                cu.cuCtxSynchronize()

        self.run_program(program, env=self.settings())
        parts = self.parts()
        finished = {row.id for row in parts[0].calls}
        pending = {int(row.details["of"]) for row in parts[0].rows if row.kind == "pending"}
        self.assertGreater(len(pending - finished), 10)
        self.assert_whole(parts)
        self.assertEqual(self.warnings(self.folder) & DAMAGE, set())
        self.assertEqual(sum(len(part.find(kind="kernel")) for part in parts), 3000)

    def test_each_counts_only_its_own(self):
        self.run_program(launches, 5000, env=self.settings())
        for part in self.parts():
            self.assertEqual(int(part.meta["self_ns"]), sum(row.self_ns for row in part.calls))

    def test_one_part_alone_is_a_trace_with_no_window(self):
        self.run_program(launches, 10, env=self.settings())
        (part,) = self.parts()
        self.assertEqual(
            (windows(part), self.warnings(part.path) & (DAMAGE | {"window"})), ([], set())
        )

    def test_they_are_cut_between_windows_that_fit_in_one(self):
        def program():
            cu = Cuda().start()
            for _ in range(12):
                cu.cuProfilerStart()
                launch(400, cu)
                cu.cuProfilerStop()
                with writer_in_step():
                    sleep(50 * MS)

        self.run_program(program, env=self.settings(SYNCPROF_WINDOW="profiler"))
        parts = self.parts()
        self.assert_whole(parts)
        self.assertEqual([len(windows(part)) for part in parts], [2] * 6)
        self.assertEqual([len(part.find(kind="kernel")) for part in parts], [800] * 6)

    def test_a_window_that_does_not_fit_goes_on_at_the_same_time(self):
        def program():
            cu = launch(100)
            cu.cuProfilerStart()
            launch(3000, cu)
            cu.cuProfilerStop()
            launch(100, cu)

        self.run_program(program, env=self.settings(SYNCPROF_WINDOW="profiler"))
        spans = [span for part in self.parts() for span in windows(part)]
        self.assertEqual(len(spans), len(self.parts()))
        self.assertGreater(len(spans), 2)
        self.assertEqual([end for _, end in spans[:-1]], [start for start, _ in spans[1:]])
        self.assertTrue(spans[0][0] > 0 and spans[-1][1])

    def test_the_size_cap_counts_deleted_parts_too(self):
        self.run_program(launches, 20_000, env=self.settings(SYNCPROF_MAX_SIZE="1500K"))
        parts = self.parts()
        self.assert_whole(parts)
        self.assertIn("max_size_reached", parts[-1].meta)
        self.assertEqual(len(windows(parts[-1])), 1)
        self.assertIn(int(parts[-1].meta["part"]), range(9, 13))

    def test_none_is_begun_whose_opening_rows_would_pass_the_size_cap(self):
        long_word = "'" * 12_000
        for size in "165K", "185K":
            self.run_program(launches, 3000, long_word, env=self.settings(SYNCPROF_MAX_SIZE=size))
            parts = self.parts()
            self.assert_whole(parts)
            self.assertIn("max_size_reached", parts[-1].meta)

    def test_a_hang_is_still_shown_after_parts_of_empty_windows(self):
        def program():
            cu = Cuda().start()
            cu.cuProfilerStart()
            cu.launch(cu.kernel("stuck"), FOREVER, cu.stream())
            with writer_in_step(10 * MS):
                sleep(300 * MS)
                for _ in range(20):
                    for _ in range(200):
                        cu.cuProfilerStop()
                        cu.cuProfilerStart()
                    sleep(50 * MS)
            os.kill(os.getpid(), signal.SIGKILL)

        env = self.settings(SYNCPROF_WINDOW="profiler")
        self.run_program(program, env=env, status=-signal.SIGKILL)
        parts = self.parts()
        self.assertEqual([len(part.calls) for part in parts[1:3]], [0, 0])
        self.assertEqual([row.name for row in parts[-1].rows if row.kind == "pending"], ["stuck"])

    def test_the_newest_shows_a_hang_by_itself(self):
        def program():
            cu, nvtx = Cuda().start(), fake_nvtx.Nvtx()
            nvtx.push(b"outer")
            cu.launch(cu.kernel("stuck"), FOREVER, cu.stream())
            with writer_in_step(10 * MS):
                sleep(300 * MS)
                for number in range(4000):
                    nvtx.push(b"%0100d" % number)
                    nvtx.pop()
                sleep(300 * MS)
            os.kill(os.getpid(), signal.SIGKILL)

        self.run_program(program, env=self.settings(), status=-signal.SIGKILL)
        parts = self.parts()
        self.assertGreater(len(parts), 2)
        pending = sorted(row.name for row in parts[-1].rows if row.kind == "pending")
        self.assertEqual(pending, ["outer", "stuck"])
        definitions(parts[-1])

    def test_ranges_that_are_never_closed_do_not_crowd_the_calls_out(self):
        def program():
            cu, nvtx = Cuda().start(), fake_nvtx.Nvtx()
            for number in range(8000):
                nvtx.start(b"%0150d" % number)
            with writer_in_step(10 * MS):
                sleep(300 * MS)
                launch(2000, cu)
                sleep(300 * MS)
            print(len(list(Path().glob("t.part*"))), max(Path().glob("t.part*")).name[6:12])

        self.run_program(program, env=self.settings() | self.watched())
        self.assertLess(int(self.done.stdout.split()[1]), 20)
        self.assertEqual(self.parts()[-1].rows[-1].name, "end")

    def test_a_graph_too_large_for_the_cap_loses_only_its_nodes(self):
        def program():
            cu = Cuda().start()
            kernel, stream = cu.kernel(), cu.stream()
            graph = capture(
                cu, stream, lambda: [cu.launch(kernel, US, stream) for _ in range(2000)]
            )
            cu.cuGraphLaunch(graph, stream)
            cu.cuCtxSynchronize()

        cupti = PROGRAMS.parent / "fake" / "fake_cupti" / "libcupti.so.13"
        self.run_program(program, env=self.settings(SYNCPROF_TIMING="cupti", SYNCPROF_CUPTI=cupti))
        last = self.parts()[-1]
        self.assertEqual((len(last.find(kind="graph")), last.nodes), (1, []))
        self.assertIn("more nodes than SYNCPROF_KEEP", last.meta["lacks"])


class Mishaps(PartsCase):
    def test_a_part_that_cannot_be_made_ends_the_trace_and_the_loss_is_counted(self):
        def program():
            cu = launch(100)
            for name in "t.part000003.csv", "u.part000002.csv.gz":
                os.makedirs(name, exist_ok=True)
            launch(int(sys.argv[1]), cu)

        for name, count, made in ("t.csv", 4000, 2), ("u.csv.gz", 20_000, 1):
            with self.subTest(name):
                self.run_program(program, count, env=self.settings(name))
                self.assertRegex(self.done.stderr, r"cannot write .\.part\*\.csv.*: File exists")
                for folder in "t.part000003.csv", "u.part000002.csv.gz":
                    (self.folder / folder).rmdir()
                parts = self.parts(f"{name[0]}.part*")
                self.assertEqual((len(parts), parts[-1].meta["write_error"]), (made, "File exists"))
                self.assertNotIn("end", parts[-1].meta)
                known = sum(len(part.calls) + int(part.meta["dropped_rows"]) for part in parts)
                self.assertEqual(known, SETUP_CALLS + 2 + (100 + count) * 101 // 100)

    def test_a_part_that_the_user_has_taken_is_left_alone(self):
        def program():
            cu = launch(3000)
            while not os.path.exists("t.part000003.csv"):
                sleep(MS)
            os.rename("t.part000001.csv", "saved")
            Path("t.part000001.csv").write_text("mine")
            os.unlink("t.part000002.csv")
            launch(12_000, cu)

        self.run_program(program, env=self.settings())
        self.assertEqual((self.folder / "t.part000001.csv").read_text(), "mine")
        self.assertEqual(read_trace(self.folder / "saved").meta["part"], "1")
        (self.folder / "t.part000001.csv").unlink()
        self.assert_whole(self.parts())

    def test_rows_are_written_while_a_deletion_hangs(self):
        def program():
            nearly_fill_cap()
            Path("gate").touch()

        self.run_program(program, env=self.settings() | self.watched(DISK_UNLINK_AFTER="gate"))
        self.assertEqual(self.parts()[0].meta["part"], "2")

    def test_a_deletion_that_hangs_at_exit_leaves_the_trace_whole(self):
        env = self.settings() | self.watched(DISK_UNLINK_AFTER="never")
        self.run_program(nearly_fill_cap, env=env)
        self.assert_whole(self.parts())
        self.assertNotIn("cut short", self.done.stderr)

    def test_a_stream_has_no_parts(self):
        self.run_program(launches, 2000, env=self.settings("/dev/stdout"))
        self.assertIn("ignoring SYNCPROF_KEEP", self.done.stderr)
        self.assertEqual(self.done.stdout.count(",kernel,"), 2000)
        self.assertNotIn(",meta,,part,", self.done.stdout)

    def test_the_summary_names_them_for_a_shell(self):
        self.run_program(launches, 2000, env=self.settings("it's *.csv"))
        command = self.done.stderr.split("next: syncprof report ")[1]
        self.assertEqual(
            self.execute("sh", "-c", f"ls {command}").stdout.splitlines(), self.names()
        )
        self.assertGreater(len(self.names()), 1)


if __name__ == "__main__":
    main()
