# SPDX-License-Identifier: GPL-2.0

bench: $(BUILD)/fill-history

$(BUILD)/fill-history: $(BUILD)/tests/bench/fill_history.o $(BUILD)/memtrace.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ALL_LIBS) -o $@

-include $(BUILD)/tests/bench/fill_history.d
