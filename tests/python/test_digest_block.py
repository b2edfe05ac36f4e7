"""`with warpgauge.digest():`. test_keras_fit.py does the first two with Keras and Jupyter themselves."""

import signal
import sys

import fit
import pytest
from locations import HAS_GPU
from terminal import run_on_terminal

WARNING = (
    "ptxas warning : Registers are spilled to local memory in function 'k', 8 bytes spill stores, 4 bytes spill loads\n"
)
TRAIN = f"""
import os, sys, time
LOG = {str(fit.LOG)!r}
def train(on_batch):
    for step in range(1, 21):
        on_batch()
        width = os.get_terminal_size(sys.stderr.fileno()).columns if sys.stderr.isatty() else 0
        print(f"\\r{{step}}/20 ━━ width {{width}}", end="", flush=True)
    print()
"""


def test_a_bar_on_a_terminal_stays_and_the_warnings_go(environment):
    shown = run_on_terminal([sys.executable, "-c", TRAIN + fit.PROGRAM], env=environment)
    fit.check(fit.LOG, shown)
    assert fit.steps_shown(shown, 20) == list(range(1, 21)) and shown.count("width 100") == 20


def test_a_stream_that_only_python_can_reach_gets_the_rest(script):
    notebook = "import io\nsys.stdout = sys.stderr = cell = io.StringIO()\n"
    result = script(notebook + TRAIN + fit.PROGRAM + "sys.__stdout__.write(cell.getvalue())")
    fit.check(fit.LOG, result.stdout.decode())
    assert result.stderr == b""


def test_other_bytes_pass_in_order_and_everything_is_put_back(script, tmp_path):
    result = script(f"""
        import logging
        before = sys.stderr, os.fstat(2), set(os.listdir("/proc/self/fd"))
        try:
            with warpgauge.digest(raw="logs/raw.log", summary=False) as folded:
                logging.basicConfig(format="%(message)s")
                os.write(2, b"one \\xff\\n"), sys.stderr.write({WARNING!r}), logging.error("two é")
                with warpgauge.digest(summary=False) as inner:
                    os.write(2, {WARNING!r}.encode() * 2 + b"three\\n")
                raise KeyError
        except KeyError:
            logging.error("four")
        assert before[0] is sys.stderr and os.path.samestat(before[1], os.fstat(2))
        assert before[2] == set(os.listdir("/proc/self/fd"))
        assert [(s["function"], s["messages"], s["max_store_bytes"]) for s in folded.spills] == [("k", 1, 8)]
        assert inner.spills[0]["messages"] == 2 and "Register spills" in str(folded)
        with warpgauge.digest():
            pass
    """)
    assert result.stderr == b"one \xff\n" + "two é\nthree\nfour\n".encode()
    assert WARNING.encode() in (tmp_path / "logs/raw.log").read_bytes()


@pytest.mark.parametrize("stream", ["sys.stderr", "open(1, 'w')"])
def test_native_code_may_write_much_while_it_holds_the_gil(script, stream):
    result = script(f"""
        import ctypes
        sys.stderr = {stream}
        text = (b"plain\\n" * 100 + {WARNING!r}.encode()) * 2000
        with warpgauge.digest(summary=False) as folded:
            assert ctypes.PyDLL(None).write(2, text, len(text)) == len(text)
        assert folded.spills[0]["messages"] == 2000
    """)
    assert result.stdout + result.stderr == b"plain\n" * 200_000


def test_a_worker_that_outlives_the_block_neither_holds_it_up_nor_loses_its_voice(script):
    result = script(f"""
        import subprocess
        with warpgauge.digest() as folded:
            worker = subprocess.Popen(["sh", "-c", "read line; echo late >&2"], stdin=subprocess.PIPE)
            os.write(2, {WARNING!r}.encode())
        assert len(folded.spills) == 1
        worker.communicate(b"\\n")
    """)
    assert result.stderr.endswith(b"late\n") and b"Register spills" in result.stderr


def test_a_forked_child_that_leaves_the_block_does_not_end_it(script):
    script(f"""
        with warpgauge.digest() as folded:
            if os.fork() == 0:
                os.write(2, {WARNING!r}.encode())
                sys.exit()
            os.wait()
            os.write(2, {WARNING!r}.encode())
        assert folded.spills[0]["messages"] == 2
    """)


def test_the_last_words_of_a_crash_are_shown(script, tmp_path):
    source = """
        with warpgauge.digest():
            os.write(2, b"F0000 check failed")
            os.kill(os.getpid(), 9)"""
    assert script(source, status=-signal.SIGKILL, env={"TMPDIR": str(tmp_path)}).stderr == b"F0000 check failed"


def test_ctrl_c_still_gives_the_summary(script):
    source = f"""
        with warpgauge.digest():
            os.write(2, {WARNING!r}.encode())
            os.killpg(os.getpid(), 2)
            time.sleep(60)"""
    errors = script(source, status=-signal.SIGINT, start_new_session=True).stderr
    assert errors.index(b"Register spills") < errors.index(b"KeyboardInterrupt") and WARNING.encode() not in errors


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_without_a_gpu_a_trace_costs_only_a_warning(script):
    errors = script(f"with warpgauge.digest(trace=True): os.write(2, {WARNING!r}.encode())").stderr
    assert b"kernels are not traced" in errors and b"Register spills" in errors and b"never ran" not in errors
