"""The PyTorch programs that counters.py records: `rounds N` or `training STEPS [--profile-last]`."""

import sys

import torch
from torch import nn


def rounds(count):
    """A product that is bound by arithmetic, and a negation that is bound by memory."""
    a, b = (torch.randn(2048, 2048, device="cuda") for _ in range(2))
    values = torch.ones(2**26, device="cuda")
    for _ in range(count):
        a @ b
        values.neg_()


def training(steps):
    """A small convolutional net, on made-up images."""
    layers = []
    for inputs, outputs in ((3, 64), (64, 128), (128, 256)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 10)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images, labels = torch.randn(256, 3, 64, 64, device="cuda"), torch.randint(10, (256,), device="cuda")
    for step in range(steps):
        if step == steps - 1 and "--profile-last" in sys.argv:
            torch.cuda.synchronize()
            torch.cuda.profiler.start()
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()


if __name__ == "__main__":
    torch.manual_seed(0)
    {"rounds": rounds, "training": training}[sys.argv[1]](int(sys.argv[2]))
    torch.cuda.synchronize()
