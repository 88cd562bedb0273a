# SPDX-License-Identifier: GPL-2.0
# Debian's Prometheus is unpacked, because installing it would start a service.

PACKAGES_test += ncurses-base
PROMETHEUS := $(BUILD)/prometheus

$(PROMETHEUS): | $(AFTER_DEPS)
	$(call say,FETCH,$@)
	$(Q)$(RM) -r $@.part && mkdir -p $@.part
	$(Q)cd $@.part && apt-get -qq -oAPT::Sandbox::User="$$(id -un)" download prometheus && \
		dpkg -x *.deb . && $(RM) *.deb
	$(Q)mv $@.part $@

test-live test-guest: | $(PROMETHEUS)
