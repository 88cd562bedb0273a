// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <glib.h>
#include "capture/cause.h"
#include "capture/kernel_types.h"

struct extract {
	const struct btf *kernel;
	struct btf *copy;
	GHashTable *ids; /* from the kernel's to the copy's */
	int err;
};

/* Newer kernels let it be mapped, which saves a copy of megabytes. */
struct btf *mt_kernel_types__read(void)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(MT_KERNEL_BTF, FALSE, NULL);

	return file ? btf__new(g_mapped_file_get_contents(file), g_mapped_file_get_length(file)) :
		      btf__parse_raw(MT_KERNEL_BTF);
}

static struct btf_type *copied(const struct extract *extract, __u32 id)
{
	return (struct btf_type *)btf__type_by_id(extract->copy, id);
}

/* With all that it holds, but not what it points to: no relocation follows a pointer. */
static __u32 copy_type(struct extract *extract, __u32 kernel_id)
{
	const struct btf_type *type = btf__type_by_id(extract->kernel, kernel_id);
	int id = GPOINTER_TO_INT(g_hash_table_lookup(extract->ids, GUINT_TO_POINTER(kernel_id)));
	__u32 part;

	if (id || !kernel_id)
		return id;
	id = btf__add_type(extract->copy, extract->kernel, type);
	if (id < 0) {
		extract->err = id;
		return 0;
	}
	g_hash_table_insert(extract->ids, GUINT_TO_POINTER(kernel_id), GINT_TO_POINTER(id));
	/* Each addition may move the earlier ones. */
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		part = copy_type(extract, btf_members(type)[i].type);
		btf_members(copied(extract, id))[i].type = part;
	}
	if (btf_is_array(type)) {
		part = copy_type(extract, btf_array(type)->type);
		btf_array(copied(extract, id))->type = part;
		part = copy_type(extract, btf_array(type)->index_type);
		btf_array(copied(extract, id))->index_type = part;
	} else if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) {
		part = btf_is_ptr(type) ? 0 : copy_type(extract, type->type);
		copied(extract, id)->type = part;
	}
	return id;
}

static const char *relocatable_name(const struct btf *btf, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	bool is_relocatable =
		btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type);

	return is_relocatable && type->name_off ? btf__name_by_offset(btf, type->name_off) : NULL;
}

/* "ulimit -f" holds for a file in memory too. */
static int use_all_types(int fd)
{
	int all = open(MT_KERNEL_BTF, O_RDONLY | O_CLOEXEC);
	int err = all < 0 || dup3(all, fd, O_CLOEXEC) < 0 ? -errno : 0;

	close(all);
	return err;
}

int mt_kernel_types__write(int fd, const struct btf *kernel, const struct btf *ours)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
	struct extract extract = { kernel, btf__new_empty(), ids };
	const void *bytes;
	__u32 size;

	if (!extract.copy)
		return -errno;
	for (__u32 id = 1; id < btf__type_cnt(ours); id++) {
		const char *name = relocatable_name(ours, id);
		const char *flavor = name ? strstr(name, "___") : NULL;

		if (name)
			g_hash_table_add(names,
					 flavor ? g_strndup(name, flavor - name) : g_strdup(name));
	}
	for (__u32 id = 1, count = btf__type_cnt(kernel); id < count; id++) {
		const char *name = relocatable_name(kernel, id);

		if (name && g_hash_table_contains(names, name))
			copy_type(&extract, id);
	}
	bytes = btf__raw_data(extract.copy, &size);
	if (!bytes || write(fd, bytes, size) != size)
		extract.err = use_all_types(fd);
	btf__free(extract.copy);
	return extract.err;
}
