# SPDX-License-Identifier: GPL-2.0
# "make bench" runs every tests/bench/bench_*.py; "make bench ONLY='cost replay'" some of them.

PACKAGES_bench += python3 time linux-perf bpftrace strace redis-server redis-tools xz-utils postgresql

.PHONY: bench

bench: $(BUILD)/memtrace workloads
	$(SUDO) env MEMTRACE_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests \
		/usr/bin/python3 -B tests/bench/harness.py $(ONLY)
