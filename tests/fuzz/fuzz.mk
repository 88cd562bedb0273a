# SPDX-License-Identifier: GPL-2.0
# "make fuzz" runs each tests/fuzz/NAME.c for ten minutes, and "make test" briefly with a fixed seed.
# ONLY='perfdata' picks some. An input that fails is left in $(BUILD)/fuzz/.

PACKAGES_fuzz += libclang-rt-dev python3-zstandard
PACKAGES_test += $(PACKAGES_fuzz)
MORE_SUITES += test-fuzz

FUZZ_SECONDS ?= 600
FUZZERS := $(or $(ONLY),$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_FLAGS := -timeout=25 -rss_limit_mb=2048 -malloc_limit_mb=512 -max_len=32768 -close_fd_mask=2
FUZZ_CFLAGS := -gline-tables-only -O1 -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all
# Nothing that samples is fuzzed, so it need not be built again.
FUZZED = $(filter-out $(addprefix $(BUILD)/user/,capture/% cmd/% serve/% top/%),$(OBJECTS))

.PHONY: fuzz test-fuzz fuzzers fuzz-seeds

fuzz: $(FUZZERS:%=fuzz-long-%)
test-fuzz: $(FUZZERS:%=fuzz-quick-%)

fuzzers: | $(AFTER_DEPS)
	$(Q)$(MAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZERS:%=$(BUILD)/fuzz/fuzz-%)

fuzz-seeds: $(BUILD)/memtrace
	$(Q)MEMTRACE_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests \
		/usr/bin/python3 -B tests/fuzz/seeds.py $(BUILD)/fuzz/seeds

RUN_FUZZER = mkdir -p $(1) $(BUILD)/fuzz/seeds/$* && G_SLICE=always-malloc $(BUILD)/fuzz/fuzz-$* \
	$(FUZZ_FLAGS) -artifact_prefix=$(BUILD)/fuzz/$*- $(1) $(BUILD)/fuzz/seeds/$*

fuzz-long-%: fuzzers fuzz-seeds
	$(call RUN_FUZZER,$(BUILD)/fuzz/corpus/$*) -max_total_time=$(FUZZ_SECONDS)

fuzz-quick-%: fuzzers fuzz-seeds
	$(Q)$(RM) -r $(BUILD)/fuzz/quick/$*
	$(call RUN_FUZZER,$(BUILD)/fuzz/quick/$*) -seed=1 -runs=1500 >$(BUILD)/fuzz/$*.log 2>&1 || \
		{ tail -n 80 $(BUILD)/fuzz/$*.log; false; }

$(BUILD)/fuzzed.a: $(FUZZED)
	$(Q)$(RM) $@ && $(AR) qcsT $@ $^

$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(BUILD)/fuzzed.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(ALL_LIBS) -o $@

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
