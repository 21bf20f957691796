"""Puts a chain's source together, and refuses a chain whose model or likelihood cannot be established."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sniagp.arrays import Array
from sniagp.chains.cobaya import CobayaChain
from sniagp.chains.names import HUBBLE
from sniagp.chains.posterior import Posterior
from sniagp.chains.read import read_posterior, short_name
from sniagp.cosmology.dark_energy import DarkEnergy, load_dark_energy, shipped_models
from sniagp.cosmology.recombination import OMBH2_RANGE
from sniagp.errors import InputError
from sniagp.likelihoods.cmb import CmbLikelihood
from sniagp.model.linear import M
from sniagp.scan.source import DARK_ENERGY, Source
from sniagp.scan.sources.chain import check
from sniagp.scan.sources.chain.background import H_RULER, RULER, Background
from sniagp.scan.sources.chain.cobaya import cobaya_contents
from sniagp.scan.sources.chain.contents import Contents, is_standard
from sniagp.scan.sources.chain.doubt import doubt
from sniagp.scan.sources.chain.evaluation import Evaluator
from sniagp.scan.sources.chain.likelihood import CLEARLY_LESS, WEAK, OtherData, Teacher
from sniagp.scan.sources.chain.parameters import OMBH2, Parameters, find_parameters
from sniagp.scan.sources.chain.rows import fitted_rows
from sniagp.scan.sources.chain.supernovae import (
    BUILT_IN,
    NONE,
    OwnSupernovae,
    check_name,
    named_supernovae,
    own_supernovae,
)

logger = logging.getLogger(__name__)

_METHOD = 3  # raise it when the same chain would give another likelihood, so that stored scans are redone
_FEWEST_ROWS = 200
_COMPACT = 0.03  # a standard deviation, as a share of the mean
_SUPERNOVA_SCATTER = 0.3  # in chi-square, below which a quadratic stands for the supernovae in the check


def _contents(chain: Posterior) -> Contents:
    if isinstance(chain, CobayaChain):
        return cobaya_contents(chain)
    from sniagp.chains.cosmosis import Chain  # CosmoSIS is slow to import, and only its chains need it
    from sniagp.scan.sources.chain.cosmosis import cosmosis_contents

    if not isinstance(chain, Chain):
        raise InputError(
            f"{chain.path} does not record its model or its likelihoods. Scan the chain as Cobaya or "
            "CosmoSIS wrote it, with its .updated.yaml or its header."
        )
    return cosmosis_contents(chain)


def _model(contents: Contents, given: DarkEnergy | None) -> DarkEnergy | None:
    """A file that a header names is never run unasked, since chains are often downloaded."""
    file, path = contents.model_file, contents.chain.path
    w0wa = file is not None and file.lower() == "none"
    if given and w0wa:
        raise InputError(f"The header of {path} shows that its dark energy is w0-wa. Leave out --model.")
    if given or file is None or w0wa:
        return given
    if file in shipped_models() and not Path(file).exists():
        return load_dark_energy(file)
    raise InputError(f"The dark energy of {path} comes from {file}. Give that file with --model.")


def _rows(contents: Contents, parameters: Parameters) -> tuple[Array, Array, bool]:
    """The fitted rows, their weights, and whether our sound horizon fails in part of the posterior."""
    chain, usable = contents.chain, np.ones(len(contents.chi2), bool)
    if (
        OMBH2 in parameters.rows
        and contents.model_file is None
        and not {RULER, H_RULER} & chain.columns.keys()
    ):
        usable = (parameters.rows[OMBH2] >= OMBH2_RANGE[0]) & (parameters.rows[OMBH2] <= OMBH2_RANGE[1])
    rows, weights = fitted_rows(chain, contents.chi2, usable)
    still = [key for key in contents.priors if len(np.unique(chain.columns[key][rows])) < _FEWEST_ROWS // 4]
    if len(rows) < _FEWEST_ROWS or still:
        fault = (
            f"barely moves in {contents.spellings[still[0]]}"
            if len(rows) >= _FEWEST_ROWS
            else f"has {len(rows)} distinct rows near its peak"
        )
        raise InputError(f"{chain.path} is too short or is stuck: it {fault}. Run the sampler for longer.")
    return rows, weights, chain.weights[~usable].sum() > 0.01


def _establish_model(
    contents: Contents, background: Background, supernovae: OwnSupernovae, data: OtherData
) -> None:
    """Wrong distances leave a smooth residual, which the fit would absorb unseen."""
    if supernovae.checked or data.checked:
        return
    path, remedy = contents.chain.path, "Give the chain's model of dark energy with --model."
    if missed := supernovae.missed or data.missed:
        raise InputError(f"Our distances are not those of {path}: they miss {missed}. {remedy}")
    if background.dark_energy and contents.model_digest not in ("", background.dark_energy.digest):
        raise InputError(
            f"The model {background.dark_energy.name} is not the {contents.model_file} that made {path}, or "
            "has changed since. Give that file, as it was, with --model."
        )
    names = [contents.spellings[key] for key in background.parameters.early]
    unknown = [f"its theory takes {name}" for name in names if not is_standard(name)]
    if reason := next(iter(unknown), "" if background.dark_energy else contents.unknown_theory):
        raise InputError(
            f"The distances of {path} cannot be established: {reason}, and it stores no chi-square of "
            f"supernovae or BAO that ours match. {remedy}"
        )


def _establish_sample(
    contents: Contents, background: Background, teacher: Teacher, rows: Array, name: str, response: float
) -> None:
    """Refuses the sample `name` if another one explains the dependence on the distances that it leaves."""
    responses = {}
    for other in (each for each in (*BUILT_IN, NONE) if each != name):
        with suppress(InputError):  # its m is of another kind
            responses[other] = teacher.other_data(
                named_supernovae(contents, background, rows, other)
            ).response
    best = min(responses, key=responses.__getitem__, default=None)
    if best and responses[best] < CLEARLY_LESS * response:
        held = "no supernovae" if best == NONE else best
        raise InputError(
            f"The likelihood of {contents.chain.path} fits {held}, and not --chain-sample {name}. Give "
            f"--chain-sample {best}."
        )


def _has_one_peak(parameters: Parameters, data: OtherData, moments: Array) -> bool:
    """DESI with a CMB leaves one compact peak in all but a model's own parameters.

    Without the CMB, H0 lies along a thin, curved ridge.
    """
    shares = {p.key: width / mean for p, (mean, width) in zip(parameters.free, moments.T) if mean}
    has_desi = any(probe.data.dataset == "desi_dr2" for probe in data.probes.values())
    return has_desi and not parameters.early and all(shares.get(key, 0) < _COMPACT for key in (HUBBLE, OMBH2))


def _identity(
    contents: Contents, burn: float, dark_energy: DarkEnergy | None, chain_sample: str | None
) -> str:
    chain = contents.chain
    priors = {key: (prior.words, prior.low, prior.high) for key, prior in contents.priors.items()}
    probes = [probe.fingerprint() for probe in contents.probes.values()]
    settings = (
        _METHOD,
        burn,
        dark_energy and dark_energy.digest,
        chain_sample,
        priors,
        sorted(contents.fixed.items()),
    )
    shown = contents.supernovae and (contents.supernovae.name, contents.supernovae.options)
    digest = hashlib.sha256(repr((settings, probes, shown, [cut.clause for cut in contents.cuts])).encode())
    for values in (chain.weights, contents.chi2, *chain.columns.values(), *contents.columns.values()):
        digest.update(np.ascontiguousarray(values))
    return digest.hexdigest()[:16]


def _caveats(
    contents: Contents, supernovae: OwnSupernovae, data: OtherData, modelled: bool, beyond: bool
) -> tuple[str, ...]:
    name = contents.chain.path.name
    caveats = [probe.caveat for probe in data.probes.values() if probe.caveat]
    if data.learnt:
        caveats.append(
            f"Part of the likelihood is learnt from the rows of {name}, which it follows to "
            f"{data.scatter:.2g} in chi-square. The errors of Delta chi2 and ln B allow for that."
        )
    if supernovae.present and supernovae.options is None:
        caveats.append(
            f"The supernovae of {name} are none of the built-in samples. They are taken away, with any "
            "calibration."
        )
    if supernovae.named and data.response > WEAK and (contents.unidentified or supernovae.present):
        caveats.append(
            f"The rows of {name} cannot confirm --chain-sample, since it also holds distances that we do not "
            "know. If that sample or its cuts were not the chain's, every row is wrong."
        )
    if modelled and not (supernovae.checked or data.checked or contents.model_digest):
        caveats.append(
            f"{name} stores nothing that confirms --model. If it was not the chain's, every row is wrong."
        )
    if beyond:
        low, high = OMBH2_RANGE
        caveats.append(
            f"Part of the posterior has ombh2 outside {low:g} to {high:g}, where our sound horizon is off by "
            "up to a few per cent, and so are hubble and ombh2 there."
        )
    return tuple(caveats)


def chain_source(path: Path, burn: float, dark_energy: DarkEnergy | None, chain_sample: str | None) -> Source:
    """The chain at `path`, less the share `burn` of a Markov chain, as a source for the scan.

    `dark_energy` is its model, if that is not w0-wa. `chain_sample` names its supernovae, or is "none", where
    the chain does not show them.
    """
    name = check_name(chain_sample)
    chain = read_posterior(path, burn)
    contents = _contents(chain)
    dark_energy = _model(contents, dark_energy)
    parameters = find_parameters(contents, dark_energy)
    rows, weights, beyond = _rows(contents, parameters)
    moments, errors = check.chain_moments(chain, parameters)
    logger.info(f"Learning the likelihood of {chain.path.name} from {len(rows)} of its rows ...")

    background = Background(contents, parameters, dark_energy, rows)
    supernovae = own_supernovae(contents, background, rows, name)
    teacher = Teacher(contents, background, rows)
    data = teacher.other_data(supernovae)
    _establish_model(contents, background, supernovae, data)
    if name and supernovae.named and data.response > WEAK:
        _establish_sample(contents, background, teacher, rows, name, data.response)
    data.check_fit(chain.path)

    evaluator = Evaluator(contents, background, data)
    own = teacher.learn(supernovae.chi2, list(supernovae.parameters)) if supernovae.present else None

    def with_own_supernovae(points: Array) -> Array:
        log_posterior, features = evaluator.log_posterior(points)
        return log_posterior if own is None else np.fmax(log_posterior - own.chi2(features)[1] / 2, -np.inf)

    if own is None or own.fit.scatter < _SUPERNOVA_SCATTER:
        learnt = check.sampled_moments(chain, parameters, with_own_supernovae)
    else:  # as with a sampled GP
        residuals = sum((part.fit.residuals for part in data.learnt.values()), np.zeros(len(rows)))
        learnt = check.reweighted_moments(moments, parameters.points(rows), weights, residuals)

    one_peak = _has_one_peak(parameters, data, moments)
    m_prior = contents.priors.get(M.key)
    cmbs = [probe for probe in data.probes.values() if isinstance(probe, CmbLikelihood)]
    return Source(
        parameters=tuple(
            replace(p, one_mode=one_peak and not p.key.startswith(DARK_ENERGY)) for p in parameters.free
        ),
        evaluate=evaluator,
        identity=_identity(contents, burn, dark_energy, name),
        name=short_name(chain.path),
        supernovae=supernovae.options,
        m_range=(m_prior.low, m_prior.high) if m_prior else None,
        data=(*data.probes, *(f"{part} (learnt from {chain.path.name})" for part in data.learnt)),
        caveats=_caveats(contents, supernovae, data, bool(dark_energy), beyond),
        dark_energy=dark_energy,
        # What is learnt sees dark energy through the distances alone, as a compressed CMB does.
        compressed_cmb=any(probe.data.dataset != "bbn" for probe in cmbs)
        or bool(background.radiation and data.learnt),
        cautious_cmb=evaluator.cautious is not None,
        fixed=parameters.fixed,
        names={key: chain.names[key] for key in parameters.early if key in chain.names},
        cuts=evaluator.clauses,
        doubt=partial(doubt, list(data.learnt.values()), evaluator.features),
        check=check.agreements(chain, parameters, moments, errors, learnt),
    )
