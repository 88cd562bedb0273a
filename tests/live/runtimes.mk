# SPDX-License-Identifier: GPL-2.0
# The versions of Java, Node and Python that Debian lacks come from conda-forge, by micromamba.
RUNTIME_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/memtrace/runtimes-1
RUNTIMES_newest := openjdk=21 nodejs=26 python=3.13
RUNTIMES_older := nodejs=20 python=3.12
RUNTIMES_node22 := nodejs=22
RUNTIMES_node24 := nodejs=24
RUNTIMES_unknown := nodejs=18 python=3.10

PACKAGES_test += openjdk-17-jdk-headless
PACKAGES_bench += openjdk-17-jdk-headless

.PHONY: runtimes

test-live bench: runtimes

runtimes: $(BUILD)/workloads/classes/Ledger.class \
		$(patsubst %,$(RUNTIME_CACHE)/%.ok,newest older node22 node24 unknown)
	$(Q)ln -sfn $(RUNTIME_CACHE) $(BUILD)/runtimes

$(BUILD)/workloads/classes/Ledger.class: tests/workloads/runtimes/Ledger.java | $(AFTER_DEPS)
	$(call say,JAVAC,$<)
	$(Q)/usr/lib/jvm/java-17-openjdk-*/bin/javac -Xlint -Werror -d $(@D) $<

$(RUNTIME_CACHE)/%.ok:
	$(call say,FETCH,$(RUNTIMES_$*))
	$(Q)mkdir -p $(@D)
	$(Q)flock $(@D) sh -c '[ -e $@ ] || { $(RM) -r $(@:.ok=) && micromamba create -q -y \
		--override-channels -c conda-forge -p $(@:.ok=) $(RUNTIMES_$*) && touch $@; }'
