# Every target builds the environment first. Only Python and make are needed.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool) 2>/dev/null)))
READY := .venv/.ready
IN_ENV := PATH="$(VENV)/bin:$$PATH"
# pip compiles CosmoSIS. It must link to this environment's LAPACK and MPI, and so neither look at an active conda
# environment nor reuse a wheel that was built for another.
COMPILE := CONDA_PREFIX= MPIFC=mpif90 LAPACK_LINK="-L$(VENV)/lib -llapack -lblas"

.PHONY: env run scan test lint bench papers

env: $(READY)

$(READY): environment.yml pyproject.toml setup.py
ifeq ($(CONDA),)
	$(PYTHON) -m pip install --quiet --upgrade --target .bootstrap py-rattler pyyaml
	PYTHONPATH=.bootstrap $(PYTHON) scripts/create_env.py environment.yml "$(VENV)"
	rm -rf .bootstrap
else
	"$(CONDA)" env $(if $(wildcard .venv/conda-meta),update,create --yes) --quiet --prefix "$(VENV)" --file environment.yml
endif
	$(IN_ENV) $(COMPILE) python -m pip install --quiet --root-user-action=ignore --no-cache-dir \
		--editable '.[cobaya]' --group dev
	touch $@

run: env
	$(IN_ENV) cosmosis pipelines/pplus_matern.ini
	$(IN_ENV) sniagp report output/pplus_matern.txt

scan: env
	$(IN_ENV) sniagp scan $(ARGS)

test: env
	$(IN_ENV) python -m pytest -n 2 --dist loadgroup $(ARGS)

lint: env
	$(IN_ENV) ruff check .
	$(IN_ENV) ruff format --check .
	$(IN_ENV) mypy

bench: env
	$(IN_ENV) python benchmarks/speed.py $(ARGS)

papers: env
	$(IN_ENV) python scripts/papers.py $(ARGS)
