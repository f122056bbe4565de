"""`python -m syncprof` is the command."""

import sys

from ._command import Error, become

try:
    become(sys.argv[1:])
except Error as error:
    sys.exit(f"syncprof: {error}")
