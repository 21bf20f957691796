"""Small mock chains, and a way to compare what is learnt from them with their true likelihood."""

from dataclasses import replace
from functools import cache

import mock_chains
import numpy as np
import pytest
from mock_chains import CURVE, NAMES, W0WA, cmb_pulls, distances, usual_columns

from sniagp.errors import InputError
from sniagp.scan.source import RowSamples
from sniagp.scan.sources.chain import chain_source

BAO, SUPERNOVAE, CMB = "chi2__bao.desi_dr2", "chi2__sn.union3", "chi2__my_cmb"
ANGLE = 1.04088  # 100 times the CMB's acoustic angle


def hubble_for(angle, values, dark_energy=None):
    """H0 and omegam at which these values, with omch2, give this acoustic angle. By Newton's method."""

    def at(hubble):
        matter = values["ombh2"] + values["omch2"] + values.get("mnu", 0.06) * 0.01075
        return {"H0": hubble, "omegam": matter / (hubble / 100) ** 2}

    hubble = np.full(len(values["ombh2"]), 67.0)
    for _ in range(4):
        here, moved = (distances(values | at(hubble * x), dark_energy).thetastar for x in (1, 1.001))
        hubble = hubble * np.exp(np.clip(0.001 * (angle - here) / (moved - here), -0.3, 0.3))
    return at(hubble)


def landmarks(**others):
    """Near the best fits of w0-wa with supernovae and without, and of Lambda-CDM, which is 4 sigma away."""
    values = {"w": [-0.66, -0.4, -1.0], "wa": [-1.13, -1.85, 0.0], "omch2": [0.1199, 0.1203, 0.1182]}
    values = {name: np.array(x) for name, x in (values | {"ombh2": [0.0224] * 3} | others).items()}
    return values | hubble_for(ANGLE, values)


def run(parameters=W0WA, change=lambda values, found: {}, dark_energy=None, **keywords):
    """A chain of DESI, Union3 and an unknown CMB. `change` gives more columns, or None to drop one."""

    def columns(values):
        found = distances(values, dark_energy)
        every = usual_columns(values, found) | change(values, found)
        return {name: x for name, x in every.items() if x is not None}

    return mock_chains.sample(parameters, columns, **{"steps": 40, "warm_up": 150} | keywords)


usual = cache(run)


def edited(chain, drop=(), info=(), parameters=(), **columns):
    kept = {name: x for name, x in chain.columns.items() if name not in drop}
    return replace(
        chain,
        columns=kept | columns,
        info=chain.info | dict(info),
        parameters=chain.parameters | dict(parameters),
    )


def normal(chain, seed=0):
    """A draw for each row of the chain."""
    return np.random.default_rng(seed).standard_normal(chain.columns["H0"].shape)


def learn(chain, folder, dark_energy=None, sample=None):
    return chain_source(chain.write(folder / "mock"), 0.0, dark_energy, sample)


def refusal(*arguments, **keywords):
    with pytest.raises(InputError) as error:
        learn(*arguments, **keywords)
    return str(error.value)


def points(source, values):
    """The source's points, from values by Cobaya's names."""
    renamed = {NAMES.get(name, name).lower(): x for name, x in values.items()}
    return np.column_stack([renamed[p.key.split("--")[1].lower()] for p in source.parameters])


def chi2(source, values, lcdm=False):
    """Of all the source's likelihoods, from the first point."""
    found = source.evaluate(points(source, values), CURVE, lcdm)
    assert not found.status.any()
    total = -2 * sum(found.log_likes.values())
    return total - total[0]


def true_chi2(values, dark_energy=None):
    """Of DESI and the CMB, from the first point."""
    found = distances(values, dark_energy)
    total = np.sum(cmb_pulls(found) ** 2, axis=1) - 2 * mock_chains.BAO.log_likes(found)
    return total - total[0]


def doubt_between(source, full, null):
    """The source's doubt of a row whose two posteriors are small clouds about these points."""
    scatter = 1 + 1e-5 * np.random.default_rng(0).standard_normal((50, len(full)))
    clouds = {"full": full, "null": null}
    return source.doubt(
        {name: RowSamples(x * scatter, np.full(50, 0.02), x, False) for name, x in clouds.items()}
    )
