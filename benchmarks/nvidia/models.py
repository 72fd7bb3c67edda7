"""Ordinary PyTorch programs with a known bottleneck. Each prints its mean time for a step, in nanoseconds.

    python models.py llama|decode|graph|pointwise|empty SECONDS

llama keeps the GPU busy. decode waits for the host, and graph is decode replayed as a CUDA graph.
pointwise runs only tiny operators, and empty does nothing but launch.
"""

import sys
import time

import torch

WARM_UP_STEPS = 5


def language_model(width, layers):
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        hidden_size=width, intermediate_size=width * 4, num_hidden_layers=layers, num_attention_heads=width // 128
    )
    return LlamaForCausalLM(config).to("cuda", torch.bfloat16)


def llama():
    model = language_model(2048, 4)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    tokens = torch.randint(32000, (8, 1024), device="cuda")

    def step():
        with torch.profiler.record_function("forward"):
            loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def decode():
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True, dropout=0)
    model = torch.nn.TransformerEncoder(layer, 6).to("cuda", torch.bfloat16).requires_grad_(False)
    token = torch.randn(1, 1, 512, device="cuda", dtype=torch.bfloat16)
    return lambda: model(token)


def graph():
    step, captured = decode(), torch.cuda.CUDAGraph()
    step()
    with torch.cuda.graph(captured):
        step()
    return captured.replay


def pointwise():
    values = torch.ones(1024, device="cuda")

    def step():
        for _ in range(100):
            (values * 2).relu_()

    return step


def empty():
    def step():
        for _ in range(300):
            torch.cuda._sleep(0)

    return step


def main():
    step = {model.__name__: model for model in (llama, decode, graph, pointwise, empty)}[sys.argv[1]]()
    for _ in range(WARM_UP_STEPS):
        step()
    torch.cuda.synchronize()
    steps, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < float(sys.argv[2]):
        step()
        torch.cuda.synchronize()
        steps += 1
    print(f"result {seconds / steps * 1e9:.0f}")


if __name__ == "__main__":
    main()
