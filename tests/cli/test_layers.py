"""The check on the direction of includes can fail."""

import subprocess
import sys

import pytest
from locations import ROOT


@pytest.mark.parametrize(
    ("include", "allowed"),
    [
        ('"base/a.hpp"', True),
        ('"hlo/a.hpp"', True),
        ('"trace/a.hpp"', False),
        ("<cli/a.hpp>", False),
        ('"../cli/a.hpp"', False),
    ],
)
def test_only_lower_rows_may_be_included(tmp_path, include, allowed):
    (tmp_path / "hlo").mkdir()
    (tmp_path / "hlo/b.cpp").write_text(f"#include {include}\n")
    assert (subprocess.run([sys.executable, ROOT / "tools/check_layers.py", tmp_path]).returncode == 0) == allowed
