"""Checks a run whose distances module has a user's model of dark energy."""

from collections.abc import Iterator

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology.batch import distances_at
from sniagp.cosmology.dark_energy import EARLY_LIMIT, SECTION, DarkEnergy
from sniagp.cosmology.distances import LAMBDA
from sniagp.cosmology.user_function import describe
from sniagp.errors import InputError
from sniagp.model.parameters import COSMOLOGY
from sniagp.pipeline.base import Module
from sniagp.pipeline.runs import hooks
from sniagp.pipeline.runs.ini import samplers
from sniagp.pipeline.runs.trial import Run, TrialRun

_PRIOR_DRAWS, _POSTERIOR_DRAWS, _STEPS = 512, 200, 400
_EARLY_PART = 0.05  # of the posterior, that may pass EARLY_LIMIT


def refuse_beside_model(name: str, how: str, model: DarkEnergy) -> None:
    fixed = " ".join(f"{COSMOLOGY}.{key}={value:g}" for key, value in LAMBDA.items())
    own = f" The model's own {name} goes in [{SECTION}]." if name in model.priors else ""
    raise InputError(
        f"[{COSMOLOGY}] {name} is {how}, but the model {model.name} replaces w and wa, so it would be "
        f"ignored. Remove both from the values file, or fix them with -v {fixed}.{own}"
    )


def check_parameters(run: Run) -> None:
    """Refuses w or wa varied beside a model."""
    for module in run.ours.values():
        for name in LAMBDA:
            if module.dark_energy and f"{COSMOLOGY}--{name}" in run.varied:
                refuse_beside_model(name, "varied", module.dark_energy)


def _prior_draws(run: Run, start: dict[str, float]) -> dict[str, float | Array]:
    """The model's own parameters over their priors, with more near the ends, and the rest at the start."""
    rng, draws = np.random.default_rng(0), dict[str, float | Array](start)
    for name in start:
        if parameter := run.varied.get(f"{SECTION}--{name}"):
            shares = np.append(rng.random(_PRIOR_DRAWS), rng.choice([1e-6, 1 - 1e-6], 64))
            draws[name] = np.array([parameter.denormalize_from_prior(share) for share in shares])
    return draws


def _posterior_draws(run: Run, trial: TrialRun) -> Array:
    """From a short run of emcee, which tells where the posterior lies. The best point is first."""
    import emcee

    pipeline, rng = run.pipeline, np.random.RandomState(0)
    names = [f"{name}_like" for own in trial.counted.values() for name in own]

    def log_posterior(point: Array) -> float:
        if (prior := pipeline.prior(point)) == -np.inf or (block := run.rehearse(point)) is None:
            return -np.inf
        return float(np.fmax(prior + sum(block["likelihoods", name] for name in names), -np.inf))

    low, high = pipeline.min_vector(), pipeline.max_vector()
    walkers = max(24, 3 * pipeline.nvaried)
    near = pipeline.start_vector() + 0.01 * (high - low) * rng.standard_normal((walkers, pipeline.nvaried))
    inside = high - abs(high - low - abs(near - low))  # reflected at the ends of the ranges
    moves = [emcee.moves.StretchMove(), emcee.moves.DEMove()]
    sampler = emcee.EnsembleSampler(walkers, pipeline.nvaried, log_posterior, moves=moves)
    with hooks.silence(), np.errstate(invalid="ignore"):
        sampler.run_mcmc(
            emcee.State(inside, random_state=rng.get_state()), _STEPS, skip_initial_state_check=True
        )
    points, logs = (get(discard=_STEPS // 2, flat=True) for get in (sampler.get_chain, sampler.get_log_prob))
    near_peak = np.flatnonzero(logs >= logs.max() - 10 - pipeline.nvaried)  # a walker may be stranded
    return np.asarray(points[[logs.argmax(), *rng.choice(near_peak, _POSTERIOR_DRAWS)]])


def _check_early(run: Run, module: Module, model: DarkEnergy, trial: TrialRun) -> None:
    points, where = [module.cosmology(trial.block)], "at the starting point"
    if run.varied and (run.launch is None or samplers(run.ini) != ["test"]):
        blocks = map(run.rehearse, _posterior_draws(run, trial))
        points, where = (
            [module.cosmology(each) for each in blocks if each is not None] or points,
            "at the best fit",
        )
    shares = model.early_share({name: np.array([point[name] for point in points]) for name in points[0]})
    if shares[0] > EARLY_LIMIT:
        found = f"{100 * shares[0]:.2g}% of the density {where}"
    elif (part := np.mean(shares > EARLY_LIMIT)) > _EARLY_PART:
        found = f"over {EARLY_LIMIT:.1%} of the density in {part:.0%} of the posterior"
    else:
        return
    raise InputError(
        f"Between z = 1000 and 100,000 the dark energy of {model.name} is {found}. A compressed CMB cannot "
        "see early dark energy, and would give a false result. Narrow the model's priors until it stays "
        f"below {EARLY_LIMIT:.1%}, remove the cmb module, or fit the full CMB with a Boltzmann code."
    )


def check_model(run: Run, trial: TrialRun) -> Iterator[str]:
    """Refuses a model that is NaN at the start, or is early beside a compressed CMB. Returns notes."""
    for module in run.ours.values():
        if (model := module.dark_energy) is None:
            continue
        start, z = module.cosmology(trial.block), trial.block["distances", "z"][-1:]
        for role, point in (("starting point", start), ("null", start | (model.null or {}))):
            if np.isnan(np.asarray(distances_at(z, point, model).unphysical)).any():
                reach = (
                    "With radiation it is needed up to z = 2e7"
                    if "ombh2" in point
                    else f"It is needed up to zmax = {z[0]:g}"
                )
                raise InputError(
                    f"{model.source}: {model.function.name} gives NaN at the {role}, {describe(point)}. "
                    f"{reach}. Define it there, or start from other values."
                )
        others = [
            section
            for section in trial.counted
            if any(key[0] == "distances" for key in trial.asked.get(section, ())) and section in run.foreign
        ]
        if others and not model.is_smooth:
            yield (
                f"[{others[0]}] reads the distances from a grid, which blurs the steps of {model.name}. "
                "Raise nz until its ln L settles."
            )
        draws = _prior_draws(run, start)
        if cut := np.isnan(np.asarray(distances_at(z, draws, model).unphysical)[:_PRIOR_DRAWS]).mean():
            yield f"{model.name} gives NaN in about {cut:.0%} of its prior, which is cut"
        compressed = any(
            "cmb" in run.ours[section].claims for section in trial.counted if section in run.ours
        )
        # The margin allows for the other parameters, which are at their starting values here.
        if compressed and module.checks_early and (model.early_share(draws) > EARLY_LIMIT / 3).any():
            _check_early(run, module, model, trial)
