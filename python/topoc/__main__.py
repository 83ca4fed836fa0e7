"""The `topoc` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python would hold an interrupt until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # MPI is started in a second process, for which the working folder must hide no module.
    again = (
        "import sys; sys.path = [p for p in sys.path if p]; "
        "from topoc.__main__ import main; sys.exit(main())"
    )
    program = "topoc" if sys.argv[0].endswith("__main__.py") else sys.argv[0]
    return _native.command_line([sys.executable, "-c", again], [program, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
