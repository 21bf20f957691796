"""Sets up a chain's own modules as they were when the chain was made."""

from dataclasses import replace

from sniagp.chains.cosmosis import Chain
from sniagp.data.options import SampleOptions
from sniagp.data.releases import RELEASES
from sniagp.errors import InputError
from sniagp.pipeline.base import Module
from sniagp.pipeline.chronometers import ChronometerGpModule, ChronometerLikelihoodModule
from sniagp.pipeline.distances import DistancesModule
from sniagp.pipeline.probes import BaoModule, CmbModule, ProbeModule
from sniagp.pipeline.runs import record
from sniagp.pipeline.runs.ini import substituted
from sniagp.pipeline.supernovae import SupernovaeModule

_MODULES: tuple[type[Module], ...] = (
    *(DistancesModule, ChronometerGpModule),
    *(SupernovaeModule, ChronometerLikelihoodModule, BaoModule, CmbModule),
)
KINDS = {kind.name: kind for kind in _MODULES}


class _OtherData(InputError):
    """A module's data are not those of the chain."""

    def __init__(self, section: str) -> None:
        super().__init__(f"The files have changed since the chain was made: see [{section}] in its header.")


def _set_up(chain: Chain, section: str, name: str, **changes: str) -> Module:
    kind = KINDS[name]
    options = kind.own_options(
        chain.options(section), {*chain.ini.defaults(), *substituted(chain.ini, section)}
    )
    if kind is SupernovaeModule and not chain.model(section).marginalise_gp:
        options["solver"] = "dense"  # which has no set-up
    if kind is CmbModule and "data_file" not in options:
        options.setdefault("dataset", record.UNRECORDED_CMB)
    module = kind(options | changes)
    if isinstance(module, CmbModule) and not chain.ini.has_option(record.NEUTRINOS, section):
        module.use_data(replace(module.probe.data, assumed_mnu=None), module.like_name)
    if chain.ini.get(record.DATA, section, fallback=module.fingerprint) != module.fingerprint:
        raise _OtherData(section)
    return module


def stored_module(chain: Chain, section: str, name: str) -> tuple[Module | None, tuple[str, ...]]:
    """The module `name` of KINDS, and a note if the chain used files that are now refused or read otherwise.

    Such a BAO, CMB or chronometer likelihood gives None, since the supernovae's model does not need it.
    """
    try:
        return _set_up(chain, section, name), ()
    except InputError as error:
        if (unchanged := record.files_unchanged(chain.ini, section)) is None:
            raise
        if not unchanged:
            raise _OtherData(section) from error
        cause = "are now read differently." if isinstance(error, _OtherData) else f"are now refused. {error}"
        notes = (f"The results of {chain.path.name} may be wrong, since the files of [{section}] {cause}",)
        if issubclass(KINDS[name], ProbeModule):
            return None, notes
        if KINDS[name] is not SupernovaeModule:
            raise
    sample, unchecked = SampleOptions(**SampleOptions.among(chain.options(section))), {"check_fit": "F"}
    # A chain from version 0.2 may have fitted other magnitudes with the matrix of a built-in release.
    if not sample.covmat_file and (release := RELEASES[sample.dataset]).matrix:
        unchecked |= {"covmat_file": str(release.matrix), "covmat_kind": str(release.covmat_kind)}
    return _set_up(chain, section, name, **unchecked), notes
