"""pip install from a git URL, on a machine that has a C compiler and none of the headers."""

import os
import shutil
import subprocess
import sys

from harness import ROOT, main
from installed import BUILD_TIMEOUT_S, FILES, VERSION, InstallCase
from platforms import lacks

# Where CMake must find nothing, whatever this machine has.
BARE_MACHINE = "-DCMAKE_IGNORE_PATH=/usr/include;/usr/local/include;/include -DNVCC="
# It builds in a third of the time. tests/release.sh tests optimized wheels.
UNOPTIMIZED = "-DSYNCPROF_LTO=OFF -DCMAKE_C_FLAGS_RELEASE=-O0"


class Pip(InstallCase):
    def setUp(self):
        super().setUp()
        if not (ROOT / ".git").exists() or not shutil.which("git"):
            lacks("a git checkout")
        if subprocess.run([sys.executable, "-m", "venv", self.folder / "venv"]).returncode:
            lacks("Python's venv module")
        self.pip = self.folder / "venv" / "bin" / "pip"
        ask = [self.pip, "download", "-q", "--retries=0", "--no-deps", "scikit-build-core"]
        if subprocess.run(ask, cwd=self.folder).returncode:
            lacks("the network")

    def install(self, path=os.environ["PATH"], **options):
        """From a repository of the files as they are now, committed or not."""
        listed = self.execute("git", "-C", ROOT, "ls-files", "-zco", "--exclude-standard").stdout
        for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
            (self.folder / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, self.folder / "repository" / name)
        git = "git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test"
        for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]:
            self.execute(*git, *words)
        url = f"git+{(self.folder / 'repository').as_uri()}"
        env = {"CMAKE_ARGS": f"{BARE_MACHINE} {UNOPTIMIZED}", "PATH": path, "PYTHONPATH": ""}
        done = self.execute(
            self.pip, "install", "-v", url, env=env, timeout=BUILD_TIMEOUT_S, **options
        )
        return " ".join((done.stdout + done.stderr).split())

    def test_from_a_git_url(self):
        if not (shutil.which("apt-get") or shutil.which("dnf")):
            lacks("apt or dnf")
        said = self.install()
        fetched = "uthash-dev", "zlib1g-dev", "libsqlite3-dev", "libyajl-dev"
        for step in *(f"getting {name}" for name in fetched), "nvidia/cu13/include", "No nvcc":
            self.assertIn(step, said)
        self.assertNotIn("Building CUDA program", said)
        self.assertIn(f"Successfully installed syncprof-{VERSION}", said)
        shutil.rmtree(self.folder / "repository")
        self.assert_prefix_works(self.folder / "venv")
        self.assert_python_works(self.folder / "venv")
        self.execute(self.pip, "uninstall", "-y", "syncprof")
        self.assertEqual([name for name in FILES if (self.folder / "venv" / name).exists()], [])

    def test_a_header_that_cannot_be_fetched_is_named(self):
        failing = self.folder / "bin" / "apt-get"
        failing.parent.mkdir()
        failing.symlink_to(shutil.which("false"))
        said = self.install(f"{failing.parent}:{os.environ['PATH']}", status=1)
        self.assertIn("uthash.h was not found. Install uthash-dev", said)


if __name__ == "__main__":
    main()
