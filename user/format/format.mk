# SPDX-License-Identifier: GPL-2.0
PACKAGES_lint += node-typescript
PACKAGES_test += chromium chromium-driver python3-selenium fonts-dejavu-core golang-go runc

GENERATED += $(BUILD)/generated/pprof.pb-c.h
OBJECTS += $(BUILD)/generated/pprof.pb-c.o

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: user/format/%.proto | $(AFTER_DEPS)
	$(call say,PROTO,$<)
	$(Q)mkdir -p $(@D)
	$(Q)protoc-c -I$(<D) --c_out=$(@D) $<

$(BUILD)/generated/%.pb-c.o: $(BUILD)/generated/%.pb-c.c
	$(Q)$(CC) $(ALL_CFLAGS) -c $< -o $@

$(BUILD)/user/format/html/page.o: user/format/html/page.css user/format/html/page.js

.PHONY: lint-page
lint: lint-page
lint-page: | $(AFTER_DEPS)
	$(Q)tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --target es2020 \
		user/format/html/page.js

$(BUILD)/workloads/callers: WORKLOAD_FLAGS = -O0 -fno-omit-frame-pointer \
	$(if $(filter powerpc,$(BPF_ARCH)),,-mno-omit-leaf-frame-pointer)
