"""What `syncprof run` says when it finds no trace."""

import signal

import harness
from doctor_case import CLOCK, CUDA_PROGRAM, TRUE, DoctorCase, needs_plain_build


@needs_plain_build
class MissingTrace(DoctorCase):
    def explanation(self, *command, env=None, status=0, flags=()):
        env = self.environment(env)
        done = self.execute(self.syncprof, "run", *flags, "--", *command, env=env, status=status)
        return done.stderr[done.stderr.index("syncprof: no trace was found: ") :]

    def test_no_cuda_call(self):
        self.assertRegex(
            self.explanation("true"), "found: true made no CUDA call\n.*doctor PROGRAM\n$"
        )
        self.assertIn("call before it exited with status 1\n", self.explanation("false", status=1))

    def test_the_driver_is_not_started_for_it(self):
        self.assertIn("made no CUDA call", self.explanation("true", env={"TROUBLE": "cuInit hang"}))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_driver_that_is_unusable_or_old(self):
        for env, text in (
            (self.broken_driver(), "found: the NVIDIA driver cannot be loaded"),
            ({"TROUBLE": "cuDriverGetVersion 34"}, "is the toolkit's stub"),
            ({"DRIVER_VERSION": 12020}, "for CUDA 12.2, and a program built for CUDA 13 refuses"),
        ):
            self.assertIn(text, self.explanation("true", env=env))

    def test_a_program_that_the_preload_does_not_reach(self):
        for command, text in (
            ([self.compile("static", "-static")], "./static is statically linked"),
            (["env", "-u", "LD_PRELOAD", "true"], "env -u takes LD_PRELOAD away"),
            (["env", "-i", f"LD_PRELOAD={CLOCK}", CUDA_PROGRAM], "env gives LD_PRELOAD another"),
            (["env", "-i", TRUE], "env -i clears the environment"),
        ):
            self.assertRegex(self.explanation(*command), f"^[^\n]*found: {text}[^\n]*\n$")

    def test_a_library_that_does_not_load(self):
        self.copy_command()
        self.write("libsyncprof.so", "no library")
        self.assertIn("libsyncprof.so does not preload", self.explanation(CUDA_PROGRAM))

    def test_a_signal_before_cuda(self):
        said = self.explanation("sh", "-c", "kill -KILL $$", status=-signal.SIGKILL)
        self.assertRegex(said, r"^.*sh was killed by signal 9 \(Killed\) before a CUDA call.*\n$")

    def test_a_trace_that_went_to_no_file(self):
        said = self.explanation(CUDA_PROGRAM, flags=["-o", "/dev/null"])
        self.assertIn("/dev/null is not a regular file", said)


if __name__ == "__main__":
    harness.main()
