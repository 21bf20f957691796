"""Maps the top-level CosmoSIS folders into the wheel, where `sniagp init` finds them."""

from setuptools import find_packages, setup

FOLDERS = {f"sniagp.project.{name}": name for name in ("models", "modules", "pipelines", "values", "priors")}

setup(
    packages=[*find_packages("src"), "sniagp.data.files", *FOLDERS],
    package_dir={"sniagp": "src/sniagp", **FOLDERS},
    include_package_data=False,
    package_data={
        "sniagp": ["py.typed"],
        "sniagp.data.files": ["*"],
        **{package: ["**/*.ini", "**/*.py", "*/*.yaml"] for package in FOLDERS},
    },
)
