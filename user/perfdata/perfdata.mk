# SPDX-License-Identifier: GPL-2.0
PACKAGES_test += python3-zstandard
PACKAGES_bench += python3-zstandard linux-perf
