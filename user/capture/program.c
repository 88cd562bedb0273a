// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include "base/error.h"
#include "capture/cause.h"
#include "capture/program.h"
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
	int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", code, G_N_ELEMENTS(code),
			       NULL);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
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

static int probe_kernel(struct mt_capture *capture, enum mt_source source)
{
	struct mt_settings *settings = capture->settings;
	bool reads_driver = settings->has_data_src || (source != MT_SOURCE_TIMER &&
						       (settings->fields & MT_FIELDS_FROM_DRIVER));
	struct btf *btf;
	bool too_old;
	int cast;

	if (access(MT_KERNEL_BTF, F_OK))
		return mt_fail(MT_EXIT_CANNOT_SAMPLE, MT_CAUSE_NO_BTF);
	/* Parsing it is a good part of the start-up, so only do that if the answer matters. */
	if (!reads_driver)
		return 0;
	btf = btf__parse_raw(MT_KERNEL_BTF);
	if (!btf)
		return mt_cause__fail(errno, "cannot read the kernel's BTF");
	cast = btf__find_by_name_kind(btf, "bpf_cast_to_kern_ctx", BTF_KIND_FUNC);
	settings->direct = cast > 0 && can_call(cast) && !link_cast(capture->program, cast);
	/* A kernel without that function does not give BPF the sampled IP either. */
	if (source == MT_SOURCE_POWER && settings->fields & MT_FIELD_IP && cast <= 0)
		mt_profile__note(mt_gather__profile(capture->gather),
				 "This kernel charges a sample to an instruction a little after "
				 "its access; Linux 6.3 or later names the access itself.");
	too_old = source == MT_SOURCE_IBS && !decodes_ibs(btf);
	btf__free(btf);
	if (too_old)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "this kernel is too old to tell which memory an IBS sample touched; "
			       "boot Linux 6.1 or later");
	mt_debug("reading samples %s", settings->direct ? "directly" : "by probe reads");
	return 0;
}

int mt_program__open(struct mt_capture *capture)
{
	enum mt_source source = capture->plan->source;

	/* Short of descriptors, libbpf takes features for missing and fails in misleading ways. */
	if (sysconf(_SC_OPEN_MAX) < LEAST_FILES)
		return mt_cause__fail(EMFILE, "cannot load the BPF program");
	libbpf_set_print(print_libbpf);
	capture->skel = memtrace_bpf__open();
	if (!capture->skel)
		return mt_cause__fail(errno, "cannot open the BPF object");
	capture->program = capture->skel->progs.on_sample;
	capture->settings = &capture->skel->rodata->settings;
	capture->settings->fields = capture->request.fields;
	capture->settings->has_data_src = capture->method == MT_METHOD_PRECISE;
	capture->settings->ip_from_driver = source == MT_SOURCE_POWER;
	capture->settings->skip_idle = source == MT_SOURCE_TIMER;
	return probe_kernel(capture, source);
}

int mt_program__load(struct mt_capture *capture)
{
	int err = memtrace_bpf__load(capture->skel);

	return err ? mt_cause__fail(-err, "cannot load the BPF program") : 0;
}

void mt_program__close(struct mt_capture *capture)
{
	memtrace_bpf__destroy(capture->skel);
}
