"""A constant equation of state in each of three bins of redshift."""

import numpy as np

title = "Binned w"
priors = {"w1": (-3, 0), "w2": (-3, 0), "w3": (-3, -0.5)}
null = {"w1": -1, "w2": -1, "w3": -1}
labels = {"w1": "w_1", "w2": "w_2", "w3": "w_3"}
breaks = [0.3, 0.8]


def w(z, w1, w2, w3):
    return np.where(z < breaks[0], w1, np.where(z < breaks[1], w2, w3))
