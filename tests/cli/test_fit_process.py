"""What only a real process shows: its imports, its streams, its terminal and its signals."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from oracles import chain_rows

needs_terminal = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")

# All work counts as long, so that the bar does not depend on the speed of the computer.
WITH_BAR = """
from condgraph.cli import main
from condgraph.runtime import progress
progress._QUIET_SECONDS = progress._FRAME_SECONDS = -1
main()
"""


def run(*arguments, python=(), **environment):
    command = [sys.executable, *python, "-m", "condgraph", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def imported_by(*arguments):
    result = run(*arguments, python=["-X", "importtime"])
    assert result.returncode == 0
    return {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}


@contextmanager
def on_terminal(*arguments):
    """A process whose standard error is a terminal, and an iterator over what it draws there."""
    ours, theirs = os.openpty()

    def screen():
        with suppress(OSError):  # Linux's way of saying that the other end has closed
            while chunk := os.read(ours, 4096):
                yield chunk.decode(errors="replace")

    environment = os.environ | {"TERM": "xterm", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"}
    process = subprocess.Popen(
        [sys.executable, "-c", WITH_BAR, *arguments],
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=environment,
        text=True,
        # A background job would otherwise inherit an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    with process:
        try:
            yield process, screen()
        finally:
            process.kill()
            os.close(ours)


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"]], ids=" ".join)
def test_help_imports_nothing_heavy(arguments):
    modules = imported_by(*arguments)
    assert "typer" in modules
    assert not modules & {"numpy", "scipy", "pandas", "numba", "sklearn", "networkx"}


def test_a_fit_does_not_import_scikit_learn(survey):
    modules = imported_by("fit", "survey.csv", "-o", "edges.csv")
    assert "numpy" in modules
    assert "sklearn" not in modules


def test_bad_input_exits_with_2_and_no_traceback(survey):
    survey.assign(mood=["low", *survey["mood"][1:]]).to_csv("survey.csv", index=False)
    result = run("fit", "survey.csv")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: Column 'mood' holds 'low'")
    assert len(result.stderr.splitlines()) == 1


def test_a_pipe_gets_no_bar_and_survives_names_that_it_cannot_encode(survey):
    survey.rename(columns={"mood": "気分"}).to_csv("survey.csv", index=False)
    result = run("fit", "survey.csv", PYTHONIOENCODING="latin-1")
    assert (result.returncode, result.stderr) == (0, "")
    assert r"\u6c17\u5206" in result.stdout


@needs_terminal
def test_a_terminal_gets_a_bar_and_its_cursor_back(survey):
    with on_terminal("fit", "survey.csv", "--select", "ebic") as (process, screen):
        drawn, summary = "".join(screen), process.stdout.read()
        assert process.wait() == 0
    assert "Choosing the penalty" in drawn
    assert drawn.rindex("\x1b[?25h") > drawn.rindex("\x1b[?25l")
    assert "3 edges" in summary
    assert "\x1b" not in summary


@needs_terminal
def test_ctrl_c_exits_with_130_and_writes_nothing(survey):
    # Hundreds of times more work than it takes to deliver a signal.
    lines = [",".join(f"g{j}" for j in range(800))]
    lines += [",".join(row) for row in chain_rows(60, 800).round(3).astype(str)]
    Path("genes.csv").write_text("\n".join(lines))
    with on_terminal("fit", "genes.csv", "--select", "qgraph", "-o", "e.csv") as (process, screen):
        drawn = ""
        while "Choosing the penalty" not in drawn:
            drawn += next(screen)
        process.send_signal(signal.SIGINT)
        drawn += "".join(screen)
        assert process.wait() == 130
    assert "Interrupted." in drawn
    assert "Traceback" not in drawn
    assert not Path("e.csv").exists()
