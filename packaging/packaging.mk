# SPDX-License-Identifier: GPL-2.0
# "make install" honours PREFIX and DESTDIR. "make deb" leaves a package in the build directory.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions

PACKAGES_deb += dpkg-dev binutils
PACKAGES_test += $(PACKAGES_deb) lintian git man-db zsh systemd strace python3-yaml

# Each is SOURCE:DESTINATION.
INSTALLED_TEXTS = \
	packaging/memtrace.1:$(PREFIX)/share/man/man1/memtrace.1 \
	packaging/completion/memtrace.bash:$(PREFIX)/share/bash-completion/completions/memtrace \
	packaging/completion/memtrace.zsh:$(ZSHDIR)/_memtrace \
	packaging/memtrace.service:$(UNITDIR)/memtrace.service \
	packaging/prometheus/alerts.yml:$(PREFIX)/share/memtrace/alerts.yml \
	packaging/grafana/dashboard.json:$(PREFIX)/share/memtrace/dashboard.json \
	$(foreach page,$(wildcard docs/*),$(page):$(PREFIX)/share/doc/memtrace/$(notdir $(page)))

.PHONY: install uninstall deb

install: $(BUILD)/memtrace
	$(call say,INSTALL,$(DESTDIR)$(PREFIX))
	$(Q)install -D $< "$(DESTDIR)$(PREFIX)/bin/memtrace"
	$(Q)set -e; for pair in $(INSTALLED_TEXTS); do \
		LC_ALL=C sed 's|@PREFIX@|$(PREFIX)|g; s|@VERSION@|$(VERSION)|g' $${pair%%:*} | \
			install -D -m644 /dev/stdin "$(DESTDIR)$${pair#*:}"; done

uninstall:
	$(Q)$(RM) "$(DESTDIR)$(PREFIX)/bin/memtrace"
	$(Q)for pair in $(INSTALLED_TEXTS); do $(RM) "$(DESTDIR)$${pair#*:}"; done
	$(Q)$(RM) -d "$(DESTDIR)$(PREFIX)/share/memtrace" "$(DESTDIR)$(PREFIX)/share/doc/memtrace"

deb: $(BUILD)/memtrace
	$(Q)$(RM) -r $(BUILD)/deb
	$(Q)$(MAKE) install DESTDIR=$(BUILD)/deb/debian/memtrace PREFIX=/usr \
		UNITDIR=/lib/systemd/system ZSHDIR=/usr/share/zsh/vendor-completions
	$(Q)packaging/debian/pack.sh $(BUILD)/deb $(VERSION)

test-live: deb
