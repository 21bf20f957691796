"""The built-in supernova releases, described as data. files/NOTICE.md credits them."""

from dataclasses import dataclass
from pathlib import Path

from sniagp.cache import cache_directory
from sniagp.errors import InputError

FILES = Path(__file__).parent / "files"


@dataclass(frozen=True)
class Download:
    """A file of a release that is fetched once, when it is first needed."""

    url: str
    sha256: str

    def fetch(self) -> Path:
        import pooch

        name = self.url.rsplit("/", 1)[-1]
        try:
            downloader = pooch.HTTPDownloader(timeout=15)
            return Path(pooch.retrieve(self.url, self.sha256, name, cache_directory(), downloader=downloader))
        except (OSError, ValueError) as error:
            raise InputError(
                f"{name} is needed and could not be downloaded ({type(error).__name__}). "
                f"Get it from {self.url} and give its path as metadata_file."
            ) from error


@dataclass(frozen=True)
class Release:
    title: str
    table: Path | None = None
    matrix: Path | None = None
    covmat_kind: str | None = None
    z_min: float = 0.0
    arbitrary_zero_point: bool = False
    metadata: Download | None = None
    rows: int = 0  # before any cut
    spare_name: str | None = None  # ends the header of the published table, whose rows lack that column
    # For flat Lambda-CDM with H0 = 70 and omega_m = 0.3, at the best offset and with the default cuts.
    check_chi2: float | None = None


RELEASES = {
    "pantheon_plus": Release(
        "Pantheon+",
        FILES / "Pantheon+SH0ES.dat",
        FILES / "Pantheon+SH0ES_STAT+SYS.cov.xz",
        "total",
        z_min=0.01,
        rows=1701,
        check_chi2=1406.068,
    ),
    "pantheon": Release(
        "Pantheon",
        FILES / "pantheon_lcparam.txt",
        FILES / "pantheon_sys_full_long.txt.xz",
        "systematic",
        z_min=0.023,
        rows=1048,
        spare_name="biascor",
        check_chi2=965.465,
    ),
    "des_dovekie": Release(
        "DES-Dovekie",
        FILES / "DES-Dovekie_HD.csv",
        FILES / "DES-Dovekie_STAT+SYS.npz",
        "inverse",
        arbitrary_zero_point=True,
        metadata=Download(
            "https://raw.githubusercontent.com/des-science/DES-SN5YR/f694603d1d7039e333ab11f7b42f5ab4b046e3ba"
            "/4_DISTANCES_COVMAT/DES-Dovekie_Metadata.csv",
            "45ad71f8470eaecfe2b386699ef66b26b0717c50f445d5f32941988d32c75388",
        ),
        rows=1820,
        check_chi2=1635.555,
    ),
    "union3": Release(
        "Union3",
        FILES / "union3_lcparam_full.txt",
        FILES / "union3_mag_covmat.txt",
        "total",
        arbitrary_zero_point=True,
        rows=22,
        spare_name="biascor",
        check_chi2=28.658,
    ),
    "custom": Release("Custom sample"),
}
