"""`digest -- COMMAND` and pipes while they run: terminals, signals and job control."""

import fcntl
import os
import select
import shlex
import signal
import struct
import subprocess
import sys
import termios
import textwrap
import time

import pytest

SPILL = (
    "I0000 00:00:1760000110.783274    7300 subprocess_compilation.cc:348] ptxas warning : Registers are spilled to "
    "local memory in function 'gemm_fusion_dot_3', 20 bytes spill stores, 24 bytes spill loads\n\n"
)


def python(source):
    return [
        sys.executable,
        "-S",
        "-u",
        "-c",
        f"import os, signal, sys, time\nSPILL = {SPILL!r}\n" + textwrap.dedent(source),
    ]


class Screen:
    """A program on a real pseudo-terminal, which is its controlling terminal."""

    def __init__(self, command, **streams):
        self.master, slave = os.openpty()
        self.resize(30, 100)
        self.seen = b""
        self.position = 0
        self.process = subprocess.Popen(
            command,
            **{"stdin": slave, "stdout": slave, "stderr": slave, **streams},
            env={**os.environ, "TERM": "xterm", "PS1": "ready> "},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, text):
        deadline = time.monotonic() + 20
        while (found := self.seen.find(text.encode(), self.position)) < 0:
            assert select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0], (text, self.seen)
            try:
                self.seen += os.read(self.master, 65536)
            except OSError:
                pytest.fail(f"ended without {text!r}: {self.seen!r}")
        self.position = found + len(text.encode())

    def close(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None


@pytest.fixture
def screen():
    screens = []

    def start(command, **streams):
        screens.append(Screen(command, **streams))
        return screens[-1]

    yield start
    for started in screens:
        started.close()
        started.process.kill()
        started.process.communicate()


def test_a_keras_bar_stays_intact_and_live(warpgauge, screen, tmp_path):
    frames = [
        f"\b\b\b\b\r\x1b[1m{step}/4\x1b[0m \x1b[32m{'━' * step}\x1b[0m - loss: 0.{step}202" for step in range(1, 5)
    ]
    # The program goes on only when the test has seen the frame, so a frame that is held back hangs the test.
    program = f"""
        assert sys.stdout.isatty() and sys.stderr.isatty()
        steps = open({str(tmp_path / "steps")!r})
        for index, frame in enumerate({frames!r}):
            os.write(1, frame.encode())
            if index % 2: os.write(2, SPILL.encode())
            steps.readline()
            os.write(2, SPILL[:90].encode())
            time.sleep(0.1)
            os.write(2, SPILL[90:].encode())
        print()
    """
    os.mkfifo(tmp_path / "steps")
    steps = os.open(tmp_path / "steps", os.O_RDWR)
    terminal = screen(warpgauge.command("digest", "--", *python(program)))
    for frame in frames:
        terminal.expect(frame)
        os.write(steps, b"\n")
    terminal.expect("6 messages about 1 kernel")
    os.close(steps)
    assert terminal.seen.startswith("".join(frames).encode() + b"\r\n\r\n\x1b[1mRegister spills")
    assert terminal.process.wait(20) == 0


def test_only_a_terminal_becomes_a_terminal(warpgauge, screen):
    program = python("print(os.isatty(1), os.isatty(2)); print(input('name? '), file=sys.stderr)")
    terminal = screen(warpgauge.command("digest", "--", *program), stdout=subprocess.PIPE)
    terminal.type("typed\n")
    terminal.expect("typed\r\ntyped\r\n")
    assert terminal.process.communicate(timeout=20)[0] == b"False True\nname? "


def test_the_window_size_follows(warpgauge, screen):
    program = """
        signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"%d columns\\n" % os.get_terminal_size(1).columns))
        print(os.get_terminal_size(1).columns, "columns")
        # Python runs no handler for a signal that comes just before a sleep, until the sleep ends.
        for _ in range(6000): time.sleep(0.01)
    """
    terminal = screen(warpgauge.command("digest", "--", *python(program)))
    terminal.expect("100 columns")
    terminal.resize(30, 77)
    terminal.expect("77 columns")


@pytest.mark.parametrize("wrapper", [[], ["timeout", "60"]], ids=["in our group", "in a group of its own"])
def test_ctrl_c_arrives_and_the_summary_follows(warpgauge, screen, wrapper):
    program = """
        seen = []
        signal.signal(signal.SIGINT, lambda *_: seen.append(1))
        os.write(2, SPILL.encode())
        print("waiting")
        while not seen: time.sleep(0.01)
        time.sleep(0.2)
        print("interrupts:", len(seen))
        sys.exit(5)
    """
    terminal = screen(warpgauge.command("digest", "--", *wrapper, *python(program)))
    terminal.expect("waiting")
    terminal.type("\x03")
    # `timeout` itself repeats a signal to its whole group.
    terminal.expect("interrupts: " if wrapper else "interrupts: 1\r\n")
    terminal.expect("1 message about 1 kernel")
    assert terminal.process.wait(20) == 5


@pytest.mark.parametrize("stops_itself", [False, True])
def test_ctrl_z_and_fg(warpgauge, screen, tmp_path, stops_itself):
    stop = "os.kill(os.getpid(), signal.SIGTSTP)" if stops_itself else ""
    (tmp_path / "job.py").write_text(
        f"import os, signal\nprint('started')\n{stop}\nprint('got', input())\nraise SystemExit(4)\n"
    )
    shell = screen(["bash", "--norc", "--noediting", "+o", "history", "-i"])
    shell.type(shlex.join(warpgauge.command("digest", "--", sys.executable, "-S", tmp_path / "job.py")) + "\n")
    shell.expect("started")
    if not stops_itself:
        shell.type("\x1a")
    shell.expect("Stopped")
    shell.type("fg; echo status=$?\n")
    shell.expect("status=$?")
    shell.type("word\n")
    shell.expect("got word")
    shell.expect("status=4")


def test_closing_the_terminal_ends_the_command(warpgauge, screen):
    terminal = screen(warpgauge.command("digest", "--", "sh", "-c", "echo up; exec sleep 60"))
    terminal.expect("up")
    terminal.close()
    assert terminal.process.wait(20) == 128 + signal.SIGHUP


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_sent_to_us_reaches_the_command(warpgauge, number):
    command = warpgauge.command("digest", "--", "sh", "-c", "echo up; exec sleep 60")
    # Whatever started the tests may have left the signal ignored.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(number)
        assert process.wait(20) == 128 + number


def test_an_ignored_signal_stays_ignored(warpgauge):
    command = ["nohup", *warpgauge.command("digest", "--", "sh", "-c", "kill -HUP $$; echo alive")]
    assert subprocess.run(command, capture_output=True).stdout == b"alive\n"


def test_streams_stay_apart_and_status_passes(warpgauge):
    program = r"""
        os.write(1, b"out\0\xff")
        os.write(2, (SPILL + "err").encode())
        os.write(1, b"\n" + SPILL.encode())
        sys.exit(42)
    """
    result = warpgauge("digest", "--", *python(program), status=42, text=False)
    assert result.stdout == b"out\0\xff\n"
    assert result.stderr.startswith(b"err\n\nRegister spills: 2 messages")
    assert "was killed by SIGKILL" in warpgauge("digest", "--", "sh", "-c", "kill -9 $$", status=137).stderr


def test_with_json_the_commands_output_goes_to_standard_error(warpgauge):
    result = warpgauge("digest", "--json", "--", "echo", "hello")
    assert result.stdout.startswith("{")
    assert result.stderr == "hello\n"


@pytest.mark.parametrize("pipeline", ['"$0" digest -- yes', 'yes | "$0" digest'])
def test_a_reader_that_leaves_ends_the_writer(warpgauge, pipeline):
    script = f"set -o pipefail; {pipeline} | head -n 1"
    result = subprocess.run(["bash", "-c", script, *warpgauge.command()], capture_output=True, timeout=20)
    assert (result.stdout, result.stderr, result.returncode) == (b"y\n", b"", 128 + signal.SIGPIPE)


def test_a_full_disk_is_an_error_for_the_output_and_a_warning_for_the_copy(warpgauge):
    with open("/dev/full", "w") as full:
        result = subprocess.run(warpgauge.command("digest", "--", "echo", "x"), stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2
    result = warpgauge("digest", "--raw", "/dev/full", "--", "echo", "x")
    assert result.stdout == "x\n"
    assert "incomplete" in result.stderr


def test_a_pipe_is_live_and_ctrl_c_still_gives_the_advice(warpgauge, screen):
    program = r"""
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.write(1, b"[ 97%] Building CUDA object a.o\nwait")
        time.sleep(60)
    """
    build = shlex.join(python(program))
    terminal = screen(["sh", "-c", f'trap : INT; {build} | "$0" digest; echo status=$?', *warpgauge.command()])
    terminal.expect("a.o\r\nwait")
    terminal.type("\x03")
    terminal.expect("The build was cancelled")
    terminal.expect("status=130")


def test_no_log_at_a_terminal_is_an_error(warpgauge, screen):
    terminal = screen(warpgauge.command("digest"))
    terminal.expect("digest needs a log")
    assert terminal.process.wait(20) == 2
