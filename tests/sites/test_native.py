"""Native sites, from the stack of a running program to the line that the report gives."""

import fcntl
import gzip
import os
import resource
import shutil
import unittest
from collections import namedtuple

from harness import LIBRARY, Trace, main, needs_extra, skip_under
from site_case import FAKE, PROGRAMS, SOURCES, SiteCase, meta_rows, pythons

Source = namedtuple("Source", "label function path line in_library")
NVCC = shutil.which("nvcc", path=f"{os.environ.get('CUDA_INCLUDE_DIR')}/../bin") or shutil.which(
    "nvcc"
)
CUDART = [PROGRAMS / "libstatic_cudart.a", FAKE / "fake_driver" / "libcuda.so"]

# SYNC makes a call and prints its line.
HEAD = """\
#include <stdio.h>
int cudaDeviceSynchronize(void);
#define SYNC (cudaDeviceSynchronize(), printf("%d\\n", __LINE__))
#define APART __attribute__((noinline))
"""
PROGRAM = """
APART void step(int depth) {
    volatile char *room = __builtin_alloca(16 + depth * 48);
    SYNC;
    *room = 0;
    if (depth) step(depth - 1), step(depth - 1);
}
int main(void) {
    for (int i = 0; i < 3; i++) {
        SYNC;
        SYNC;
        step(i * 4);
    }
}
"""


class NativeCase(SiteCase):
    def build(self, text, *flags, source="app.c", output="app", cudart=CUDART):
        path = self.write(source, HEAD + text)
        self.execute(os.environ.get("CC", "cc"), path, "-o", self.folder / output, *cudart, *flags)
        return self.folder / output

    def run_lines(self, *command):
        return [int(line) for line in self.profile(*command).split()]

    def resolve(self, rows=None, **options):
        """The rows' sources. Sets `sentence`."""
        cells = [row.site for row in rows or self.syncs]
        distinct = sorted(set(cells))
        output = self.execute(PROGRAMS / "resolve", self.trace.path, *distinct, **options).stdout
        *lines, self.sentence, _ = output.split("\n")
        sources = dict(zip(distinct, (Source(*line.split("\t")) for line in lines)))
        return [sources[cell] for cell in cells]

    def labels(self, rows=None, **options):
        """They must be the same with binutils alone as with whatever else is installed."""
        binutils = self.folder / "binutils"
        if not binutils.exists():
            binutils.mkdir()
            for tool in ("addr2line", "readelf"):
                (binutils / tool).symlink_to(shutil.which(tool))
        labels, again = (
            [source.label for source in self.resolve(rows, **how)]
            for how in ({"env": {"PATH": binutils}} | options, options)
        )
        self.assertEqual(labels, again)
        return labels

    def assert_lines(self, lines, name="app.c", rows=None):
        self.assertTrue(lines)
        self.assertEqual(self.labels(rows), [f"{name}:{line}" for line in lines])
        self.assertEqual(self.sentence, "")

    def assert_unresolved(self, reason, **options):
        self.assertEqual(self.labels(**options), [row.site for row in self.syncs])
        self.assertIn(reason, self.sentence)


class Stacks(NativeCase):
    def test_lines_through_a_static_cudart(self):
        for flags in (["-O0"], ["-O2"], ["-O2", "-no-pie", "-Wl,--build-id=none"]):
            with self.subTest(flags):
                self.assert_lines(self.run_lines(self.build(PROGRAM, "-g", *flags)))
                self.assertRegex(self.syncs[0].site, r"^app\+0x[0-9a-f]+(#\d+)?$")
                self.assertLess(len(self.sites), 40, "recursion must not multiply sites")
                self.assertEqual(self.resolve()[2].function, "step")

    def test_lines_through_a_shared_cudart(self):
        runtime = [FAKE / "libruntime13.so", f"-Wl,-rpath-link,{FAKE / 'fake_driver'}"]
        app = self.build(PROGRAM, "-g", "-O2", f"-Wl,-rpath,{FAKE}", cudart=runtime)
        # The fake goes by another name than the real one, which is how a library is known.
        shutil.copy(runtime[0], self.folder / "libcudart.so.13")
        preload = f"{LIBRARY} {self.folder / 'libcudart.so.13'}"
        output = self.profile(app, env={"LD_PRELOAD": preload})
        self.assert_lines([int(line) for line in output.split()])
        self.assertEqual(self.syncs[0].api, "cudaDeviceSynchronize")
        self.assertEqual(len(meta_rows(self.trace, "module")), 1)

    @needs_extra("nvcc")
    @unittest.skipUnless(NVCC, "needs nvcc")
    def test_a_launch_is_at_its_chevrons(self):
        for flags in ("-O0 -g", "-O2 -g", "-O2 -g -Xcompiler=-fPIC", "-O0"):
            with self.subTest(flags):
                source = SOURCES / "chevrons.cu"
                self.execute(NVCC, *flags.split(), "-cudart=none", source, *CUDART, "-o", "app")
                lines = self.run_lines("./app")
                launches = self.trace.find(kind="kernel")
                if "-g" in flags:
                    self.assert_lines(lines, "chevrons.cu", launches)
                else:
                    self.assertEqual(
                        self.labels(launches),
                        (["main"] * 6 + ["helper(int*)", "void in_own_section<int>(int*)"]) * 2,
                    )

    def test_headers(self):
        self.write("cccl/thrust/fill.h", "APART void fill(void) { cudaDeviceSynchronize(); }\n")
        self.write(
            "own.h",
            """\
            __attribute__((always_inline)) static inline void tiny(void) { fill(); }
            APART void large(void) { fill(); }
            """,
        )
        includes = '#include "cccl/thrust/fill.h"\n#include "own.h"\n'
        self.profile(self.build(includes + "int main(void) {\nfill();\ntiny();\nlarge(); }", "-g"))
        self.assertEqual(self.labels(), ["app.c:8", "app.c:9", "own.h:2"])

    @needs_extra("a C++ compiler")
    @unittest.skipUnless(shutil.which("c++"), "needs a C++ compiler")
    @skip_under("thread", "native clock reads are passed over under TSan")
    def test_a_stopwatch_in_a_header_is_where_it_is_used(self):
        source = self.write(
            "app.cpp",
            """\
            #include "watch.h"
            extern "C" int cudaDeviceSynchronize();
            int main() {
                Stopwatch watch;
                cudaDeviceSynchronize();
                return watch.ticks() < 0;
            }
            """,
        )
        self.write(
            "watch.h",
            """
            #include <chrono>
            struct Stopwatch {
                using Clock = std::chrono::steady_clock;
                Clock::time_point start = Clock::now();
                long ticks() { return (Clock::now() - start).count(); }
            };
            """,
        )
        for level in ("-O0", "-O2"):
            with self.subTest(level):
                self.execute("c++", "-g", level, source, *CUDART, "-o", "app")
                self.profile("./app", env={"SYNCPROF_CLOCKS": 1})
                self.assert_lines([4, 6], "app.cpp", self.trace.find(kind="clock"))

    def test_more_stacks_than_a_thread_remembers(self):
        levels = [
            f"APART void f{i}(int path) {{ if (path & 1) f{i - 1}(path / 2);"
            f" else f{i - 1}(path / 2); }}\n"
            for i in range(1, 15)
        ]
        text = "void f0(int path) { SYNC; }\n" + "".join(levels)
        text += "int main(void) { for (int i = 0; i < 20000; i++) f14(i); }"
        lines = self.run_lines(self.build(text, "-g"))
        self.assertEqual(len({row.site for row in self.syncs}), 1 << 14)
        self.assert_lines(lines)

    def test_library_replaced_at_the_same_address(self):
        for name in "ab":
            text = "void work(void) { SYNC; }"
            flags = "-g", "-shared", "-fPIC"
            self.build(text, *flags, source=f"{name}/work.c", output=f"{name}.so", cudart=[])
        text = """
            #include <dlfcn.h>
            int main(void) {
                for (int i = 0; i < 4; i++) {
                    void *plugin = dlopen(i % 2 ? "./b.so" : "./a.so", RTLD_NOW);
                    ((void (*)(void))dlsym(plugin, "work"))();
                    dlclose(plugin);
                }
            }
        """
        self.profile(self.build(text, "-g", "-ldl", "-rdynamic", "-u", "cudaDeviceSynchronize"))
        self.assertEqual(self.labels(), ["a/work.c:5", "b/work.c:5"] * 2)

    def test_a_stack_that_ends_in_a_stray_address(self):
        text = """
            APART void work(void) { SYNC; }
            APART void like_a_fibers_first_function(void) {
                void *volatile *slot = (void **)__builtin_frame_address(0) + 1, *caller = *slot;
                *slot = (void *)0x1000;
                work();
                *slot = caller;
            }
            int main(void) { like_a_fibers_first_function(); }
        """
        self.assert_lines(self.run_lines(self.build(text, "-g")))

    def test_code_with_wide_unwind_information(self):
        flags = "-g", "-mcmodel=large", "-fno-dwarf2-cfi-asm", "-fno-pic", "-no-pie"
        self.assert_lines(self.run_lines(self.build(PROGRAM, *flags)))

    def test_threads_and_a_small_fiber(self):
        text = """
            #include <pthread.h>
            #include <sys/mman.h>
            #include <ucontext.h>
            void work(void) { SYNC; }
            void *in_thread(void *unused) { SYNC; return unused; }
            int main(void) {
                static ucontext_t caller, fiber;
                SYNC;
                for (int i = 0; i < 20; i++) {
                    char *pages = mmap(0, 5 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                    mprotect(pages + (1 << 16), 16384, PROT_READ | PROT_WRITE);
                    getcontext(&fiber);
                    fiber.uc_stack = (stack_t){.ss_sp = pages + (1 << 16), .ss_size = 16384};
                    fiber.uc_link = &caller;
                    makecontext(&fiber, work, 0);
                    swapcontext(&caller, &fiber);
                    munmap(pages, 5 << 16);
                    pthread_t thread;
                    pthread_create(&thread, 0, in_thread, 0);
                    pthread_join(thread, 0);
                }
            }
        """
        lines = self.run_lines(self.build(text, "-g", "-O2", "-pthread"))
        self.assertCountEqual(self.labels(), [f"app.c:{line}" for line in lines])

    @skip_under("address thread", "it is about a preload that TSan cannot see into")
    def test_a_program_built_with_tsan_gets_no_reports_about_the_profiler(self):
        text = """
            #include <pthread.h>
            #include <time.h>
            void *work(void *calls) {
                clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
                if (calls) SYNC;
                return 0;
            }
            int main(int count, char **words) {
                pthread_t thread;
                if (words[1]) SYNC;
                pthread_create(&thread, 0, work, words[1]);
                work(words[1]);
                pthread_join(thread, 0);
            }
        """
        env = {"LD_LIBRARY_PATH": FAKE / "fake_driver"}
        try:
            # Older versions cannot run in a widely randomized address space.
            command = "setarch", "-R", self.build(text, "-g", "-pthread", "-fsanitize=thread")
            self.execute(*command, "calls", env=env)
        except AssertionError:
            self.skipTest("TSan does not work here")
        if "libtsan" not in self.execute("readelf", "-d", command[-1]).stdout:
            self.skipTest("a static TSan takes no suppressions from a library")
        env |= {"LD_PRELOAD": LIBRARY, "SYNCPROF_CLOCKS": 1, "SYNCPROF_QUIET": 1}
        for arguments in (), ("calls",):
            self.assertEqual(self.execute(*command, *arguments, env=env).stderr, "")

    def test_python_that_is_loaded_later(self):
        ask = "import sys, sysconfig as s; print(s.get_config_var('LIBDIR'), sys.base_prefix)"
        text = """
            #include <dlfcn.h>
            int main(int count, char **words) {
                SYNC;
                void *python = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
                ((void (*)(void))dlsym(python, "Py_Initialize"))();
                ((int (*)(char *))dlsym(python, "PyRun_SimpleString"))("import script");
                SYNC;
                ((void (*)(void))dlsym(python, "Py_Finalize"))();
                dlclose(python);
                SYNC;
            }
        """
        app = self.build(text, "-g", "-ldl")
        self.write("script.py", "import ctypes\nctypes.CDLL('libcuda.so.1').cuCtxSynchronize()\n")
        libraries = {}
        for python, minor in pythons().items():
            folder, home = self.execute(python, "-c", ask).stdout.split()
            if os.path.exists(library := f"{folder}/libpython3.{minor}.so.1.0"):
                libraries[library] = home
        if not libraries:
            self.skipTest("no CPython here has a shared library")
        for library, home in libraries.items():
            with self.subTest(library):
                env = {"PYTHONHOME": home, "PYTHONPATH": self.folder}
                labels = [f"app.c:{line}" for line in self.profile(app, library, env=env).split()]
                self.assertEqual(self.labels(), [labels[0], "script.py:2", *labels[1:]])


class Resolution(NativeCase):
    def test_without_debug_information(self):
        self.profile(self.build(PROGRAM, "-O2"))
        self.assertEqual(self.labels()[:3], ["main", "main", "step"])
        self.assertIn("-g", self.sentence)

    def test_stripped(self):
        self.profile(self.build(PROGRAM, "-s", "-rdynamic"))
        self.assert_unresolved("stripped")

    def test_rebuilt(self):
        for flag in ("-Wl,--build-id", "-Wl,--build-id=none"):
            with self.subTest(flag):
                self.profile(self.build(PROGRAM, "-g", flag))
                self.build("\n" + PROGRAM, "-g", flag)
                self.assert_unresolved("has changed")

    def test_missing_or_not_a_program(self):
        app = self.build(PROGRAM, "-g")
        self.profile(app)
        self.assert_unresolved("install binutils", env={"PATH": self.folder})
        app.write_bytes(app.read_bytes()[:100])
        self.assert_unresolved("has changed")
        app.unlink()
        self.assert_unresolved("not on this machine")
        os.mkfifo(app)
        self.assert_unresolved("not on this machine")

    def test_odd_names(self):
        name = '=a, "b" $(c) 5%'
        app = self.build(PROGRAM, "-g", source="é x.c", output=name + os.fsdecode(b"\xff"))
        lines = self.run_lines(app)
        self.assertTrue(self.syncs[0].site.startswith(name))
        self.assert_lines(lines, "é x.c")
        self.execute(PROGRAMS / "resolve", self.trace.path)
        app.unlink()
        self.assert_lines(lines, "é x.c")
        stored = {row.site for row in meta_rows(Trace(self.trace.path), "source")}
        self.assertEqual(stored, set(self.sites))

    def test_names_that_look_percent_encoded_are_decoded_once(self):
        app = self.build(PROGRAM, "-g", source="my%20code.c", output="app%41")
        lines = self.run_lines(app)
        self.assert_lines(lines, "my%20code.c")
        self.execute(PROGRAMS / "resolve", self.trace.path)
        app.unlink()
        self.assert_lines(lines, "my%20code.c")

    def test_python_sites_and_rows_that_make_no_sense(self):
        self.profile(self.build(PROGRAM, "-g"))
        details = [
            "cell=m.py:1 path=/a/m.py line=1 function=f",
            "cell=b/m.py:1 path=/x/../b/m.py line=1 function=%3Cmodule%3E library=1",
            "cell=no_module frames=9+0x10",
            "cell=far frames=1+0xffffffffffffffffff/1+/+/1",
            "cell=torn frames=/ path=% line=-1 function=%0",
        ]
        with open(self.trace.path, "a") as file:
            file.writelines(f"0,meta,,site{',' * 20}{detail}\n" for detail in details)
        cells = ["m.py:1", "b/m.py:1", "no_module", "far", "torn", "alone.py:7"]
        found = self.resolve([namedtuple("Row", "site")(cell) for cell in cells])
        self.assertEqual(found[0], ("a/m.py:1", "f", "/a/m.py", "1", "0"))
        self.assertEqual(found[1], ("b/m.py:1", "<module>", "/b/m.py", "1", "1"))
        self.assertEqual([s.label for s in found[2:]], ["no_module", "far", "%0", "alone.py:7"])
        self.assertEqual([s.line for s in found[2:]], ["0", "0", "0", "7"])


class Storing(NativeCase):
    def setUp(self):
        super().setUp()
        self.app = self.build(PROGRAM, "-g")
        self.lines = self.run_lines(self.app)
        self.path = self.trace.path

    def assert_left_alone(self, **options):
        before = self.path.read_bytes()
        self.execute(PROGRAMS / "resolve", self.path, status=1, **options)
        self.assertEqual(self.path.read_bytes(), before)

    def test_lines_outlive_the_program(self):
        self.execute(PROGRAMS / "resolve", self.path)
        self.assert_left_alone()
        self.build("\n" + PROGRAM, "-g")
        self.assert_lines(self.lines)
        rows = Trace(self.path).rows
        self.assertEqual((rows[-1].name, rows[-1].detail), ("end", self.trace.meta["end"]))
        self.assertEqual(len({row.id for row in rows}), len(rows))
        kept = len(self.trace.rows) - 1
        self.assertEqual([r.cells for r in rows[:kept]], [r.cells for r in self.trace.rows[:kept]])

    def record_again(self, name, **settings):
        env = {
            "LD_PRELOAD": f"{LIBRARY} {FAKE / 'libvirtual_clock.so'}",
            "LD_LIBRARY_PATH": FAKE / "fake_driver",
            "SYNCPROF_OUTPUT": name,
        }
        self.execute(self.app, env=env | settings)

    def test_in_a_compressed_trace(self):
        self.record_again("t.csv.gz")
        self.path = self.folder / "t.csv.gz"
        before = gzip.decompress(self.path.read_bytes()).splitlines()
        self.execute(PROGRAMS / "resolve", self.path)
        self.assert_left_alone()
        after = gzip.decompress(self.path.read_bytes()).splitlines()
        added = [row for row in after if b",meta,,source," in row]
        self.assertEqual(len(added), len(self.sites))
        self.assertEqual([row for row in after if row not in added][:-1], before[:-1])
        self.assertEqual(after[-1].split(b",")[1:], before[-1].split(b",")[1:])
        self.assertEqual(len({row.split(b",")[0] for row in after}), len(after))
        self.assertIn(after[-1], self.path.read_bytes(), "a rerun could not tell that it has ended")

    def test_no_cap_is_passed(self):
        self.record_again("t.csv", SYNCPROF_KEEP="1M")
        self.path = (self.folder / "t.part000001.csv").rename(self.folder / "t.part000002.csv")
        for number in 1, 3:
            (self.folder / f"t.part00000{number}.csv").write_bytes(
                bytes(((1 << 20) - self.path.stat().st_size) // 2 - 10)
            )
        self.assert_left_alone()
        (self.folder / "t.part000001.csv").unlink()
        self.execute(PROGRAMS / "resolve", self.path)

        self.record_again("u.csv", SYNCPROF_MAX_SIZE="128K")
        self.path = self.folder / "u.csv"
        text = self.path.read_text()
        filler = "x" * ((128 << 10) - len(text) - 20)
        self.path.write_text(text.replace(",meta,,host,", f",meta,,host{filler},"))
        self.assert_left_alone()

    def test_rows_are_found_across_blocks(self):
        header, *rows = self.path.read_text().splitlines(keepends=True)
        filler = f"0,other{',' * 22}\n" * 4001
        self.path.write_text(header + "".join(filler + row for row in rows if ",meta," in row))
        self.execute(PROGRAMS / "resolve", self.path)
        self.assertEqual(self.path.read_text().count(",meta,,source,"), len(self.sites))

    def test_with_the_standard_streams_closed(self):
        self.execute(PROGRAMS / "resolve", self.path, preexec_fn=lambda: os.closerange(0, 3))
        self.build("\n" + PROGRAM, "-g")
        self.assert_lines(self.lines)

    def test_trace_that_cannot_grow(self):
        most = (self.path.stat().st_size + 10,) * 2
        self.assert_left_alone(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, most))

    def test_trace_that_is_being_written(self):
        with open(self.path) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self.assert_left_alone()

    def test_trace_that_is_cut_short_or_rearranged(self):
        text = self.path.read_text()
        for changed in (text[:-3], text[: text.rindex("\n", 0, -1) + 1], "extra," + text, ""):
            self.path.write_text(changed)
            self.assert_left_alone()

    def test_not_a_file(self):
        os.mkfifo(self.folder / "pipe")
        for path in (self.folder / "pipe", self.folder, self.folder / "absent"):
            self.execute(PROGRAMS / "resolve", path, status=1)


if __name__ == "__main__":
    main()
