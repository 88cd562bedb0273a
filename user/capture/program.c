// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <bpf/btf.h>
#include "base/error.h"
#include "capture/cause.h"
#include "capture/program.h"
#include "memtrace.skel.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

G_GNUC_PRINTF(2, 0)
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return mt_verbose && level != LIBBPF_DEBUG ? vfprintf(stderr, format, args) : 0;
}

static int probe_kernel(struct mt_settings *settings)
{
	struct btf *btf = btf__parse_raw(KERNEL_BTF);

	if (!btf && errno == ENOENT)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "this kernel has no BTF (" KERNEL_BTF
			       "); boot one that was built with CONFIG_DEBUG_INFO_BTF=y");
	if (!btf)
		return mt_cause__fail(errno, "cannot read the kernel's BTF");
	settings->direct = btf__find_by_name_kind(btf, "bpf_cast_to_kern_ctx", BTF_KIND_FUNC) > 0;
	btf__free(btf);
	mt_debug("reading samples %s", settings->direct ? "directly" : "by probe reads");
	return 0;
}

int mt_program__open(struct mt_capture *capture)
{
	enum mt_source source = capture->plan->source;

	libbpf_set_print(print_libbpf);
	capture->skel = memtrace_bpf__open();
	if (!capture->skel)
		return mt_cause__fail(errno, "cannot open the BPF object");
	capture->program = capture->skel->progs.on_sample;
	capture->settings = &capture->skel->rodata->settings;
	capture->settings->fields = capture->request.fields;
	capture->settings->has_data_src = capture->method == MT_METHOD_PRECISE;
	capture->settings->skip_idle = source == MT_SOURCE_TIMER;
	return probe_kernel(capture->settings);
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
