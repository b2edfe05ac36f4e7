import os
import pty
import subprocess
import termios
from fcntl import ioctl
from struct import pack


def run_on_terminal(command, **options):
    """All that a command shows on a terminal 100 columns wide."""
    master, slave = pty.openpty()
    ioctl(slave, termios.TIOCSWINSZ, pack("4H", 24, 100, 0, 0))
    with subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, **options) as process:
        os.close(slave)
        shown = b""
        try:
            while data := os.read(master, 1 << 16):
                shown += data
        except OSError:
            os.close(master)
    assert process.returncode == 0, shown.decode()
    return shown.decode()
