PYTHON := python$(file < .python-version)
BIN := .venv/bin
NATIVE := softswitch/rdswitch/native
BPF := hosts/rdhost/bpf
# Debian leaves tc and ethtool off a user's PATH.
export PATH := $(PATH):/usr/sbin:/sbin
# The lab makes network namespaces.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=SDE,SDE_INSTALL,RDLAB_KERNEL_SOURCE env "PATH=$(PATH)")
# With it, pytest would compile every test again in each of its processes.
unexport PYTHONDONTWRITEBYTECODE
# Many tests wait for a process, so one worker more than there are cores keeps the cores busy.
WORKERS := $(shell expr $$(nproc) + 1)
# The tests that run first, in parallel, and the targets that then run side by side.
FIRST := not (live or tofino)
THEN := test-live test-meanwhile
# Nothing disturbs a guest, so its tests can wait for the second part. But a guest takes a core
# whatever its priority, and BMv2's live tests have none to spare.
GUESTS := virtual and not (live or bmv2)
ifeq ($(shell command -v simple_switch_grpc),)
FIRST += and not ($(GUESTS))
THEN += test-guests
endif
# How many generated frames `make model` sends through rd on the Tofino model.
FRAMES := 100000
# The release of clang-format and clang-tidy. Name an older one if your distribution lacks it.
LLVM := 22

.PHONY: demo test test-live test-guests test-meanwhile lint quick-lint tidy setup kernel p4 tofino model bench clean

demo: setup
	@$(AS_ROOT) $(BIN)/rdlab run topologies/demo.yaml --out out/demo

test: quick-lint kernel $(BIN)/promtool
	@scripts/install-packages openssl gpg systemd libprotobuf-dev protobuf-compiler protobuf-compiler-grpc
	$(AS_ROOT) $(BIN)/pytest -m "$(FIRST)" -n $(WORKERS) --maxprocesses 4 --dist loadfile --no-loadscope-reorder
	@$(MAKE) --no-print-directory --jobs 3 --output-sync $(THEN)

# These run on the real clock and share the kernel's state, so they go one at a time.
test-live:
	$(AS_ROOT) $(BIN)/pytest -m live

test-guests:
	$(AS_ROOT) chrt --idle 0 $(BIN)/pytest -m "$(GUESTS)"

# These only compute, so they can have whatever time the live tests leave.
test-meanwhile:
	@chrt --idle 0 $(MAKE) --no-print-directory tidy
	$(AS_ROOT) chrt --idle 0 $(BIN)/pytest -m "tofino and not live"

lint: quick-lint tidy

quick-lint: setup
	@scripts/install-packages clang-format-$(LLVM)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	clang-format-$(LLVM) --dry-run --Werror $(NATIVE)/*.cc $(NATIVE)/*.h $(BPF)/*.[ch] $(BPF)/*/*.[ch]

tidy:
	@scripts/install-packages clang-tidy-$(LLVM) g++ libbpf-dev
	clang-tidy-$(LLVM) --quiet $(NATIVE)/core.cc $(NATIVE)/p4.h -- -x c++ -std=c++23 -Wno-pragma-once-outside-header
	clang-tidy-$(LLVM) --quiet $(BPF)/*/*.c -- -target bpf -std=gnu2x -I$(BPF)

setup: .venv/installed
	@scripts/install-packages g++ clang libbpf-dev iproute2 ethtool iperf3 iputils-ping util-linux
	@$(BIN)/python -m compileall -q controller hosts lab common softswitch
	@$(AS_ROOT) $(BIN)/rdswitch compile p4src/compiled/v1model.json >/dev/null

kernel: setup
	@scripts/install-packages bc bison distro-info-data flex xz-utils
	$(AS_ROOT) $(BIN)/rdlab kernel

.venv/pyvenv.cfg: .python-version
	@command -v $(PYTHON) >/dev/null || { echo "Install $(PYTHON), or name it in PYTHON." >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml requirements.txt
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[dev]'
	touch $@

$(BIN)/promtool: | .venv/installed
	scripts/fetch-promtool $(BIN)

p4:
	$(PYTHON) -m p4src.compile

tofino: .venv/installed
	$(BIN)/python -m p4src.tna.build $(TOFINO_FLAGS)

model: .venv/installed
	RD_MODEL_FRAMES=$(FRAMES) $(BIN)/pytest tests/p4src/model

bench: kernel
	$(AS_ROOT) $(BIN)/python -m bench $(BENCH)

clean:
	rm -rf build dist out
