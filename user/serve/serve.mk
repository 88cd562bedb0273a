# SPDX-License-Identifier: GPL-2.0
BUILD_PACKAGES += zlib1g-dev
LIBRARIES += zlib
