name: sniagp
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - setuptools
  # Brings PolyChord, MPICH, nautilus, emcee, GetDist, matplotlib and astropy.
  - cosmosis>=3.25,<4
  - numpy>=2.2
  - scipy>=1.13
  - astropy-base
  - filelock
  - platformdirs
  - pooch
  - tabulate
  - threadpoolctl
  - tqdm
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
