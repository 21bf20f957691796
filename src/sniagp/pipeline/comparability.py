"""Whether two chains' evidences are for the same data, so that their ratio is a Bayes factor."""

from pathlib import Path

from sniagp.data.chronometers import ChronometerOptions
from sniagp.data.releases import RELEASES
from sniagp.data.selection import CalibratedOptions
from sniagp.pipeline.chains import Chain
from sniagp.pipeline.module import RECORD

# Folders of the standard library whose modules only make predictions. Any other module may add data.
_THEORY = {"background", "boltzmann", "structure", "utility"}
_CUTS = ("z_min", "z_max", "selection", "exclude_surveys", "exclude_names")
_M = "supernova_params--m"


def _supernovae(chain: Chain, section: str) -> dict[str, object]:
    given = chain.options(section)
    options = vars(CalibratedOptions(**CalibratedOptions.among(given)))
    release = RELEASES[options["dataset"]]
    options = {name: set(value) if isinstance(value, tuple) else value for name, value in options.items()}
    if options["z_min"] is None:
        options["z_min"] = release.z_min
    marginalised = chain.model(section).marginalise_m
    informative = _M in chain.columns and not chain.flat_prior(_M) and not marginalised
    return {
        "cuts": [options.pop(name) for name in _CUTS],
        "calibration": (options.pop("calibration"), str(chain.parameters[_M].prior) if informative else None),
        "sample": options | {"metadata_file": None},
        "marginalise_m": marginalised,
        "fingerprint": chain.ini.get(RECORD, section, fallback=None),
    }


def _data(chain: Chain) -> dict[str, object]:
    description: dict[str, object] = {}
    others: list[tuple[str, object]] = []
    for section, name in chain.modules():
        options = chain.options(section)
        if name == "supernovae":
            description = _supernovae(chain, section)
        elif name.startswith("chronometer_") and "/" not in name:
            settings = vars(ChronometerOptions(**ChronometerOptions.among(options)))
            others.append((name, settings | {"covariance": settings["covariance"] or "moresco"}))
        elif name not in ("distances", "evolution") and not _THEORY & set(Path(name).parts):
            own = {key: value for key, value in options.items() if key not in chain.ini.defaults()}
            others.append((Path(name).name, sorted(own.items())))
    # A list that names fewer likelihoods than the modules supply leaves some out.
    listed = sorted(chain.ini.get("pipeline", "likelihoods", fallback="").split())
    supplied = bool(description) + sum(name != "chronometer_gp" for name, _ in others)
    return description | {
        "other likelihoods": (sorted(map(str, others)), listed if len(listed) < supplied else [])
    }


def differences(first: Chain, second: Chain) -> list[str]:
    """In what the chains' data differ. Empty if their evidences may be compared."""
    a, b = _data(first), _data(second)
    prints = a.pop("fingerprint", None), b.pop("fingerprint", None)
    aspects = ("sample", "cuts", "calibration", "other likelihoods", "marginalise_m")
    found = [name for name in aspects if a.get(name) != b.get(name)]
    if None not in prints and prints[0] == prints[1]:  # other options that select the same rows
        return [name for name in found if name not in ("sample", "cuts")]
    return found or ([] if None in prints else ["sample (its files have changed)"])
