"""What the modules of examples/ compute, written again in NumPy."""

import numpy


def attention(query, key, value):
    weights = numpy.exp(query @ key.transpose(0, 2, 1) / 8)
    return weights / weights.sum(axis=2, keepdims=True) @ value


def convolution(images, filters):
    padded = numpy.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)])
    total = sum(padded[:, y : y + 28, x : x + 28] @ filters[y, x] for y in range(3) for x in range(3))
    return numpy.maximum(total, 0)


def loop(state, weights):
    for _ in range(16):
        state = numpy.tanh(state @ weights)
    return state


EXAMPLES = {
    "dot_bf16x3": lambda left, right: left @ right,
    "attention": attention,
    "convolution": convolution,
    "loop": loop,
    "sgd_update": lambda weights, gradients, rate: weights - rate * gradients,
}


def check_example(name, folder, tolerance):
    """Compares the output that --save-arrays left in `folder` with NumPy's, in f64, for the inputs saved beside it."""
    expected = EXAMPLES[name](*(numpy.load(file).astype(float) for file in sorted(folder.glob("input_*.npy"))))
    got = numpy.load(folder / "output_0.npy")
    assert got.shape == expected.shape
    assert numpy.abs(expected).max() > 0
    assert numpy.abs(got - expected).max() <= tolerance * numpy.abs(expected).max(), name
