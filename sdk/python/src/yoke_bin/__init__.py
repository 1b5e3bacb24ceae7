"""The binary that the wheel holds. It is apart from `yoke`, so that the command starts quickly."""

import os
import signal
import sys

BINARY = os.path.join(os.path.dirname(__file__), "bin", "yoke")


def main() -> None:
    """The `yoke` command."""
    if not os.path.exists(BINARY):
        sys.exit(
            "yoke: this package has no binary\nhint: install the wheel that `make wheel` builds"
        )
    # Python ignores this signal, and the programs that yoke starts would inherit that.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(BINARY, ["yoke", *sys.argv[1:]])
