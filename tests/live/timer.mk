# SPDX-License-Identifier: GPL-2.0
# The real programs that the timer is tried on.
PACKAGES_test += redis-server redis-tools xz-utils time
