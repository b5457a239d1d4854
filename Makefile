PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: docs demo test test-processors lint bench bench-peers bench-plantcv bench-anomalib bench-mask-rcnn check-real

demo: $(VENV)/has-test
	$(BIN)/pomona demo -o pomona-demo

test: $(VENV)/has-test
	$(BIN)/pytest

# The vector kernels as other processors get them. Any x86-64 computer with AVX2 runs both.
test-processors: $(VENV)/has-test
	NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES= $(BIN)/pytest --noconftest tests/kernels/test_vector_kernels.py
	NUMBA_CPU_NAME=generic $(BIN)/pytest --noconftest tests/kernels/test_vector_kernels.py

docs: $(VENV)/has-test
	$(BIN)/python docs/build_api.py

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-bench
	$(BIN)/python -m pip install --quiet --no-deps trackers # its OpenCV would replace the headless one
	$(BIN)/python -m benchmarks --data "$(DATA)" $(if $(AVX2),--avx2) $(ONLY)

# These peers' pins clash with Pomona's, so each has an environment of its own.
bench-peers: bench-plantcv bench-anomalib bench-mask-rcnn

bench-plantcv: build/peers/plantcv/installed
	$(<D)/bin/python -m benchmarks.peers.plantcv_seeds "$(DATA)/lab" build/peers/found/lab

bench-anomalib: build/peers/torch/installed
	$(<D)/bin/python -m benchmarks.peers.anomalib_patchcore "$(DATA)"/grading/*/

bench-mask-rcnn: build/peers/torch/installed $(VENV)/has-test
	$(<D)/bin/python -m benchmarks.peers.mask_rcnn $(if $(BFLOAT16),--bfloat16) \
		"$(DATA)"/orchard/apples-fuji "$(DATA)"/orchard/tomatoes-laboro
	$(BIN)/python -m benchmarks.score_peer "$(DATA)/orchard" build/peers/found/mask-rcnn

build/peers/%/installed: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

check-real: $(VENV)/has-test
	$(BIN)/python -m benchmarks.real --data "$(DATA)" $(if $(KEEP),--keep "$(KEEP)") $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
