# Every target does its own set-up under .envs/, and needs only Python 3.11 or later with pip.
PYTHON ?= python3
ENVS := $(CURDIR)/.envs
PREFIX := $(ENVS)/dev

# Runs a command of the environment that has R. A stale R_HOME would override PATH, so it is set too.
DEV := PATH="$(PREFIX)/bin:$$PATH" R_HOME="$(PREFIX)/lib/R"
ONE_THREAD := OPENBLAS_NUM_THREADS=1
BUILD_ENV := .envs/bootstrap/bin/python -P r_reference/environment.py "$(PREFIX)"

.PHONY: test test-oldest test-newest awkward lint docs demo bench bench-accuracy bench-defaults bench-outcomes bench-inference env

test: lint docs
	$(DEV) $(ONE_THREAD) pytest -n 2

# The tests that need no R, on the ends of the supported range of Python and of the dependencies.
test-oldest test-newest: test-%: .envs/%/installed
	$(ONE_THREAD) NUMBA_CACHE_DIR=.envs/$*/numba .envs/$*/bin/python -m pytest -p tests.without_r $(ARGS)

awkward: env
	$(DEV) $(ONE_THREAD) python -m tests.awkward 10000

lint: env
	$(DEV) ruff check .
	$(DEV) ruff format --check .
	$(DEV) mypy
	$(DEV) lint-imports --no-cache

docs: env
	$(DEV) $(ONE_THREAD) mkdocs build --strict

demo: .envs/demo/installed
	.envs/demo/bin/python examples/demo.py

# To rerun a part: make bench ARGS="lasso_path --match 200x1000"
bench: env .envs/adelie/installed
	$(BUILD_ENV) bench
	$(DEV) python -m benchmarks $(ARGS)

bench-accuracy: env
	$(BUILD_ENV) bench
	$(DEV) $(ONE_THREAD) python -m benchmarks.risk $(ARGS)

# While developing: make bench-defaults ARGS="--half development -e Ridge PLS"
bench-defaults: env
	$(BUILD_ENV) bench
	$(DEV) $(ONE_THREAD) python -m benchmarks.defaults --half reporting fresh --jobs 2 $(ARGS)

bench-outcomes: env
	$(BUILD_ENV) bench
	$(DEV) $(ONE_THREAD) python -m benchmarks.outcomes $(ARGS)

bench-inference: env
	$(BUILD_ENV) bench
	$(DEV) $(ONE_THREAD) python -m benchmarks.inference

env: .envs/bootstrap/installed
	$(BUILD_ENV) test docs

.envs/bootstrap/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check "py-rattler>=0.30,<0.31"
	touch $@

.envs/demo/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.envs/oldest/installed: VERSION = 3.11
.envs/oldest/installed: RESOLUTION = lowest-direct
.envs/newest/installed: VERSION = 3.15
.envs/newest/installed: RESOLUTION = highest
.envs/oldest/installed .envs/newest/installed: pyproject.toml | .envs/bootstrap/installed
	rm -rf $(@D)
	.envs/bootstrap/bin/python -P .ci/python.py $(@D) $(VERSION)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(@D)/bin/uv pip compile --quiet --python $(@D) --resolution $(RESOLUTION) --only-binary :all: \
		--extra plot --extra dask --extra wavelets --output-file $(@D)/pins.txt pyproject.toml
	echo osqp > $(@D)/unused.txt # A solver of cvxpy that the tests do without, and is late with wheels.
	$(@D)/bin/uv pip install --quiet --python $(@D) --requirements $(@D)/pins.txt --group test \
		--excludes $(@D)/unused.txt
	touch $@

# adelie needs numpy 1, and pyhdreg numpy 2.
.envs/adelie/installed: | env
	"$(PREFIX)/bin/python" -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check adelie==1.1.52 "numpy<2" scikit-survival threadpoolctl
	touch $@
