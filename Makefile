PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# A folder of JPEGs for `make bench` and `make gpu-report`, or of class folders for `make demo`.
IMAGES ?=
TEST_PROCESSES ?= 2
# Many containers set it, and each of the tests' child processes would compile recio anew.
unexport PYTHONDONTWRITEBYTECODE

BINDINGS := $(wildcard csrc/python/*.c)
CORE := csrc/kernels.c $(filter-out $(BINDINGS),$(wildcard csrc/*/*.c))
C_FILES := $(wildcard csrc/*.[ch] csrc/*/*.[ch])
C_OPTIONS := -std=c11 -D_GNU_SOURCE -Icsrc -g -O2 -ffp-contract=off -fno-trapping-math -pthread
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers -Werror
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# Older sanitizers crash at start under the wide address randomisation of new kernels.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)
JPEGS = $(wildcard tests/golden/images/*/*.jpg tests/golden/images/*/*/*.jpg) \
	$(if $(RECIO_TEST_DATA),$(wildcard $(RECIO_TEST_DATA)/photos/*.JPEG $(RECIO_TEST_DATA)/jpegsuite/*/*.jpg))
# The native checks are built once for each FLAVOUR, with EXTRA flags, and started through RUNNER.
FLAVOUR ?= plain
NATIVE := build/checks/$(FLAVOUR)

.PHONY: demo test test-scalar test-packages test-frameworks test-gpu test-mxnet test-native test-workers test-sanitized
.PHONY: test-arm lint dist soak bench bench-formats bench-recipes bench-quick bench-kernels bench-scaling bench-cores clean
.PHONY: gpu-report test-gpu-report test-old-recipes test-importers test-storage bench-storage bench-opening
.PHONY: test-slow test-old-huggingface bench-tasks bench-shortcuts

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py $(if $(IMAGES),"$(IMAGES)")

test: $(VENV)/.installed-dev test-native
	$(BIN)/python -m pytest --numprocesses $(TEST_PROCESSES) --dist worksteal -m "not slow"

test-slow: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --numprocesses $(TEST_PROCESSES) --dist worksteal -m slow

test-scalar: $(VENV)/.installed-dev
	RECIO_SIMD=scalar $(BIN)/python -m pytest

test-packages: dist

test-storage: export PATH := $(PATH):$(abspath build/seaweedfs/bin)
test-storage: $(if $(shell command -v weed),,build/seaweedfs/bin/weed)

test-frameworks test-gpu test-importers test-mxnet test-packages test-storage: test-%: $(VENV)-%/.requirements $(VENV)/.installed
	PYTHONPATH="$(CURDIR)" $(VENV)-$*/bin/python -m pytest tests/$*

test-old-recipes: build/old-recipes/.requirements $(VENV)/.installed
	PYTHONPATH="$(CURDIR):$(<D)" $(VENV)-frameworks/bin/python -m pytest -p tests.frameworks.recipes.old_torchvision \
		tests/frameworks/recipes -k "not (comparison or random_magnitudes or third_magnitude or frequencies)"

test-old-huggingface: build/old-huggingface/.requirements $(VENV)/.installed
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH="$(CURDIR):$(abspath $(<D))" $(VENV)-frameworks/bin/python -m pytest \
		-p pytest_timeout tests/frameworks/test_huggingface.py \
		tests/frameworks/test_trainers.py -k "not lightning and not 2"

test-gpu: test-gpu-report

test-gpu-report: $(VENV)-frameworks/.cupy $(VENV)/.installed
	PYTHONPATH="$(CURDIR)" $(VENV)-frameworks/bin/python -m pytest tests/gpu_report

test-native: $(NATIVE)/check_kernels $(NATIVE)/check_images test-workers
	$(RUNNER) $(NATIVE)/check_kernels
	@$(RUNNER) $(NATIVE)/check_images $(JPEGS) $(wildcard tests/golden/images/*/*.png)

test-workers: $(NATIVE)/check_workers
	@$(RUNNER) $< $(JPEGS)

test-sanitized:
	$(MAKE) test-native FLAVOUR=sanitized EXTRA="$(SANITIZERS)" RUNNER="$(FIXED_ADDRESSES)"
	$(MAKE) test-workers FLAVOUR=threads EXTRA=-fsanitize=thread RUNNER="$(FIXED_ADDRESSES)"

test-arm:
	$(MAKE) test-native FLAVOUR=arm CC=aarch64-linux-gnu-gcc EXTRA=-static RUNNER=qemu-aarch64

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(CC) $(C_OPTIONS) $(WARNINGS) -DPy_LIMITED_API=0x030B0000 -shared -fPIC -o /dev/null $(BINDINGS) $(CORE) \
		-isystem "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')"

# The wheel is built from the sdist, which proves that complete.
dist: export PATH := $(abspath $(VENV)-packages/bin):$(PATH)
dist: $(VENV)-packages/.requirements
	rm -rf dist recio.egg-info
	$(VENV)-packages/bin/python -m build --quiet
	$(VENV)-packages/bin/auditwheel repair --strip --wheel-dir dist dist/*.whl
	rm dist/*-linux_*.whl

soak: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.soak

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.compare "$(IMAGES)"

bench-formats bench-recipes bench-tasks bench-shortcuts: bench-%: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.compare "$(IMAGES)" --suite $*

bench-quick: $(VENV)/.installed-dev
	$(BIN)/python -m pytest benchmarks --images "$(IMAGES)"

bench-scaling: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.scaling "$(IMAGES)"

bench-storage: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.storage "$(IMAGES)"

bench-opening: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.opening

bench-cores: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.many_cores

# With the packages that PYTHON has, as a GPU machine may have no network.
gpu-report:
	$(PYTHON) -m benchmarks.gpu_report $(if $(IMAGES),"$(IMAGES)") $(if $(REHEARSE),--rehearse)

bench-kernels: $(NATIVE)/check_kernels
	$< --time

clean:
	rm -rf $(VENV) $(VENV)-* build dist recio.egg-info recio/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml setup.py $(C_FILES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml setup.py $(C_FILES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.installed

$(VENV)-%/.requirements: requirements/%.txt requirements/common.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

# Shares the environment, so that PyTorch is installed only once.
$(VENV)-frameworks/.cupy: requirements/gpu-torch.txt $(VENV)-frameworks/.requirements
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

build/old-%/.requirements: requirements/old-%.txt $(VENV)-frameworks/.requirements
	rm -rf $(@D)
	$(VENV)-frameworks/bin/python -m pip install --quiet --no-deps --target $(@D) --requirement $<
	touch $@

build/seaweedfs/bin/weed:
	micromamba create --quiet --yes --prefix $(abspath build/seaweedfs) --channel conda-forge seaweedfs

$(NATIVE)/core.o: $(C_FILES)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(WARNINGS) $(EXTRA) -r -nostdlib -o $@ $(CORE)

$(NATIVE)/%: tests/native/%.c $(NATIVE)/core.o tests/native/render.h
	$(CC) $(C_OPTIONS) $(WARNINGS) $(EXTRA) -o $@ $(filter-out %.h,$^) -lm

include tests/fuzz/fuzz.mk
