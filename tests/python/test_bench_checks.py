"""What `bench` refuses and what it lets through, with NumPy. tests/gpu/test_bench_gpu.py has the same on a GPU."""

import pytest
import variant_cases
import warpgauge


def record_of(inputs, reference, variant, options):
    variants = {"reference": reference, "variant": variant}
    result = warpgauge.bench(variants, inputs, device="cpu", iterations=8, warmup_iterations=1, quiet=True, **options)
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
