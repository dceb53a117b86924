"""Runs a program on a pseudo-terminal of its own, and types at it."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

PATIENCE = 120


class Terminal:
    def __init__(self, process, ours):
        self.process = process
        self.ours = ours
        self.received = b""
        self.seen = 0

    @property
    def text(self):
        """All that the program has sent so far."""
        return self.received.decode(errors="replace").replace("\r\n", "\n")

    def receive(self, deadline):
        """Returns False once the program has closed the terminal."""
        assert time.monotonic() < deadline, f"waited in vain, with this:\n{self.text}"
        if not select.select([self.ours], [], [], 0.05)[0]:
            return self.process.poll() is None
        try:
            more = os.read(self.ours, 1 << 16)
        except OSError:
            return False
        self.received += more
        return bool(more)

    def until(self, pattern):
        """Waits for a match after the last one, and returns the text up to its end."""
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(pattern, self.text[self.seen :])):
            assert self.receive(deadline), f"it ended without {pattern}:\n{self.text}"
        start, self.seen = self.seen, self.seen + found.end()
        return self.text[start : self.seen]

    def type(self, keys):
        """Reads meanwhile, since a program that can't echo reads no more."""
        deadline = time.monotonic() + PATIENCE
        rest = keys.encode()
        while rest:
            try:
                rest = rest[os.write(self.ours, rest) :]
            except BlockingIOError:
                assert self.receive(deadline), self.text

    def end(self):
        """The exit status."""
        deadline = time.monotonic() + PATIENCE
        while self.receive(deadline):
            pass
        return self.process.wait(PATIENCE)


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@contextlib.contextmanager
def terminal(*command, env=None, **streams):
    """`streams` may give `stdout` or `stderr` somewhere else to go."""
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    inherited = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "REINS_MODEL")}
    with subprocess.Popen(
        list(map(str, command)),
        env=inherited | {"TERM": "xterm", "EDITRC": os.devnull} | (env or {}),
        start_new_session=True,
        preexec_fn=take_terminal,
        **({"stdin": theirs, "stdout": theirs, "stderr": theirs} | streams),
    ) as process:
        os.close(theirs)
        try:
            yield Terminal(process, ours)
        finally:
            process.kill()
            os.close(ours)
