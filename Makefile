# Needs only Python 3.11 or later and GNU make 3.81 or later. docs/figures.md explains the targets.

# environment.yml sets MIBOOK_CONDA, so no other conda environment is ever installed into.
ENV := $(if $(and $(MIBOOK_CONDA),$(CONDA_PREFIX)),$(CONDA_PREFIX),.venv)
PY := "$(ENV)/bin/python"
MIBOOK := $(PY) -m mibook
LOCK := requirements.lock
PIP := $(PY) -m pip --disable-pip-version-check
UV ?= build/uv/bin/uv

# The first interpreter that is new enough, unless given as `make PYTHON=...`.
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)

CONFIGS := $(sort $(wildcard notebooks/configs/*.yaml notebooks/configs/*.yml))
$(if $(filter-out notebooks/configs/%,$(CONFIGS)),$(error Name the files in notebooks/configs without spaces))
RUNS := $(basename $(notdir $(CONFIGS)))
CONFIG = $(filter $(addprefix notebooks/configs/$*,.yaml .yml),$(CONFIGS))

# Every target is phony: checksums decide what to redo, since a clone's file times mean nothing.
.PHONY: figures verify test test-lowest lab benchmark env lock $(RUNS:%=figures/%) $(RUNS:%=verify/%)

figures: $(RUNS:%=figures/%)
	@$(MIBOOK) gallery $(CONFIGS) --stamps build/stamps

$(RUNS:%=figures/%): figures/%: env
	@$(MIBOOK) run $(CONFIG) --stamps build/stamps

verify: $(RUNS:%=verify/%)
	@$(MIBOOK) verify $(CONFIGS) --rebuilt build/verify

$(RUNS:%=verify/%): verify/%: env
	@$(MIBOOK) run $(CONFIG) --out build/verify

test: env
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(PY) -m pytest -n 2 --dist worksteal

# Each dependency at the floor that pyproject.toml gives it. TESTS=tests/data runs a part.
test-lowest: $(filter build/%,$(UV))
	$(UV) venv --quiet --clear --python "$(PYTHON)" build/lowest
	UV_NATIVE_TLS=1 $(UV) pip install --quiet --python build/lowest --resolution lowest-direct \
		--editable '.[test]'
	NUMBA_CACHE_DIR="$$PWD/build/lowest/compiled" \
		build/lowest/bin/python -m pytest -n 2 --dist worksteal $(TESTS)

# With the environment on PATH, JupyterLab's terminals and cells find `mibook`.
lab: env
	PATH="$$(cd "$(ENV)/bin" && pwd):$$PATH" $(PY) -m jupyterlab --notebook-dir=. \
		notebooks/index.ipynb $(LAB_OPTIONS)

# These variables can hold OpenBLAS to slow kernels, which would flatter mibook.
benchmark:
	@$(MAKE) --no-print-directory env ENV=build/benchmark LOCK=benchmarks/requirements.lock
	@unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE; for script in benchmarks/speed_*.py; do \
		echo "== $$script"; TQDM_DISABLE=1 build/benchmark/bin/python "$$script" || exit; done

WANTED = $(shell { pwd; cat pyproject.toml $(LOCK); } | cksum)

# pip would byte-compile on one core, and the packages' own tests too.
env:
	@set -e; [ "$$(cat "$(ENV)/.mibook" 2>/dev/null)" = "$(WANTED)" ] && exit; \
	echo "Installing the locked packages into $(ENV)"; \
	if ! $(PIP) --version >/dev/null 2>&1; then \
		[ -n "$(PYTHON)" ] || { echo "mibook needs Python 3.11 or later." >&2; exit 1; }; \
		"$(PYTHON)" -m venv "$(ENV)"; \
	fi; \
	$(PIP) install --quiet --no-compile --require-hashes --no-deps -r $(LOCK); \
	$(PY) -m compileall -qq -j 0 -x '/tests?/' mibook "$(ENV)"/lib/python3*/site-packages || true; \
	$(PIP) install --quiet --no-deps --no-build-isolation --editable .; \
	echo "$(WANTED)" > "$(ENV)/.mibook"

COMPILE = "$(PYTHON)" -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb")) \
	["build-system"]["requires"], "editables", sep="\n")' | UV_NATIVE_TLS=1 $(UV) pip compile - \
	pyproject.toml --universal --python-version 3.11 --generate-hashes --quiet --no-annotate \
	--custom-compile-command "make lock" $(LOCK_OPTIONS)

# Keeps the versions already locked; `make lock LOCK_OPTIONS=--upgrade` renews them.
lock: $(filter build/%,$(UV))
	$(COMPILE) --extra test -o requirements.lock
	$(COMPILE) --extra benchmark --extra dask --constraints requirements.lock \
		-o benchmarks/requirements.lock

build/uv/bin/uv:
	"$(PYTHON)" -m venv build/uv
	build/uv/bin/python -m pip --disable-pip-version-check install --quiet uv
