"""Refuses at the start what a sampler would fail at later."""

from sniagp.errors import InputError, nearest
from sniagp.pipeline.runs import hooks
from sniagp.pipeline.runs.ini import samplers, words
from sniagp.pipeline.runs.trial import Run, TrialRun


def check_samplers(run: Run) -> None:
    if run.launch is None:
        return
    classes, used = hooks.sampler_classes(), samplers(run.ini)
    if unknown := [name for name in used if name not in classes]:
        if not words(run.ini, "runtime", "import_samplers"):
            raise InputError(f"Unknown sampler {unknown[0]}. {nearest(unknown[0], classes)}")
        return
    if "nautilus" in used and len(run.varied) < 2:
        raise InputError(
            f"nautilus needs two varied parameters, and this run has {len(run.varied)}. "
            "Use sampler = polychord, or vary another."
        )
    if run.launch.pool is None:
        return
    parallel = [name for name in used if classes[name].is_parallel_sampler]
    if not parallel:
        raise InputError(f"The {used[0]} sampler runs in one process. Leave out --mpi or --smp.")
    for name in parallel if not run.launch.mpi else ():
        if not classes[name].supports_smp:
            raise InputError(f"{name} cannot use --smp. Run: mpirun -n N cosmosis --mpi PIPELINE.ini")
    run.launch.mend_pool()


def check_fisher(run: Run, trial: TrialRun) -> None:
    if "fisher" not in samplers(run.ini):
        return
    if any(name.startswith("chronometer_gp--") for name in run.varied):
        raise InputError(
            "fisher ignores flat priors, but those on u_1 and so on are what holds chronometer_gp to its "
            "data. Use another sampler."
        )
    for section, likelihoods in trial.counted.items():
        for name in (f"{name}_{end}" for name in likelihoods for end in ("theory", "inverse_covariance")):
            if not trial.block.has_value("data_vector", name):
                raise InputError(
                    f"fisher needs data_vector/{name}, which [{section}] does not write. Unset its "
                    "likelihood_only, leave it out of likelihoods, or use another sampler."
                )
