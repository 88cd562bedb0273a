// SPDX-License-Identifier: GPL-2.0
/* What the decoders make of the code around a sample: its loop, and the way to its caller. */
#include <criterion/criterion.h>
#include "hex_code.h"

#define RSI 4

static struct mt_access_plan plan_of(const struct mt_isa *isa, const char *hex)
{
	struct mt_access_plan plan;
	size_t at;
	g_autoptr(GByteArray) code = parse(hex, &at);

	mt_isa__access_plan(isa, code->data, code->len, at, &plan);
	return plan;
}

/* Register n holds 1000 * n. */
static void moves(const struct mt_isa *isa, const char *hex, unsigned int stride, unsigned int used)
{
	struct mt_access_plan plan = plan_of(isa, hex);
	struct mt_regs regs = {};
	struct mt_site site;

	for (int reg = 0; reg < MT_REG_NONE; reg++)
		regs.value[reg] = 1000ULL * reg;
	mt_access_plan__describe(&plan, &regs, &site);
	cr_expect_neq(site.width, 0, "%s", hex);
	cr_expect_eq(site.stride, stride, "%s: stride %u", hex, site.stride);
	cr_expect_eq(site.used_bytes, used, "%s: uses %u", hex, site.used_bytes);
}

static void depends(const struct mt_isa *isa, const char *hex, bool expected)
{
	cr_expect_neq(plan_of(isa, hex).width, 0, "%s", hex);
	cr_expect_eq(!!(plan_of(isa, hex).traits & MT_SITE_DEPENDENT), expected, "%s", hex);
}

/* The slots are given as bytes above the base, or -8 for none. */
static void returns(const struct mt_isa *isa, const char *hex, bool from_fp, int caller_sp,
		    int return_address, int fp)
{
	size_t at;
	g_autoptr(GByteArray) code = parse(hex, &at);
	struct mt_frame_rule rule = mt_isa__frame_rule(isa, code->data, code->len, at);

	cr_expect_eq(8 * (rule.caller_sp_slot - 1), caller_sp, "%s: %d", hex, rule.caller_sp_slot);
	if (!rule.caller_sp_slot)
		return;
	cr_expect_eq(rule.from_fp, from_fp, "%s", hex);
	cr_expect_eq(8 * (rule.return_slot - 1), return_address, "%s: %d", hex, rule.return_slot);
	cr_expect_eq(8 * (rule.fp_slot - 1), fp, "%s: %d", hex, rule.fp_slot);
	cr_expect_not(rule.loses_fp, "%s", hex);
}

Test(loop, a_stride_comes_from_the_steps_of_its_registers)
{
	/* 1: add rax, [rdi]; |add rdi, 8; cmp rdi, rsi; jne 1b */
	moves(X86, "480307|4883c7084839f775f4", 8, 8);
	/* 1: add eax, [rdi+rcx*4]; |sub rcx, 48; jns 1b */
	moves(X86, "03048f|4883e93079f7", 192, 4);
	/* 1: mov [rax], ecx; |add rax, rsi; dec edx; jnz 1b */
	moves(X86, "8908|4801f0ffca75f7", 1000 * RSI, 4);
	/* 1: mov [rdi+rax*8], ecx; |add rax, rsi; dec edx; jnz 1b */
	moves(X86, "890cc7|4801f0ffca75f6", 8000 * RSI, 4);
	/* 1: mov rax, [rbx]; |call rbp; add rbx, 24; jmp 1b */
	moves(X86, "488b03|ffd54883c318ebf5", 24, 8);
	/* |rep movsq */
	moves(X86, "|f348a5", 8, 8);
	/* 1: ldr x2, [x0], #64; |cmp x0, x1; b.ne 1b */
	moves(ARM64, "020444f8|1f0001ebc1ffff54", 64, 8);
	/* 1: ldr w2, [x0, x3, lsl #2]; |add x3, x3, x4; cbnz x2, 1b */
	moves(ARM64, "027863b8|6300048bc2ffffb5", 16000, 4);
}

Test(loop, unrolling_hides_no_stride_and_fields_add_up)
{
	/* 1: add rax, [rdi]; add rax, [rdi+64]; |add rdi, 128; jmp 1b */
	moves(X86, "48030748034740|4881c780000000ebf0", 64, 8);
	/* 1: add rax, [rdi]; add eax, [rdi+20]; |add rdi, 128; jmp 1b */
	moves(X86, "480307034714|4881c780000000ebf1", 128, 12);
	/* 1: cmp byte [rax+248], 0; je 2f; mov ecx, [rax+128]; |inc edx; 2: add rax, 256; jmp 1b */
	moves(X86, "80b8f80000000074088b8880000000|ffc2480500010000ebe7", 256, 5);
}

Test(loop, other_addresses_have_no_stride)
{
	/* 1: mov rcx, [rsi]; add rax, [rdi+rcx*8]; |add rsi, 8; jmp 1b */
	moves(X86, "488b0e480304cf|4883c608ebf3", 0, 0);
	/* 1: add rax, [rdi+rcx]; |imul rcx, rcx, 5; jmp 1b */
	moves(X86, "4803040f|486bc905ebf6", 0, 0);
	/* 1: add rax, [rdi]; |call rbp; add rdi, 8; jmp 1b */
	moves(X86, "480307|ffd54883c708ebf5", 0, 0);
	/* 1: add rax, [rdi]; |2: add rdi, 8; dec ecx; jnz 2b; jmp 1b */
	moves(X86, "480307|4883c708ffc975f8ebf3", 0, 0);
	/* add rax, [rdi]; |add rdi, 8; ret */
	moves(X86, "480307|4883c708c3", 0, 0);
}

Test(loop, a_chase_waits_for_a_load_of_the_round_before)
{
	/* 1: mov rax, [rax+8]; |test rax, rax; jnz 1b */
	depends(X86, "488b4008|4885c075f7", true);
	/* 1: add rdx, [rax]; |mov rax, [rax+8]; jmp 1b */
	depends(X86, "480310|488b4008ebf7", true);
	/* 1: cmp [rdi+rax*4], esi; |cmovl rax, rcx; jmp 1b */
	depends(X86, "393487|480f4cc1ebf7", true);
	/* 1: mov rcx, [rsi]; add rax, [rcx]; |add rsi, 8; jmp 1b */
	depends(X86, "488b0e480301|4883c608ebf4", false);
	/* 1: xor eax, eax; add rax, rcx; mov rax, [rax]; |inc rcx; jmp 1b */
	depends(X86, "31c04801c8488b00|48ffc1ebf3", false);
	/* 1: ldr x0, [x0, #8]; |cbnz x0, 1b */
	depends(ARM64, "000440f9|e0ffffb5", true);
	/* 1: ldr x1, [x0], #8; ldr x2, [x1]; |cbnz x2, 1b */
	depends(ARM64, "018440f8220040f9|c2ffffb5", false);
}

Test(frame_rule, the_way_to_the_return_gives_the_caller)
{
	/* |mov rax, [rsi]; ret */
	returns(X86, "|488b06c3", false, 8, 0, -8);
	/* |syscall; add rsp, 40; pop rbx; pop rbp; ret */
	returns(X86, "|0f054883c4285b5dc3", false, 64, 56, 48);
	/* |call rax; leave; ret */
	returns(X86, "|ffd0c9c3", true, 16, 8, 0);
	/* |lea rsp, [rbp-8]; pop rbx; pop rbp; ret */
	returns(X86, "|488d65f85b5dc3", true, 16, 8, 0);
	/* |push rbp; mov rbp, rsp; sub rsp, rax; leave; ret */
	returns(X86, "|554889e54829c4c9c3", false, 8, 0, -8);
	/* |svc #0; ret */
	returns(ARM64, "|010000d4c0035fd6", false, 0, -8, -8);
	/* |blr x1; ldp x29, x30, [sp], #48; autiasp; ret */
	returns(ARM64, "|20003fd6fd7bc3a8bf2303d5c0035fd6", false, 48, 8, 0);
	/* |stp x29, x30, [sp, #-16]!; blr x1; ldp x29, x30, [sp], #16; ret */
	returns(ARM64, "|fd7bbfa920003fd6fd7bc1a8c0035fd6", false, 0, -8, -8);
}

Test(frame_rule, a_call_that_may_not_return_is_the_last_resort)
{
	/* |jz 1f; call rax; ret; 1: pop rbx; nop; nop; ret */
	returns(X86, "|7403ffd0c35b9090c3", false, 16, 8, -8);
}

Test(frame_rule, there_is_none_without_a_way_to_a_return)
{
	/* |jmp rax */
	returns(X86, "|ffe0", false, -8, 0, 0);
	/* |add rsp, rax; ret */
	returns(X86, "|4801c4c3", false, -8, 0, 0);
	/* |blr x1; ret */
	returns(ARM64, "|20003fd6c0035fd6", false, -8, 0, 0);
}

Test(frame_rule, any_bytes_give_none_or_one_within_the_frame)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned int rules = 0;
	__u8 code[256];

	for (int round = 0; round < 4000; round++) {
		struct mt_frame_rule rule;

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = g_rand_int(random);
		rule = mt_isa__frame_rule(round % 2 ? X86 : ARM64, code, sizeof(code), 128);
		rules += !!rule.caller_sp_slot;
		cr_assert(!rule.caller_sp_slot || rule.return_slot < rule.caller_sp_slot);
	}
	cr_expect_gt(rules, 0);
}
