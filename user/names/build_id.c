// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <string.h>
#include <glib.h>
#include "names/build_id.h"

char *mt_build_id__text(const __u8 *bytes, unsigned int len)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < len; i++)
		g_string_append_printf(text, "%02x", bytes[i]);
	return g_string_free(text, FALSE);
}

bool mt_build_id__equal(const char *a, const char *b)
{
	if (!a || !b || !*a || !*b)
		return false;
	while (*a && *a == *b)
		a++, b++;
	return (!*a && !b[strspn(b, "0")]) || (!*b && !a[strspn(a, "0")]);
}

char *mt_build_id__of_kernel(void)
{
	g_autofree char *notes = NULL;
	Elf64_Nhdr note;
	size_t size;

	if (!g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL))
		return NULL;
	for (size_t at = 0, name, contents; at + sizeof(note) <= size;
	     at = contents + ((note.n_descsz + 3UL) & ~3UL)) {
		memcpy(&note, notes + at, sizeof(note));
		name = at + sizeof(note);
		contents = name + ((note.n_namesz + 3UL) & ~3UL);
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    contents + note.n_descsz <= size && !strcmp(notes + name, "GNU"))
			return mt_build_id__text((__u8 *)notes + contents, note.n_descsz);
	}
	return NULL;
}
