# SPDX-License-Identifier: GPL-2.0
# "make test" runs the suites one after another, because the live ones need the CPUs to themselves.

PACKAGES_test += libcriterion-dev python3-pytest busybox-static runc linux-perf tmux

SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
WORKLOADS := $(patsubst tests/workloads/%.c,$(BUILD)/workloads/%,$(wildcard tests/workloads/*.c))
RUN_PYTEST = $(SUDO) env MEMTRACE_BUILD=$(abspath $(BUILD)) \
	MEMTRACE_RECORDINGS=$(MEMTRACE_RECORDINGS) $(PYTEST) $(PYTEST_FLAGS)

.PHONY: test test-unit test-live workloads

test: | $(AFTER_DEPS)
	$(Q)set -e; for suite in test-unit test-live \
		$(MORE_SUITES); do $(MAKE) $$suite; done

$(BUILD)/memtrace.a: $(filter-out %/cmd/main.o,$(OBJECTS))
	$(Q)$(RM) $@ && $(AR) qcsT $@ $^

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/memtrace.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ALL_LIBS) -lcriterion -o $@

test-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests
	$(Q)$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-g $(SANITIZE)' $(BUILD)/sanitized/unit-tests
	G_SLICE=always-malloc ASAN_OPTIONS=abort_on_error=1 $(BUILD)/sanitized/unit-tests

workloads: $(WORKLOADS)

$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h) | $(AFTER_DEPS)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread $(WORKLOAD_FLAGS) $< -o $@

test-live: $(BUILD)/memtrace workloads
	$(RUN_PYTEST) tests/live

-include $(UNIT_OBJECTS:.o=.d)
