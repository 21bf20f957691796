"""Which of a Cobaya run's likelihoods hold the same data as our supernovae."""

from pathlib import Path

from sniagp.chains.cobaya_info import Info, as_list
from sniagp.errors import InputError


def overlaps(name: str, types: list[str], calibrated: bool) -> bool:
    """Whether a likelihood of this class and these types repeats supernovae, or their Cepheids."""
    ladder = "Mb" in types or "riess" in name.lower()
    return "SN" in types or name.startswith("sn.") or (calibrated and ladder)


def refuse_overlap(root: Path, info: Info) -> None:
    """Our likelihood checks this itself, but `cobaya post` shows it only the likelihoods that are added."""
    likelihoods = info["likelihood"]
    for ours, options in likelihoods.items():
        if "marginalise_gp" not in options or options.get("allow_overlap"):
            continue
        calibrated = str(options.get("calibration") or "none").lower() != "none"
        for name, other in likelihoods.items():
            if name != ours and overlaps(
                str(other.get("class") or name), as_list(other.get("type")), calibrated
            ):
                raise InputError(
                    f"{root} has both {ours} and {name}, and so seems to count supernovae or their Cepheids "
                    "twice. Run cobaya post again with one of them under `remove`, or give ours "
                    "allow_overlap: true if they are independent."
                )
