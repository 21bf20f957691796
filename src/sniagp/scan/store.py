"""The finished stages of a scan, in its folder. Nothing is reused until some of it has been recomputed."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import softmax

from sniagp.arrays import Array, Arrays, resample
from sniagp.cosmology.interpolation import MAG_PER_LN
from sniagp.replaced import move_aside
from sniagp.scan.best_fits import Fit
from sniagp.scan.plan import Plan
from sniagp.scan.sampling import Draws, NautilusOptions, NautilusRun
from sniagp.scan.source import FreeParameter
from sniagp.scan.space import Space, Values

logger = logging.getLogger(__name__)

FORMAT = 3
# What two machines may disagree by: in ln L, in a share of its drop from the best point, and in mag.
_LOG_LIKE, _OF_THE_DROP, _MAG = 2e-3, 1e-3, 3e-5
_NOISES = 10.0  # times the noise that one value has, which two values may differ by too
_FEWEST_CHECKS, _MOST_CHECKS, _CHECKING_SECONDS = 16, 2000, 1.0
_NEGLIGIBLE = 1e-10  # in ln(D_A / z): trailing coefficients that stay below this are not stored
_PRIOR_SHARES = np.linspace(0.01, 0.99, 50)  # whose quantiles tell one tabulated prior from another


def agrees(space: Space, stored: Values, log_shares: Array) -> bool:
    """Whether the source still gives the stored values, across the posterior and far from it."""
    seconds = space.source.seconds
    affordable = _CHECKING_SECONDS * space.source.ranks / seconds if seconds else _MOST_CHECKS
    count = int(np.clip(affordable, _FEWEST_CHECKS, _MOST_CHECKS)) // 2
    order = np.random.default_rng(0).permutation(len(log_shares))
    typical = resample(softmax(log_shares), _MOST_CHECKS, order)
    ends = [typical[end(stored.points[typical], axis=0)] for end in (np.argmin, np.argmax)]
    old = stored.take(np.unique(np.concatenate([typical[:: _MOST_CHECKS // count], *ends, order[:count]])))
    space.measure_noise(stored.points[log_shares.argmax()])
    new = space.evaluate(old.points)
    if not np.array_equal(valid := np.isfinite(old.others), np.isfinite(new.others)):
        return False
    old, new = old.take(valid), new.take(valid)
    drop = stored.others.max() - old.others
    allowed = _LOG_LIKE + _OF_THE_DROP * drop + _NOISES * space.noise * (1 + np.sqrt(drop))
    return bool(
        all(np.all(np.abs(a - b) <= allowed) for a, b in zip(old[2:5], new[2:5]))
        and np.all(MAG_PER_LN * np.linalg.norm(new.curves - old.curves, axis=1) <= _MAG)
        and np.allclose(new.derived, old.derived, rtol=1e-4, atol=0, equal_nan=True)
    )


def _prior_in_numbers(parameter: FreeParameter) -> str:
    """No stored value shows the prior, and its words may only name a file. Rounded, to suit any machine."""
    quantiles = parameter.quantile(_PRIOR_SHARES) if parameter.quantile else ()
    shares = (np.asarray(quantiles) - parameter.low) / (parameter.high - parameter.low)
    return " ".join(f"{x:.6g}" for x in (parameter.low, parameter.high, *shares))


def _packed(values: Values) -> Arrays:
    used = np.flatnonzero(np.abs(values.curves).max(axis=0) > _NEGLIGIBLE)
    return values._replace(curves=values.curves[:, : used[-1] + 1])._asdict()


class Store:
    """The files of one model, whose names hold a digest of its settings and priors."""

    def __init__(self, folder: Path, model: str, space: Space, options: NautilusOptions) -> None:
        self.space, self.options, source = space, options, space.source
        priors = [(p.key, p.prior, _prior_in_numbers(p)) for p in source.parameters]
        settings = FORMAT, source.identity, priors, source.derived, sorted(space.fixed.items()), space.lcdm
        text = repr(
            (*settings, f"{space.curve.z_max:.6g}", space.curve.kinked, sorted(options.given.items()))
        )
        self._folder, self._stem = folder, f"{model}_{hashlib.sha256(text.encode()).hexdigest()[:10]}"

    def _path(self, ending: str) -> Path:
        return self._folder / f"{self._stem}_{ending}"

    def _write(self, ending: str, arrays: Arrays) -> None:
        """A file appears under its name only once it is whole."""
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._path(f"{ending}.partial")
        with partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        partial.replace(self._path(ending))

    def _open[T](self, path: Path, read: Callable[[], T]) -> T | None:
        """None if the file is missing, or is damaged and so has been set aside."""
        if not path.exists():
            return None
        try:
            return read()
        except Exception as error:  # Whatever the damage, the remedy is the same.
            logger.warning(
                f"{path} is damaged ({error}). It is now in {move_aside([path])}, and is made again."
            )
            return None

    def _read[T](self, ending: str, make: Callable[[Arrays], T]) -> T | None:
        def read() -> T:
            with (
                self._path(ending).open("rb") as file,
                np.load(file) as archive,
            ):  # zip checks each array's CRC
                return make(dict(archive))

        return self._open(self._path(ending), read)

    def _values(self, arrays: Arrays) -> Values:
        values = Values(*(arrays[name] for name in Values._fields))
        missing = self.space.curve.terms - values.curves.shape[1]
        return values._replace(curves=np.pad(values.curves, [(0, 0), (0, missing)]))

    def _set_aside(self, pattern: str) -> None:
        folder = move_aside(sorted(self._folder.glob(f"{self._stem}_{pattern}")), self._stem)
        logger.warning(
            "The model no longer gives the values that an earlier scan stored, so a module or a file has "
            f"changed. Those files are now in {folder}, and the work is done again."
        )

    def chains(self) -> dict[int, Draws]:
        """The finished chains that still hold, by number."""
        found = {}
        for path in sorted(self._folder.glob(f"{self._stem}_chain_[0-9]*.npz")):
            ending = path.name.removeprefix(f"{self._stem}_")
            draws = self._read(
                ending, lambda x: Draws(self._values(x), *(x[name] for name in Draws._fields[1:]))
            )
            if draws is None:
                continue
            if not agrees(self.space, draws.values, draws.log_shares):
                self._set_aside("*")
                return {}
            logger.info(f"Reusing {path}")
            found[int(path.stem.rsplit("_", 1)[1])] = draws
        if not found:  # The few best fits cannot show that nothing has changed between them.
            move_aside([self._path("fits.npz")])
        return found

    def unfinished(self, index: int) -> NautilusRun | None:
        """Chain number `index`, if an earlier scan planned it and what it computed still holds."""
        checkpoint = self._path(f"checkpoint_{index}.hdf5")
        found = self._read(f"plan_{index}.npz", lambda x: (Plan.from_arrays(x), self._values(x)))
        if found is None or not self.options.resume:
            return None
        plan, peaks = found
        stored = [(peaks, np.zeros(len(peaks.others)))]

        def resumed() -> NautilusRun:
            run = NautilusRun(self.space, plan, index, self.options, checkpoint)
            stored.append(run.so_far())
            return run

        run = self._open(checkpoint, resumed)
        if not all(agrees(self.space, *each) for each in stored):
            self._set_aside(f"*_{index}.*")
            return None
        logger.info(f"Resuming from {checkpoint if run else self._path(f'plan_{index}.npz')}")
        return run or NautilusRun(self.space, plan, index, self.options, checkpoint)

    def start(self, index: int, plan: Plan, peaks: Values) -> NautilusRun:
        """A new chain, whose plan is kept with the values at the peaks that it was made from."""
        move_aside([checkpoint := self._path(f"checkpoint_{index}.hdf5")])
        self._write(f"plan_{index}.npz", plan.arrays() | _packed(peaks))
        return NautilusRun(self.space, plan, index, self.options, checkpoint)

    def keep_chain(self, index: int, draws: Draws) -> None:
        self._write(f"chain_{index}.npz", _packed(draws.values) | dict(zip(Draws._fields[1:], draws[1:])))
        for ending in (f"plan_{index}.npz", f"checkpoint_{index}.hdf5"):
            self._path(ending).unlink(missing_ok=True)

    def fits(self) -> dict[str, Fit]:
        """The stored best fits, by name. The caller must check each against its own likelihood."""

        def make(arrays: Arrays) -> tuple[Values, dict[str, Fit]]:
            values, rows = (
                self._values(arrays),
                zip(*(arrays[x].tolist() for x in ("names", "log_likes", "errors"))),
            )
            return values, {name: Fit(x, values.take([i]), error) for i, (name, x, error) in enumerate(rows)}

        if (found := self._read("fits.npz", make)) is None:
            return {}
        if not agrees(self.space, found[0], np.zeros(len(found[1]))):
            self._set_aside("fits.npz")
            return {}
        return found[1]

    def keep_fits(self, fits: dict[str, Fit]) -> None:
        log_likes, values, errors = zip(*fits.values())
        numbers = {
            "names": np.array(list(fits)),
            "log_likes": np.array(log_likes),
            "errors": np.array(errors),
        }
        self._write("fits.npz", numbers | _packed(Values.joined(values)))
