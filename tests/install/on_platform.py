"""Runs tests of tests/preload with their programs on glibc 2.28, under qemu if need be.

Usage: on_platform.py PROCESSOR TEST...     SYNCPROF_BUILD names a build for that platform.
"""

import sys

import harness
from platforms import Platform


def main():
    platform = Platform(sys.argv.pop(1))
    execute = harness.Case.execute

    def execute_on_platform(self, program, *arguments, env=None, **options):
        if "pthread_exit" in arguments and not platform.is_native:
            self.skipTest("qemu's /proc does not show that only the writer thread is left")
        if program == sys.executable:
            program = platform.python
        command, env = platform.launch([program, *arguments], env)
        return execute(self, *command, env=env, **options)

    harness.Case.execute = execute_on_platform
    sys.path += [str(harness.ROOT / "tests" / group) for group in ("preload", "sites")]
    harness.unittest.main(module=None)


if __name__ == "__main__":
    main()
