# SPDX-License-Identifier: GPL-2.0
PACKAGES_bench += g++ rustc golang-go
