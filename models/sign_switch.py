"""A cosmological constant that was negative until the redshift z_switch. It is nowhere Lambda-CDM."""

import numpy as np

title = "Sign switch"
priors = {"z_switch": (1.5, 4)}
labels = {"z_switch": r"z_\dagger"}


def density(z, z_switch):
    return np.where(z < z_switch, 1, -1)


def breaks(z_switch):
    return [z_switch]
