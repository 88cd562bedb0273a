# SPDX-License-Identifier: GPL-2.0
# "make soak" leaves serve running, and fails unless its memory and descriptors stay flat.

PACKAGES_soak += python3
MINUTES ?= 20

.PHONY: soak

soak: $(BUILD)/memtrace
	$(SUDO) env MEMTRACE_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests \
		/usr/bin/python3 -B tests/bench/soak.py $(MINUTES)
