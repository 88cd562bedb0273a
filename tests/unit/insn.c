// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include <glib.h>
#include "arch/data_src.h"
#include "hex_code.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP
};

/* Register n holds R(n), and all memory below READABLE holds R(0) in every word. */
#define R(n)	 (0x100000ULL * ((n) + 1))
#define IP	 R(MT_REG_IP)
#define READABLE (1ULL << 32)

static __u64 flags;

static long read_memory(void *value, __u32 size, __u64 address)
{
	__u64 word = R(0);

	memcpy(value, &word, size);
	return address >= READABLE;
}

static struct mt_key sample(const struct mt_isa *isa, const char *hex, mt_read_fn read_fn)
{
	struct mt_regs regs = { .flags = flags };
	struct mt_access_plan plan;
	struct mt_key key = {};
	size_t at;
	g_autoptr(GByteArray) code = parse(hex, &at);

	for (int reg = 0; reg < MT_REG_NONE; reg++)
		regs.value[reg] = R(reg);
	mt_isa__access_plan(isa, code->data, code->len, at, &plan);
	mt_access_plan__apply(&plan, &regs, read_fn, &key);
	return key;
}

static void expect(const struct mt_isa *isa, const char *hex, enum mt_op op, __u64 address,
		   unsigned int marks)
{
	struct mt_event timer = { .source = MT_SOURCE_TIMER, .op = MT_OP_UNKNOWN };
	struct mt_key key = sample(isa, hex, read_memory);
	struct mt_access access = mt_data_src__decode(key.data_src, &timer);

	if (op != MT_OP_NONE && !address)
		marks |= MT_MARK_NO_ADDRESS;
	cr_expect_eq(access.op, op, "%s: op %s", hex, mt_op_names[access.op]);
	cr_expect_eq(access.level, op == MT_OP_NONE ? MT_LEVEL_NONE : MT_LEVEL_UNKNOWN, "%s", hex);
	cr_expect_eq(key.addr, address, "%s: address %#llx, not %#llx", hex, key.addr, address);
	cr_expect_eq(key.marks, marks, "%s: marks %#x", hex, key.marks);
}

#define loads(isa, hex, address)  expect(isa, hex, MT_OP_LOAD, address, 0)
#define stores(isa, hex, address) expect(isa, hex, MT_OP_STORE, address, 0)
#define infers(isa, hex, address) expect(isa, hex, MT_OP_LOAD, address, MT_MARK_INFERRED)
#define no_access(isa, hex)	  expect(isa, hex, MT_OP_NONE, 0, 0)

Test(x86, a_fence_stands_for_the_store_that_it_waits_for)
{
	/* mov [rdi+12], eax; lock add dword ptr [rsp-64], 0 */
	stores(X86, "89470cf0834424c000", R(RDI) + 12);
	/* mov [rdi+12], eax; inc ecx; mfence */
	stores(X86, "89470cffc10faef0", R(RDI) + 12);
	/* mov [rdi+12], eax; inc edi; lock add dword ptr [rsp-64], 0 */
	stores(X86, "89470cffc7f0834424c000", R(RSP) - 64);
	/* mov [rdi+12], eax; lock add dword ptr [rsp-64], 1 */
	stores(X86, "89470cf0834424c001", R(RSP) - 64);
}

Test(x86, every_addressing_form)
{
	/* add rax, [rdi+rcx*8-16] */
	loads(X86, "480344cff0", R(RDI) + 8 * R(RCX) - 16);
	/* add qword ptr [r12], 1 */
	stores(X86, "4983042401", R(12));
	/* mov eax, [rip+0x40] */
	loads(X86, "8b0540000000", IP + 0x40);
	/* mov rax, fs:[rdx+8] */
	loads(X86, "64488b4208", R(MT_REG_FS) + R(RDX) + 8);
	/* mov gs:[16], rax */
	stores(X86, "654889042510000000", R(MT_REG_GS) + 16);
	/* mov eax, [ebx-0x500000] */
	loads(X86, "678b830000b0ff", (__u32)(R(RBX) - 0x500000));
	/* vaddps zmm0, zmm1, [rsi+0x80] */
	loads(X86, "62f17448584602", R(RSI) + 0x80);
	/* prefetcht0 [rbx] */
	expect(X86, "0f180b", MT_OP_PREFETCH, R(RBX), 0);
}

Test(x86, stack_and_string_operands_have_moved_on)
{
	/* push rbx */
	stores(X86, "53", R(RSP));
	/* pop rbx */
	loads(X86, "5b", R(RSP) - 8);
	/* leave */
	loads(X86, "c9", R(RSP) - 8);
	/* push qword ptr [rbx] */
	loads(X86, "ff33", R(RBX));
	/* push qword ptr [rsp+8] */
	loads(X86, "ff742408", 0);
	/* movsq */
	stores(X86, "48a5", R(RDI) - 8);
	/* lodsd */
	loads(X86, "ad", R(RSI) - 4);
	/* scasb */
	loads(X86, "ae", R(RDI) - 1);
	flags = MT_FLAG_DOWNWARD;
	/* lodsd */
	infers(X86, "ad", R(RSI) - 4);
}

Test(x86, a_repeated_string_instruction_is_interrupted_in_place)
{
	/* mov rcx, [rbx]; | rep movsb */
	stores(X86, "488b0b|f3a4", R(RDI));
	cr_expect_eq(sample(X86, "488b0b|f3a4", read_memory).ip, IP);
	/* rep stosq; | ret */
	stores(X86, "f348ab|c3", R(RDI) - 8);
}

Test(x86, what_only_looks_like_an_access)
{
	/* lea rax, [rdi+8] */
	no_access(X86, "488d4708");
	/* nop dword ptr [rax+rax] */
	no_access(X86, "0f1f0400");
	/* ret; | push rbp */
	no_access(X86, "c3|55");
	/* call [rax] */
	no_access(X86, "ff10");
	/* jmp [rax*8] */
	no_access(X86, "ff24c500000000");
	/* .zero 4; | push rbp */
	no_access(X86, "00000000|55");
	/* | push rbp */
	no_access(X86, "|55");
	/* The last three bytes would be a load. */
	/* mov eax, 0x078b4890 */
	no_access(X86, "b890488b07");
}

Test(x86, many_addresses_or_a_stray_one_are_no_address)
{
	/* vpgatherdd ymm0, [rdi+ymm1*4], ymm2 */
	loads(X86, "c4e26d90048f", 0);
	/* bt [rdi], rsi */
	loads(X86, "480fa337", 0);
	/* xlatb */
	loads(X86, "d7", 0);
}

Test(x86, division_is_counted_apart)
{
	/* div qword ptr [rdi] */
	expect(X86, "48f737", MT_OP_NONE, 0, MT_MARK_DIVISION);
	/* vdivsd xmm0, xmm0, [rdi] */
	expect(X86, "c5fb5e07", MT_OP_NONE, 0, MT_MARK_DIVISION);
	/* sqrtsd xmm0, [rdi] */
	expect(X86, "f20f5107", MT_OP_NONE, 0, MT_MARK_DIVISION);
	/* div rcx */
	no_access(X86, "48f7f1");
}

Test(x86, the_key_has_the_accessing_instruction_and_its_lock)
{
	struct mt_key key = sample(X86, "f048ff07", read_memory); /* lock inc qword [rdi] */

	cr_expect_eq(key.ip, IP - 4);
	cr_expect_eq(mt_data_src__decode(key.data_src, NULL).lock, MT_LOCK_LOCKED);
	cr_expect_eq(mt_data_src__decode(sample(X86, "48ff07", read_memory).data_src, NULL).lock,
		     MT_LOCK_UNKNOWN);
}

Test(x86, an_overwritten_register_is_worked_out_again)
{
	/* mov rax, rbx; mov rax, [rax+8] */
	loads(X86, "4889d8488b4008", R(RBX) + 8);
	/* mov rax, rdx; shr rax, 4; and eax, 0xffffff; mov eax, [rdi+rax*4] */
	loads(X86, "4889d048c1e80425ffffff008b0487", R(RDI) + R(RDX) / 16 * 4);
	/* mov rax, [rbp-24]; add rax, rdx; mov eax, [rax] */
	loads(X86, "488b45e84801d08b00", R(0) + R(RDX));
	/* Memory no longer has what was loaded. */
	/* mov rbx, [rbp-24]; mov rbx, [rbx] */
	loads(X86, "488b5de8488b1b", 0);
	/* Its source has changed since. */
	/* mov rax, rbx; popcnt rbx, rcx; mov eax, [rax] */
	loads(X86, "4889d8f3480fb8d98b00", 0);
	/* mov rax, [rbp-24]; mov [rdi], rcx; mov eax, [rax] */
	loads(X86, "488b45e848890f8b00", 0);
	/* It may have been jumped to. */
	/* jz 1f; mov rax, rbx; 1: mov eax, [rax] */
	loads(X86, "74034889d88b00", 0);
	cr_expect_eq(sample(X86, "488b45e88b00", NULL).addr, 0);
}

Test(x86, a_walk_is_sized_by_the_next_address)
{
	/* 1: mov rax, [rax+8]; | test rax, rax; jnz 1b */
	infers(X86, "488b4008|4885c075f7", R(RAX) + 8);
	/* 1: mov eax, [rdi+rax*4]; | dec rcx; jnz 1b */
	infers(X86, "8b0487|48ffc975f8", R(RDI) + 4 * R(RAX));
	/* 1: add rax, rcx; inc rcx; and eax, 0xffffff; mov rax, [rdi+rax*8]; | jmp 1b */
	infers(X86, "4801c848ffc125ffffff00488b04c7|ebef", R(RDI) + 8 * (R(RAX) + R(RCX)));
	/* mov rax, [rax+8]; | ret */
	infers(X86, "488b4008|c3", R(RAX));
	/* What it loads is data, not an index. */
	/* mov eax, [rdi+rax*4]; | ret */
	loads(X86, "8b0487|c3", 0);
	/* What it loads leads nowhere. */
	/* 1: shl rax, 20; mov rax, [rax]; | jmp 1b */
	loads(X86, "48c1e014488b00|ebf7", 0);
}

Test(x86, the_flags_tell_whether_a_jump_led_here)
{
	/* mov rdx, [rdi]; 1: | dec rcx; jnz 1b */
	no_access(X86, "488b17|48ffc975fb");
	/* jz 1f; mov rdx, [rdi]; 1: | ret */
	loads(X86, "7403488b17|c3", R(RDI));
	/* mov rdx, [rdi]; 1: | ret; jmp 1b */
	infers(X86, "488b17|c3ebfd", R(RDI));
	flags = MT_FLAG_ZERO;
	/* mov rdx, [rdi]; 1: | dec rcx; jnz 1b */
	loads(X86, "488b17|48ffc975fb", R(RDI));
	/* jz 1f; mov rdx, [rdi]; 1: | ret */
	infers(X86, "7403488b17|c3", R(RDI));
}

Test(x86, a_jump_from_afar_is_seen)
{
	g_autofree char *nops = g_strnfill(2 * 0x1000, '9');
	/* jmp over 0x1000 bytes and mov rdx, [rdi] */
	g_autofree char *hex = g_strconcat("e903100000", nops, "488b17|c3", NULL);

	infers(X86, hex, R(RDI));
}

Test(x86, more_jumps_than_are_followed_leave_the_address_in_doubt)
{
	g_autoptr(GString) hex = g_string_new(NULL);

	/* Each is a jz to the IP, which the flags rule out. */
	for (int after = 19; after >= 0; after--)
		g_string_append_printf(hex, "74%02x", 2 * after + 3);
	infers(X86, g_string_append(hex, "488b17|c3")->str, R(RDI));
}

Test(x86, a_comparison_and_its_branch_are_one)
{
	/* 1: inc rdi; cmp [rdi], al; jz 1b; | ret */
	loads(X86, "48ffc7380774f9|c3", R(RDI));
	/* ret; 1: | inc rdi; cmp [rdi], al; jnz 1b */
	loads(X86, "c3|48ffc7380775f9", R(RDI));
	/* 1: mov rax, [rdi]; jz 1b; | ret */
	no_access(X86, "488b0774fb|c3");
}

Test(x86, code_that_does_not_lead_to_the_ip_is_undecoded)
{
	expect(X86, "060606|90", MT_OP_NONE, 0, MT_MARK_UNDECODED);
}

Test(arm64, every_addressing_form)
{
	/* ldr x0, [x1, #24] */
	loads(ARM64, "200c40f9", R(1) + 24);
	/* ldr q1, [x1, #32] */
	loads(ARM64, "2108c03d", R(1) + 32);
	/* sturb w0, [sp, #-3] */
	stores(ARM64, "e0d31f38", R(31) - 3);
	/* ldr x0, [x1, x2, lsl #3] */
	loads(ARM64, "207862f8", R(1) + 8 * R(2));
	/* ldrh w0, [x1, w2, sxtw #1] */
	loads(ARM64, "20d86278", R(1) + 2 * R(2));
	/* ldp x0, x2, [x1, #-16] */
	loads(ARM64, "20087fa9", R(1) - 16);
	/* ldr x0, 1f; | nop; 1: nop */
	loads(ARM64, "40000058|1f2003d51f2003d5", IP + 4);
	/* ldar w0, [x1] */
	loads(ARM64, "20fcdf88", R(1));
	/* ldapur x0, [x1, #-8] */
	loads(ARM64, "20805fd9", R(1) - 8);
	/* stlxr w3, x0, [x1] */
	stores(ARM64, "20fc03c8", R(1));
	/* ldaddal x0, x2, [x1] */
	stores(ARM64, "2200e0f8", R(1));
	/* casal x0, x2, [x1] */
	stores(ARM64, "22fce0c8", R(1));
	/* dc zva, x3 */
	stores(ARM64, "23740bd5", R(3));
	/* ld1w {z0.s}, p0/z, [x1, x2, lsl #2] */
	loads(ARM64, "204042a5", R(1) + 4 * R(2));
	/* ld1d {z0.d}, p0/z, [x1, z1.d] */
	loads(ARM64, "20c0c1c5", 0);
	/* ld1b {z0.b}, p0/z, [x1, #1, mul vl] */
	loads(ARM64, "20a001a4", 0);
	/* prfm pldl1keep, [x1, #64] */
	expect(ARM64, "202080f9", MT_OP_PREFETCH, R(1) + 64, 0);
	/* add x0, x1, x2 */
	no_access(ARM64, "2000028b");
	/* ret */
	no_access(ARM64, "c0035fd6");
}

Test(arm64, a_base_that_was_written_back)
{
	/* ldr x0, [x1], #8 */
	loads(ARM64, "208440f8", R(1) - 8);
	/* stp x29, x30, [sp, #-32]! */
	stores(ARM64, "fd7bbea9", R(31));
	/* ld1 {v0.16b, v1.16b}, [x1], #32 */
	loads(ARM64, "20a0df4c", R(1) - 32);
	/* st1 {v0.s}[1], [x1], #4 */
	stores(ARM64, "20909f0d", R(1) - 4);
	/* ld1 {v0.16b}, [x5], x2 */
	loads(ARM64, "a070c24c", R(5) - R(2));
}

Test(arm64, overwritten_registers_and_jumps)
{
	/* 1: ldr x0, [x0, #8]; | cbnz x0, 1b */
	infers(ARM64, "000440f9|e0ffffb5", R(0) + 8);
	/* lsr x0, x3, #4; and x0, x0, x0; ldr x0, [x1, x0] */
	loads(ARM64, "60fc44d30000008a206860f8", 0);
	/* lsr x0, x3, #4; ldr x0, [x1, x0, lsl #3] */
	loads(ARM64, "60fc44d3207860f8", R(1) + R(3) / 2);
	/* ldr x0, [sp, #8]; add x0, x0, x2; ldr x0, [x0] */
	loads(ARM64, "e00740f90000028b000040f9", R(0) + R(2));
	/* ldr x0, [x1]; 1: | subs x2, x2, #1; b.ne 1b */
	no_access(ARM64, "200040f9|420400f1e1ffff54");
	/* b.eq 1f; ldr x0, [x1]; 1: | ret */
	loads(ARM64, "40000054200040f9|c0035fd6", R(1));
}

static void reads_as(const struct mt_isa *isa, const char *hex, const char *text, unsigned int base,
		     __s64 displacement)
{
	size_t at;
	g_autoptr(GByteArray) code = parse(hex, &at);
	g_autofree char *found = mt_isa__disassemble(isa, code->data, code->len);
	struct mt_insn insn;

	cr_expect_str_eq(found, text);
	cr_assert(isa->decode(code->data, code->len, &insn));
	cr_expect(insn.operand.base == base && insn.operand.displacement == displacement, "%s",
		  text);
}

Test(insn, disassembly_base_and_displacement)
{
	/* mov rax, [rbx+24] */
	reads_as(X86, "488b4318", "mov rax, [rbx+0x18]", RBX, 24);
	/* cmp byte ptr [r9-1], 5 */
	reads_as(X86, "418079ff05", "cmp byte ptr [r9-0x1], 0x5", 9, -1);
	/* ldrsw x0, [x19, #12] */
	reads_as(ARM64, "600e80b9", "ldrsw x0, [x19, #12]", 19, 12);
	/* stp q0, q1, [x3], #32 */
	reads_as(ARM64, "600481ac", "stp q0, q1, [x3], #32", 3, 0);
}

Test(insn, any_bytes_give_a_plan_that_stays_within_them)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);

	for (int round = 0; round < 4000; round++) {
		const struct mt_isa *isa = round % 2 ? X86 : ARM64;
		int size = g_rand_int_range(random, 1, 120), at = g_rand_int_range(random, 0, size);
		g_autofree __u8 *bytes = g_malloc(size);
		struct mt_access_plan plan;

		for (int i = 0; i < size; i++)
			bytes[i] = g_rand_int(random);
		mt_isa__access_plan(isa, bytes, size, at, &plan);
		cr_assert(at + plan.ip_offset >= 0 && at + plan.ip_offset < size);
		cr_assert_leq(plan.address.nr_steps, MT_MAX_STEPS);
		g_free(mt_isa__disassemble(isa, bytes, size));
	}
}
