// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <fcntl.h>
#include <criterion/criterion.h>
#include "names/elf/file.h"

#define NR_SYMBOLS 3000
#define BASE	   0x400000
#define NAME_BYTES 8

struct small_elf {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	Elf64_Sym symbols[NR_SYMBOLS];
	char names[NR_SYMBOLS + 1][NAME_BYTES];
};

static void fill_headers(struct small_elf *file)
{
	file->header =
		(Elf64_Ehdr){ { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			      .e_shoff = offsetof(struct small_elf, sections),
			      .e_shentsize = sizeof(Elf64_Shdr),
			      .e_shnum = 3 };
	file->sections[1] = (Elf64_Shdr){ .sh_type = SHT_SYMTAB,
					  .sh_offset = offsetof(struct small_elf, symbols),
					  .sh_size = sizeof(file->symbols),
					  .sh_link = 2 };
	file->sections[2] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					  .sh_offset = offsetof(struct small_elf, names),
					  .sh_size = sizeof(file->names) };
}

static const char *name_of(const struct mt_span *span)
{
	return span ? span->item : "none";
}

/* Symbols nest, overlap, share their bounds, and lie in two clusters far apart. */
Test(symbol_index, gives_the_same_as_spans)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree struct small_elf *file = g_new0(struct small_elf, 1);
	g_autoptr(GArray) spans = mt_spans__new();
	struct mt_symbol_index *index;
	Elf *elf;

	fill_headers(file);
	for (int i = 0; i < NR_SYMBOLS; i++) {
		__u64 start =
			BASE + ((__u64)(i % 2) << 33) + 8UL * g_rand_int_range(random, 0, 4000);
		__u64 size = 4UL * g_rand_int_range(random, 0, i % 200 ? 6 : 400);
		int type = i % 7 ? STT_FUNC : STT_OBJECT;

		g_snprintf(file->names[i + 1], NAME_BYTES, "f%05d", i * 7919 % NR_SYMBOLS);
		file->symbols[i] = (Elf64_Sym){ (i + 1) * NAME_BYTES, type, 0, 1, start, size };
		if (type == STT_FUNC)
			mt_spans__add(spans, start, start + size, file->names[i + 1]);
	}
	mt_spans__sort(spans, (GCompareFunc)strcmp);
	elf_version(EV_CURRENT);
	elf = elf_memory((char *)file, sizeof(*file));
	index = mt_symbol_index__new(elf, -1, SHT_SYMTAB, BASE, false);
	for (__u64 i = 0; i < 34000; i++) {
		__u64 address = BASE - 9 + (i % 2 << 33) + i;
		struct mt_interval got = { 0, G_MAXUINT64 }, wanted = got;

		if (strcmp(name_of(mt_symbol_index__find(index, address, &got)),
			   name_of(mt_spans__find(spans, address, &wanted))) != 0 ||
		    got.start != wanted.start || got.end != wanted.end)
			cr_assert_fail("at %#llx", address);
	}
	mt_symbol_index__free(index);
	elf_end(elf);
}

Test(frame_entries, cover_what_libdw_can_unwind)
{
	struct mt_elf *file = mt_elf__new(1);
	unsigned int covered = 0;
	GElf_Shdr text;

	elf_version(EV_CURRENT);
	mt_elf__add(file, MT_FILE_MAIN, open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
	cr_assert(gelf_getshdr(mt_elf__section(mt_elf__get(file, MT_FILE_MAIN), ".text"), &text));
	for (__u64 at = text.sh_addr; at < text.sh_addr + text.sh_size; at += text.sh_size / 9973) {
		struct mt_interval same = { 0, G_MAXUINT64 };
		bool has_entry = mt_elf__frame_entry(file, at, &same);
		const __u64 alike[] = { at, same.start, same.end - 1 };

		for (size_t i = 0; i < G_N_ELEMENTS(alike); i++) {
			g_autofree Dwarf_Frame *frame = NULL;

			if (has_entry == !!dwarf_cfi_addrframe(mt_elf__cfi(file), alike[i], &frame))
				cr_assert_fail("at %#llx", alike[i]);
		}
		covered += has_entry;
	}
	cr_assert_gt(covered, 5000);
	mt_elf__free(file);
}
