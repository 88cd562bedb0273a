# SPDX-License-Identifier: GPL-2.0
BUILD_PACKAGES += zlib1g-dev liblzma-dev
LIBRARIES += zlib liblzma
PACKAGES_test += g++ rustc strace dwz xz-utils libfuse3-dev
PACKAGES_lint += libfuse3-dev
