# SPDX-License-Identifier: GPL-2.0
# "make portable" links the usual objects into one static file, from Debian's static libraries.
# portable-arm64, deb-arm64 and rpm-arm64 do their work in $(BUILD)/arm64, with a cross compiler.

# libdw.a needs it, and libdw-dev does not say so.
BUILD_PACKAGES += libbz2-dev
PACKAGES_portable := dpkg-dev
LINKED_PACKAGES = $(sort $(filter %-dev,$(BUILD_PACKAGES)) libpcre2-dev libzycore-dev)

STATIC := $(BUILD)/static
STATIC_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard packaging/portable/*.c))
ZYDIS_SOURCE := $(CACHE)/zydis-$(shell dpkg-query -W -f '$${Version}' libzydis-dev 2>/dev/null)
# libmicrohttpd is asked apart, since it would bring in GnuTLS.
STATIC_LIBS = -lmicrohttpd -liberty -lm \
	$(shell $(PKG_CONFIG) --static --libs $(filter-out libmicrohttpd,$(LIBRARIES)))
NO_PLUGINS := $(foreach name,dlopen __libc_dlopen_mode,\
	-Wl,--wrap=$(name),--defsym=__wrap_$(name)=refuse_plugin)

.PHONY: portable
portable: $(BUILD)/portable/memtrace

# GLib comes first, so that its constructor runs before ours. The log has glibc's warnings of plug-ins.
$(BUILD)/portable/memtrace: $(OBJECTS) $(STATIC_OBJECTS) $(STATIC)/no_tls.ld $(STATIC)/libZydis.a
	$(call say,LINK,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -static-pie -s -Wl,--gc-sections,-z,relro,-z,now $(NO_PLUGINS) \
		-Wl,-u,glib_init -lglib-2.0 $^ -Wl,--start-group $(STATIC_LIBS) $(LDLIBS) \
		-Wl,--end-group -o $@ 2>$(STATIC)/link.log || { cat $(STATIC)/link.log; false; }

# The server never speaks TLS, so of GnuTLS it calls only what static.c defines.
$(STATIC)/no_tls.ld: | $(AFTER_DEPS)
	$(Q)mkdir -p $(@D)
	$(Q)nm --quiet -u "$$($(CC) -print-file-name=libmicrohttpd.a)" | \
		sed -n 's/.* \(gnutls_.*\)/PROVIDE(\1 = abort);/p' | sort -u >$@

# Debian has Zydis only as a shared library.
$(STATIC)/libZydis.a: | $(AFTER_DEPS)
	$(call say,ZYDIS,$@)
	$(Q)packaging/portable/source.sh libzydis-dev $(ZYDIS_SOURCE)
	$(Q)mkdir -p $(STATIC)/zydis
	$(Q)cd $(STATIC)/zydis && $(CC) -O2 -DNDEBUG -DZYDIS_STATIC_BUILD -DZYCORE_STATIC_BUILD \
		-I$(ZYDIS_SOURCE)/include -I$(ZYDIS_SOURCE)/src -c $(ZYDIS_SOURCE)/src/*.c
	$(Q)$(AR) rcs $@ $(STATIC)/zydis/*.o

FOR_ARM64 := portable-arm64 deb-arm64 rpm-arm64
$(foreach goal,$(FOR_ARM64),$(eval PACKAGES_$(goal) = $$(PACKAGES_rpm) gcc-aarch64-linux-gnu))

.PHONY: $(FOR_ARM64)
portable-arm64: cross-arm64
deb-arm64 rpm-arm64: %-arm64: cross-arm64
	$(Q)$(MAKE) BUILD=$(BUILD)/arm64 CC='$(call cross_cc,arm64)' \
		PKG_CONFIG='$(call cross_pkg_config,arm64)' CFLAGS=-O2 $*
