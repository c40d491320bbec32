# `make fuzz` needs clang and zlib's headers. Each target runs for FUZZ_SECONDS, and `make -j` runs several at once.
FUZZ_SECONDS ?= 1200
FUZZ_LIMIT ?= -max_total_time=$(FUZZ_SECONDS)
FUZZ := build/fuzz
C_FUZZERS := jpeg seek_points multiscan png frames idx rix labels steps
FUZZ_CC := clang $(C_OPTIONS) $(WARNINGS) $(SANITIZERS) -fsanitize-coverage-ignorelist=tests/fuzz/unguided.txt
FUZZ_ARGUMENTS = $(FUZZ_LIMIT) -timeout=25 -print_final_stats=1 -artifact_prefix=$(FUZZ)/finding-$*- $(FUZZ)/corpus/$*

.PHONY: fuzz fuzz-briefly

fuzz: $(addprefix fuzz-,$(C_FUZZERS) data_set)

fuzz-briefly:
	$(MAKE) fuzz FUZZ_LIMIT="-runs=2000 -seed=1 -verbosity=0"

$(addprefix fuzz-,$(C_FUZZERS)): fuzz-%: $(FUZZ)/% $(FUZZ)/.seeds
	$(FIXED_ADDRESSES) $< $(FUZZ_ARGUMENTS)

fuzz-data_set: fuzz-%: $(VENV)-fuzz/.requirements $(VENV)/.installed $(FUZZ)/.seeds
	TMPDIR=$(FUZZ) $(VENV)-fuzz/bin/python -m tests.fuzz.$* $(FUZZ_ARGUMENTS)

$(FUZZ)/.seeds: tests/fuzz/seeds.py | $(VENV)/.installed-dev
	$(BIN)/python -m tests.fuzz.seeds $(FUZZ)/corpus
	touch $@

$(FUZZ)/core.a: $(C_FILES) tests/fuzz/unguided.txt
	@mkdir -p $(FUZZ)/objects
	@$(foreach source,$(CORE),$(FUZZ_CC) -fsanitize=fuzzer-no-link -c $(source) -o $(FUZZ)/objects/$(subst /,-,$(source)).o &&) true
	$(AR) rcs $@ $(FUZZ)/objects/*.o

$(addprefix $(FUZZ)/,$(C_FUZZERS)): $(FUZZ)/%: tests/fuzz/%.c $(FUZZ)/core.a tests/fuzz/target.h tests/native/render.h
	$(FUZZ_CC) -fsanitize=fuzzer -o $@ $(filter-out %.h,$^) -lm -lz
