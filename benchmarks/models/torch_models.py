"""The models of theano_models.py in eager PyTorch. Usage: torch_models.py MODEL float32|tf32"""

import sys

import numpy as np
import torch
from protocol import handle_requests
from torch import nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
rng = np.random.RandomState(0)


def copy_to_device(array):
    return torch.from_numpy(array).to(DEVICE)


def create_step(optimizer, compute_loss):
    def run_step(step):
        optimizer.zero_grad()
        loss = compute_loss(step)
        loss.backward()
        optimizer.step()
        return loss.item()

    return run_step


def create_classifier_step(model, get_batch):
    def compute_loss(step):
        inputs, labels = get_batch(step)
        return functional.cross_entropy(model(inputs), labels)

    parameters = model.to(DEVICE).parameters()
    optimizer = torch.optim.SGD(parameters, 0.001, 0.9, nesterov=True, fused=True)
    return create_step(optimizer, compute_loss)


def build_mlp():
    layers = [nn.Dropout(0.2)]
    for width in 784, 2048, 2048:
        layers += [nn.Linear(width, 2048), nn.ReLU(), nn.Dropout()]
    data = copy_to_device(rng.rand(100, 256, 784).astype("float32"))
    labels = copy_to_device(rng.randint(10, size=(100, 256)))
    model = nn.Sequential(*layers, nn.Linear(2048, 10))
    return create_classifier_step(model, lambda step: (data[step % 100], labels[step % 100]))


def build_convnet():
    layers, channel_count = [], 3
    for width in 128, 256, 512:
        for _ in range(2):
            layers.append(nn.Conv2d(channel_count, width, 3, padding=1, bias=False))
            layers += [nn.BatchNorm2d(width, track_running_stats=False), nn.ReLU()]
            channel_count = width
        layers += [nn.MaxPool2d(2), nn.Dropout(0.25)]
    layers += [nn.Flatten(), nn.Linear(8192, 1024), nn.ReLU(), nn.Dropout(), nn.Linear(1024, 10)]
    batch = rng.randn(128, 3, 32, 32).astype("float32"), rng.randint(10, size=128)
    return create_classifier_step(nn.Sequential(*layers), lambda step: map(copy_to_device, batch))


class LanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.output = nn.Embedding(10000, 512), nn.Linear(512, 10000)
        self.lstm = nn.LSTM(512, 512, 2, dropout=0.5)

    def forward(self, words):
        hidden, _ = self.lstm(functional.dropout(self.embedding(words)))
        return self.output(functional.dropout(hidden).reshape(-1, 512))


def build_lstm():
    words = rng.randint(10000, size=(36, 64))
    batch = words[:-1], words[1:].ravel()
    return create_classifier_step(LanguageModel(), lambda step: map(copy_to_device, batch))


def build_vae():
    encoder = nn.Sequential(nn.Linear(784, 500), nn.ReLU(), nn.Linear(500, 100)).to(DEVICE)
    decoder = nn.Sequential(nn.Linear(50, 500), nn.ReLU(), nn.Linear(500, 784)).to(DEVICE)
    batch = rng.rand(100, 784).astype("float32")

    def compute_loss(step):
        binary = torch.bernoulli(copy_to_device(batch))
        mean, log_std = encoder(binary).chunk(2, 1)
        noise = torch.randn(50, *mean.shape, device=DEVICE)
        z = mean + log_std.exp() * noise
        logits = decoder(z)
        log_weights = (binary * logits - functional.softplus(logits)).sum(2)
        log_weights = log_weights + (log_std + (noise**2 - z**2) / 2).sum(2)
        return -(log_weights.logsumexp(0) - np.log(50)).mean()

    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], fused=True)
    return create_step(optimizer, compute_loss)


class CharacterModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.gru, self.output = (
            nn.Embedding(96, 64),
            nn.GRU(64, 256),
            nn.Linear(256, 96),
        )

    def forward(self, text):
        hidden, _ = self.gru(self.embedding(text))
        return self.output(functional.dropout(hidden.reshape(-1, 256)))


def build_gru():
    text = rng.randint(96, size=(101, 32))
    batch = text[:-1], text[1:].ravel()
    return create_classifier_step(CharacterModel(), lambda step: map(copy_to_device, batch))


def build_lenet():
    model = nn.Sequential(
        *(nn.Conv2d(1, 32, 5), nn.MaxPool2d(2), nn.Tanh()),
        *(nn.Conv2d(32, 64, 5), nn.MaxPool2d(2), nn.Tanh()),
        *(nn.Flatten(), nn.Linear(1024, 500), nn.Tanh(), nn.Dropout(), nn.Linear(500, 10)),
    )
    batch = rng.rand(100, 1, 28, 28).astype("float32"), rng.randint(10, size=100)
    return create_classifier_step(model, lambda step: map(copy_to_device, batch))


if __name__ == "__main__":
    name, precision = sys.argv[1:3]
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision == "tf32"
    torch.backends.cudnn.benchmark = True
    handle_requests(globals()[f"build_{name}"])
