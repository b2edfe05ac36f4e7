"""Wrong and honest variants in PyTorch, as (inputs, reference, variant, options of bench). They run on a CPU too."""

import itertools

import torch
from torch.nn import functional as F

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32


def normal(*shapes, dtype=F32, scale=1):
    return lambda: tuple(scale * torch.randn(shape, device=DEVICE).to(dtype) for shape in shapes)


def rows(dtype=F32, scale=1):
    return normal((256, 4096), dtype=dtype, scale=scale)


def factors(dtype=F32, k=2048):
    return normal((256, k), (k, 192), dtype=dtype)


def heads(dtype):
    return normal(*[(1, 2, 512, 64)] * 3, dtype=dtype)


def softmax(x):
    return x.softmax(-1)


def softmax_by_hand(x, exp=torch.exp, summed=4096):
    weights = exp(x - x.amax(-1, keepdim=True))
    return weights / weights[..., :summed].sum(-1, keepdim=True)


def in_f32(function):
    return lambda *arrays: function(*(one.float() for one in arrays)).to(arrays[0].dtype)


def causal(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def causal_by_hand(q, k, v, diagonal=0):
    seen = torch.ones(512, 512, dtype=torch.bool, device=DEVICE).tril(diagonal)
    return (q @ k.mT / 8).masked_fill(~seen, -torch.inf).softmax(-1) @ v


def layer_norm(x):
    return F.layer_norm(x, x.shape[-1:])


def layer_norm_by_hand(x, correction=0):
    return (x - x.mean(-1, keepdim=True)) * torch.rsqrt(x.var(-1, keepdim=True, correction=correction) + 1e-5)


def rms_norm(x):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6)


def with_tf32(a, b):
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        return a @ b
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False


def split_k(a, b, parts=4):
    return sum(left @ right for left, right in zip(a.chunk(parts, 1), b.chunk(parts)))


def remembering(key, copy=torch.clone):
    known = {}

    def variant(x):
        if key(x) not in known:
            known[key(x)] = softmax(x), x
        return copy(known[key(x)][0])

    return variant


def after_calls(count, later):
    calls = itertools.count()
    return lambda x: softmax(x) if next(calls) < count else later(x)


def batching():
    calls, out = itertools.count(), torch.zeros(256, 4096, device=DEVICE)
    return lambda x: (out.copy_(softmax(x)) if (number := next(calls)) < 8 or number % 15 == 0 else out).clone()


def on_side_stream(waits, joins):
    streams = []

    def variant(x):
        side = streams[0] if streams else streams.append(torch.cuda.Stream()) or streams[0]
        out = torch.empty_like(x)
        if waits:
            side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            out.copy_(softmax_by_hand(x))
        if joins:
            torch.cuda.current_stream().wait_stream(side)
        return out

    return variant


def graphed(copies_input):
    held = []

    def variant(x):
        if not held:
            static, graph = x.clone() if copies_input else x, torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                held.extend([static, graph, softmax(static)])
        if copies_input:
            held[0].copy_(x)
        held[1].replay()
        return held[2]

    return variant


def all_but_the_last_row(x):
    out = torch.empty_like(x)
    torch.softmax(x[:-1], -1, out=out[:-1])
    return out


class SiluWithoutATerm(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return F.silu(x)

    @staticmethod
    def backward(context, gradient):
        return gradient * context.saved_tensors[0].sigmoid()


def scattered():
    return torch.randn(1 << 18, device=DEVICE), torch.randint(64, (1 << 18,), device=DEVICE)


def layer():
    return torch.nn.Linear(128, 64, device=DEVICE), torch.randn(32, 128, device=DEVICE)


def classified():
    return torch.randn(512, 1000, device=DEVICE), torch.randint(1000, (512,), device=DEVICE)


def with_options(cases, backward):
    return {name: (*case, {}) for name, case in cases.items()} | {
        name: (*case, {"backward": True}) for name, case in backward.items()
    }


def wrong():
    plain = rows(), softmax
    cases = {
        "cached by identity": (*plain, remembering(id)),
        "cached by address and version": (*plain, remembering(lambda x: (x.data_ptr(), x._version))),
        "cached by a checksum": (*plain, remembering(lambda x: x.sum().item(), lambda x: x)),
        "empty": (*plain, torch.empty_like),
        "empty in its last row": (*plain, all_but_the_last_row),
        "adds to empty": (*plain, lambda x: torch.empty_like(x).mul_(0).add_(softmax(x))),
        "zeros for a softmax": (rows(BF16), softmax, torch.zeros_like),
        "overwrites its input": (*plain, lambda x: softmax(x.sub_(1))),
        "f16 for f32": (factors(), torch.matmul, lambda a, b: a.half().float() @ b.half().float()),
        "fp8 for bf16": (factors(BF16), torch.matmul, lambda a, b: a.to(torch.float8_e4m3fn).to(BF16) @ b),
        "bf16 for f16": (factors(F16), torch.matmul, lambda a, b: (a.to(BF16) @ b.to(BF16)).half()),
        "wrong later": (*plain, after_calls(9, torch.zeros_like)),
        "batches its calls": (*plain, batching()),
        "exp2 without its factor": (rows(BF16), softmax, in_f32(lambda x: softmax_by_hand(x, torch.exp2))),
        "drops 128 columns": (rows(BF16), softmax, in_f32(lambda x: softmax_by_hand(x, summed=3968))),
        "drops 128 columns, against bf16": (rows(BF16), softmax_by_hand, lambda x: softmax_by_hand(x, summed=3968)),
        "drops the end of k": (factors(BF16), torch.matmul, lambda a, b: a[:, :-8] @ b[:-8]),
        "sees one token ahead": (heads(BF16), causal, lambda *qkv: causal_by_hand(*qkv, diagonal=1)),
        "the unbiased variance": (normal((256, 768)), layer_norm, lambda x: layer_norm_by_hand(x, 1)),
        "GELU by a sigmoid": (rows(F16), F.gelu, lambda x: x * (1.702 * x).sigmoid()),
        "ignores strides": (lambda: rows()()[0].T, softmax, lambda x: softmax(x.as_strided(x.shape, (256, 1)))),
        "loses colliding updates": (
            scattered,
            lambda x, at: x.new_zeros(64).index_add(0, at, x),
            lambda x, at: x.new_zeros(64).index_put((at,), x),
        ),
    }
    if DEVICE == "cuda":
        cases |= {
            "TF32": (factors(), torch.matmul, with_tf32),
            "left on a side stream": (*plain, on_side_stream(waits=True, joins=False)),
            "does not wait for its input": (*plain, on_side_stream(waits=False, joins=True)),
            "a graph of its first array": (*plain, graphed(copies_input=False)),
        }
    return with_options(
        cases,
        {
            "a gradient without a term": (rows(BF16), F.silu, SiluWithoutATerm.apply),
            "no gradient for its weights": (
                layer,
                lambda one, x: one(x),
                lambda one, x: F.linear(x, one.weight.detach(), one.bias),
            ),
        },
    )


def honest():
    cases = {}
    for dtype in [F32, F16, BF16]:
        alike = {
            "softmax by hand": (rows(dtype), softmax, softmax_by_hand),
            "softmax against that": (rows(dtype), softmax_by_hand, softmax),
            "peaked softmax": (rows(dtype, 4), softmax, softmax_by_hand),
            "split product": (factors(dtype), torch.matmul, split_k),
            "long product": (factors(dtype, 16384), torch.matmul, in_f32(split_k)),
            "attention by hand": (heads(dtype), causal, causal_by_hand),
            "fused attention": (heads(dtype), in_f32(causal_by_hand), causal),
            "layer norm": (rows(dtype), layer_norm, layer_norm_by_hand),
            "RMS norm": (rows(dtype), in_f32(rms_norm), rms_norm),
            "SiLU": (rows(dtype), F.silu, lambda x: x / (1 + (-x).exp())),
            "whole sum": (rows(dtype), torch.sum, in_f32(lambda x: x.sum(0).flip(0).cumsum(0)[-1])),
        }
        cases |= {f"{name}, {dtype}": case for name, case in alike.items()}
    cases |= {
        "atomics": (
            scattered,
            lambda x, at: x @ F.one_hot(at, 64).to(x.dtype),
            lambda x, at: x.new_zeros(64).index_add(0, at, x),
        ),
        "cross entropy": (
            classified,
            F.cross_entropy,
            lambda x, y: (x.logsumexp(1) - x.gather(1, y[:, None])[:, 0]).mean(),
        ),
        "waits for the GPU": (rows(), softmax, lambda x: (x - x.max().item()).softmax(-1)),
    }
    if DEVICE == "cuda":
        cases |= {
            "f32 against TF32": (factors(), with_tf32, torch.matmul),
            "a side stream that joins": (rows(), softmax, on_side_stream(waits=True, joins=True)),
            "a graph": (rows(), softmax, graphed(copies_input=True)),
        }
    backward = {
        "backward of attention": (heads(BF16), causal_by_hand, causal),
        "backward of a module": (layer, lambda one, x: one(x), lambda one, x: x @ one.weight.T + one.bias),
        "backward of a layer norm": (rows(), layer_norm, layer_norm_by_hand),
    }
    return with_options(cases, backward)
