"""What every kind of installed syncprof must do, in a scratch folder outside the checkout."""

import os
import re
import shutil
import subprocess

from harness import BUILD, MS, ROOT, Case, Trace
from platforms import lacks

DRIVER = BUILD / "tests" / "fake" / "fake_driver"
PROGRAM = BUILD / "tests" / "preload" / "linked_program"
PROGRAM_STATUS = 7
VERSION = re.search(r"project\(syncprof VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
FILES = {
    "bin/syncprof",
    "lib/libsyncprof.so",
    "share/bash-completion/completions/syncprof",
    "share/doc/syncprof/NOTICES",
    "share/man/man1/syncprof.1",
}
# A compiler on a busy machine, and perhaps downloads.
BUILD_TIMEOUT_S = 1200

BUDGET_TEST = """\
import ctypes, pytest

@pytest.mark.syncprof(waits=0)
def test_waits():
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    # One too many.
    cuda.cuCtxSynchronize()
"""

# Layers over the system's folders take whatever is written to them, and go with the namespace.
PRIVATE_SYSTEM = """
mkdir layers && mount -t tmpfs layers layers
for folder in usr etc var; do
    mkdir layers/$folder layers/$folder.work
    mount -t overlay overlay /$folder \\
        -o lowerdir=/$folder,upperdir=$PWD/layers/$folder,workdir=$PWD/layers/$folder.work
done
"""


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def namespace():
    """The words that run a command as root, with mounts of its own."""
    words = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*words, "true"]).returncode:
        lacks("a mount namespace")
    return words


class InstallCase(Case):
    def assert_recorded(self, folder=None):
        """The one trace is of all of linked_program, with times from the GPU."""
        (path,) = (folder or self.folder).glob("syncprof.*.csv")
        trace = Trace(path)
        path.unlink()
        self.assertIn("end", trace.meta)
        kernels = trace.find(kind="kernel")
        self.assertEqual([row.name for row in kernels], ["app::scale"] * 2)
        self.assertGreater(sum(row.exec_ns for row in kernels), MS / 2)

    def assert_reported(self, done, folder=None):
        self.assertRegex(done.stdout, r"(?s)^done\n.*Verdict.*syncprof report .*csv")
        self.assert_recorded(folder)

    def assert_works(self, syncprof, library, program=PROGRAM, driver=DRIVER):
        """The command preloads this very library, and each profiles a program."""
        env = {"LD_LIBRARY_PATH": driver}
        maps = self.execute(syncprof, "run", "cat", "/proc/self/maps").stdout
        self.assertEqual(set(re.findall(r"/.*libsyncprof\.so", maps)), {str(library)})
        self.assert_reported(self.execute(syncprof, "run", program, env=env, status=PROGRAM_STATUS))
        self.execute(program, env=env | {"LD_PRELOAD": library}, status=PROGRAM_STATUS)
        self.assert_recorded()

    def assert_prefix_works(self, prefix, **options):
        self.assertEqual({name for name in FILES if (prefix / name).is_file()}, FILES)
        self.assert_works(prefix / "bin" / "syncprof", prefix / "lib" / "libsyncprof.so", **options)

    def assert_python_works(self, venv):
        """The package, its command and its plugin, with nothing of the checkout on any path."""
        env = {"PYTHONPATH": "", "LD_LIBRARY_PATH": DRIVER}
        python = venv / "bin" / "python"
        self.execute(python, "-m", "pip", "install", "-q", "pytest", env=env)
        done = self.execute(
            python, "-m", "syncprof", "run", PROGRAM, env=env, status=PROGRAM_STATUS
        )
        self.assert_reported(done)
        (self.folder / "test_budget.py").write_text(BUDGET_TEST)
        self.execute(venv / "bin" / "pytest", "test_budget.py", env=env)
        done = self.execute(
            venv / "bin" / "pytest", "--syncprof", "test_budget.py", env=env, status=1
        )
        self.assertIn("1 at test_budget.py:10 in test_waits", done.stdout)
        self.assertEqual(len(list(venv.glob("lib/*/site-packages/syncprof/py.typed"))), 1)

    def on_private_system(self, script, *arguments):
        """Runs a script that may change /usr, /etc and /var, and leaves this machine's alone."""
        if os.geteuid():
            lacks("root, to install into a private copy of /usr")
        words = [*namespace(), "sh", "-ec"]
        if subprocess.run(
            [*words, PRIVATE_SYSTEM + "umount -l layers"], cwd=self.folder
        ).returncode:
            lacks("overlay mounts")
        (self.folder / "layers").rmdir()
        env = {"LD_LIBRARY_PATH": DRIVER}
        return self.execute(*words, PRIVATE_SYSTEM + script, "sh", *arguments, env=env)

    def assert_system_install_works(self, install, *arguments):
        """After the shell command `install`, neither the command nor the library needs a path."""
        script = f"""
            {install} >&2
            mkdir bare
            (cd bare && LD_PRELOAD=libsyncprof.so "$1" >/dev/null) || [ $? = {PROGRAM_STATUS} ]
            syncprof run "$1" || [ $? = {PROGRAM_STATUS} ]
        """
        done = self.on_private_system(script, PROGRAM, *arguments)
        self.assert_reported(done)
        self.assert_recorded(self.folder / "bare")
        return done
