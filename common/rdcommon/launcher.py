"""Starts the four commands, so that no UserError, Ctrl-C or full disk shows a traceback.

It imports next to nothing, because a Ctrl-C is handled only once `launch` has begun.
"""

import signal
import sys
from contextlib import nullcontext
from functools import partial
from importlib import import_module

from rdcommon.errors import UserError


def launch(command: str) -> None:
    """Imports and runs `main` of the command's `cli` module."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    # A shell's background jobs ignore Ctrl-C, and must go on doing so.
    heeded = signal.getsignal(signal.SIGINT) is not signal.SIG_IGN
    try:
        if heeded:
            signal.signal(signal.SIGINT, interrupt)
        try:
            # Closing it here reports a failed write while that can still be handled.
            with sys.stdout or nullcontext():
                import_module(f"{command}.cli").main()
        finally:
            if heeded:
                signal.signal(signal.SIGINT, signal.SIG_DFL)
    except (KeyboardInterrupt, Exception) as error:
        # A library that is interrupted while it loads often raises an error of its own instead.
        if interrupted or isinstance(error, KeyboardInterrupt):
            sys.exit(128 + signal.SIGINT)
        if isinstance(error, BrokenPipeError):
            sys.exit(128 + signal.SIGPIPE)
        if isinstance(error, UserError | OSError):
            sys.exit(f"{command}: {error}")
        raise


rdctl = partial(launch, "rdctl")
rdhost = partial(launch, "rdhost")
rdlab = partial(launch, "rdlab")
rdswitch = partial(launch, "rdswitch")
