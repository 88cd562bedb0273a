# SPDX-License-Identifier: GPL-2.0
# "make test-deploy" builds memtrace in fresh Debian roots, and runs what packaging/ holds in a guest.

PACKAGES_test-deploy = $(PACKAGES_rpm) $(PACKAGES_test-guest) debootstrap e2fsprogs git \
	python3-yaml
NODE_PACKAGES := linux-image-cloud-amd64 tiny-initramfs systemd-sysv dbus apparmor podman crun \
	containerd containernetworking-plugins iproute2 curl rpm
KUBERNETES := 1.34.3
DEPLOY := $(BUILD)/deploy
NODE := $(CACHE)/root-node-$(firstword $(shell echo $(NODE_PACKAGES) | cksum))

.PHONY: test-deploy deploy-files

$(CACHE)/root-bookworm $(CACHE)/root-trixie: $(CACHE)/root-%: | $(AFTER_DEPS)
	$(call say,ROOT,$@)
	$(Q)$(SUDO) tests/deploy/root.sh $* $@ make

$(NODE).ext4: | $(AFTER_DEPS)
	$(call say,ROOT,$@)
	$(Q)$(SUDO) tests/deploy/root.sh bookworm $(NODE) $(NODE_PACKAGES)
	$(Q)$(SUDO) /sbin/mke2fs -qF -t ext4 -O ^has_journal -d $(NODE) $@ 4G

# Debian has no kubelet.
$(CACHE)/kubernetes-$(KUBERNETES):
	$(call say,FETCH,$@)
	$(Q)micromamba create -qy -p $@.part -c conda-forge --no-deps kubernetes-node=$(KUBERNETES)
	$(Q)mv $@.part $@

$(DEPLOY)/agent: tests/guest/programs/agent.c
$(DEPLOY)/access: tests/workloads/access.c
$(DEPLOY)/agent $(DEPLOY)/access: | $(AFTER_DEPS)
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -g -pthread -static $^ -o $@

deploy-files: deb rpm guest-amd64 $(DEPLOY)/agent $(DEPLOY)/access $(CACHE)/root-bookworm $(CACHE)/root-trixie \
	      $(NODE).ext4 $(CACHE)/kubernetes-$(KUBERNETES)
	$(Q)ln -sfn $(CACHE)/root-bookworm $(CACHE)/root-trixie $(DEPLOY)
	$(Q)ln -sfn $(NODE) $(DEPLOY)/root-node
	$(Q)ln -sf $(CACHE)/kubernetes-$(KUBERNETES)/bin/kubelet $(DEPLOY)

test-deploy: deploy-files
	$(RUN_PYTEST) tests/deploy
