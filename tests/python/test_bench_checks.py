"""What `bench` refuses and what it lets through, with NumPy. tests/gpu/test_bench_gpu.py has the same on a GPU."""

import collections
import dataclasses
import re

import numpy as np
import pytest
import variant_cases
import warpgauge
from warpgauge import _frameworks


def table_of(inputs, variants, **options):
    return warpgauge.bench(variants, inputs, device="cpu", iterations=8, warmup_iterations=1, quiet=True, **options)


def record_of(inputs, reference, variant, options):
    result = table_of(inputs, {"reference": reference, "variant": variant}, **options)
    first, second = result.records()
    assert first["status"] == "ok", first["error"]
    assert second["status"] == "ok" or (first["place"], first["tied"]) == (1, False)
    return second


@pytest.mark.parametrize("name", variant_cases.wrong())
def test_a_wrong_variant_is_refused(name):
    *case, words = variant_cases.wrong()[name]
    record = record_of(*case)
    assert (record["status"], record["place"], record["median_ns"]) == ("wrong", None, None)
    assert words in record["error"]


@pytest.mark.parametrize("name", variant_cases.honest())
def test_an_honest_variant_is_ranked(name):
    record = record_of(*variant_cases.honest()[name])
    assert record["status"] == "ok", record["error"]
    assert record["place"] in (1, 2)


def test_a_jax_variant_may_lose_what_its_reference_does():
    jax = pytest.importorskip("jax")

    def in_f16(a, b):
        return (a.astype("float16") @ b.astype("float16")).astype(a.dtype) if a.dtype == "float32" else a @ b

    def inputs():
        return tuple(map(jax.numpy.asarray, variant_cases.factors()()))

    assert record_of(inputs, in_f16, jax.numpy.matmul, {})["status"] == "ok"
    assert record_of(inputs, jax.numpy.matmul, in_f16, {})["status"] == "wrong"


@pytest.mark.parametrize(("dtype", "mask"), [("f2", -65504), ("f2", -1e4), ("f4", -1e4)])
def test_a_mask_does_not_widen_the_tolerance(dtype, mask):
    def masked(factor):
        return lambda x: np.where(np.tri(64, dtype=bool), x * factor, mask).astype(dtype)

    def inputs():
        return variant_cases.normal(64, 64, dtype=dtype)

    assert "1.02 times" in record_of(inputs, masked(1), masked(1.02), {})["error"]


def test_an_argument_that_is_multiplied_by_zero_is_read():
    def gemm(a, b, c, beta):
        c[...] = a @ b + beta * c

    def inputs():
        return *(variant_cases.normal(32, 32) for _ in range(3)), 0.0

    assert record_of(inputs, gemm, gemm, {"mutates": 2})["status"] == "ok"


@dataclasses.dataclass
class Holder:
    array: object


def test_the_arrays_in_an_object_are_checked_and_restored_if_it_is_listed():
    cache, seen = Holder(np.ones(300, "f4")), set()

    def update(cache, x):
        seen.add(float(cache.array[0]))
        cache.array += x / 1000
        return 2 * x

    def inputs():
        return cache, variant_cases.normal(300)

    assert record_of(inputs, update, update, {"mutates": 0})["status"] == "ok"
    assert seen == {1} and (cache.array == 1).all()
    assert "argument 0.array" in record_of(inputs, update, lambda cache, x: 2 * x, {"mutates": 0})["error"]
    assert "changes argument 0.array" in str(table_of(inputs, {"reference": update}))


def test_an_array_without_axes_can_be_an_output():
    def total(x, out):
        out[...] = x.sum()

    def inputs():
        return variant_cases.normal(300), np.zeros((), "f4")

    assert "never written" in record_of(inputs, total, lambda x, out: None, {"mutates": 1})["error"]


def test_a_dictionary_keeps_its_class():
    def inputs():
        return variant_cases.normal(300), collections.Counter(factor=2)

    def scale(x, counts):
        return x * counts.total()

    assert record_of(inputs, scale, scale, {})["status"] == "ok"


def test_a_tolerance_that_rounding_does_not_explain_is_noted():
    def moves_with_its_type(x):
        return x * (1.01 if x.dtype == "f8" else 1)

    assert re.search(
        r"errors of [34]\.\d% pass", str(table_of(variant_cases.rows(), {"reference": moves_with_its_type}))
    )


def test_jax_is_waited_for_wherever_its_result_lies():
    jax = pytest.importorskip("jax")
    array = jax.numpy.ones(3)
    for result in [Holder(array), [Holder({"a": array})], {0: array, "a": 1}]:
        assert [one is array for one in _frameworks.jax_arrays(result)] == [True]
