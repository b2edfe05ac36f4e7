"""Training steps of GPT-2 small in eager PyTorch. Prints the median time of a step as JSON.

Usage: torch_gpt2.py STEPS [PROFILE.json], the second to time as many again under torch.profiler.
"""

import json
import statistics
import sys
import time

import torch
from torch import nn

VOCABULARY, WIDTH, HEADS, LAYERS, BATCH, SEQUENCE = 50257, 768, 12, 12, 8, 128


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention_in = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.attention_out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        heads = self.attention_in(x).view(BATCH, SEQUENCE, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.attention_out(mixed.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(x)


def main():
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    with torch.device("cuda"):
        embedding, positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(SEQUENCE, WIDTH)
        blocks = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        tokens = torch.randint(VOCABULARY, (BATCH, SEQUENCE))
    optimizer = torch.optim.Adam([*embedding.parameters(), *positions.parameters(), *blocks.parameters()], 1e-4)

    def step():
        start = time.perf_counter()
        optimizer.zero_grad()
        logits = blocks(embedding(tokens) + positions.weight) @ embedding.weight.T
        nn.functional.cross_entropy(logits.flatten(0, 1), tokens.roll(-1, 1).flatten()).backward()
        optimizer.step()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    def time_steps():
        timed = torch.cuda.nvtx.range_start("timed")
        times = [step() for _ in range(int(sys.argv[1]))]
        torch.cuda.nvtx.range_end(timed)
        print(
            json.dumps({"median_s": statistics.median(times), "mean_s": statistics.mean(times), "least_s": min(times)})
        )

    for _ in range(5):
        step()
    time_steps()
    if len(sys.argv) > 2:
        with torch.profiler.profile() as profiler:
            time_steps()
        profiler.export_chrome_trace(sys.argv[2])


main()
