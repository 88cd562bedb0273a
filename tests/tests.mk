# SPDX-License-Identifier: GPL-2.0
# "make test" runs the suites one after another, because the live ones need the CPUs to themselves.

PACKAGES_test += libcriterion-dev python3-pytest busybox-static runc linux-perf tmux
PACKAGES_test-quick = $(filter-out $(GUEST_ONLY_PACKAGES),$(PACKAGES_test))

SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
WORKLOADS := $(patsubst tests/workloads/%.c,$(BUILD)/workloads/%,$(wildcard tests/workloads/*.c))
RUN_PYTEST = $(SUDO) env MEMTRACE_BUILD=$(abspath $(BUILD)) $(PYTEST) $(PYTEST_FLAGS)

.PHONY: test test-quick test-unit test-replay test-live sanitized workloads

test: | $(AFTER_DEPS)
	$(Q)set -e; for suite in test-unit test-replay test-live $(MORE_SUITES); do $(MAKE) $$suite; done

QUICK_LIVE_TESTS := $(patsubst %,tests/live/test_%.py,command_line confined counting data saved views)

# No second build with the sanitizers, no packages, and no inputs of hundreds of megabytes.
test-quick: $(BUILD)/memtrace $(BUILD)/unit-tests workloads
	$(BUILD)/unit-tests
	tests/replay/run.sh $(BUILD) $< $(PYTEST) -k 'not ten_million and not without_end' \
		$(PYTEST_FLAGS) tests/replay
	$(RUN_PYTEST) $(QUICK_LIVE_TESTS)

$(BUILD)/memtrace.a: $(filter-out %/cmd/main.o,$(OBJECTS))
	$(Q)$(RM) $@ && $(AR) qcsT $@ $^

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/memtrace.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ALL_LIBS) -lcriterion -o $@

sanitized: | $(AFTER_DEPS)
	$(Q)$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-g $(SANITIZE)' \
		$(BUILD)/sanitized/memtrace $(BUILD)/sanitized/unit-tests

test-unit: $(BUILD)/unit-tests sanitized
	$(BUILD)/unit-tests
	G_SLICE=always-malloc ASAN_OPTIONS=abort_on_error=1 $(BUILD)/sanitized/unit-tests

test-replay: $(BUILD)/memtrace sanitized
	tests/replay/run.sh $(BUILD) $(BUILD)/sanitized/memtrace $(PYTEST) $(PYTEST_FLAGS) \
		$(REPLAY_FLAGS) tests/replay

workloads: $(WORKLOADS)

$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h) | $(AFTER_DEPS)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread $(WORKLOAD_FLAGS) $< -o $@

test-live: $(BUILD)/memtrace workloads
	$(RUN_PYTEST) tests/live

-include $(UNIT_OBJECTS:.o=.d)
