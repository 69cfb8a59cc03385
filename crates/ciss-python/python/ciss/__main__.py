"""The `ciss` command."""

import signal
import sys

from . import _ciss


def main() -> int:
    """Run the command line, and return its exit status."""
    # The command deals with Ctrl-C itself, and Python's handler would only put it off to the end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _ciss.run(sys.executable, ["ciss", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
