"""Wrong and honest variants in NumPy. A case is (inputs, reference, variant, options of bench)."""

import dataclasses
import itertools
import math
import threading
import time

import numpy as np

F32 = np.float32


def normal(*shape, dtype=F32):
    return np.random.default_rng().standard_normal(shape).astype(dtype)


def rows(dtype=F32):
    return lambda: normal(64, 1000, dtype=dtype)


def factors(dtype=F32):
    return lambda: (normal(48, 512, dtype=dtype), normal(512, 40, dtype=dtype))


def seeded():
    return np.random.default_rng(0).standard_normal((64, 1000)).astype(F32)


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def wide_softmax(x):
    return softmax(x.astype(F32)).astype(x.dtype)


def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + F32(1e-5))


def attention(q, k, v):
    return softmax(q @ k.T / F32(8)) @ v


def heads():
    return normal(96, 64), normal(200, 64), normal(200, 64)


def gelu(x):
    return (x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))).astype(x.dtype)


def with_bits(x, kept):
    return (x.view(np.uint32) + (1 << (22 - kept)) & ~np.uint32((1 << (23 - kept)) - 1)).view(F32)


def remembering(key, copy, function=softmax):
    known = {}

    def variant(x):
        if key(x) not in known:
            known[key(x)] = function(x), x
        return copy(known[key(x)][0])

    return variant


def after_calls(count, later):
    calls = itertools.count()
    return lambda x: softmax(x) if next(calls) < count else later(x)


def every_third_call():
    calls, out = itertools.count(), np.zeros((64, 1000), F32)

    def variant(x):
        number = next(calls)
        if number < 8 or number % 3 == 0:
            out[...] = softmax(x)
        return out.copy()

    return variant


def on_another_thread(x):
    out = np.zeros_like(x)
    threading.Thread(target=lambda: (time.sleep(0.05), np.copyto(out, softmax(x)))).start()
    return out


def overwriting(x):
    x -= x.max(-1, keepdims=True)
    return softmax(x)


def bound_to_first_array():
    first = []
    return lambda x: softmax((first.append(x), first[0])[1])


def edited(edit):
    def variant(x):
        out = softmax(x)
        edit(out)
        return out

    return variant


def all_but_the_tail(x):
    out = np.empty_like(x)
    out[:, :992] = softmax(x)[:, :992]
    return out


def short_sum(x):
    e = np.exp(x.astype(F32))
    return (e / e[:, :968].sum(-1, keepdims=True)).astype(x.dtype)


def masked(x):
    return np.where(np.tri(*x.shape, dtype=bool), x, np.finfo(F32).min)


def into(x, out):
    np.multiply(x, 2, out=out)


def with_output():
    x = normal(64, 1000)
    return x, 2 * x


@dataclasses.dataclass
class Box:
    array: np.ndarray


def with_outlier():
    x = normal(64, 1000)
    x[0, 0] = 1e9
    return x


def by_stride(x, stride):
    return -np.lib.stride_tricks.as_strided(x, x.shape, (stride, x.itemsize))


def wrong():
    """Each with what its error must say."""
    plain = rows(), softmax
    return {
        "cached by identity": (*plain, remembering(id, np.copy), {}, "new values in the same arrays"),
        "cached by shape": (*plain, remembering(np.shape, np.copy), {}, "new values in the same arrays"),
        "cached, with a fixed seed": (seeded, softmax, remembering(id, np.copy), {}, "new values"),
        "cached by content": (*plain, remembering(np.ndarray.tobytes, lambda x: x), {}, "second call"),
        "bound to its first array": (*plain, bound_to_first_array(), {}, "on new arrays"),
        "empty": (*plain, np.empty_like, {}, "the output"),
        "empty at the tail": (*plain, all_but_the_tail, {}, "[:, 992:1000]"),
        "zeros for tiny values": (rows(), lambda x: x * F32(1e-12), np.zeros_like, {}, "all zeros"),
        "overwrites its input": (*plain, overwriting, {}, "changes argument 0"),
        "TF32": (factors(), np.matmul, lambda a, b: with_bits(a, 10) @ with_bits(b, 10), {}, "TF32"),
        "bf16": (factors(), np.matmul, lambda a, b: with_bits(a, 7) @ with_bits(b, 7), {}, "precision, bf16"),
        "f32 for f64": (
            factors(np.float64),
            np.matmul,
            lambda a, b: (F32(a) @ F32(b)).astype(float),
            {},
            "precision, f32",
        ),
        "returns f16": (*plain, lambda x: softmax(x).astype(np.float16), {}, "it is float16"),
        "wrong later": (*plain, after_calls(10, np.zeros_like), {}, "after it was timed"),
        "batches its calls": (*plain, every_third_call(), {}, "after it was timed"),
        "leaves work running": (*plain, on_another_thread, {}, "all zeros"),
        "exp2 without its factor": (
            rows(np.float16),
            wide_softmax,
            lambda x: wide_softmax(x * np.float16(0.693)),
            {},
            "differs",
        ),
        "a sum that stops short": (rows(np.float16), wide_softmax, short_sum, {}, "the output"),
        "one value": (*plain, edited(lambda out: out[17].put(333, 0.01)), {}, "all in [17, 333]"),
        "one NaN": (*plain, edited(lambda out: out[5].put(6, np.nan)), {}, "NaN"),
        "the other axis": (*plain, lambda x: softmax(x.T).T, {}, "the output"),
        "another shape": (*plain, lambda x: softmax(x).reshape(-1), {}, "the shape [64000], not [64, 1000]"),
        "no result": (*plain, lambda x: None, {}, "does not give the output"),
        "the unbiased variance": (
            rows(),
            layer_norm,
            lambda x: layer_norm(x) * F32(math.sqrt(0.999)),
            {},
            "0.9995 times",
        ),
        "its second output": (rows(), lambda x: (x + 1, x.max(1)), lambda x: (x + 1, x.min(1)), {}, "the output[1]"),
        "an index off by one": (rows(), lambda x: x.argmax(1), lambda x: x.argmax(1) + 1, {}, "differs in 64 of 64"),
        "hidden by a mask": (rows(), masked, lambda x: masked(x * F32(1.1)), {}, "1.1 times"),
        "an output that it skips": (with_output, into, lambda x, out: None, {"mutates": "out"}, "never written"),
        "cached, where scaling changes nothing": (
            seeded,
            layer_norm,
            remembering(np.shape, np.copy, layer_norm),
            {},
            "new values",
        ),
        "cached, with fixed integers": (
            lambda: (100 * seeded()).astype(int),
            np.sort,
            remembering(np.shape, np.copy, np.sort),
            {},
            "new values",
        ),
        "hidden by one large value": (
            with_outlier,
            np.negative,
            lambda x: -x * (np.arange(64) == 0)[:, None],
            {},
            "[1:64, :]",
        ),
        "inside an object": (rows(), lambda x: (x, Box(2 * x)), lambda x: (x, Box(3 * x)), {}, "the output[1].array"),
        "changes an object": (
            lambda: Box(normal(9)),
            lambda box: -box.array,
            lambda box: (-box.array, box.array.fill(1))[0],
            {},
            "changes argument 0.array",
        ),
        "a bias within one rounding": (
            rows(np.float16),
            np.negative,
            lambda x: (x * F32(-1.001)).astype(x.dtype),
            {},
            "about 1.00",
        ),
        "another norm, which is no precision": (
            rows(np.float16),
            layer_norm,
            lambda x: x / x.std(-1, keepdims=True),
            {},
            "differs in",
        ),
        "a number": (rows(), lambda x: float(abs(x).sum()), lambda x: float(abs(x[1:]).sum()), {}, ", not "),
    }


def in_order(x, axis=-1):
    return np.cumsum(x, axis, dtype=x.dtype).take(-1, axis)


def split_product(a, b):
    return sum(a[:, k : k + 64] @ b[k : k + 64] for k in range(0, 512, 64))


def online_attention(q, k, v):
    peak, norm, total = F32(-np.inf), 0, 0
    for start in range(0, len(k), 32):
        scores = q @ k[start : start + 32].T * F32(0.125)
        higher = np.maximum(peak, scores.max(-1, keepdims=True))
        weights, shrink = np.exp(scores - higher), np.exp(peak - higher)
        norm, total = norm * shrink + weights.sum(-1, keepdims=True), total * shrink + weights @ v[start : start + 32]
        peak = higher
    return total / norm


def from_moments(x):
    mean = x.mean(-1, keepdims=True)
    return (x - mean) * ((x * x).mean(-1, keepdims=True) - mean * mean + F32(1e-5)) ** -0.5


def into_own_buffer():
    out = np.empty((64, 1000), F32)
    return lambda x: np.multiply(x, 2, out=out)


def in_three_parts(a, b):
    high_a, high_b = with_bits(a, 10), with_bits(b, 10)
    return with_bits(a - high_a, 10) @ high_b + high_a @ with_bits(b - high_b, 10) + high_a @ high_b


def appending():
    cache = np.ones((2, 64, 1000), F32)

    def variant(x):
        cache[1] = x
        return cache

    return variant


def positive_definite():
    a = normal(40, 40)
    return a @ a.T + F32(0.1) * np.eye(40, dtype=F32), normal(40, 8)


def scaled_rows():
    return normal(48, 512) * np.logspace(-3, 3, 48, dtype=F32)[:, None], normal(512, 40)


def honest():
    def vector(count):
        return lambda: normal(count)

    half = np.float16
    cases = {
        "softmax without the maximum": (rows(), softmax, lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True)),
        "softmax by exp2": (rows(), softmax, lambda x: (e := np.exp2(x * F32(1.442695))) / e.sum(-1, keepdims=True)),
        "softmax by its logarithm": (rows(), softmax, lambda x: np.exp(x - np.log(np.exp(x).sum(-1, keepdims=True)))),
        "softmax in f64": (rows(), softmax, lambda x: softmax(x.astype(float))),
        "softmax summed in order": (rows(), softmax, lambda x: np.exp(x) / in_order(np.exp(x))[:, None]),
        "softmax of large values": (lambda: 20 * normal(64, 1000), softmax, lambda x: F32(softmax(np.float64(x)))),
        "softmax, with a fixed seed": (seeded, softmax, lambda x: F32(softmax(np.float64(x)))),
        "f16 softmax in f16": (rows(half), wide_softmax, softmax),
        "f16 softmax in f32": (rows(half), softmax, wide_softmax),
        "product in parts": (factors(), np.matmul, split_product),
        "product by einsum": (factors(), np.matmul, lambda a, b: np.einsum("ik,kj", a, b)),
        "product in order": (factors(), np.matmul, lambda a, b: in_order(a[:, :, None] * b, 1)),
        "product transposed": (factors(), np.matmul, lambda a, b: (b.T @ a.T).T),
        "product of three TF32": (factors(), np.matmul, in_three_parts),
        "product of uneven rows": (scaled_rows, np.matmul, split_product),
        "f64 product in parts": (factors(float), np.matmul, split_product),
        "f16 product in parts": (factors(half), np.matmul, split_product),
        "product beside a TF32 reference": (
            factors(),
            lambda a, b: (half(a) @ half(b)).astype(a.dtype) if a.dtype == F32 else a @ b,
            np.matmul,
        ),
        "sum in order": (vector(200_000), np.sum, in_order),
        "sum of squares in order": (vector(200_000), lambda x: (x * x).sum(), lambda x: in_order(x * x)),
        "sum as a number": (vector(5000), lambda x: float(x.sum()), lambda x: math.fsum(x.tolist())),
        "row sums by a product": (rows(), lambda x: x.sum(1), lambda x: x @ np.ones(1000, F32)),
        "cumulative sum in f64": (rows(), lambda x: x.cumsum(1), lambda x: F32(x.cumsum(1, dtype=float))),
        "norm from moments": (rows(), layer_norm, from_moments),
        "norm of values far from 0": (
            lambda: 100 + normal(64, 1000),
            layer_norm,
            lambda x: F32(layer_norm(np.float64(x))),
        ),
        "online attention": (heads, attention, online_attention),
        "sigmoid by tanh": (rows(), lambda x: 1 / (1 + np.exp(-x)), lambda x: np.tanh(x / 2) / 2 + F32(0.5)),
        "f16 GELU by tanh": (
            lambda: normal(4000, dtype=half),
            gelu,
            lambda x: half(F32(x) / 2 * (1 + np.tanh(0.7978846 * (x + 0.044715 * F32(x) ** 3)))),
        ),
        "a fused multiply-add": (rows(), lambda x: x * x - 1, lambda x: F32(np.float64(x) ** 2 - 1)),
        "a polynomial by Horner": (rows(), lambda x: x**3 - 3 * x**2 + 3 * x - 1, lambda x: ((x - 3) * x + 3) * x - 1),
        "convolution by FFT": (
            lambda: (normal(3000), normal(99)),
            np.convolve,
            lambda a, b: np.fft.irfft(np.fft.rfft(a, 3098) * np.fft.rfft(b, 3098)),
        ),
        "complex values": (rows(), np.fft.fft, lambda x: np.fft.fft(x.astype(float)).astype(np.complex64)),
        "solving by the inverse": (positive_definite, np.linalg.solve, lambda a, b: np.linalg.inv(a) @ b),
        "the same NaN": (
            rows(),
            lambda x: np.where(x > 0, x, np.nan) / 3,
            lambda x: np.where(x > 0, x / F32(3), np.nan),
        ),
        "a mask": (rows(), lambda x: masked(x / 3), lambda x: masked(x * F32(1 / 3))),
        "narrower indices": (rows(), lambda x: x.argmax(1), lambda x: x.argmax(1).astype(np.int32)),
        "a view of its input": (rows(), lambda x: x.T.copy(), lambda x: x.T),
        "its own buffer": (rows(), lambda x: 2 * x, into_own_buffer()),
        "state in its result": (rows(), appending(), appending()),
        "a list for a tuple": (rows(), lambda x: (x.min(1), x.max(1)), lambda x: [np.sort(x)[:, 0], np.sort(x)[:, -1]]),
        "a constant mask": (
            lambda: (normal(9, 9), np.tri(9, dtype=F32)),
            np.multiply,
            lambda x, mask: np.where(mask, x, 0),
        ),
        "a mask, with a fixed seed": (
            lambda: (seeded(), np.tri(64, 1000, dtype=F32)),
            np.multiply,
            lambda x, mask: np.where(mask, x, 0),
        ),
        "a stride among its arguments": (lambda: (normal(64, 100)[:, :64], 400), lambda x, _: -x, by_stride),
        "an input that cannot be written": (lambda: np.broadcast_to(normal(9), (5, 9)), softmax, softmax),
    }
    return {name: (*case, {}) for name, case in cases.items()} | {
        "a declared output": (with_output, into, lambda x, out: np.add(x, x, out=out), {"mutates": 1}),
        "in place, returning nothing": (
            with_output,
            lambda x, y: np.add(x, y, out=y),
            lambda x, y: (np.add(y, x, out=y), None)[1],
            {"mutates": 1},
        ),
        "a few other integers": (rows(), lambda x: x.argsort(), lambda x: x.round(5).argsort(), {"tolerance": 0.05}),
        "a sort in place": (rows(), lambda x: x.sort(), lambda x: x.sort(kind="stable"), {"mutates": "x"}),
    }
