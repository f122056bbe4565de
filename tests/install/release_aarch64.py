"""The aarch64 release packages, and a debug build of their library, under qemu."""

import release_case
from harness import ROOT, SYNCPROF, main
from installed import PROGRAM_STATUS
from platforms import DEPS, Platform

# The same calls, from the same depth of the stack, on two lines.
TWO_CALLERS = """int cudaDeviceSynchronize(void);
int main(void) {
    for (volatile int i = 0; i < 3; i++) {
        cudaDeviceSynchronize();
        cudaDeviceSynchronize(), cudaDeviceSynchronize();
    }
}
"""
# Python starts after the program has, so it is found only on the stack, beyond ctypes' libffi.
EMBEDS_PYTHON = """#include <dlfcn.h>
int cudaDeviceSynchronize(void);
int main(int count, char **words) {
    cudaDeviceSynchronize();
    void *python = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    return ((int (*)(char *))dlsym(python, "PyRun_SimpleString"))("import script");
}
"""


class Release(release_case.ReleaseCase):
    platform = Platform("aarch64")
    debian_processor = "arm64"
    debug_targets = ("preload",)

    def test_the_loader_tests_pass_on_a_debug_build(self):
        self.run_loader_tests(self.debug / "libsyncprof.so")

    def test_the_command_profiles_a_program(self):
        if self.platform.is_native:
            self.assert_prefix_works(self.unpack())
            return
        # Each program needs a qemu of its own. The second hands LD_PRELOAD on to its program.
        qemu = self.platform.qemu, "-L", self.platform.sysroot
        command = *qemu, self.unpack() / "bin" / "syncprof", "run", *qemu, self.program
        self.assert_reported(self.execute(*command, status=PROGRAM_STATUS))

    def sites(self, source, flag, *arguments, env=None):
        """Builds a program on a static cudart, profiles it and gives its table of sites."""
        (self.folder / "app.c").write_text(source)
        compiler = self.platform.compiler, "-O2", flag, f"-I{DEPS}/cuda/nvidia/cu13/include"
        self.execute(*compiler, "-c", ROOT / "tests/sites/programs/static_cudart.c", "-o", "rt.o")
        # Under qemu only a build id shows that the program is the one that ran.
        libraries = "rt.o", self.driver / "libcuda.so", "-ldl", "-Wl,--build-id"
        self.execute(*compiler, "-g", "app.c", *libraries, "-o", "app")
        # In real time, qemu on a busy machine can use up the time allowed for unwinding.
        preload = f"{self.unpack()}/lib/libsyncprof.so {self.driver.parent}/libvirtual_clock.so"
        env = {"LD_PRELOAD": preload, "LD_LIBRARY_PATH": self.driver} | (env or {})
        command, env = self.platform.launch(["./app", *arguments], env)
        self.execute(*command, env=env | {"SYNCPROF_OUTPUT": "t.csv"})
        return self.execute(SYNCPROF, "report", "t.csv", "--table=sites").stdout

    def test_lines_are_found_however_return_addresses_are_kept(self):
        for flag in "-O0", "-O2", "-fomit-frame-pointer", "-mbranch-protection=standard":
            with self.subTest(flag):
                table = self.sites(TWO_CALLERS, flag)
                # Four of the first line's calls start the driver up.
                self.assertRegex(table, r"app\.c:4 main +7 ")
                self.assertRegex(table, r"app\.c:5 main +6 ")

    def test_a_stack_is_followed_through_libffi(self):
        script = "import ctypes\nctypes.CDLL('libcuda.so.1').cuCtxSynchronize()\n"
        (self.folder / "script.py").write_text(script)
        home = self.platform.python.parent.parent
        env = {"PYTHONHOME": home, "PYTHONPATH": self.folder}
        table = self.sites(EMBEDS_PYTHON, "-O2", home / "lib" / "libpython3.12.so", env=env)
        self.assertIn("script.py:2", table)


if __name__ == "__main__":
    main()
