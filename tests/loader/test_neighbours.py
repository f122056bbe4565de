"""The preload beside allocators, sanitizers and other interposers, in either order."""

import os
from pathlib import Path

from harness import LIBRARY, ROOT, SYNCPROF, main
from loader_case import (
    CLOCK,
    PROGRAMS,
    SOURCES,
    LoaderCase,
    fake_case,
    needs_plain_library,
    preloads,
)

PROGRAM = PROGRAMS / "three_routes"
# Each of its allocations has a size of its own.
EVERY_ROUTE = [1, 2, 3, 4]
RESOLVED = 2
OUTPUT = "0 0 0 done\n"


def find_jemalloc():
    roots = Path("/usr"), ROOT / ".deps" / "root" / "usr"
    patterns = "lib*/libjemalloc.so.2", "lib/*/libjemalloc.so.2"
    return next((path for root in roots for p in patterns for path in root.glob(p)), None)


class NeighbourCase(LoaderCase):
    def check(self, command, libraries, output=OUTPUT, traced=EVERY_ROUTE, **env):
        for clocks in 0, 1:
            with self.subTest(preloads=[Path(name).name for name in libraries], clocks=clocks):
                settings = preloads(*libraries) | {"SYNCPROF_CLOCKS": clocks} | env
                done = self.done = self.execute(
                    *command, env=self.environment(settings), timeout=30
                )
                sizes = [row.bytes for row in self.take_trace().find(api="cuMemAlloc")]
                self.assertEqual((done.stdout[: len(output)], sizes), (output, traced))


class Alone(NeighbourCase):
    def test_every_route_and_both_versions_of_dlsym(self):
        self.check([PROGRAM], [LIBRARY, CLOCK])


@needs_plain_library
class Allocators(NeighbourCase):
    def test_jemalloc(self):
        jemalloc = find_jemalloc()
        if not jemalloc:
            self.skipTest("tests/run.sh could not fetch jemalloc")
        for order in (LIBRARY, jemalloc), (jemalloc, LIBRARY):
            self.check([PROGRAM], [*order, CLOCK], MALLOC_CONF="stats_print:true")
            self.assertIn("End jemalloc statistics", self.done.stderr)
            self.check([PROGRAM], [*order, CLOCK], MALLOC_CONF="background_thread:true")

    def test_one_that_looks_symbols_up_before_any_constructor(self):
        allocator = PROGRAMS / "libearly_allocator.so"
        for order in (LIBRARY, CLOCK, allocator), (allocator, LIBRARY, CLOCK):
            self.check([PROGRAM], order, "allocator " + OUTPUT)


@needs_plain_library
class AddressSanitizer(NeighbourCase):
    """Its leak check is on, and any leak changes the exit status."""

    def environment(self, env=None):
        options = f"suppressions={SOURCES.parent}/fake_leaks.supp:print_suppressions=0"
        return super().environment({"LSAN_OPTIONS": options, "ASAN_OPTIONS": ""} | (env or {}))

    def build(self, *flags):
        driver = fake_case.FAKE / "fake_driver" / "libcuda.so.1"
        includes = f"-I{ROOT}", f"-I{os.environ['CUDA_INCLUDE_DIR']}", "-D_GNU_SOURCE"
        source = SOURCES / "three_routes.c"
        self.execute("gcc", "-fsanitize=address", *flags, *includes, source, driver, "-ldl")
        return self.folder / "a.out"

    def check_under_run(self, program, *libraries):
        self.check([SYNCPROF, "run", program], [*libraries, CLOCK])
        env = self.environment(preloads(*libraries, CLOCK))
        done = self.execute(SYNCPROF, "run", program, "misuse memory", env=env, status=1)
        self.assertIn("heap-use-after-free", done.stderr)

    def runtime(self):
        return self.execute("gcc", "-print-file-name=libasan.so").stdout.strip()

    def test_static(self):
        program = self.build("-static-libasan")
        self.check([program], [LIBRARY, CLOCK])
        self.check_under_run(program)

    def test_shared(self):
        program = self.build()
        self.check([program], [self.runtime(), LIBRARY, CLOCK])
        self.check_under_run(program)

    def test_run_puts_a_preloaded_runtime_first(self):
        # The command, which is not sanitized, has it preloaded too.
        self.check_under_run(self.build(), self.runtime())

    def test_a_runtime_that_started_under_the_locales_lock(self):
        self.check([PROGRAM], [self.runtime(), LIBRARY, CLOCK, PROGRAMS / "libearly_locale.so"])

    def test_no_kind_of_call_leaves_a_leak(self):
        env = preloads(self.runtime(), LIBRARY, CLOCK) | {"SYNCPROF_CLOCKS": 1}
        self.execute(PROGRAMS / "observer", 0, env=self.environment(env))
        self.execute(fake_case.PROGRAMS / "linked_program", env=self.environment(env), status=7)


@needs_plain_library  # a sanitizer calls their dlsym before instrumented code can run
class Interposers(NeighbourCase):
    def test_one_that_asks_the_next_dlsym(self):
        other = PROGRAMS / "libchained_interposer.so"
        for order in (LIBRARY, other), (other, LIBRARY):
            self.check([PROGRAM], [*order, CLOCK], "0 chained 0 chained 0 chained done\n")

    def test_one_that_goes_straight_to_glibc_and_the_driver(self):
        other = fake_case.PROGRAMS / "libother_interposer.so"
        self.check([PROGRAM], [LIBRARY, other, CLOCK])
        # Ahead of us it hides the calls that it takes, so `run` puts it behind.
        self.check([PROGRAM], [other, LIBRARY, CLOCK], traced=[RESOLVED])
        self.check([SYNCPROF, "run", PROGRAM], [other, LIBRARY, CLOCK])


if __name__ == "__main__":
    main()
