"""The checks that a training run, real or imitated, must pass under `digest`."""

import re

from locations import FIXTURES

LOG = FIXTURES / "digest/xla_autotune_spam.log"
SPILL = "Registers are spilled"

# Run with LOG and `train(on_batch)` defined. Another thread writes the log, a few lines for each batch, as XLA would.
PROGRAM = """
import concurrent.futures, os, warpgauge
lines = open(LOG, "rb").read().splitlines(keepends=True)
writer = concurrent.futures.ThreadPoolExecutor(1)
def write_some(count=12):
    for _ in range(min(count, len(lines))):
        writer.submit(os.write, 2, lines.pop(0))
with warpgauge.digest() as folded:
    train(write_some)
    write_some(len(lines))
    writer.submit(os.write, 2, b"E0000 an error that must be seen\\n").result()
print("spill messages:", sum(spill["messages"] for spill in folded.spills))
"""


def check(log, shown):
    """`shown` is all that the user sees."""
    warnings = log.read_text().count(SPILL)
    assert warnings > 40 and SPILL not in shown
    assert f"spill messages: {warnings}" in shown
    assert shown.index("E0000 an error that must be seen") < shown.index("Register spills")


def steps_shown(text, total):
    return [int(step) for step in re.findall(rf"(\d+)/{total}\b", text)]
