"""Inputs that once crashed or hung a reader: what a user gets for each, and that the sanitizers find nothing."""

import shutil
import subprocess

import pytest
from expected_skips import TARGET
from fuzz_targets import COMMANDS, FINDINGS, harness_environment
from locations import ROOT

NAMES = sorted(str(path.relative_to(FINDINGS)) for path in FINDINGS.glob("*/*"))
TOML = "A suite is TOML: text goes in quotes, and each benchmark starts with [[benchmark]]."
# The exit status and the lines on standard error, for all commands of the target, or a list with one for each.
ANSWERS = {
    "kineto/gap_of_54_years": [
        (
            2,
            [
                "error: the trace spans more than the 106 days that an XSpace can hold",
                "Choose a part with --from and --to.",
            ],
        ),
        (
            0,
            [
                "warning: input is not valid JSON in 2 places, first near byte 6965. It was read all the same.",
                "warning: input is cut short. The figures cover only the events before the cut.",
                "warning: input holds several processes, and does not say whose each GPU's work is. Ops and ranges are "
                "left out, and GPUs of one number count as one; give the ranks' own files.",
                "warning: Time is missing: 2 records were lost, or had no usable time.",
                "warning: No kernel in this trace belongs to an NVTX range or annotation.",
            ],
        ),
    ],
    "recording/huge_compute_capability": (
        0,
        [
            "warning: Process 13918 (recorder_program) did not exit normally, or still runs, so its last launches may "
            "be missing."
        ],
    ),
    "recording/range_of_90_years": (
        0,
        [
            "warning: Process 5502 (recorder_program) did not exit normally, or still runs, so its last launches may "
            "be missing.",
            "warning: Time is missing: 1 record was lost, or had no usable time.",
        ],
    ),
    "suite/cyrillic_letter_in_a_key": (
        2,
        [
            "error: input:1:12: Error while parsing table header: expected ']', saw 'Ћ'",
            "  [[benchmarkЋ[[be",
            "             ^",
            TOML,
        ],
    ),
    "suite/table_header_without_a_key": (
        2,
        [
            "error: input:2:2: Error while parsing key: expected bare key starting character or string delimiter, "
            "saw '*'",
            "  [*fill]",
            "   ^",
            TOML,
        ],
    ),
}


def test_each_finding_has_its_answer():
    assert sorted(ANSWERS) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_the_answer(warpgauge, name):
    shutil.copy(FINDINGS / name, warpgauge.folder / "input")
    # Only the harness reaches the inner readers.
    commands = [command for command in COMMANDS[name.partition("/")[0]] if not command.startswith("@")]
    answers = ANSWERS[name] if isinstance(ANSWERS[name], list) else [ANSWERS[name]] * len(commands)
    assert len(answers) == len(commands)
    for command, answer in zip(commands, answers):
        result = warpgauge(*command.replace("{}", "input").split(), status=None, errors="replace", timeout=60)
        assert (result.returncode, result.stderr.splitlines()) == answer


@pytest.mark.skipif(TARGET != "test-sanitize", reason="needs `make test-sanitize`")
@pytest.mark.parametrize("name", NAMES)
def test_under_the_sanitizers(tmp_path, name):
    command = [ROOT / "build/sanitize/warpgauge_fuzz", "-timeout=60", FINDINGS / name]
    environment = harness_environment(name.partition("/")[0], tmp_path)
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, errors="replace")
    assert result.returncode == 0 and f"Executed {FINDINGS / name}" in result.stderr, result.stderr
