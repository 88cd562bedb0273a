// SPDX-License-Identifier: GPL-2.0
#include "arch/insn/isa.h"

static const struct mt_isa *const isas[] = { &mt_isa_x86_64, &mt_isa_arm64 };

const struct mt_isa *mt_isa__find(const char *arch)
{
	for (size_t i = 0; i < G_N_ELEMENTS(isas); i++)
		if (!g_strcmp0(isas[i]->arch, arch))
			return isas[i];
	return NULL;
}

const struct mt_isa *mt_isa__of_machine(unsigned int machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(isas); i++)
		if (isas[i]->machine == machine)
			return isas[i];
	return NULL;
}

char *mt_isa__disassemble(const struct mt_isa *isa, const __u8 *bytes, size_t size)
{
	return isa->disassemble(bytes, size);
}
