# Python, and what pip needs to compile CosmoSIS with PolyChord and MPI. The libraries are in pyproject.toml.
name: sniagp
channels:
  - conda-forge
dependencies:
  - python=3.14 # as in .python-version
  - pip>=25.1
  - gcc
  - gxx
  - gfortran
  - libblas
  - liblapack
  - mpich
