"""The README's steps that need a GPU. tests/install runs the others."""

import importlib.util
import os

import pages
import pytest
import warpgauge


@pytest.mark.gpu
@pytest.mark.parametrize("step", [step for step in pages.steps_of(pages.README) if step.needs_gpu])
def test_a_step(tmp_path, monkeypatch, step):
    if "torch" in step.source and not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(warpgauge.__path__[0]))
    [outcome] = pages.follow([step], tmp_path)
    promises = {"measure": " us ", "bench": "triton is the fastest", "--explain": "1. bank_conflicts"}
    [promise] = [words for cue, words in promises.items() if cue in step.source]
    assert promise in outcome.output
