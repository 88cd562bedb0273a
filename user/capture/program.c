// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include "base/error.h"
#include "capture/baseline.h"
#include "capture/cause.h"
#include "capture/kernel_types.h"
#include "capture/program.h"
#include "capture/sampler.h"
#include "memtrace.skel.h"

#define LEAST_FILES 64

G_GNUC_PRINTF(2, 0)
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return mt_verbose && level != LIBBPF_DEBUG ? vfprintf(stderr, format, args) : 0;
}

/* The IBS driver began to decode data sources in the release that brought sample_flags. */
static bool decodes_ibs(const struct btf *btf)
{
	int id = btf__find_by_name_kind(btf, "perf_sample_data", BTF_KIND_STRUCT);
	const struct btf_type *type = btf__type_by_id(btf, MAX(id, 0));

	for (int i = 0; i < btf_vlen(type); i++)
		if (g_str_equal(btf__name_by_offset(btf, btf_members(type)[i].name_off),
				"sample_flags"))
			return true;
	return false;
}

/* Having the function is not enough: the JIT must be on and able to call it, as POWER's was not. */
static bool can_call(int id)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_KFUNC_CALL, .imm = id },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return mt_verifier_accepts(code, G_N_ELEMENTS(code));
}

/* Points the calls of MT_CAST_PLACEHOLDER at the kernel function with that BTF id. */
static int link_cast(struct bpf_program *program, int id)
{
	size_t count = bpf_program__insn_cnt(program);
	g_autofree struct bpf_insn *code =
		g_memdup2(bpf_program__insns(program), count * sizeof(*code));

	for (struct bpf_insn *insn = code; insn < code + count; insn++) {
		if (insn->code != (BPF_JMP | BPF_CALL) || insn->imm != MT_CAST_PLACEHOLDER)
			continue;
		insn->src_reg = BPF_PSEUDO_KFUNC_CALL;
		insn->imm = id;
	}
	return bpf_program__set_insns(program, code, count);
}

static int probe_driver(const struct mt_capture *capture, const struct mt_program *program,
			const struct btf *btf)
{
	enum mt_source source = capture->plan->source;
	struct mt_settings *settings = &program->skel->rodata->settings;
	int cast;

	settings->has_data_src = capture->method == MT_METHOD_PRECISE;
	settings->ip_from_driver = source == MT_SOURCE_POWER;
	if (!settings->has_data_src && !(settings->fields & MT_FIELDS_FROM_DRIVER))
		return 0;
	cast = btf__find_by_name_kind(btf, "bpf_cast_to_kern_ctx", BTF_KIND_FUNC);
	settings->direct = cast > 0 && can_call(cast) && !link_cast(program->on_sample, cast);
	/* A kernel without that function does not give BPF the sampled IP either. */
	if (source == MT_SOURCE_POWER && settings->fields & MT_FIELD_IP && cast <= 0)
		mt_profile__note(mt_gather__profile(capture->gather),
				 "This kernel charges a sample to an instruction a little after "
				 "its access; Linux 6.3 or later names the access itself.");
	if (source == MT_SOURCE_IBS && !decodes_ibs(btf))
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "this kernel is too old to tell which memory an IBS sample touched; "
			       "boot Linux 6.1 or later");
	mt_debug("reading samples %s", settings->direct ? "directly" : "by probe reads");
	return 0;
}

struct array {
	void *values;
	size_t size;
};

static void unmap_array(void *data)
{
	munmap(((struct array *)data)->values, ((struct array *)data)->size);
	g_free(data);
}

static int open_object(const struct mt_capture *capture, struct mt_program *program,
		       const struct btf *kernel)
{
	g_autofree char *types = g_strdup_printf("/proc/self/fd/%d", program->types_fd);
	/* The /proc of a container that we only entered has no self. */
	LIBBPF_OPTS(bpf_object_open_opts, options,
		    .btf_custom_path = access(types, F_OK) ? MT_KERNEL_BTF : types);
	int err;

	program->skel = mt_baseline__is_needed() ? mt_baseline__open(&options) :
						   memtrace_bpf__open_opts(&options);
	if (!program->skel)
		return mt_cause__fail(errno, "cannot open the BPF object");
	err = mt_kernel_types__write(program->types_fd, kernel,
				     bpf_object__btf(program->skel->obj));
	if (err)
		return mt_cause__fail(-err, "cannot copy the kernel's BTF");
	program->skel->rodata->page_shift = g_bit_nth_lsf(sysconf(_SC_PAGESIZE), -1);
	program->skel->rodata->settings.fields = capture->request.fields;
	if (!capture->sampler->program)
		return 0;
	program->on_sample =
		bpf_object__find_program_by_name(program->skel->obj, capture->sampler->program);
	if (program->on_sample == program->skel->progs.on_sample &&
	    !(capture->request.fields & MT_FIELD_IMAGE))
		program->on_sample = program->skel->progs.on_bare_sample;
	bpf_program__set_autoload(program->on_sample, true);
	return capture->sampler->reads_driver ? probe_driver(capture, program, kernel) : 0;
}

int mt_program__open(const struct mt_capture *capture, struct mt_program **result)
{
	struct mt_program *program = *result = g_new0(struct mt_program, 1);
	struct btf *kernel;
	int err;

	program->types_fd = memfd_create("types", MFD_CLOEXEC);
	program->rings = g_ptr_array_new_with_free_func((GDestroyNotify)ring_buffer__free);
	program->arrays = g_ptr_array_new_with_free_func(unmap_array);
	/* Short of descriptors, libbpf takes features for missing and fails in misleading ways. */
	if (sysconf(_SC_OPEN_MAX) < LEAST_FILES)
		return mt_cause__fail(EMFILE, "cannot load the BPF program");
	if (access(MT_KERNEL_BTF, F_OK))
		return mt_fail(MT_EXIT_CANNOT_SAMPLE, MT_CAUSE_NO_BTF);
	libbpf_set_print(print_libbpf);
	kernel = mt_kernel_types__read();
	if (!kernel)
		return mt_cause__fail(errno, "cannot read the kernel's BTF");
	err = open_object(capture, program, kernel);
	btf__free(kernel);
	return err;
}

int mt_program__load(struct mt_program *program)
{
	int err = memtrace_bpf__load(program->skel);

	return err ? mt_cause__fail(-err, "cannot load the BPF program") : 0;
}

void mt_program__free(struct mt_program *program)
{
	if (!program)
		return;
	g_ptr_array_unref(program->rings);
	g_ptr_array_unref(program->arrays);
	memtrace_bpf__destroy(program->skel);
	close(program->types_fd);
	g_free(program);
}

void *mt_capture__array(const struct mt_capture *capture, const struct bpf_map *map)
{
	size_t size = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	void *values = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	if (values == MAP_FAILED) {
		mt_cause__fail(errno, "cannot map the BPF array %s", bpf_map__name(map));
		return NULL;
	}
	g_ptr_array_add(capture->program->arrays,
			g_memdup2(&(struct array){ values, size }, sizeof(struct array)));
	return values;
}

struct ring_buffer *mt_capture__ring(const struct mt_capture *capture, const struct bpf_map *map,
				     ring_buffer_sample_fn on_record, void *context)
{
	struct ring_buffer *ring = ring_buffer__new(bpf_map__fd(map), on_record, context, NULL);

	if (!ring) {
		mt_cause__fail(errno, "cannot map the BPF ring %s", bpf_map__name(map));
		return NULL;
	}
	g_ptr_array_add(capture->program->rings, ring);
	mt_capture__watch(capture, bpf_map__fd(map));
	return ring;
}

char *mt_capture__path(const char *names, size_t length, bool is_complete)
{
	GString *path = g_string_new(NULL);

	for (const char *name = names; name < names + length; name += strlen(name) + 1)
		g_string_prepend_c(g_string_prepend(path, name), '/');
	if (!is_complete || !path->len)
		g_string_prepend(path, is_complete ? "/" : "/...");
	return g_string_free(path, FALSE);
}
