"""sniagp simulate: writes a mock sample, and the options that load it."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from sniagp.analysis import mocks
from sniagp.arrays import Arrays
from sniagp.cosmology.curve import grid_through
from sniagp.cosmology.dark_energy import load_dark_energy
from sniagp.cosmology.distances import LAMBDA, Distances, flrw
from sniagp.data.selection import load_sample
from sniagp.errors import InputError
from sniagp.model.model import Model
from sniagp.model.separations import SEPARATIONS
from sniagp.model.templates import TEMPLATES, template_of
from sniagp.options import parse_numbers


def _own_columns(model: Model) -> Arrays:
    """What a fit of the mock needs beyond the usual columns: the user's shapes, and a GP's coordinate."""
    columns = {term.template: term.shape for term in model.templates if term.template not in TEMPLATES}
    if model.process and model.process.separation.name not in SEPARATIONS:
        columns[model.process.separation.name] = model.process.separation.points[:, 0]
    return columns


def _of_model(options: Namespace, cosmology: dict[str, Any]) -> Distances:
    """Also puts the model in the place of w and wa in `cosmology`, which the mock's header records."""
    model, own = load_dark_energy(options.model), parse_numbers("--parameter", options.parameter, "w0=-0.9")
    if any(cosmology.pop(name) != value for name, value in LAMBDA.items()):
        raise InputError("--model replaces --w and --wa. Give its own parameters as --parameter NAME=VALUE.")
    if own.keys() != model.priors.keys():
        wanted = " ".join(f"--parameter {name}={start:g}" for name, start in model.start.items())
        raise InputError(
            f"Give a value for each parameter of {model.name} and for no other"
            + (f", as in {wanted}." if wanted else ": it has none.")
        )
    arguments: dict[str, Any] = cosmology | own
    cosmology |= {"dark_energy": model.name, "digest": model.digest} | own
    return flrw(**arguments, dark_energy=model)


def run(options: Namespace) -> None:
    stem = str(options.output).removesuffix(".txt")
    table, matrix, ini = paths = [Path(stem + ending) for ending in (".txt", "_cov.npy", ".ini")]
    if not options.force and (taken := [path for path in paths if path.exists()]):
        raise InputError(f"{taken[0]} exists. Choose another name, or add --force to replace it.")
    if options.seed < 0 or (options.cepheids and options.n is not None):
        raise InputError("--seed must not be negative, and --cepheids needs a release and not --n.")

    cosmology = {name: getattr(options, name) for name in ("hubble", "omega_m", "omega_k", "w", "wa")}
    distances = flrw(**cosmology) if options.model is None else _of_model(options, cosmology)
    if options.parameter and options.model is None:
        raise InputError("--parameter is for a dark-energy model's parameters. Give --model too.")
    given = {name: getattr(options, name) for name in ("m", "sigma", "d", "nu", "z_w")} | {"w": options.width}
    amplitudes = parse_numbers("--template", options.template, "mass_step=0.05")
    parameters = {name: value for name, value in given.items() if value is not None} | amplitudes
    model = {
        "kernel": options.kernel or ("none" if options.sigma is None else "matern"),
        "separation": options.separation,
        "envelope": options.envelope,
        "templates": list(dict.fromkeys(map(template_of, amplitudes))),
        "template_file": options.template_file,
        "z_step": options.z_step,
    }
    calibration = "cepheids" if options.cepheids else "none"
    if options.n is None:
        sample = load_sample(options.dataset, calibration=calibration)
    else:
        sample = mocks.survey(options.n, options.seed)
    mock = mocks.simulate(
        sample, distances.through(grid_through(sample.z[sample.flow])), parameters, options.seed, **model
    )

    table.parent.mkdir(parents=True, exist_ok=True)
    truth = f"seed {options.seed}, cosmology {cosmology}, model {model}, parameters {parameters}"
    mocks.save(mock, table, matrix, f"Mock of {sample.title}: {truth}", _own_columns(Model(sample, **model)))
    settings = {"dataset": "custom", "data_file": table, "covmat_file": matrix, "covmat_kind": "total"}
    lines = [f"{name} = {value}" for name, value in (settings | {"calibration": calibration}).items()]
    ini.write_text("\n".join(["[supernovae]", *lines, ""]).replace("%", "%%"), encoding="utf-8")
    print(f"Wrote {len(mock)} supernovae to {table} and {matrix}. End a pipeline with: %include {ini}")
