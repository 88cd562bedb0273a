// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include <glib.h>
#include "names/elf/templates.h"

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

Test(templates, names_are_shortened_only_as_far_as_needed)
{
	static const char *const cases[][2] = {
		{ "shop::Item<long>::set_price", "shop::Item<long>::set_price" },
		{ "operator<", "operator<" },
		{ "A<int>::operator<<", "A<int>::operator<<" },
		{ "A<int>::operator->", "A<int>::operator->" },
		{ "cut<short, of<it", "cut<short, of<it" },
		{ "f<void (*)(int, A<b>), c>", "f<void (*)(int, A<b>), c>" },
		{ "std::vector<" STRING ", std::allocator<" STRING " > >::clear",
		  "std::vector<std::string>::clear" },
		{ "std::_Rb_tree<int, std::pair<int const, B>, S, L, A>::find",
		  "std::map<int, B>::find" },
		{ "Outer<Middle<a_very_long_argument_indeed, another_long_argument>>::run",
		  "Outer<Middle<...>>::run" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *brief = mt_template__shorten(cases[i][0], 0);

		cr_expect_str_eq(brief, cases[i][1]);
	}
}

Test(templates, a_node_tells_its_container)
{
	static const char *const cases[][2] = {
		{ "_Hash_node<std::pair<long unsigned int const, S>, false>",
		  "std::unordered_map<unsigned long, S>" },
		{ "_Hash_node<std::pair<const int, S>, true>", "std::unordered_map<int, S>" },
		{ "_Rb_tree_node<std::pair<int, int> >", "std::set<std::pair<int, int>>" },
		{ "__tree_node<std::__1::__value_type<int, S>, void *>", "std::map<int, S>" },
		{ "_List_node<Order>", "std::list<Order>" },
		{ "my_List_node<Order>", "none" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *container = mt_template__container(cases[i][0]);

		cr_expect_str_eq(container ?: "none", cases[i][1]);
	}
}

Test(templates, random_brackets_do_no_harm)
{
	static const char *const parts[] = { "<",     ">",	   "(",	     ")",      ",", "a",
					     "std::", "_Rb_tree<", " const", "const ", "-", "::" };
	g_autoptr(GRand) random = g_rand_new_with_seed(7);

	for (int round = 0; round < 5000; round++) {
		g_autoptr(GString) name = g_string_new(NULL);
		g_autofree char *brief = NULL;

		for (int i = g_rand_int_range(random, 0, 30); i; i--)
			g_string_append(name,
					parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
		g_free(mt_template__container(name->str));
		brief = mt_template__shorten(name->str, 0);
		cr_assert(strchr(name->str, '<') || g_str_equal(brief, name->str));
	}
}
