"""Tries a dark-energy model at a few points when it is made, so that a mistake shows before any fit."""

from typing import TYPE_CHECKING

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology import expansion
from sniagp.cosmology.expansion import Values
from sniagp.cosmology.panels import Panels, Redshifts, highest_terms, nodes_between
from sniagp.cosmology.user_function import UserFunction, describe
from sniagp.errors import InputError

if TYPE_CHECKING:
    from sniagp.cosmology.dark_energy import DarkEnergy

_USUAL = {"hubble": 68.0, "omega_m": 0.31, "omega_k": 0.0}
_RANGES = {"hubble": (60, 80), "omega_m": (0.2, 0.4), "omega_k": (-0.02, 0.02)}
_DRAWS = 8
# Every fit needs the model up to here, in ln(1 + z). One that ends soon after is still of use without
# radiation.
_X_LATE = float(np.log1p(2.3))
_X_FAR = 4.8  # Beyond this ln(1 + z) a break rarely matters, so dividing the panels is left to handle it.
_FINE = 32  # how many times finer than usual the panels of a check are


def trial_points(model: DarkEnergy) -> tuple[Values, int]:
    """The start, and then seeded draws from the prior."""
    rng, start = np.random.default_rng(0), _USUAL | model.start
    columns = {}
    for name, (low, high) in (_RANGES | model.priors).items():
        shares = (rng.permutation(_DRAWS) + rng.random(_DRAWS)) / _DRAWS
        columns[name] = np.append(start[name], low + (high - low) * shares)[:, None]
    return columns, _DRAWS + 1


def _point(values: Values, row: int) -> dict[str, float]:
    return {name: float(x[row, 0]) for name, x in values.items()}


def _at(model: DarkEnergy, point: Values) -> str:
    used = {name: point[name] for name in model.function.arguments}
    return f", with {describe(used)}" if used else ""


def _check_finite(model: DarkEnergy, point: Values, role: str, remedy: str) -> None:
    z = expansion.first_panels(model, point, 1, _X_LATE).z
    (curve,), name = model.function(z, point, 1), model.function.name
    if not (finite := np.isfinite(curve)).all():
        raise InputError(
            f"{model.source}: {name} is {curve[~finite][0]} at z = {z[0, ~finite][0]:.4g} at the model's "
            f"{role}{_at(model, point)}. Look for 0 / 0, or the root or logarithm of a negative number. "
            f"{remedy}"
        )
    if model.is_density and curve[0] == 0:
        raise InputError(
            f"{model.source}: density is 0 today{_at(model, point)}, so it cannot be scaled to 1. {remedy}"
        )


def _check_pointwise(model: DarkEnergy, point: Values) -> None:
    z = expansion.first_panels(model, point, 1, _X_LATE).z
    whole, part = model.function(z, point, 1)[0], model.function(z[:, :-7:5], point, 1)[0]
    if model.is_density:
        whole, part = whole / whole[0], part / part[0]
    if not np.allclose(whole[:-7:5], part, rtol=1e-5, atol=1e-5, equal_nan=True):
        raise InputError(
            f"{model.source}: {model.function.name} at one redshift depends on which others it is given, by "
            f"{abs(whole[:-7:5] - part).max():.1g}. Integrate or solve on a fixed range of your own, with a "
            "tolerance such as rtol=1e-8, and then interpolate to z."
        )


def _broadcasts(function: UserFunction, model: DarkEnergy, grids: list[Array | None]) -> bool:
    """Whether a call with columns gives what a call for each point does, also at the ends of the priors."""
    values, n = trial_points(model)
    ends = {name: model.priors.get(name, (x[0, 0], x[0, 0])) for name, x in values.items()}
    wider = {name: np.vstack([x, np.reshape(ends[name], (2, 1))]) for name, x in values.items()}
    try:
        for grid in grids:
            z = grid if grid is None or len(grid) == 1 else grid[: n + 2]
            together = function.together(z, wider, n + 2)
            alone = function.in_turn(z, wider, n + 2)
            if together.shape != alone.shape or not np.allclose(
                together, alone, 1e-11, 1e-13, equal_nan=True
            ):
                return False
    except Exception:
        return False
    return True


def _check_null(model: DarkEnergy, values: Values, n: int) -> None:
    """The parameters that `null` does not name may have any values."""
    assert model.null is not None
    z = np.expm1(np.linspace(0, _X_LATE, 200))
    _check_finite(
        model, _point(values, 0) | model.null, "null", "Treat that case apart, with if or np.where."
    )
    densities = model.densities(z, {**values, **model.null})
    weighed = np.nan_to_num(abs(densities - 1) / (1 + z) ** 3)
    if weighed.max() > 1e-5:
        row, column = np.unravel_index(weighed.argmax(), weighed.shape)
        point = _point(values, int(row)) | model.null
        raise InputError(
            f"{model.place('null')}: null is not Lambda-CDM: the density at z = {z[column]:.2g} is "
            f"{densities[row, column]:.6g} times today's{_at(model, point)}. Give the values at which w is "
            "-1 at every redshift, or leave null out if there are none."
        )


def _fine_panels(model: DarkEnergy, point: Values, x_end: float) -> Panels:
    return expansion.first_panels(model, point, 1, x_end, tuple(expansion.usual_edges(x_end, _FINE)))


def _undeclared_break(model: DarkEnergy, point: Values, x_end: float) -> tuple[str, float] | None:
    """Closes in on the roughest places. A smooth curve looks straight at last, and a break does not."""
    panels = _fine_panels(model, point, x_end)
    past = expansion.history(model, panels, point, 1)
    if past.deficit is not None and np.isnan(past.deficit).any():
        return None
    today = abs(model.function(panels.z, point, 1)[0, 0]) if model.is_density else 1.0
    # How far H^2 moves, as a share of itself, for a unit change in the function.
    weights = np.minimum(
        abs((past.dark_energy[0, 0] / today if model.is_density else past.dark_energy[0]) / past.squared[0]),
        1 / today,
    )

    def curve(x: Array) -> Array:
        return model.anywhere(np.expm1(x.ravel()), point, 1).reshape(x.shape)

    low, high = panels.edges[0, :-1], panels.edges[0, 1:]
    while (high - low).max() > 3e-6:
        roughness = highest_terms(curve(nodes_between(low, high))) * np.interp(low, panels.x[0], weights)
        roughest = np.argsort(-roughness)[:12]
        if not len(roughest := roughest[roughness[roughest] > 1e-11]):
            return None
        cuts = np.linspace(low[roughest], high[roughest], 7)
        low, high = cuts[:-1].ravel(), cuts[1:].ravel()
    declared = np.append(0.0, np.log1p(model.break_redshifts(point, 1)))
    x = low[~(abs(low[:, None] - declared) < 1e-3).any(axis=1)]
    if not len(x):
        return None
    gap = 2e-5
    f = curve(x + gap * np.array([[-2], [-1], [1], [2]])) * np.interp(x, panels.x[0], weights)
    steps, kinks = abs(f[2] - f[1] - (f[1] - f[0]) - (f[3] - f[2])), abs(f[3] - f[2] - f[1] + f[0]) / gap
    # A smooth bend shows half as much over half the distance, where a kink shows the same.
    near = curve(x + gap * np.array([[-1], [-0.5], [0.5], [1]])) * np.interp(x, panels.x[0], weights)
    sharp = abs(near[3] - near[2] - near[1] + near[0]) / (gap / 2) > 0.8 * kinks
    for kind, sizes, limit in (("step", steps, 1e-4), ("kink", kinks * sharp, 0.03)):
        if np.nan_to_num(sizes).max() > limit:
            return kind, float(np.expm1(x[np.nanargmax(sizes)]))
    return None


def _check_breaks(model: DarkEnergy, point: Values, x_end: float) -> None:
    if found := _undeclared_break(model, point, x_end):
        kind, z = found
        raise InputError(
            f"{model.source}: {model.function.name} has a {kind} at z = {z:.4g}{_at(model, point)}, which "
            f"breaks does not list. Add every such redshift, as in breaks = [{z:.4g}] or, if it depends on "
            "a parameter, as in breaks = lambda z_t: [z_t]. For a table of a smooth curve, use a cubic "
            "spline."
        )


def _resolves(model: DarkEnergy, point: Values, x_end: float) -> bool:
    """Whether the first panels see all that far finer ones do. A narrow bump could lie between nodes."""
    at = Redshifts(np.expm1(np.linspace(0, x_end, 40)[1:]))

    def attempt(panels: Panels, values: Values, n: int) -> tuple[list[Array], Array | None]:
        past = expansion.history(model, panels, values, n)
        if past.deficit is not None:
            return [np.full((1, len(at.z)), np.nan)], None
        return at.read(panels.edges, panels.series(past.light), False, slope=False), past.errors

    usual, fine = (
        expansion.refined(attempt, model, panels, point, 1)[0]
        for panels in (expansion.first_panels(model, point, 1, x_end), _fine_panels(model, point, x_end))
    )
    return not (abs(usual / fine - 1) > 2e-6).any()


def _near_ends(model: DarkEnergy, start: dict[str, float]) -> list[dict[str, float]]:
    """Each parameter near each end of its prior, where a width is narrowest. The rest are as in a draw."""
    draw = start | {name: low + 0.73 * (high - low) for name, (low, high) in model.priors.items()}
    return [
        draw | {name: low + share * (high - low)}
        for name, (low, high) in model.priors.items()
        for share in (0.002, 0.998)
    ]


def _choose_fineness(model: DarkEnergy, points: list[dict[str, float]], x_end: float) -> None:
    for point in points:
        while not _resolves(model, point, x_end):
            model.fineness *= 2
            if model.fineness == _FINE:
                raise InputError(
                    f"{model.source}: {model.function.name} has a feature too narrow to be integrated "
                    f"exactly{_at(model, point)}. Give its redshift in breaks, or narrow the priors so that "
                    "it stays wider."
                )
    if model.fineness > 1:  # at these few points the nodes may have met the feature by luck
        model.fineness *= 2


def _reach(model: DarkEnergy, point: Values) -> float:
    """How far back the checks go: to the early universe, unless the model is made for late times alone."""
    for x_end in (expansion.X_END, _X_FAR):
        try:
            if not np.isnan(model.function(expansion.first_panels(model, point, 1, x_end).z, point, 1)).any():
                return x_end
        except InputError:
            continue
    return _X_LATE


def check(model: DarkEnergy) -> None:
    """Refuses a faulty model. Also finds whether its functions broadcast, and how fine its panels must be."""
    values, n = trial_points(model)
    start = _point(values, 0)
    _check_finite(
        model, start, "start", "If the model does not exist there, give each prior as (low, start, high)."
    )
    for point in (start, _point(values, 1)):  # the start is often Lambda-CDM, in which nothing shows
        _check_pointwise(model, point)
    x_end = _reach(model, start)
    shared = Panels(expansion.usual_edges(x_end, 1)[None]).z
    model.function.broadcasts = _broadcasts(
        model.function, model, [shared, shared * np.linspace(0.8, 1, n + 2)[:, None]]
    )
    if model.moving_breaks:
        model.moving_breaks.broadcasts = _broadcasts(model.moving_breaks, model, [None])
    points = [_point(values, row) for row in range(n if model.function.arguments else 1)]
    for point in points:
        _check_breaks(model, point, x_end)
    if model.null:
        _check_null(model, values, n)
    _choose_fineness(model, points + _near_ends(model, start), x_end)
