"""The process of the command `cm`."""

import atexit
import gc
import os
import signal
import sys
import time

_INTERRUPTED = 130


class _CtrlC:
    """Unwinds the command, so that workers are stopped and no file is left half written."""

    def __init__(self) -> None:
        self.pressed_at = 0.0
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, self._unwind)
        atexit.register(self._leave)  # the first to register is the last to run

    def _unwind(self, *_: object) -> None:
        if time.monotonic() > self.pressed_at + 1:  # a double press must not cut the cleaning up short
            self.pressed_at = time.monotonic()
            sys.unraisablehook = lambda _: None
            sys.exit(_INTERRUPTED)  # click would turn a KeyboardInterrupt into status 1

    def _leave(self) -> None:
        """A solver may still be running in its thread, and must not see its library unloaded."""
        if self.pressed_at:
            print("cm: interrupted", file=sys.stderr, flush=True)
            os._exit(_INTERRUPTED)


def main() -> None:
    ctrl_c = _CtrlC()
    # Nearly all of a command's objects live until it ends, so looking for garbage among them is wasted
    # time: a fifth of a small run, and half of reading a large file.
    gc.set_threshold(5_000_000)
    try:
        from cmlang.cli import command_line

        command_line()
    except Exception:
        if not ctrl_c.pressed_at:  # a library that is interrupted as it loads raises an error of its own
            raise
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
