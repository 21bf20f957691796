import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in several processes

import pytest
from helpers import ROOT, cosmosis
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Every test starts in the project's root, and the session has a new cache that its workers share."""
    base = tmp_path_factory.getbasetemp()
    os.environ["SNIAGP_CACHE"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
    os.chdir(ROOT)


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    """Makes a short, seeded, real PolyChord run of a shipped pipeline, once, and returns its chain's path."""
    made = {}

    def make(name, *overrides, live_points=120):
        key = (name, *overrides)
        if key not in made:
            directory = tmp_path_factory.mktemp("chain")
            result = cosmosis(
                name,
                directory,
                f"polychord.live_points={live_points}",
                "polychord.num_repeats=12",
                *overrides,
            )
            assert result.returncode == 0, result.stderr
            made[key] = directory / "chain.txt"
        return made[key]

    return make
