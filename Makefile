# A thin front for the CMake presets. Each target installs what it lacks: see tools/setup.sh.
VENV := build/venv
PYTHON := $(VENV)/bin/python
# Images often set PYTHONDONTWRITEBYTECODE, and then each process of the tests would compile JAX or NumPy anew.
KEEPING_BYTECODE := PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=$(CURDIR)/build/pycache
# Without root the toolchain and libraries come from conda-forge, into build/conda.
export PATH := $(CURDIR)/build/conda/bin:$(PATH):$(CURDIR)/build/cuda/bin
# For tests/expected_skips.py: a suite may skip under any target but its own.
export WARPGAUGE_MAKE_TARGET = $@

.PHONY: coverage fuzz bench-gpu all demo test bench lint format clean configure test-needs test-programs dist test-dist
.PHONY: test-jax sanitized-programs test-sanitize test-keras test-gpu test-corpus test-viewers test-browser test-actions test-slurm

all: configure
	@cmake --build --preset release

configure:
	@tools/setup.sh native
	@test -f build/build.ninja || cmake --preset release $(CONFIGURE_FLAGS)

# Before configuring, which looks for the headers that the fake GPU is compiled against.
test-needs:
	@tools/setup.sh test-tools
	@tools/setup.sh cuda
	@tools/setup.sh python run
	@$(PYTHON) tools/cuda_headers.py

test-programs: test-needs configure
	@cmake --build --preset tests

demo: all
	@tools/setup.sh python run
	@tools/setup.sh gpu-plugin
	build/warpgauge run examples/suite.toml --out build/demo

# The wheel, the tarball and the source archive, in build/dist.
dist:
	@tools/setup.sh portable
	@tools/setup.sh python dist
	$(PYTHON) tools/dist.py

test: test-programs
	@tools/setup.sh python run test headers browser
	@tools/setup.sh newest-jax
	ctest --preset unit --parallel $$(nproc)
	$(KEEPING_BYTECODE) $(PYTHON) -m pytest --numprocesses auto --maxprocesses 8 --dist loadgroup

# The share of the lines of src/ that those tests run. Their verdict is left to `make test`, as a few cannot hold for
# a shim that counts lines. The binary finds the CPU plugin in a venv beside it.
coverage: export WARPGAUGE_BINARY := $(CURDIR)/build/coverage/warpgauge
coverage: export WARPGAUGE_LIBRARY := $(CURDIR)/build/coverage/libwarpgauge.so.1
coverage: export GCOV_ERROR_FILE := /dev/null
coverage: test-needs
	@tools/setup.sh native
	@tools/setup.sh python run test headers browser
	@tools/setup.sh newest-jax
	@cmake --preset coverage >/dev/null && cmake --build build/coverage
	@ln -sfn ../venv build/coverage/venv && find build/coverage -name '*.gcda' -delete
	-ctest --test-dir build/coverage --parallel $$(nproc)
	-$(KEEPING_BYTECODE) $(PYTHON) -m pytest --numprocesses auto --maxprocesses 8 --dist loadgroup
	$(PYTHON) tools/line_coverage.py build/coverage

# The unit tests and the fuzzer's findings under AddressSanitizer and UndefinedBehaviorSanitizer, which clang
# compiles in half GCC's time.
sanitized-programs: configure
	@tools/setup.sh debian clang-19 libclang-rt-19-dev
	@test -f build/sanitize/build.ninja || cmake --preset sanitize >/dev/null
	@cmake --build --preset sanitize

test-sanitize: sanitized-programs
	@tools/setup.sh python test
	ctest --preset sanitize --parallel $$(nproc)
	$(KEEPING_BYTECODE) $(PYTHON) -m pytest tests/fuzz -k sanitizers

test-gpu: all
	@tools/setup.sh python run test headers
	@tools/setup.sh gpu-plugin
	tests/gpu/run.sh $(PYTHON)

# XProf and Perfetto are too large to install for every run of the tests.
test-viewers: test-programs
	@tools/setup.sh python run test viewers
	$(PYTHON) -m pytest tests/viewers

# Runs every module of the corpus here and in jaxlib, which is too slow for every run of the tests.
test-corpus: all
	@tools/setup.sh python run test
	WARPGAUGE_RUN_CORPUS=1 $(PYTHON) -m pytest tests/corpus

# Every model by every way in, with both versions of JAX; `make test` takes a part of each.
test-jax: all
	@tools/setup.sh python run test
	@tools/setup.sh newest-jax
	$(KEEPING_BYTECODE) $(PYTHON) -m pytest --numprocesses auto --dist loadgroup tests/xla tests/cli/test_distributed.py

test-keras: all
	@tools/setup.sh python run test keras
	$(PYTHON) -m pytest tests/python/test_keras_fit.py

# Checks what `make dist` made, and builds twice more: from a git URL, with the system's compiler and with conda's.
test-dist: dist
	@tools/setup.sh python test
	WARPGAUGE_DIST=build/dist $(PYTHON) -m pytest tests/install

test-browser: all
	@tools/setup.sh python run test browser
	@tools/setup.sh test-tools
	$(PYTHON) -m pytest tests/browser

test-actions: all
	@tools/setup.sh python run test actions
	@tools/setup.sh program actionlint shellcheck
	$(PYTHON) -m pytest tests/actions

test-slurm: all
	@tools/setup.sh python run test headers
	@tools/setup.sh debian slurm-wlm iproute2
	tests/slurm/with_cluster.sh $(PYTHON) -m pytest tests/slurm

# Ten minutes for each reader; FUZZ="--seconds 60 suite" passes other arguments.
fuzz: test-programs
	@tools/setup.sh python test
	@tools/setup.sh debian clang-19 libclang-rt-19-dev llvm-19
	@cmake --preset fuzz >/dev/null && cmake --build --preset fuzz
	$(PYTHON) tests/fuzz/fuzz.py $(FUZZ)

bench: all
	@cmake --build --preset release --target simulate_build
	@tools/setup.sh python run test bench headers
	@tools/setup.sh nsys
	$(PYTHON) bench/run_all.py

# For a machine that already has PyTorch, Triton, CuPy, torchvision, JAX with its CUDA plugin, cuda-bench, nvcc and ncu.
bench-gpu: all
	python3 bench/gpu/repeatability.py
	python3 bench/gpu/intervals.py
	build/warpgauge run bench/gpu/workloads.toml --filter 'bf16 4096' --mode sustained --processes 4 --json
	python3 bench/gpu/decisions.py
	python3 bench/gpu/autotune.py
	python3 bench/gpu/variants.py
	python3 bench/gpu/explaining.py --ncu
	python3 bench/bench_trace_overhead.py
	python3 bench/gpu/planted_faults.py
	python3 bench/gpu/planted_slowdowns.py
	python3 bench/gpu/do_bench.py
	python3 bench/gpu/first_result.py
	python3 bench/gpu/command_floor.py

lint: test-needs configure
	@tools/setup.sh python lint
	@cmake --preset lint >/dev/null
	$(PYTHON) tools/lint.py

format:
	@tools/setup.sh python lint
	$(PYTHON) tools/lint.py --fix

clean:
	rm -rf build
