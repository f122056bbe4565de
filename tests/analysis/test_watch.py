"""`syncprof watch` says of a growing trace what holds now, and keeps up with its files."""

import calendar
import gzip
import json
import os
import random
import resource
import socket
import subprocess
import sys
import time
from pathlib import Path

from harness import MS, ROOT, SYNCPROF, main, skip_under
from ranks import rank_rows
from synthetic import as_csv, meta
from watch_case import BURSTS, HEADER, ORIGIN_MS, SECOND, Loop, WatchCase, opening, text_of

NCCL = Path(__file__).with_name("nccl_h200")


def kinds(update):
    return [warning["kind"] for warning in update["warnings"]]


class Present(WatchCase):
    def test_from_no_trace_to_the_end(self):
        watcher, loop = self.watch(), Loop()
        self.assertIn("Waiting for a trace", watcher.until(state="waiting")["message"])
        self.append(opening() + loop.news())
        self.assertIsNone(watcher.until(state="starting")["verdict"])

        self.append(loop.steps(100))
        update = watcher.until_time(loop, state="running")
        self.assert_step(update, 10 * MS)
        self.assertEqual(update["verdict"]["kind"], "gpu-bound")
        self.assertGreater(update["gpu_percent"], 99)

        # Most steps are still of the first kind, but those are past.
        self.append(loop.steps(500) + loop.steps(120, sleep_ns=90 * MS))
        update = watcher.until_time(loop, state="running")
        self.assert_step(update, 100 * MS)
        self.assertEqual(update["verdict"]["kind"], "host-bound")
        self.assertAlmostEqual(update["gpu_percent"], 10, delta=0.2)
        found = update["finding"]
        self.assertEqual(
            (found["kind"], found["cause"], found["site"]), ("host_gap", "sleep", "train.py:20")
        )

        self.append(loop.end())
        self.assert_step(watcher.ends(), 100 * MS)
        self.assertEqual([u["warnings"] for u in watcher.updates if u["warnings"]], [])

    def test_a_short_real_trace_gets_the_reports_answer(self):
        paths = [*(ROOT / "samples" / "traces").glob("q[345]*.csv"), NCCL / "ddp4_turns"]
        self.assertGreaterEqual(len(paths), 4)
        for path in paths:
            with self.subTest(path.name):
                report = json.loads(self.execute(SYNCPROF, "report", "--format=json", path).stdout)
                update = self.once(path)
                self.assertEqual(update["verdict"]["kind"], report["verdict"]["kind"])
                self.assertEqual(update["step_ns"], report["verdict"]["step_ns"])
                top = [(f["kind"], f["site"]) for f in report["findings"][:1]]
                self.assertEqual([(f["kind"], f["site"]) for f in [update["finding"]] if f], top)

    def test_a_file_may_be_cut_at_any_byte(self):
        loop, rng = Loop(), random.Random(21)
        command = 'python -c "a, b\n1,meta,,end,,7,,,,,,,,,,,,,,,,,,5\n"'
        pieces = [opening(command=command), *(loop.steps(10, kernel='a,"b"\n') for _ in range(4))]
        pieces.append(loop.end())
        for name, pack in ("t.csv", bytes), ("t.csv.gz", gzip.compress):
            with self.subTest(name):
                data = b"".join(pack(piece.encode()) for piece in pieces)
                watcher, written = self.watch(name), 0
                for cut in sorted([1, 2, 30, *rng.sample(range(len(data)), 12), len(data) - 1]):
                    self.append(data[written:cut], name)
                    written = cut
                    done = self.execute(SYNCPROF, "watch", "--once", name, status=None)
                    self.assertNotIn("warning", done.stdout)
                    self.assertIn(done.stderr, ("", f"syncprof: {name}: there is no trace yet\n"))
                self.append(data[written:], name)
                last = watcher.ends()
                self.assertEqual((last["steps"], last["warnings"]), (40, []))

    def test_a_loop_inside_long_steps_does_not_pass_for_them(self):
        loop = Loop()
        for _ in range(8):
            loop.program.launch("embed", MS, 5)
            for _ in range(12):
                loop.program.launch("attention", 500 * MS, 6)
                loop.program.launch("mlp", 500 * MS, 7)
            loop.program.launch("adam", MS, 8)
            loop.program.item(9)
        self.append(opening() + loop.news())
        self.assert_step(self.once(), 12 * SECOND)

    def test_damage_is_told_and_passed_over(self):
        for name, damage in ("t.csv", b"1,kernel,oops\n"), ("t.csv.gz", b"no gzip"):
            with self.subTest(name):
                loop = Loop()
                self.append(opening() + loop.steps(50), name)
                self.append(damage, name)
                self.append(loop.steps(150, gpu_ns=20 * MS), name)
                update = self.once(name)
                self.assert_step(update, 20 * MS)
                self.assertEqual(kinds(update), ["unreadable"])

    def test_only_rows_that_were_dropped_lately_are_a_warning(self):
        loop = Loop()
        self.append(opening() + loop.steps(20) + text_of([meta("dropped_rows", 5)]))
        self.assertEqual(kinds(self.once()), ["dropped_rows"])
        self.append(loop.steps(200, gpu_ns=100 * MS))
        self.assertEqual(kinds(self.once()), [])


class Slowdowns(WatchCase):
    def assert_slowdown(self, update, minute):
        found = update["slowdown"]
        self.assertEqual((found["cause"], found["site"]), ("sleep", "train.py:20"))
        self.assertAlmostEqual(found["before_ns"], 10 * MS, delta=MS / 5)
        self.assertAlmostEqual(found["after_ns"], 40 * MS, delta=MS / 5)
        self.assertEqual((found["unix_ms"] - ORIGIN_MS) // 60_000, minute)
        self.assertIn(f"between 03:{minute - 1:02}:00 and 03:{minute:02}:00", found["message"])

    def test_found_in_its_first_burst_and_kept_when_its_parts_are_gone(self):
        watcher, loop = self.watch("t.csv.gz"), Loop()
        for minute in range(1, 21):
            name = f"t.part{minute:06}.csv.gz"
            burst = loop.burst(minute, sleep_ns=30 * MS * (minute >= 5))
            stacks = text_of(loop.program.stacks.rows)
            rows = opening(**BURSTS, keep=1 << 20, part=minute) + stacks + burst
            self.append(rows + loop.end("next_part"), name)
            (self.folder / f"t.part{minute - 2:06}.csv.gz").unlink(missing_ok=True)
            self.age(1, name)
            update = watcher.until_time(loop, state="running")
            self.assertEqual((update["warnings"], update["hang"]), ([], None))
            self.assertEqual(update["next_burst_unix_ms"] % 60_000, 0)
            self.assertEqual(
                update["verdict"]["kind"], "host-bound" if minute >= 5 else "gpu-bound"
            )
            if minute < 5:
                self.assertIsNone(update["slowdown"])
            else:
                self.assert_slowdown(update, 5)

    def test_one_from_before_the_watch_began_and_its_end(self):
        loop = Loop()
        self.append(opening(**BURSTS))
        for minute in range(1, 41):
            self.append(loop.burst(minute, sleep_ns=30 * MS * (minute >= 15)))
        self.assert_slowdown(self.once(), 15)
        self.assertIsNone(self.once()["slowdown"]["ended_unix_ms"])
        for minute in range(41, 56):
            self.append(loop.burst(minute))
        update = self.once()
        self.assert_slowdown(update, 15)
        self.assertEqual((update["slowdown"]["ended_unix_ms"] - ORIGIN_MS) // 60_000, 41)

    def test_without_bursts(self):
        loop = Loop()
        self.append(opening() + loop.steps(600, gpu_ns=100 * MS))
        self.assertIsNone(self.once()["slowdown"])
        self.append(loop.steps(800, gpu_ns=200 * MS))
        found = self.once()["slowdown"]
        self.assertIn("`layer`", found["message"])
        self.assertLessEqual(found["earliest_unix_ms"] - ORIGIN_MS, 60_100)
        self.assertIn(found["unix_ms"] - ORIGIN_MS, range(60_000, 70_000))

    def test_a_burst_under_way_or_of_the_ending_does_not_stand_for_the_job(self):
        loop = Loop()
        self.append(opening(**BURSTS) + loop.burst(1) + loop.burst(2))
        loop.program.now_ns = 180 * SECOND
        loop.program.copy("DtoH", 1 << 30, 40)
        self.append(text_of([meta("window_open", 180 * SECOND)]) + loop.news())
        update = self.once()
        self.assert_step(update, 10 * MS)
        self.assertIn("A burst is being recorded", update["message"])
        self.append(loop.end())
        self.assert_step(self.once(), 10 * MS)

    def test_bursts_of_two_steps_are_not_taken_for_their_layers(self):
        loop = Loop()
        program = loop.program
        while program.now_ns < 50 * SECOND:
            program.launch("embed", MS, 5)
            for layer in ("forward", "backward"):
                for _ in range(12):
                    program.launch(f"{layer}_attention", 17 * MS, 6)
                    program.launch(f"{layer}_mlp", 17 * MS, 7)
                program.launch(f"after_{layer}", MS, 8)
            program.item(9)
        self.append(opening(duration_ns=2 * SECOND, every_ns=10 * SECOND))
        for start in range(3 * SECOND, 50 * SECOND, 10 * SECOND):
            rows = [row for row in program.calls if 0 <= row["start_ns"] - start < 2 * SECOND]
            edges = meta("window_open", start), meta("window_close", start + 2 * SECOND)
            self.append(text_of([edges[0], *rows, edges[1]]))
        self.assert_step(self.once(), 819 * MS)


class Hangs(WatchCase):
    def sleeper(self):
        """A process that stands for the job's, and the facts by which a trace names it."""
        process = subprocess.Popen([sys.executable, "-Sc", "input()"], stdin=subprocess.PIPE)
        self.addCleanup(lambda: (process.kill(), process.communicate()))
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[19]
        return process, {"pid": process.pid, "process_start": ticks, "host": socket.gethostname()}

    def test_a_hang_that_passes_and_then_a_death(self):
        (process, facts), loop = self.sleeper(), Loop()
        self.append(opening(**facts) + loop.steps(30) + loop.stuck())
        patient = self.once("--hang-after=1h")
        self.assertEqual((patient["state"], patient["warnings"]), ("running", []))
        self.assertNotIn("stuck", patient["verdict"]["message"])

        self.age(100)
        watcher = self.watch(hang_after="90s")
        update = watcher.until(state="hung")
        self.assertEqual(
            update["hang"]["where"],
            "It is in `cudaDeviceSynchronize` at train.py:31, and its GPU has not finished `spin` "
            "at train.py:30.",
        )
        self.assertGreaterEqual(update["hang"]["time_ns"], 99 * SECOND)
        self.assertNotIn("killed", update["message"])
        self.assert_step(update, 10 * MS)
        self.assertEqual(self.once(status=1)["state"], "hung")

        self.append(loop.steps(30))
        self.assertIsNone(watcher.until(state="running")["hang"])
        process.kill()
        self.assertIn("killed or crashed", watcher.ends("died", status=1)["message"])

    def test_a_process_that_cannot_be_seen_is_not_said_to_be_dead_or_alive(self):
        loop = Loop()
        self.append(opening() + loop.steps(30) + loop.stuck())
        self.age(100)
        update = self.once(status=1)
        self.assertEqual(update["state"], "hung")
        self.assertIn("may have been killed", update["message"])

    def test_a_pid_that_another_process_has_now_is_dead_once_its_trace_is_silent(self):
        facts = self.sleeper()[1] | {"process_start": 1}
        self.append(opening(**facts, **BURSTS) + Loop().burst(1))
        self.age(30)
        self.assertEqual(self.once()["state"], "running")
        self.age(100)
        self.assertEqual(self.once(status=1)["state"], "died")

    def test_a_host_that_gives_no_work(self):
        loop = Loop()
        self.append(opening(**self.sleeper()[1]) + loop.steps(30))
        loop.program.pause("lock", 30 * SECOND, 44)
        self.append(loop.news())
        update = self.once()
        self.assertEqual(update["state"], "idle")
        self.assertRegex(
            update["message"], r"No GPU work for \d\d s. It was last seen at train.py:44"
        )

    def test_a_shut_window_is_no_hang_but_empty_bursts_are_told(self):
        loop = Loop()
        self.append(opening(**self.sleeper()[1], **BURSTS) + loop.burst(1))
        self.age(55)
        update = self.once()
        self.assertEqual(update["state"], "running")
        self.assertIn("The next burst is due in", update["message"])
        self.append(loop.burst(2, 0) + loop.burst(3, 0))
        self.assertIn("No GPU work in the last 2 bursts", self.once()["message"])

    def test_no_burst_is_due_within_the_delay(self):
        began = time.gmtime()
        origin = time.strftime("%Y-%m-%dT%H:%M:%S.000000000Z", began)
        self.append(opening(**BURSTS, delay_ns=3600 * SECOND, origin=origin))
        due_s = self.once()["next_burst_unix_ms"] // 1000
        self.assertEqual(due_s, (calendar.timegm(began) + 3660) // 60 * 60)

    def test_a_call_that_stays_pending_while_later_bursts_work_is_no_hang(self):
        loop = Loop()
        self.append(opening(**self.sleeper()[1], **BURSTS) + loop.burst(1))
        loop.program.now_ns -= 10 * MS
        self.append(loop.stuck())
        self.age(55)
        self.assertEqual(self.once(status=1)["state"], "hung")
        loop.news()
        self.append(loop.burst(2))
        self.age(55)
        self.assertEqual(self.once()["state"], "running")

    def test_the_rank_that_a_real_job_waits_for(self):
        for path in (NCCL / "fsdp4_stuck").iterdir():
            self.append(path.read_bytes(), path.name)
            self.age(100, path.name)
        update = self.once(status=1)
        self.assertIn(
            "Ranks 0, 1 and 2 wait in all_reduce of 4 B at nccl_job.py:59 (seq 91), which rank 3 "
            "has not reached.",
            update["hang"]["where"],
        )
        self.assertEqual([rank["state"] for rank in update["ranks"]], [*["hung"] * 3, "idle"])


class Files(WatchCase):
    def test_ranks_that_start_late_and_their_straggler(self):
        traces = [rank_rows(rank, 3, slow=1, by="nccl") for rank in range(3)]
        watcher = self.watch("job")
        self.append(as_csv(traces[0][:-1]), "job/0.csv")
        update = watcher.until(state="running")
        self.assertEqual(update["warnings"][0]["message"], "2 of the 3 ranks have no trace here")
        for rank in 1, 2:
            self.append(as_csv(traces[rank][:-1]), f"job/{rank}.csv")
        update = watcher.until(
            lambda update: len(update["ranks"]) == 3 and update["ranks"][2]["role"]
        )
        self.assertEqual([r["role"] for r in update["ranks"]], ["worker", "straggler", "worker"])
        self.assertEqual((update["finding"]["kind"], update["finding"]["rank"]), ("straggler", 1))
        self.assertEqual(update["warnings"], [])
        for rank in range(3):
            self.append(text_of(traces[rank][-1:]), f"job/{rank}.csv")
            watcher.until(lambda update, rank=rank: update["ranks"][rank]["state"] == "ended")
        self.assertEqual(watcher.process.wait(60), 0)

    def test_ranks_in_bursts_whose_clocks_began_apart(self):
        """Rank 1 falls behind in the fifth burst, and the others wait in their collective."""
        for rank in range(3):
            loop, name, late_ns = Loop(), f"{rank}.csv", rank * 7 * SECOND
            origin = f"2026-01-01T03:00:{rank * 7:02}.000000000Z"
            self.append(opening(**BURSTS, rank=rank, ranks=3, pid=rank + 7, origin=origin), name)
            program = loop.program
            for minute in range(1, 7):
                program.now_ns = opened_ns = minute * 60 * SECOND - late_ns
                for step in range(1, 21):
                    if minute >= 5 and rank == 1:
                        program.pause("sleep", 30 * MS, 20)
                    program.launch("layer", 8 * MS, 22)
                    together_ns = opened_ns + step * (40 if minute >= 5 else 10) * MS
                    program.launch(
                        "ncclDevKernel_AllReduce", together_ns - program.idle_at_ns(), 23
                    )
                    program.calls[-1]["detail"] = (
                        f"collective=all_reduce comm=c seq={minute * 999 + step}"
                    )
                    program.synchronize(24)
                edges = meta("window_open", opened_ns), meta("window_close", program.now_ns)
                self.append(text_of(edges[:1]) + loop.news() + text_of(edges[1:]), name)
        update = self.once()
        self.assert_step(update, 40 * MS)
        self.assertEqual(update["verdict"]["kind"], "straggler-bound")
        self.assertEqual([r["role"] for r in update["ranks"]], ["worker", "straggler", "worker"])
        self.assertEqual([r["waiting_percent"] > 70 for r in update["ranks"]], [True, False, True])
        self.assertEqual((update["slowdown"]["rank"], update["slowdown"]["cause"]), (1, "sleep"))
        self.assertEqual((update["slowdown"]["unix_ms"] - ORIGIN_MS) // 60_000, 5)

    def test_a_rerun_that_writes_the_same_file(self):
        self.append(opening() + Loop().steps(30))
        watcher = self.watch()
        self.assert_step(watcher.until(state="running"), 10 * MS)
        again = opening(job="j2", origin="2026-01-01T04:00:00.000000000Z")
        with open(self.folder / "t.csv", "r+") as file:
            file.write(again + Loop().steps(60, gpu_ns=30 * MS))
        update = watcher.until(lambda update: (update["steps"] or 0) > 50)
        self.assert_step(update, 30 * MS)
        self.assertEqual((len(update["ranks"]), update["warnings"]), (1, []))

    def test_of_several_runs_the_one_that_goes_on(self):
        loop = Loop()
        later = opening(job="j2", origin="2026-01-01T04:00:00.000000000Z")
        self.append(later + loop.steps(30, gpu_ns=30 * MS) + loop.end(), "deep/er/ended.csv")
        self.age(3600, "deep/er/ended.csv")
        self.append("a,b\n1,2\n", "table.csv")
        self.assert_step(self.once(), 30 * MS)
        self.append(opening() + Loop().steps(30))
        update = self.once()
        self.assertEqual([rank["path"] for rank in update["ranks"]], ["t.csv"])
        self.assertEqual(update["warnings"], [])

    def test_a_file_that_grows_while_it_is_read(self):
        loop = Loop()
        self.append(opening() + loop.steps(2000, gpu_ns=100 * MS))
        watcher = self.watch()
        while watcher.lines.qsize() < 3 and watcher.process.poll() is None:
            self.append(loop.steps(1, gpu_ns=100 * MS))
            time.sleep(0.002)
        self.append(loop.end())
        watcher.ends()
        self.assertEqual({update["state"] for update in watcher.updates}, {"running", "ended"})
        times_ms = [update["to_unix_ms"] for update in watcher.updates]
        self.assertEqual(times_ms, sorted(times_ms))
        self.assertGreater(times_ms[0] - ORIGIN_MS, 199_000)

    def test_steps_run_on_across_parts(self):
        watcher, loop = self.watch("t.part000001.csv"), Loop()
        for part in 1, 2, 3:
            rows = opening(part=part) + text_of(
                [meta("window_open", loop.program.now_ns * (part > 1))]
            )
            rows += loop.steps(30) + text_of([meta("window_close", loop.program.now_ns)])
            self.append(rows + loop.end("next_part" * (part < 3)), f"t.part{part:06}.csv")
        last = watcher.ends()
        self.assertEqual((last["steps"], last["warnings"]), (90, []))
        as_reports_name_them = self.watch("t.part000003.csv#1").ends()
        self.assertEqual(as_reports_name_them["state"], "ended")

    @skip_under("address thread", "it reads half a gigabyte first")
    def test_the_end_of_a_huge_trace_is_reached_in_bounded_memory(self):
        loop = Loop()
        self.append(opening() + loop.steps(100))
        # A hole stands for the middle. It is no row, so it is left out whether read or skipped.
        os.truncate(self.folder / "t.csv", 40 << 30)
        loop.program.now_ns += 3600 * SECOND
        self.append("\n" + loop.steps(500, gpu_ns=30 * MS))

        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))

        done = self.execute(SYNCPROF, "watch", "--once", "--format=json", preexec_fn=limit)
        update = json.loads(done.stdout)
        self.assert_step(update, 30 * MS)
        self.assertRegex(
            update["warnings"][-1]["message"], r"^39\.\d GiB of earlier rows were skip"
        )

    def test_packed_bursts_are_skipped_through_in_one_file_or_in_parts(self):
        filler = gzip.compress(text_of([meta("padding", "x" * 100_000)] * 100).encode())
        for names in ["t.csv.gz"] * 3, [f"t.part00000{part}.csv.gz" for part in (1, 2, 3)]:
            with self.subTest(names[0]):
                loop, folder = Loop(), str(len(set(names)))
                for part, name in enumerate(f"{folder}/{name}" for name in names):
                    is_part = ".part" in name
                    if is_part or not part:
                        self.append(opening(**BURSTS, part=part + 1 if is_part else None), name)
                    if part == 1:
                        self.append(filler * 200, name)
                    for minute in range(1 + 10 * part, 5 + 10 * part) if part != 1 else ():
                        self.append(loop.burst(minute, 100, gpu_ns=(10 + 10 * part) * MS), name)
                    if is_part or part == 2:
                        self.append(loop.end("next_part" * (part < 2)), name)
                update = self.once(folder)
                self.assertEqual((update["state"], kinds(update)), ("ended", ["skipped"]))
                self.assert_step(update, 30 * MS)
                found = update["slowdown"]
                self.assertIn((found["earliest_unix_ms"] - ORIGIN_MS) // 60_000, (3, 4))
                self.assertGreaterEqual((found["unix_ms"] - ORIGIN_MS) // 60_000, 21)

    def test_a_rank_that_ends_before_its_launcher(self):
        loop = Loop()
        self.append(opening(rank=0, ranks=1) + loop.steps(30), "rank.csv")
        self.append(opening(pid=6) + Loop().news(), "launcher.csv")
        self.assertEqual([rank["path"] for rank in self.once()["ranks"]], ["rank.csv"])
        self.append(loop.end(), "rank.csv")
        self.assertIn("no process that is left has given the GPU work", self.once()["message"])
        self.append(text_of([meta("write_error", "No space left on device")]), "launcher.csv")
        update = self.once()
        self.assertEqual((update["state"], kinds(update)), ("cut_short", ["cut_short"]))
        self.assert_step(update, 10 * MS)

    def test_bad_input(self):
        self.append("a,b\n1,2\n", "table.csv")
        self.append(HEADER)
        os.mkfifo(self.folder / "pipe")
        for arguments, cause in (
            (["table.csv"], "table.csv: this is not a trace as the library writes one"),
            (["pipe"], "pipe: only a file or a folder can be watched"),
            (["-"], "only a file or a folder can be watched"),
            (["--once"], "there is no trace yet"),
            (["--interval=5"], "--interval takes a time"),
            (["--hang-after=0"], "--hang-after takes a time"),
            (["--format=csv"], "--format takes text or json, not 'csv'"),
        ):
            done = self.execute(SYNCPROF, "watch", *arguments, status=2)
            self.assertIn(cause, done.stderr)
            self.assertEqual(done.stdout, "")


if __name__ == "__main__":
    main()
