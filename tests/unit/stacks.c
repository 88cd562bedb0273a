// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include <glib.h>
#include "names/stacks.h"
#include "profile/frame.h"
#include "stack.h"

#define KERNEL 0xffffffff81000000ULL

static struct mt_stacks *stacks;

static void make_store(void)
{
	stacks = mt_stacks__new();
}

static void free_store(void)
{
	mt_stacks__free(stacks);
}

TestSuite(stacks, .init = make_store, .fini = free_store);

#define FRAMES(...) (const __u64[]){ __VA_ARGS__ }, G_N_ELEMENTS(((const __u64[]){ __VA_ARGS__ }))

static void expect_callers(__u64 ip, const __u64 *chain, size_t length, const __u64 *callers,
			   size_t count)
{
	const struct mt_stack *stack =
		mt_stacks__find(stacks, mt_stacks__add(stacks, 0, ip, chain, length));

	cr_assert_eq(stack->count, count);
	cr_assert_arr_eq(stack->callers, callers, count * sizeof(*callers));
	cr_assert_not(stack->cut);
}

Test(stacks, a_return_address_stands_for_its_call_but_an_interrupted_one_for_itself)
{
	expect_callers(
		KERNEL,
		FRAMES(MT_CONTEXT_KERNEL, KERNEL, KERNEL + 0x10, MT_CONTEXT_USER, 0x1000, 0x2000),
		FRAMES(KERNEL + 0xf, 0x1000, 0x1fff));
}

Test(stacks, the_kernel_is_never_the_caller_of_user_code)
{
	expect_callers(0x1000, FRAMES(MT_CONTEXT_KERNEL, KERNEL, MT_CONTEXT_USER, 0x1004, 0x2000),
		       FRAMES(0x1fff));
	expect_callers(0x1000, FRAMES(MT_CONTEXT_USER, 0x1000, 0x3000, KERNEL, 0x2000),
		       FRAMES(0x2fff));
}

Test(stacks, a_deep_stack_is_marked_as_cut)
{
	__u64 chain[1000];
	const struct mt_stack *stack;

	for (size_t i = 0; i < G_N_ELEMENTS(chain); i++)
		chain[i] = 0x1000 + i;
	stack = mt_stacks__find(stacks, mt_stacks__add(stacks, 0, 1, chain, G_N_ELEMENTS(chain)));
	cr_assert(stack->cut && stack->count == MT_MAX_FRAMES);
}

Test(stacks, a_stack_outlives_one_ageing_and_the_store_is_bounded)
{
	__u64 first = mt_stacks__add(stacks, 0, 1, FRAMES(1, 2)), last = 0;

	for (__u64 caller = 3; caller < 100000; caller++)
		last = mt_stacks__add(stacks, 0, 1, FRAMES(1, caller));
	cr_assert(mt_stacks__crowded(stacks) && last && !mt_stacks__find(stacks, last));
	mt_stacks__age(stacks);
	cr_assert(!mt_stacks__crowded(stacks) && mt_stacks__find(stacks, first));
	mt_stacks__age(stacks);
	cr_assert_null(mt_stacks__find(stacks, first));
}

Test(stacks, a_long_name_keeps_its_method)
{
	g_autofree char *filler = g_strnfill(300, 'x');
	g_autofree char *method = g_strdup_printf("map<pair<%s, int> >::operator<", filler);
	g_autofree char *plain = g_strdup_printf("<%s as Trait>::find", filler);
	g_autofree char *brief = mt_frame__name(method), *cut = mt_frame__name(plain);

	cr_expect_str_eq(brief, "map<...>::operator<");
	cr_expect(strlen(cut) == 200 && g_str_has_suffix(cut, "x as Trait>::find"));
}

Test(stacks, an_id_leaves_out_the_interrupted_address_behind_any_markers)
{
	static const __u64 markers[][2] = { { 0 },
					    { MT_CONTEXT_KERNEL },
					    { MT_CONTEXT_USER, MT_CONTEXT_USER } };

	for (size_t count = 0; count < G_N_ELEMENTS(markers); count++) {
		__u64 chain[4] = { markers[count][0], markers[count][1] }, id;

		chain[count] = 0x1000;
		chain[count + 1] = 0x2000;
		id = mt_stack_id(1, chain, count + 2);
		chain[count]++;
		cr_expect_eq(mt_stack_id(1, chain, count + 2), id);
		chain[count + 1]++;
		cr_expect_neq(mt_stack_id(1, chain, count + 2), id);
	}
}
