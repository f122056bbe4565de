"""For tests/sanitize.sh: runs planted_fault as the tests run their programs, and as well hidden as
any of them could be, in a shell that discards its stderr and its exit status."""

import sys

from stress_case import PROGRAMS, StressCase

if __name__ == "__main__":
    case = StressCase()
    case.setUp()
    command = "sh", "-c", '"$0" "$1" 2>/dev/null; true', PROGRAMS / "planted_fault", sys.argv[1]
    case.execute(*command, env=case.environment())
    case.doCleanups()
