"""The training baseline: nanoGPT's model and hyperparameters for training on a CPU, in torch."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

BLOCK_COUNT, HEAD_COUNT, WIDTH, CONTEXT_LENGTH, BATCH_SIZE = 4, 4, 128, 64, 12
STEP_COUNT, WARMUP_STEPS, MAX_LEARNING_RATE, MIN_LEARNING_RATE = 2000, 100, 1e-3, 1e-4


class NanoGPTBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.ffn_norm = nn.LayerNorm(WIDTH, bias=False), nn.LayerNorm(WIDTH, bias=False)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH, bias=False), nn.Linear(WIDTH, WIDTH, bias=False)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH, bias=False), nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, stream: Tensor) -> Tensor:
        q, k, v = self.qkv(self.attention_norm(stream)).unflatten(-1, (3, HEAD_COUNT, -1)).permute(2, 0, 3, 1, 4)
        z = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        stream = stream + self.out(z.transpose(1, 2).flatten(2))
        return stream + self.down(functional.gelu(self.up(self.ffn_norm(stream))))


class NanoGPT(nn.Module):
    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.token_embeddings = nn.Parameter(torch.empty(vocabulary_size, WIDTH))
        self.position_embeddings = nn.Parameter(torch.empty(CONTEXT_LENGTH, WIDTH))
        self.blocks = nn.Sequential(*(NanoGPTBlock() for _ in range(BLOCK_COUNT)), nn.LayerNorm(WIDTH, bias=False))
        for name, weight in self.named_parameters():
            if weight.ndim == 2:
                is_residual_projection = name.endswith(("out.weight", "down.weight"))
                nn.init.normal_(weight, std=0.02 / math.sqrt(2 * BLOCK_COUNT) if is_residual_projection else 0.02)

    def compute_loss(self, token_ids: Tensor, windows: Tensor) -> Tensor:
        """Return the mean cross-entropy of the targets `token_ids[windows]`. `windows` is [B, CONTEXT_LENGTH]."""
        stream = functional.embedding(token_ids[windows - 1], self.token_embeddings) + self.position_embeddings
        logits = self.blocks(stream) @ self.token_embeddings.T
        return functional.cross_entropy(logits.flatten(0, 1), token_ids[windows].flatten())


def compute_learning_rate(step: int) -> float:
    """Return the learning rate at `step`: a linear warmup, then a cosine decay."""
    if step < WARMUP_STEPS:
        return MAX_LEARNING_RATE * (step + 1) / WARMUP_STEPS
    cosine_factor = (1 + math.cos(math.pi * (step - WARMUP_STEPS) / (STEP_COUNT - WARMUP_STEPS))) / 2
    return MIN_LEARNING_RATE + cosine_factor * (MAX_LEARNING_RATE - MIN_LEARNING_RATE)


def train_model(model: NanoGPT, token_ids: Tensor) -> Iterator[int]:
    """Train `model` on `token_ids`, and yield the number of completed steps after each step."""
    parameter_groups = [
        {"params": [weight for weight in model.parameters() if weight.ndim == ndim], "weight_decay": weight_decay}
        for ndim, weight_decay in ((2, 0.1), (1, 0.0))
    ]
    optimizer = torch.optim.AdamW(parameter_groups, betas=(0.9, 0.99))
    for step in range(STEP_COUNT):
        for group in optimizer.param_groups:
            group["lr"] = compute_learning_rate(step)
        windows = torch.randint(1, len(token_ids) - CONTEXT_LENGTH + 1, (BATCH_SIZE, 1)) + torch.arange(CONTEXT_LENGTH)
        optimizer.zero_grad()
        model.compute_loss(token_ids, windows).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        yield step + 1
