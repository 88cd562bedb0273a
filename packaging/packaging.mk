# SPDX-License-Identifier: GPL-2.0
# "make install" honours PREFIX and DESTDIR. "make deb" and "make rpm" pack the portable program.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
PROGRAM := $(BUILD)/memtrace

PACKAGES_deb = $(PACKAGES_portable)
PACKAGES_rpm = $(PACKAGES_portable) rpm
PACKAGES_test += $(PACKAGES_rpm) lintian git man-db zsh systemd strace python3-yaml

# Each is SOURCE:DESTINATION.
INSTALLED_TEXTS = \
	packaging/memtrace.1:$(PREFIX)/share/man/man1/memtrace.1 \
	packaging/completion/memtrace.bash:$(PREFIX)/share/bash-completion/completions/memtrace \
	packaging/completion/memtrace.zsh:$(ZSHDIR)/_memtrace \
	packaging/memtrace.service:$(UNITDIR)/memtrace.service \
	packaging/prometheus/alerts.yml:$(PREFIX)/share/memtrace/alerts.yml \
	packaging/grafana/dashboard.json:$(PREFIX)/share/memtrace/dashboard.json \
	$(foreach page,$(wildcard docs/*),$(page):$(PREFIX)/share/doc/memtrace/$(notdir $(page)))

.PHONY: install uninstall deb rpm

install: $(PROGRAM)
	$(call say,INSTALL,$(DESTDIR)$(PREFIX))
	$(Q)install -D $< "$(DESTDIR)$(PREFIX)/bin/memtrace"
	$(Q)set -e; for pair in $(INSTALLED_TEXTS); do \
		LC_ALL=C sed 's|@PREFIX@|$(PREFIX)|g; s|@VERSION@|$(VERSION)|g' $${pair%%:*} | \
			install -D -m644 /dev/stdin "$(DESTDIR)$${pair#*:}"; done

uninstall:
	$(Q)$(RM) "$(DESTDIR)$(PREFIX)/bin/memtrace"
	$(Q)for pair in $(INSTALLED_TEXTS); do $(RM) "$(DESTDIR)$${pair#*:}"; done
	$(Q)$(RM) -d "$(DESTDIR)$(PREFIX)/share/memtrace" "$(DESTDIR)$(PREFIX)/share/doc/memtrace"

# Installs the portable program, and the notices of the libraries in it, into a new root.
stage = $(RM) -r $(BUILD)/$@ && \
	$(MAKE) install PROGRAM=$(BUILD)/portable/memtrace DESTDIR=$(BUILD)/$@/$(1) PREFIX=/usr $(2) && \
	packaging/portable/notices.sh $(LINKED_PACKAGES) | \
		install -m644 /dev/stdin $(BUILD)/$@/$(1)/usr/share/doc/memtrace/NOTICES

deb: portable
	+$(Q)$(call stage,debian/memtrace,UNITDIR=/lib/systemd/system \
		ZSHDIR=/usr/share/zsh/vendor-completions)
	$(Q)packaging/debian/pack.sh $(BUILD)/deb $(VERSION) $(MACHINE)

rpm: portable
	+$(Q)$(call stage,root)
	$(Q)install -D -m644 -t $(BUILD)/rpm/root/usr/share/licenses/memtrace LICENSE
	$(Q)rpmbuild --quiet -bb --target $(MACHINE:powerpc64le=ppc64le) --define 'version $(VERSION)' \
		--define '_topdir $(abspath $(BUILD))/rpm' --define '_rpmdir $(abspath $(BUILD))' \
		--define '_dbpath %{_topdir}/database' packaging/rpm/memtrace.spec

test-live: deb rpm
