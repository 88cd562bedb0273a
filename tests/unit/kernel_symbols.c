// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include <criterion/criterion.h>
#include "names/kernel.h"
#include "names/spans.h"

static char *file_with(const char *text)
{
	char *path;

	close(g_file_open_tmp(NULL, &path, NULL));
	cr_assert(g_file_set_contents(path, text, -1, NULL));
	return path;
}

static const char *name_at(const struct mt_kernel *kernel, __u64 address)
{
	static struct mt_kernel_symbol symbol;

	return mt_kernel__function(kernel, address, &symbol) ? symbol.name : "none";
}

Test(kernel_symbols, only_addresses_within_known_code_have_names)
{
	g_autofree char *symbols = file_with("0000000000000000 T hidden\n"
					     "ffffffff81000000 T _stext\n"
					     "ffffffff81000100 T first\n"
					     "ffffffff81000100 t alias\n"
					     "ffffffff810001f0 t __pfx_second\n"
					     "ffffffff81000200 t second\n"
					     "ffffffff81000300 T _etext\n"
					     "ffffffffc0000000 t in_module\t[xfs]\n"
					     "ffffffffc0000800 d table\t[xfs]\n"
					     "ffffffffc0000900 t bpf_prog_1\t[bpf]\n"
					     "ffffffffc0002000 t unlisted\t[gone]\n");
	g_autofree char *modules = file_with("xfs 4096 0 - Live 0xffffffffc0000000\n");
	struct mt_kernel *kernel = mt_kernel__read(symbols, modules);
	struct mt_kernel_symbol symbol;

	cr_assert_str_eq(name_at(kernel, 0xffffffff81000110), "first");
	cr_assert_str_eq(name_at(kernel, 0xffffffff810002ff), "second");
	cr_assert_str_eq(name_at(kernel, 0xffffffff81000300), "none");
	cr_assert_str_eq(name_at(kernel, 0xffffffff80000000), "none");
	cr_assert(mt_kernel__function(kernel, 0xffffffffc0000010, &symbol));
	cr_assert_str_eq(symbol.module, "[xfs]");
	cr_assert_str_eq(name_at(kernel, 0xffffffffc0000810), "none");
	cr_assert_str_eq(name_at(kernel, 0xffffffffc0000910), "none");
	cr_assert_str_eq(name_at(kernel, 0xffffffffc0002010), "none");
	cr_assert_not(mt_kernel__is_stale(kernel));
	cr_assert(g_file_set_contents(modules, "", -1, NULL));
	cr_assert(mt_kernel__is_stale(kernel));
	mt_kernel__free(kernel);
	unlink(symbols);
	unlink(modules);
}

static void check_size(const char *name, __u64 start, __u64 size, void *context)
{
	unsigned int number = strtoul(name + strcspn(name, "0123456789"), NULL, 10);

	cr_assert(*name == '_' || size == (number % 50 ? 16 : 1 << 20), "%s", name);
	++*(unsigned int *)context;
}

Test(kernel_symbols, long_tables_keep_names_aliases_and_sizes)
{
	g_autoptr(GString) text = g_string_new("ffffffff80000000 T _stext\n");
	g_autofree char *path = NULL;
	struct mt_kernel *kernel;
	unsigned int visits = 0;
	__u64 starts[201] = { 0xffffffff81000000 };

	for (unsigned int i = 0; i < 200; i++) {
		g_string_append_printf(text, "%llx T function%u\n%llx t fun%u\n", starts[i], i,
				       starts[i], i);
		starts[i + 1] = starts[i] + (i % 50 ? 16 : 1 << 20);
	}
	g_string_append_printf(text, "%llx T _etext\n", starts[200]);
	path = file_with(text->str);
	kernel = mt_kernel__read(path, "/dev/null");
	for (unsigned int i = 0; i < 200; i++) {
		g_string_printf(text, "function%u", i);
		cr_assert_str_eq(name_at(kernel, starts[i]), text->str);
		cr_assert_str_eq(name_at(kernel, starts[i + 1] - 1), text->str);
	}
	mt_kernel__for_each_function(kernel, check_size, &visits);
	cr_assert_eq(visits, 402);
	mt_kernel__free(kernel);
	unlink(path);
}

Test(spans, an_answer_holds_for_the_whole_of_its_interval)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 200; round++) {
		g_autoptr(GArray) spans = mt_spans__new();
		bool covered[140] = {};

		for (int i = 0; i < 8; i++) {
			int start = g_rand_int_range(random, 0, 100);
			int size = g_rand_int_range(random, 0, 30);

			mt_spans__add(spans, start, start + size, NULL);
			memset(covered + start, true, size);
		}
		mt_spans__sort(spans, NULL);
		for (__u64 at = 0; at < G_N_ELEMENTS(covered); at++) {
			struct mt_interval same = { 0, G_N_ELEMENTS(covered) };
			const struct mt_span *found = mt_spans__find(spans, at, &same);

			if (!!found != covered[at] || at < same.start || at >= same.end ||
			    found != mt_spans__find(spans, same.start, NULL) ||
			    found != mt_spans__find(spans, same.end - 1, NULL))
				cr_assert_fail("round %d, address %llu", round, at);
		}
	}
}
