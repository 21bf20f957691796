"""Thawing quintessence: a field that was frozen at w = -1, and has lately begun to roll."""

title = "Thawing"
priors = {"w0": (-2, 0)}
null = {"w0": -1}
labels = {"w0": "w_0"}


def w(z, w0):
    return -1 + (1 + w0) / (1 + z) ** 1.45
