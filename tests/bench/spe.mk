# SPDX-License-Identifier: GPL-2.0

bench: $(BUILD)/bench-spe

$(BUILD)/bench-spe: $(BUILD)/tests/bench/spe_decode.o $(BUILD)/memtrace.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ALL_LIBS) -o $@

-include $(BUILD)/tests/bench/spe_decode.d
