"""One network, trained the plain way with PyTorch's own layers, losses and optimisers."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from trilinea.predict.stack import batches, first_layers


def train_alone(settings, features, quantities, labels):
    """Train on standardised quantities (NaN if unknown) and class numbers (-1 if unknown).

    `labels` has a pair of class numbers and class count for each label. Returns the network.
    """
    widths = [1] * quantities.shape[1] + [count for _, count in labels]
    sizes = [features.shape[1], *settings.hidden_layer_sizes, sum(widths)]
    linears = [nn.Linear(a, b) for a, b in pairwise(sizes)]
    for linear, (weights, biases) in zip(
        linears, first_layers(sizes, settings.random_state), strict=True
    ):
        linear.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
    network = nn.Sequential(*[part for linear in linears for part in (linear, nn.ReLU())][:-1])
    if settings.optimizer == "adam":
        optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate)
    else:
        optimizer = torch.optim.SGD(network.parameters(), settings.learning_rate, momentum=0.9)

    x, y = torch.tensor(features).float(), torch.tensor(np.nan_to_num(quantities)).float()
    known = np.isfinite(quantities)
    say = torch.tensor(known / known.mean(axis=0)).float()
    classes = [(torch.tensor(c), math.log(count) * (c >= 0).mean()) for c, count in labels]
    for rows in batches(len(x), settings.batch_size, settings.epochs, settings.random_state):
        rows = torch.from_numpy(rows[rows >= 0])
        values, *logits = network(x[rows]).split([y.shape[1], *widths[y.shape[1] :]], 1)
        loss = (say[rows] * (values - y[rows]) ** 2).sum()
        for own, (codes, unit) in zip(logits, classes, strict=True):
            entropy = nn.functional.cross_entropy(
                own, codes[rows], ignore_index=-1, reduction="sum"
            )
            loss = loss + entropy / unit
        optimizer.zero_grad()
        (loss / len(rows) / len(widths)).backward()
        optimizer.step()
    return network
