name: sniagp
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - setuptools
  # The bounds are those of pyproject.toml. CosmoSIS brings PolyChord, MPICH and emcee.
  - cosmosis>=3.25,<=3.26
  - astropy-base>=6.1.4
  - contourpy>=1.2.1
  - filelock>=3.12
  - getdist>=1.5.3
  - h5py>=3.11
  - matplotlib-base>=3.9.1
  - nautilus-sampler>=1.0.5,<1.1
  - numpy>=2.2
  - platformdirs>=3.5
  - pooch>=1.8
  - pyyaml>=6.0.1
  - scipy>=1.13
  - tabulate>=0.9
  - threadpoolctl>=3.5
  - tqdm>=4.66
  # The CosmoSIS standard library does not run on pandas 3.
  - pandas<3
  # Development. The standard library does not run on CAMB 2.
  - camb<2
  - hypothesis
  - mypy
  - psutil
  - pytest
  - pytest-xdist
  - python-build
  - ruff
