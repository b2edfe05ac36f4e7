"""Training steps of GPT-2 small in eager PyTorch. Usage: torch_gpt2.py [--profile [FILE]]

Each line of input, such as "30 high", asks for that many steps at that matmul precision, and gets their times.
"""

import contextlib
import json
import sys
import time

import torch
from torch import nn

VOCABULARY, WIDTH, HEADS, LAYERS, BATCH, SEQUENCE = 50257, 768, 12, 12, 8, 128


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.attention_in = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.attention_out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        heads = self.attention_in(x).view(BATCH, SEQUENCE, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.attention_out(mixed.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(x)


def main() -> None:
    torch.manual_seed(0)
    with torch.device("cuda"):
        embedding, positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(SEQUENCE, WIDTH)
        blocks = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        tokens = torch.randint(VOCABULARY, (BATCH, SEQUENCE))
    optimizer = torch.optim.Adam([*embedding.parameters(), *positions.parameters(), *blocks.parameters()], 1e-4)

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        logits = blocks(embedding(tokens) + positions.weight) @ embedding.weight.T
        nn.functional.cross_entropy(logits.flatten(0, 1), tokens.roll(-1, 1).flatten()).backward()
        optimizer.step()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    for precision in ["highest", "high"]:
        torch.set_float32_matmul_precision(precision)
        for _ in range(3):
            step()
    for request in sys.stdin:
        steps, precision = request.split()
        torch.set_float32_matmul_precision(precision)
        profiler = torch.profiler.profile() if "--profile" in sys.argv else None
        with profiler or contextlib.nullcontext():
            timed = torch.cuda.nvtx.range_start("timed")
            times = [step() for _ in range(int(steps))]
            torch.cuda.nvtx.range_end(timed)
        if profiler and len(sys.argv) > 2:
            profiler.export_chrome_trace(sys.argv[2])
        print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main()
