// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <string.h>
#include "arch/arm/cores.h"
#include "arch/machine.h"

static int compare_paths(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

static void free_file(void *file)
{
	g_string_free(file, TRUE);
}

struct mt_machine *mt_machine__new(void)
{
	struct mt_machine *machine = g_new0(struct mt_machine, 1);

	machine->files = g_tree_new_full(compare_paths, NULL, g_free, free_file);
	return machine;
}

void mt_machine__free(struct mt_machine *machine)
{
	if (!machine)
		return;
	g_tree_destroy(machine->files);
	g_free(machine);
}

void mt_machine__add(struct mt_machine *machine, const char *path, const char *bytes, size_t size)
{
	while (size && g_ascii_isspace(bytes[size - 1]))
		size--;
	for (; size && g_ascii_isspace(*bytes); size--)
		bytes++;
	g_tree_replace(machine->files, g_strdup(path), g_string_new_len(bytes, size));
}

const GString *mt_machine__file(const struct mt_machine *machine, const char *path_format, ...)
{
	g_autofree char *path = NULL;
	va_list args;

	va_start(args, path_format);
	path = g_strdup_vprintf(path_format, args);
	va_end(args);
	return g_tree_lookup(machine->files, path);
}

const char *mt_machine__text(const struct mt_machine *machine, const char *path)
{
	const GString *file = g_tree_lookup(machine->files, path);

	return file ? file->str : "";
}

long long mt_machine__number(const struct mt_machine *machine, const char *path,
			     long long otherwise)
{
	gint64 number;

	if (!g_ascii_string_to_signed(mt_machine__text(machine, path), 10, G_MININT64, G_MAXINT64,
				      &number, NULL))
		return otherwise;
	return number;
}

char **mt_machine__list(const struct mt_machine *machine, const char *directory)
{
	g_autofree char *prefix = g_strconcat(directory, "/", NULL);
	GPtrArray *names = g_ptr_array_new();

	for (GTreeNode *node = g_tree_lower_bound(machine->files, prefix);
	     node && g_str_has_prefix(g_tree_node_key(node), prefix);
	     node = g_tree_node_next(node)) {
		const char *rest = (const char *)g_tree_node_key(node) + strlen(prefix);
		g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));

		if (!names->len || strcmp(names->pdata[names->len - 1], name) != 0)
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_free(names, FALSE);
}

/* The value of the first "key : value" line at or after @text, or NULL. The caller frees it. */
static char *field_after(const char *text, const char *key)
{
	for (const char *line = text; *line; line += strspn(line, "\n")) {
		const char *end = strchrnul(line, '\n');

		if (strncmp(line, key, strlen(key)) == 0) {
			const char *colon = line + strlen(key) + strspn(line + strlen(key), " \t");

			if (*colon == ':')
				return g_strstrip(g_strndup(colon + 1, end - colon - 1));
		}
		line = end;
	}
	return NULL;
}

char *mt_machine__cpuinfo(const struct mt_machine *machine, const char *key)
{
	return field_after(mt_machine__text(machine, "proc/cpuinfo"), key);
}

static __u64 midr_from_cpuinfo(const struct mt_machine *machine, unsigned int cpu)
{
	const char *cpuinfo = mt_machine__text(machine, "proc/cpuinfo");
	g_autofree char *heading = g_strdup_printf("processor\t: %u\n", cpu);
	const char *section = strstr(cpuinfo, heading) ?: cpuinfo;
	g_autofree char *implementer = field_after(section, "CPU implementer");
	g_autofree char *part = field_after(section, "CPU part");

	if (!implementer || !part)
		return 0;
	return MT_MIDR(g_ascii_strtoull(implementer, NULL, 16), g_ascii_strtoull(part, NULL, 16));
}

__u64 mt_machine__midr(const struct mt_machine *machine, unsigned int cpu)
{
	const GString *file =
		mt_machine__file(machine, MT_CPU_DIR "/cpu%u/regs/identification/midr_el1", cpu);

	return file ? g_ascii_strtoull(file->str, NULL, 16) : midr_from_cpuinfo(machine, cpu);
}

enum mt_cpu_family mt_machine__family(const struct mt_machine *machine)
{
	g_autofree char *vendor = mt_machine__cpuinfo(machine, "vendor_id");
	g_autofree char *cpu = NULL;

	if (g_strcmp0(vendor, "GenuineIntel") == 0)
		return MT_CPU_INTEL;
	if (g_strcmp0(vendor, "AuthenticAMD") == 0 || g_strcmp0(vendor, "HygonGenuine") == 0)
		return MT_CPU_AMD;
	if (mt_machine__midr(machine, 0))
		return MT_CPU_ARM;
	cpu = mt_machine__cpuinfo(machine, "cpu");
	return cpu && g_ascii_strncasecmp(cpu, "power", 5) == 0 ? MT_CPU_POWER : MT_CPU_UNKNOWN;
}

char *mt_machine__cpu_name(const struct mt_machine *machine)
{
	switch (mt_machine__family(machine)) {
	case MT_CPU_ARM:
		return mt_arm_core__name(mt_machine__midr(machine, 0));
	case MT_CPU_POWER:
		return mt_machine__cpuinfo(machine, "cpu");
	default:
		return mt_machine__cpuinfo(machine, "model name") ?:
			       mt_machine__cpuinfo(machine, "vendor_id");
	}
}

/* Arm has no flag for this, so the firmware's idea of the product has to do. */
static bool firmware_is_virtual(const struct mt_machine *machine)
{
	static const char *const signs[] = { "QEMU",	       "KVM",	     "Virtual",
					     "VMware",	       "Xen",	     "dummy-virt",
					     "Google Compute", "Amazon EC2", "OpenStack",
					     "Alibaba Cloud",  "Parallels" };
	const char *product = mt_machine__text(machine, "sys/class/dmi/id/product_name");
	g_autofree char *identity = g_strjoin(
		" ", product, mt_machine__text(machine, "sys/class/dmi/id/sys_vendor"),
		mt_machine__text(machine, "sys/firmware/devicetree/base/compatible"), NULL);

	if (strstr(product, "metal"))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (strstr(identity, signs[i]))
			return true;
	return false;
}

bool mt_machine__is_guest(const struct mt_machine *machine)
{
	g_autofree char *flags = mt_machine__cpuinfo(machine, "flags");
	g_autofree char *model = mt_machine__cpuinfo(machine, "model");

	if (flags)
		return strstr(flags, "hypervisor");
	return (model && strstr(model, "qemu")) ||
	       *mt_machine__text(machine, "sys/hypervisor/type") || firmware_is_virtual(machine);
}

/* Each virtual machine holds a reference to the vendor's KVM module. */
bool mt_machine__hosts_guests(const struct mt_machine *machine)
{
	return mt_machine__number(machine, "sys/module/kvm_intel/refcnt", 0) > 0 ||
	       mt_machine__number(machine, "sys/module/kvm_amd/refcnt", 0) > 0;
}
