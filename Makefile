# SPDX-License-Identifier: GPL-2.0
# make deps run | make deps test | make lint | make bench. V=1 shows the commands.

VERSION := 0.1.0
BUILD ?= build
# Downloads, which checkouts share.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/memtrace
CLANG ?= clang
BPFTOOL ?= $(firstword $(wildcard /usr/sbin/bpftool) bpftool)
PKG_CONFIG ?= pkg-config
PYTEST ?= /usr/bin/python3 -m pytest
CFLAGS ?= -O2 -g
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
Q := $(if $(filter 1,$(V)),,@)
say = $(if $(Q),@printf '  %-7s %s\n' '$(1)' '$(2)')
MAKEFLAGS += --no-builtin-rules --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

# Debian's packages. The makefiles included at the end add theirs.
BUILD_PACKAGES := gcc libc6-dev pkgconf clang bpftool libbpf-dev libglib2.0-dev \
	libjansson-dev libdw-dev libelf-dev libzydis-dev libzstd-dev libiberty-dev libseccomp-dev \
	libcap-dev libmicrohttpd-dev libncurses-dev libprotobuf-c-dev protobuf-c-compiler
LIBRARIES := libbpf glib-2.0 jansson libdw libelf libzstd libseccomp libcap \
	libmicrohttpd ncursesw libprotobuf-c

# Recursive, so that nothing asks for a library before "make deps" has installed it.
LIBRARY_FLAGS = $(eval LIBRARY_FLAGS := $$(patsubst -I%,-isystem %,$$(filter -I%,\
	$$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))))$(LIBRARY_FLAGS)
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers
ALL_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -D__SANE_USERSPACE_TYPES__ -DMT_VERSION='"$(VERSION)"' \
	-I. -Iinclude -Iuser -isystem $(BUILD)/generated $(LIBRARY_FLAGS) $(CPPFLAGS)
ALL_CFLAGS = $(ALL_CPPFLAGS) $(WARNINGS) $(CFLAGS) $(EXTRA_CFLAGS)
ALL_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lZydis -liberty -lm $(LDLIBS)
BPF_FLAGS = -std=gnu11 -target bpf -mcpu=v3 -O2 -g $(filter-out -Wmissing-prototypes,$(WARNINGS)) \
	-Iinclude -Ivmlinux -idirafter /usr/include/$(subst ppc,powerpc,$(shell uname -m))-linux-gnu \
	-D__TARGET_ARCH_$(BPF_ARCH) -fdebug-prefix-map=$(CURDIR)=.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
BPF_ARCH ?= $(subst x86_64,x86,$(subst aarch64,arm64,$(subst ppc64le,powerpc,$(MACHINE:powerpc%=powerpc))))

SOURCES := $(sort $(wildcard arch/*.c arch/*/*.c user/*/*.c user/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
BPF_OBJECTS := $(BUILD)/bpf/memtrace.bpf.o $(BUILD)/bpf/baseline.bpf.o
GENERATED := $(BUILD)/generated/memtrace.skel.h $(BUILD)/generated/baseline.bytes

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all deps run clean

all: $(BUILD)/memtrace

# With deps among the goals, everything else waits for it.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

include $(wildcard user/*/*.mk tests/*.mk tests/*/*.mk packaging/*.mk)

PACKAGES = $(BUILD_PACKAGES) $(foreach goal,$(MAKECMDGOALS),$(PACKAGES_$(goal)))

# Installs what the other goals on the command line need.
deps:
ifeq ($(shell command -v apt-get),)
	@echo "Without apt-get, install this system's equivalents of these Debian packages:" \
		$(sort $(PACKAGES)) | fold -s
	$(Q)$(PKG_CONFIG) --exists --print-errors --short-errors $(LIBRARIES)
else
	$(Q)missing=$$(for package in $(sort $(PACKAGES)); do \
		dpkg-query -W -f '$${db:Status-Status}\n' $$package 2>/dev/null | \
			grep -qx installed || echo $$package; done); \
	[ -z "$$missing" ] || { $(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive \
			apt-get install -y -qq --no-install-recommends $$missing; }
endif

run: $(BUILD)/memtrace
	$(SUDO) $(BUILD)/memtrace -d 10

clean:
	$(RM) -r $(BUILD)

$(BUILD)/memtrace: $(OBJECTS)
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ALL_LIBS) -o $@

$(BUILD)/%.o: %.c | $(GENERATED) $(AFTER_DEPS)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) -MD -MP -c $< -o $@

$(BUILD)/bpf/baseline.bpf.o: BPF_FLAGS += -DMT_BASELINE
$(BPF_OBJECTS): bpf/memtrace.bpf.c | $(AFTER_DEPS)
	$(call say,BPF,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call say,SKEL,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@

# The baseline is loaded through the other's skeleton, so their variables must lie alike.
variables_of = $(BPFTOOL) gen skeleton $(1) name x | sed -n '/^\tstruct x__/,/^\t}/p'
$(BUILD)/generated/baseline.bytes: $(BUILD)/bpf/baseline.bpf.o $(BUILD)/bpf/memtrace.bpf.o
	$(Q)mkdir -p $(@D)
	$(Q)$(call variables_of,$<) >$@ && $(call variables_of,$(word 2,$^)) | diff $@ -
	$(Q)od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' >$@

-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
