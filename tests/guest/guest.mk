# SPDX-License-Identifier: GPL-2.0
# The builds for other architectures, and the tests in QEMU guests. They need an x86-64 host.

MORE_SUITES += test-guest
GUEST_ONLY_PACKAGES := qemu-system-x86 qemu-system-arm cpio gcc-aarch64-linux-gnu \
	gcc-powerpc64le-linux-gnu patchelf
PACKAGES_test-guest := $(GUEST_ONLY_PACKAGES) busybox-static dpkg-dev linux-perf python3-pytest
PACKAGES_test += $(PACKAGES_test-guest)
# Only the kernel's own build knows a module's flags.
TIDY_APART += $(wildcard tests/guest/pmu/*.c)

GUESTS := $(BUILD)/guest
kernels_of = $(shell awk '!/^\#/ && index($$2, "$(1)") { print $$1 }' \
	tests/guest/kernels.txt)

TRIPLET_amd64 := x86_64-linux-gnu
TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_ppc64el := powerpc64le-linux-gnu

# A sysroot is named after its packages, so a new library brings a new one.
SYSROOT_PACKAGES = $(sort $(filter %-dev,$(BUILD_PACKAGES)) $(SYSROOT_EXTRA_$(1)))
SYSROOT_EXTRA_arm64 := busybox-static linux-perf
sysroot = $(if $(filter amd64,$(1)),/,$(CACHE)/sysroot-$(1)-$(firstword \
	$(shell echo $(call SYSROOT_PACKAGES,$(1)) | cksum)))
cross_cc = $(TRIPLET_$(1))-gcc --sysroot=$(call sysroot,$(1))
cross_pkg_config = PKG_CONFIG_SYSROOT_DIR=$(call sysroot,$(1)) \
	PKG_CONFIG_LIBDIR=$(call sysroot,$(1))/usr/lib/$(TRIPLET_$(1))/pkgconfig $(PKG_CONFIG)

CROSS_GOALS_arm64 := portable workloads CFLAGS=-O2
CROSS_GOALS_ppc64el := all CFLAGS=-O0

.PHONY: test-guest guests guest-amd64 guest-arm64 cross-amd64 cross-arm64 cross-ppc64el

cross-amd64: $(BUILD)/memtrace portable workloads

cross-arm64 cross-ppc64el: cross-%: | $(AFTER_DEPS)
	$(Q)tests/guest/fetch.sh sysroot $* $(call sysroot,$*) $(call SYSROOT_PACKAGES,$*)
	$(Q)$(MAKE) BUILD=$(BUILD)/$* CC='$(call cross_cc,$*)' \
		PKG_CONFIG='$(call cross_pkg_config,$*)' $(CROSS_GOALS_$*)

# Turns off what needs more tools, or a newer compiler than the host has.
MODULE_SETTINGS := CONFIG_DEBUG_INFO_BTF_MODULES= CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT= \
	CONFIG_PAHOLE_VERSION=0

GUEST_PROGRAMS = $(patsubst tests/guest/programs/%.c,$(GUESTS)/$(1)/%,\
	$(wildcard tests/guest/programs/*.c))

define guest_rules
$(GUESTS)/$(1)/%: tests/guest/programs/%.c tests/guest/pmu/access.h | cross-$(1)
	$$(call say,CC,$$@)
	$(Q)mkdir -p $$(@D)
	$(Q)$$(call cross_cc,$(1)) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread \
		-fno-omit-frame-pointer $$< -o $$@

# The kernel's makefiles must not inherit our variables.
$(GUESTS)/$(1)/%/testpmu.ko: $(wildcard tests/guest/pmu/*) | $(AFTER_DEPS)
	$$(call say,MODULE,$$@)
	$(Q)tests/guest/fetch.sh kernel $(1) $(CACHE)/kernel-$$*-$(1) $$*
	$(Q)mkdir -p $$(@D) && cp -u $$^ $$(@D)
	$(Q)ln -sfn $(CACHE)/kernel-$$*-$(1) $$(@D)/kernel
	$(Q)env -i PATH="$$$$PATH" make -s -C $$(@D)/kernel/headers M=$$(abspath $$(@D)) \
		CROSS_COMPILE=$(TRIPLET_$(1))- CC=$(TRIPLET_$(1))-gcc $(MODULE_SETTINGS) modules
	$(Q)touch $$@

guest-$(1): cross-$(1) $(call GUEST_PROGRAMS,$(1)) \
		$(foreach series,$(call kernels_of,$(1)),$(GUESTS)/$(1)/$(series)/testpmu.ko)
	$$(call say,CPIO,$(GUESTS)/$(1)/*/initramfs)
	$(Q)tests/guest/initramfs.sh $(GUESTS)/$(1) $(TRIPLET_$(1)) $$(call sysroot,$(1)) \
		$(2) $(call GUEST_PROGRAMS,$(1))
endef
$(eval $(call guest_rules,amd64,$(BUILD)))
$(eval $(call guest_rules,arm64,$(BUILD)/arm64))

guests: guest-amd64 guest-arm64

# The kernels run side by side.
test-guest: guests cross-ppc64el
	$(Q)$(MAKE) --output-sync $(addprefix test-kernel-,$(call kernels_of,amd64))

test-kernel-%:
	MEMTRACE_BUILD=$(abspath $(BUILD)) $(PYTEST) $(PYTEST_FLAGS) tests/guest --kernel=$*
