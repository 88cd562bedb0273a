// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <elfutils/libdwelf.h>
#include <libiberty/demangle.h>
#include "names/build_id.h"
#include "names/elf/file.h"
#include "names/elf/resident.h"
#include "names/elf/templates.h"

#define MAX_SEGMENTS	 64
#define MAX_BUILD_ID_LEN 64

struct mt_elf *mt_elf__new(__u64 serial)
{
	return g_memdup2(&(struct mt_elf){ .serial = serial }, sizeof(struct mt_elf));
}

/* As the kernel has it cached, so that no server is asked. */
static struct statx_timestamp mtime_of(int fd)
{
	struct statx about = {};

	statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MTIME, &about);
	return about.stx_mtime;
}

void mt_elf__add(struct mt_elf *file, enum mt_role role, int fd)
{
	if (file->roles & 1U << role) {
		close(fd);
		return;
	}
	file->roles |= 1U << role;
	file->fds[role] = fd;
	file->mtimes[role] = mtime_of(fd);
}

bool mt_elf__has_changed(const struct mt_elf *file)
{
	for (int role = 0; role < MT_NR_FILES && !file->runtime; role++) {
		struct statx_timestamp now =
			file->roles & 1U << role ? mtime_of(file->fds[role]) : file->mtimes[role];

		if (now.tv_sec != file->mtimes[role].tv_sec ||
		    now.tv_nsec != file->mtimes[role].tv_nsec)
			return true;
	}
	return false;
}

void mt_elf__free(struct mt_elf *file)
{
	GArray *arrays[] = { file->units, file->globals, file->steps };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_clear_pointer(&arrays[i], g_array_unref);
	g_clear_pointer(&file->subprograms, g_hash_table_unref);
	g_clear_pointer(&file->dies, g_ptr_array_unref);
	if (file->runtime)
		file->runtime->detach(file->runtime_state);
	dwarf_cfi_end(file->unwind);
	for (size_t i = 0; i < G_N_ELEMENTS(file->functions.indexes); i++) {
		mt_symbol_index__free(file->functions.indexes[i]);
		mt_symbol_index__free(file->variables.indexes[i]);
	}
	g_clear_pointer(&file->frame_entries, mt_frame_entries__free);
	elf_end(file->embedded);
	g_free(file->unpacked);
	dwarf_end(file->dwarf);
	dwarf_end(file->shared_dwarf);
	for (unsigned int role = 0; role < MT_NR_FILES; role++) {
		mt_resident__end(file->elfs[role]);
		if (file->roles & 1U << role)
			close(file->fds[role]);
	}
	g_free(file);
}

Elf *mt_elf__get(struct mt_elf *file, enum mt_role role)
{
	if (!(file->roles & 1U << role))
		return NULL;
	if (!file->elfs[role])
		file->elfs[role] = mt_resident__begin(file->fds[role]);
	return elf_kind(file->elfs[role]) == ELF_K_ELF ? file->elfs[role] : NULL;
}

unsigned int mt_elf__machine(struct mt_elf *file)
{
	GElf_Ehdr header;

	return gelf_getehdr(mt_elf__get(file, MT_FILE_MAIN), &header) ? header.e_machine : EM_NONE;
}

Dwarf_CFI *mt_elf__cfi(struct mt_elf *file)
{
	return file->unwind = file->unwind ?: dwarf_getcfi_elf(mt_elf__get(file, MT_FILE_MAIN));
}

Elf_Scn *mt_elf__section(Elf *elf, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    !g_strcmp0(elf_strptr(elf, names, header.sh_name), name))
			return section;
	return NULL;
}

const __u8 *mt_elf__bytes(struct mt_elf *file, __u64 address, __u64 size)
{
	Elf *elf = mt_elf__get(file, MT_FILE_MAIN);
	GElf_Phdr segment;
	size_t file_size;
	const char *image = elf_rawfile(elf, &file_size);

	for (int i = 0; image && gelf_getphdr(elf, i, &segment); i++) {
		__u64 offset = address - segment.p_vaddr + segment.p_offset;

		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
		    offset < file_size && size <= file_size - offset)
			return (const __u8 *)image + offset;
	}
	return NULL;
}

GVariant *mt_elf__text(const char *text)
{
	g_autofree char *cut = g_strndup(text ?: "", MT_MAX_NAME);

	return g_variant_new_bytestring(cut);
}

static char *demangle(const char *name)
{
	/* A symbol table spells versions as in memcpy@GLIBC_2.14. */
	char *plain = g_strndup(name, strcspn(name, "@"));
	char *readable = cplus_demangle(plain, DMGL_AUTO);

	if (readable) {
		g_free(plain);
		plain = g_strdup(readable);
		free(readable);
	}
	return plain;
}

/* Rust's older mangling is that of C++, with its angle brackets escaped. */
static bool is_cpp(const char *name)
{
	return g_str_has_prefix(name, "_Z") && !strstr(name, "$LT$");
}

char *mt_elf__demangle(const char *name)
{
	g_autofree char *full = demangle(name);

	return is_cpp(name) ? mt_template__shorten(full, 0) : g_steal_pointer(&full);
}

char *mt_elf__full_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *linked =
		dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

	return linked ? demangle(linked) : NULL;
}

static GVariant *build_id_text(const void *bytes, ssize_t len)
{
	g_autofree char *text =
		mt_build_id__text(bytes, len > 0 && len <= MAX_BUILD_ID_LEN ? len : 0);

	return mt_elf__text(text);
}

static GVariant *loaded_segments(Elf *elf)
{
	GVariantBuilder segments;
	GElf_Phdr segment;

	g_variant_builder_init(&segments, G_VARIANT_TYPE("a(ttttb)"));
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			g_variant_builder_add(&segments, "(ttttb)", segment.p_offset,
					      segment.p_vaddr, segment.p_filesz, segment.p_memsz,
					      !!(segment.p_flags & PF_X));
	return g_variant_builder_end(&segments);
}

/* Its index in mt_runtimes, or that of the end. */
static guint32 runtime_of(Elf *elf)
{
	guint32 i = 0;

	while (mt_runtimes[i] &&
	       !(mt_runtimes[i]->section && mt_elf__section(elf, mt_runtimes[i]->section)))
		i++;
	return i;
}

GVariant *mt_elf__reply_headers(struct mt_elf *file, __u64 address)
{
	Elf *elf = mt_elf__get(file, MT_FILE_MAIN);
	/* libdw would read this section too, but only after unpacking all the others. */
	Elf_Data *dwz = elf_getdata(mt_elf__section(elf, ".gnu_debugaltlink"), NULL);
	const char *dwz_path = dwz && dwz->d_buf ? dwz->d_buf : "";
	const char *dwz_id = dwz && dwz->d_buf ? memchr(dwz_path, 0, dwz->d_size) : NULL;
	const void *id = NULL;
	ssize_t id_len = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
	GElf_Word crc = 0;
	const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &crc) : NULL;

	return g_variant_new(
		"(qb@ay@ayu@ay@ay@a(ttttb)u)", mt_elf__machine(file),
		mt_elf__section(elf, ".debug_info") || mt_elf__section(elf, ".zdebug_info"),
		build_id_text(id, id_len), mt_elf__text(link), crc,
		mt_elf__text(dwz_id ? dwz_path : NULL),
		dwz_id ? build_id_text(dwz_id + 1, dwz_path + dwz->d_size - dwz_id - 1) :
			 mt_elf__text(NULL),
		loaded_segments(elf), runtime_of(elf));
}

GVariant *mt_elf__reply_crc(struct mt_elf *file, __u64 address)
{
	unsigned char buffer[1 << 16];
	__u32 crc = 0;
	ssize_t got;

	for (off_t at = 0; (got = pread(file->fds[MT_FILE_MAIN], buffer, sizeof(buffer), at)) > 0;
	     at += got)
		crc = crc32(crc, buffer, got);
	return g_variant_new_uint32(crc);
}
