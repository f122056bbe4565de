"""A name that ends in .gz: what zlib reads back, and the promises of a plain file."""

import ctypes
import os
import random
import subprocess
import sys
import zlib

from fake_case import FAKE, PROGRAMS
from fake_cuda import Cuda, sleep, writer_in_step
from harness import LIBRARY, MS, ROOT, US, Case, main
from test_parts import DAMAGE, SETUP_CALLS, PartsCase, facts, launch, launches, random_calls
from trace_files import members, read_trace

BUFFER = 256 << 10


def random_text(chance):
    """Runs of bytes from alphabets of every size, and copies from every distance."""
    text, length = bytearray(b"x"), int(2 ** chance.uniform(0, 18.5))
    alphabet = chance.randbytes(chance.choice([1, 2, 10, 1000])) + b"," * chance.randrange(3)
    while len(text) < length:
        size = int(2 ** chance.uniform(0, 10))
        distance = chance.choice([32768, 32769, 65536, int(2 ** chance.uniform(0, 17))])
        if distance <= len(text) and chance.randrange(3):
            text += (text[-distance:][:size] * (size // distance + 1))[:size]
        else:
            text += bytes(chance.choices(alphabet, k=size))
    return bytes(text)


class Compressor(Case):
    def pack(self, text, member_bytes=BUFFER):
        command = PROGRAMS / "pack", str(member_bytes)
        packed = subprocess.run(command, input=text, capture_output=True, check=True).stdout
        pieces = [text[at : at + member_bytes] for at in range(0, len(text), member_bytes)]
        self.assertTrue(members(packed) == (pieces, b""))
        return packed

    def test_random_texts_come_back(self):
        for seed in range(150):
            with self.subTest(seed):
                chance = random.Random(seed)
                self.pack(
                    random_text(chance), chance.choice([BUFFER, chance.randrange(50, BUFFER)])
                )

    def test_every_short_length(self):
        for length in range(1, 40):
            self.pack(b"1,kernel," * 20, length)

    def test_every_length_of_a_match(self):
        chance = random.Random(1)
        pieces = (b"," + chance.randbytes(length) for length in range(600))
        self.pack(b"".join(2 * piece + chance.randbytes(3) for piece in pieces))

    def test_counts_that_would_make_codes_too_long(self):
        counts = [1, 2]
        while sum(counts) < BUFFER // 4:
            counts.append(counts[-1] + counts[-2])
        chance = random.Random(1)
        rare = [byte for byte, count in enumerate(counts) for _ in range(count)]
        chance.shuffle(rare)
        # The bytes between them keep matches away.
        text = bytes(each for byte in rare for each in (byte, chance.randrange(128, 256)))
        self.assertLess(len(self.pack(text)), len(text))

    def test_noise_grows_only_by_its_frames(self):
        self.assertEqual(len(self.pack(random.Random(1).randbytes(BUFFER))), BUFFER + 18 + 5 * 5)

    def test_real_traces_shrink_as_under_zlibs_fastest_level(self):
        for name in "pytorch_q3_tiny_launches.csv", "q3_tiny_launches.csv":
            text = (ROOT / "samples" / "traces" / name).read_bytes()
            self.assertLess(len(self.pack(text)), 1.05 * len(zlib.compress(text, 1)))


class CompressedTraces(PartsCase):
    GZIP = {"SYNCPROF_OUTPUT": "t.csv.gz"}

    def trace(self):
        path = self.folder / "t.csv.gz"
        self.execute("gzip", "--test", path)
        return read_trace(path)

    def test_it_has_the_rows_of_a_plain_one(self):
        for name in "t.csv", "t.csv.gz":
            self.run_program(random_calls, 1, 3000, env={"SYNCPROF_OUTPUT": name})
        plain, trace = read_trace(self.folder / "t.csv"), self.trace()
        self.assertEqual(facts(trace.calls), facts(plain.calls))
        self.assertLess(trace.path.stat().st_size, plain.path.stat().st_size / 3)
        self.assertEqual(self.warnings(trace.path) & DAMAGE, set())

    def test_a_row_longer_than_a_member(self):
        def program():
            cu = Cuda()
            cu.cuInit(0)
            cu.make("cuDevicePrimaryCtxRetain", 0)
            cu.launch(b"long" * 150_000, US)

        # To that driver, a kernel's handle is its name.
        env = {"LD_PRELOAD": LIBRARY, "LD_LIBRARY_PATH": FAKE / "instant_driver"}
        self.run_program(program, env=self.GZIP | env)
        texts, rest = members((self.folder / "t.csv.gz").read_bytes())
        self.assertEqual((b"".join(texts).count(b"," + b"long" * 150_000 + b"\n"), rest), (1, b""))

    def test_a_full_disk(self):
        for room in 8192, 30_000, 30_001, 60_000:
            with self.subTest(room):
                self.run_program(launches, 8000, env=self.GZIP | self.watched(DISK_BYTES=room))
                trace = self.trace()
                self.assertEqual(trace.meta["write_error"], "No space left on device")
                made = SETUP_CALLS + 8000 + 80
                self.assertEqual(len(trace.calls) + int(trace.meta["dropped_rows"]), made)
                self.assertIn(trace.path.stat().st_size, range(room - 25_000, room + 1))

    def test_the_size_cap_is_on_the_file_as_it_is(self):
        self.run_program(launches, 20_000, env=self.GZIP | {"SYNCPROF_MAX_SIZE": "128K"})
        trace = self.trace()
        self.assertIn(trace.path.stat().st_size, range(90 << 10, 128 << 10))
        self.assertIn("max_size_reached", trace.meta)
        self.assertEqual(trace.rows[-1].name, "end")

    def test_an_exec_that_fails_a_fork_and_an_exec(self):
        def program():
            cu = launch(1500)
            if sys.argv[-1] == "after":
                return
            ctypes.CDLL(None).execv(b"/absent", (ctypes.c_char_p * 2)(b"x"))
            if not (child := os.fork()):
                os._exit(0)
            os.waitpid(child, 0)
            launch(1500, cu)
            os.execv(sys.executable, [sys.executable, *sys.argv, "after"])

        for before, keep in ("t.csv.gz", 0), ("u.csv", "1M"), ("v.csv.gz", "1M"):
            with self.subTest(before):
                self.run_program(program, env={"SYNCPROF_OUTPUT": before, "SYNCPROF_KEEP": keep})
                traces = [read_trace(path) for path in sorted(self.folder.glob(before[0] + ".*"))]
                kernels, endings = {False: 0, True: 0}, []
                for trace in traces:
                    self.assertEqual([row.name for row in trace.rows].count("end"), 1)
                    kernels[trace.meta["command"].endswith("after")] += len(
                        trace.find(kind="kernel")
                    )
                    endings.append(trace.meta.get("ending", ""))
                self.assertEqual(kernels, {False: 3000, True: 1500})
                self.assertEqual([each for each in endings if each != "next_part"], ["", "exec"])

    def test_a_reader_can_follow_it_member_by_member(self):
        def program():
            cu = launch(100)
            for _ in range(2):
                with writer_in_step():
                    sleep(100 * MS)
                print(os.stat("t.csv.gz").st_size)
                launch(100, cu)

        self.run_program(program, env=self.GZIP)
        start, end = map(int, self.done.stdout.split())
        texts, rest = members((self.folder / "t.csv.gz").read_bytes()[start:end])
        self.assertEqual((b"".join(texts).count(b",kernel,"), rest), (100, b""))


if __name__ == "__main__":
    main()
