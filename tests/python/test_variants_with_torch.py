"""What `bench` and `autotune` do to PyTorch's tensors, as far as a CPU shows it."""

import copy

import pytest
import warpgauge
from warpgauge import _arrays

torch = pytest.importorskip("torch", reason="needs PyTorch, which `make test` does not install")


def test_a_weight_without_a_gradient_is_wrong_and_weights_of_its_own_are_noted():
    class Forgetful(torch.autograd.Function):
        @staticmethod
        def forward(context, x, weight):
            context.save_for_backward(weight)
            return x @ weight.T

        @staticmethod
        def backward(context, gradient):
            return gradient @ context.saved_tensors[0], None

    layer = torch.nn.Linear(64, 64, bias=False)
    variants = {"layer": layer, "forgetful": lambda x: Forgetful.apply(x, layer.weight), "copy": copy.deepcopy(layer)}
    result = warpgauge.bench(
        variants, lambda: torch.randn(8, 64), backward=True, device="cpu", iterations=8, quiet=True
    )
    rows = {row["variant"]: row for row in result.records()}
    assert "is all zeros" in rows["forgetful"]["error"] and rows["copy"]["status"] == "ok"
    assert "copy: the gradients of its weights were not checked" in str(result)


def test_timing_the_backward_pass_leaves_the_inputs_without_gradients():
    x = torch.randn(8, 64)
    variants = {"product": torch.mul, "square": lambda a, _: a**2, "first only": lambda a, b: a * b.detach()}
    result = warpgauge.bench(variants, (x, x), backward=True, device="cpu", iterations=8, quiet=True)
    # Both arguments are still one tensor, whose gradient is 2x.
    assert [row["status"] for row in result.records()] == ["ok", "ok", "wrong"] and not x.requires_grad


class AddInto:
    """Has what a tuner needs of a Triton kernel."""

    arg_names = ("total", "x")

    def __init__(self):
        self.fn = lambda total, x: None

    def run(self, total, x, warmup=False, **_):
        if not warmup:
            total.add_(x)


def tuned(hook=None):
    triton = pytest.importorskip("triton")
    configs = [triton.Config({"BLOCK": block}, pre_hook=hook) for block in (1, 2, 3)]
    return warpgauge.autotune(configs, [], do_bench=lambda launch, quantiles: launch() or [1, 1, 1])(AddInto())[(1,)]


def test_a_configurations_hook_leaves_its_mark_once():
    total = torch.full((4,), 8.0)
    tuned(lambda named: named["total"].mul_(0.5))(total, torch.ones(4))
    assert total.tolist() == [5] * 4


def test_the_arguments_are_restored_without_free_memory(monkeypatch):
    total, x = torch.zeros(4), torch.ones(4)
    same_bits = _arrays.same_bits

    def until_an_input_is_filled(one, other):
        if x[0] != 1:
            raise torch.cuda.OutOfMemoryError
        return same_bits(one, other)

    monkeypatch.setattr(_arrays, "same_bits", until_an_input_is_filled)
    with pytest.warns(RuntimeWarning, match="tuned unchecked"):
        tuned()(total, x)
    assert x.tolist() == [1] * 4
