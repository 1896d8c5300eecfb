"""The relay that redacts a child process's stderr."""

import os
import time

import pytest

from postrender.helm.stderr_relay import start_process
from postrender.system import redaction
from tests.support.process import wait_until

PASSWORD = "x7f3k2m9Qw"


@pytest.fixture
def start_script(tmp_path):
    """A function that starts a shell script, in which `pause` blocks until `resume` exists."""
    redaction.register_values(lambda: [PASSWORD])
    header = 'exec >&2; pause() { while [ ! -e "$0" ]; do sleep 0.05; done; }; '

    def start_relay(script):
        argv = ["/bin/sh", "-c", header + script, str(tmp_path / "resume")]
        return start_process(argv, os.environ, None, None)

    yield start_relay
    (tmp_path / "resume").touch()


def test_all_output_is_redacted_and_printed_when_wait_returns(start_script, capfd):
    process = start_script(f"yes 'é {PASSWORD}' | head -n 20000; printf {PASSWORD}; exit 3")
    assert process.wait() == 3
    assert capfd.readouterr().err == "é (hidden)\n" * 20000 + "(hidden)"


@pytest.mark.parametrize(
    ("first", "second", "expected_first", "expected_second"),
    [
        pytest.param("one\\n", "two", "one\n", "two", id="line"),
        pytest.param("Passphrase: ", "ok", "Passphrase: ", "ok", id="prompt"),
        pytest.param(f"is {PASSWORD[:6]}", PASSWORD[6:], "is ", "(hidden)", id="split value"),
    ],
)
def test_output_is_printed_while_the_process_runs(
    start_script, capfd, tmp_path, first, second, expected_first, expected_second
):
    process = start_script(f"printf '{first}'; pause; printf '{second}'")
    assert wait_until(lambda: capfd.readouterr().err) == expected_first
    (tmp_path / "resume").touch()
    process.wait()
    assert capfd.readouterr().err == expected_second


def test_wait_does_not_block_on_a_helper_that_keeps_stderr_open(start_script, capfd):
    start = time.monotonic()
    assert start_script("pause & echo done").wait() == 0
    assert time.monotonic() - start < 30
    assert capfd.readouterr().err == "done\n"
