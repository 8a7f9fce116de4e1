"""On a terminal, long work shows its progress, and Ctrl-C stops it at once and cleanly."""

import os
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from loky import cpu_count

pty = pytest.importorskip("pty")
needs_two_cores = pytest.mark.skipif(cpu_count() < 2, reason="one core starts no workers")

MANY_DRAWS = "samples = 10000000\nsteps = 200\nconcept a = 1\nconcept b\na -> b : 0..1\nb -> a : -1..0\n"


def hard_goal():
    """A market split problem: 5 equations in 40 binary levers, which takes branch and bound hours."""
    weights = np.random.default_rng(1).integers(1, 100, (5, 40))
    lines = ["rule = dendritic", "periods = 1..1"]
    lines += [f"concept x{lever} = 0" for lever in range(40)] + [f"concept y{row} = 0" for row in range(5)]
    lines += [f"x{lever} -> y{row} : {weight}" for (row, lever), weight in np.ndenumerate(weights)]
    lines += ["goal split {", *(f"lever x{lever} step 0..1 cost 1 whole" for lever in range(40))]
    for row, half in enumerate(weights.sum(axis=1) // 2):
        lines += [f"reach y{row} >= {half}", f"reach y{row} <= {half}"]
    return "\n".join([*lines, "}"])


class Terminal:
    def __init__(self, model):
        self.screen, device = pty.openpty()
        self.text, command = "", [sys.executable, "-m", "cmlang", "run", model]
        self.process = subprocess.Popen(command, stdout=device, stderr=device, start_new_session=True)
        os.close(device)

    def read_until(self, condition, seconds=30):
        end = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < end, self.text
            self.read(0.002)

    def read(self, seconds):
        with suppress(OSError):  # Linux's way to say that the other end is closed
            while select.select([self.screen], [], [], seconds)[0] and (more := os.read(self.screen, 4096)):
                self.text += more.decode()

    def running(self):
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if os.getpgid(process.pid) == self.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(" ".join(process.cmdline()))
        return found

    def has_workers(self):
        return any("popen_loky" in command for command in self.running())

    def interrupt(self, presses=1):
        for _ in range(presses):
            os.killpg(self.process.pid, signal.SIGINT)
            time.sleep(0.005)
        self.read_until(lambda: not self.running(), seconds=3)
        self.read(0)
        assert self.process.wait() == 130, self.text
        assert re.fullmatch(r"(\r[^\n]*\r +\r)?cm: interrupted\r\n", self.text), self.text


@pytest.fixture
def run(tmp_path):
    opened = []

    def start(model):
        (tmp_path / "model.cm").write_text(model)
        opened.append(Terminal(tmp_path / "model.cm"))
        return opened[-1]

    yield start
    for terminal in opened:
        if terminal.running():
            os.killpg(terminal.process.pid, signal.SIGKILL)
        terminal.process.wait()
        os.close(terminal.screen)


def test_draws_show_a_bar_and_stop_even_at_a_double_press(run):
    terminal = run(MANY_DRAWS)
    terminal.read_until(lambda: re.search(r"\rDrawing weights \[#+-+\] \d+%", terminal.text))
    terminal.interrupt(presses=2)


@needs_two_cores
@pytest.mark.parametrize("delay", [0, 0.05, 0.15])
def test_ctrl_c_while_workers_start(run, delay):
    terminal = run(MANY_DRAWS)
    terminal.read_until(terminal.has_workers)
    time.sleep(delay)
    terminal.interrupt()


def test_ctrl_c_in_a_long_solve(run):
    terminal = run(hard_goal())
    terminal.read_until(lambda: "Working, 2 s" in terminal.text)
    terminal.interrupt()


@needs_two_cores
def test_workers_end_when_the_command_is_killed(run):
    terminal = run(MANY_DRAWS)
    terminal.read_until(lambda: terminal.has_workers() and "%" in terminal.text)
    terminal.process.kill()
    terminal.read_until(lambda: not terminal.running(), seconds=5)


def test_short_work_shows_no_bar(run):
    terminal = run("concept a = 1\nconcept b\na -> b : 0.5\n")
    terminal.read_until(lambda: terminal.process.poll() is not None)
    terminal.read(0)
    assert terminal.process.returncode == 0
    assert "\r" not in terminal.text.replace("\r\n", "")
