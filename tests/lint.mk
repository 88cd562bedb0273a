# SPDX-License-Identifier: GPL-2.0
PACKAGES_lint += clang-format clang-tidy shellcheck flake8 libcriterion-dev

C_FILES = $(shell find arch bpf include packaging tests user vmlinux -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^[\#]!/bin/(ba|busybox )?sh|^[\#] shellcheck shell=' .ci tests \
	$(wildcard packaging))
TIDY_STAMPS = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter-out $(TIDY_APART),$(filter %.c,$(C_FILES))))
TIDY_FLAGS = $(ALL_CPPFLAGS)
# The analyzer runs in its shallow mode to keep CI short.
TIDY := clang-tidy --quiet --extra-arg=-Xclang --extra-arg=-analyzer-config \
	--extra-arg=-Xclang --extra-arg=mode=shallow

.PHONY: lint tidy format

lint: | $(AFTER_DEPS)
	$(Q)clang-format --dry-run --Werror $(C_FILES)
	$(Q)shellcheck -x $(SHELL_FILES)
	$(Q)flake8
	$(Q)tests/layers.sh
	$(Q)$(MAKE) tidy

.SECONDEXPANSION:
tidy: $$(TIDY_STAMPS)

$(BUILD)/tidy/bpf/%.ok: TIDY_FLAGS = $(BPF_FLAGS)
$(BUILD)/tidy/%.ok: %.c .clang-tidy | $$(GENERATED)
	$(call say,TIDY,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(TIDY) $< -- $(TIDY_FLAGS) >$@.log 2>&1 || { cat $@.log; false; }
	$(Q)touch $@

format:
	$(Q)clang-format -i $(C_FILES)
