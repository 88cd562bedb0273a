// SPDX-License-Identifier: GPL-2.0
/* translation: time goes to page walks, on small pages. */
#include <math.h>
#include <string.h>
#include "profile/host.h"
#include "profile/region.h"
#include "view/causes/sites.h"

#define LEAST_MISS_SHARE 0.1
/* Less is within the error of the probes. */
#define LEAST_WALK_NS	   20
#define LARGEST_SMALL_PAGE (64 << 10)
/* A TLB reaches about this far with small pages, and a huge page needs room. */
#define LEAST_MAPPING_BYTES (8 << 20)

/* The first that fits says how that program asks for huge pages. */
static const struct {
	const char *program; /* the start of its name */
	bool is_shared;
	const char *how;
} programs[] = {
	{ "postgres", true,
	  "set huge_pages = on in postgresql.conf, and vm.nr_hugepages to what postgres -C "
	  "shared_memory_size_in_huge_pages prints" },
	{ "mysqld", false, "set large_pages = ON, and vm.nr_hugepages to cover the buffer pool" },
	{ "mariadbd", false, "set large_pages = ON, and vm.nr_hugepages to cover the buffer pool" },
	{ "java", false, "start the JVM with -XX:+UseTransparentHugePages" },
	{ "node", false,
	  "V8 does not ask for them, so set transparent_hugepage/enabled to always" },
	{ "python", false,
	  "start it with PYTHONMALLOC=malloc and GLIBC_TUNABLES=glibc.malloc.hugetlb=1" },
	{ "redis-", false,
	  "if it does not fork to save, set disable-thp no and MALLOC_CONF=thp:always" },
	{ "", true,
	  "map it with MAP_HUGETLB or SHM_HUGETLB from vm.nr_hugepages, or call "
	  "madvise(MADV_HUGEPAGE) on it" },
	{ "", false,
	  "call madvise(MADV_HUGEPAGE) on it before the first touch, or for glibc's malloc set "
	  "GLIBC_TUNABLES=glibc.malloc.hugetlb=1" },
};

static const char *setting_words(struct mt_report *report, bool is_shared)
{
	const char *file = is_shared ? "shmem_enabled" : "enabled";
	const char *mode = mt_host__huge_pages(report->profile, file);

	if (!mode)
		return "";
	return mt_report__printf(report, " Here transparent_hugepage/%s is %s%s.", file, mode,
				 g_str_equal(mode, "always") ?
					 ", so the program opts out or memory is fragmented" :
				 g_str_equal(mode, "never") || g_str_equal(mode, "deny") ?
					 (is_shared ? ", which rules out MADV_HUGEPAGE" :
						      ", so first set it to madvise") :
					 "");
}

static const char *fix_for(const struct mt_hot_site *site, struct mt_report *report, __u64 kind)
{
	const char *program = mt_row__text(site->key, MT_DIM_PROGRAM) ?: "";
	bool is_shared = kind == MT_REGION_SHARED;
	size_t i = 0;

	if (kind == MT_REGION_FILE && !mt_rows__text(site->rows, MT_DIM_VAR))
		return "Use huge pages: read the hot part of the file into memory with "
		       "madvise(MADV_HUGEPAGE), or keep it on a tmpfs with huge=always.";
	/* A JVM has many launchers. */
	if (!g_strcmp0(mt_rows__text(site->rows, MT_DIM_RUNTIME), "jvm"))
		program = "java";
	while (programs[i].is_shared != is_shared ||
	       !g_str_has_prefix(program, programs[i].program))
		i++;
	return mt_report__printf(report, "Use huge pages: %s.%s", programs[i].how,
				 setting_words(report, is_shared));
}

/* Of the site's cost: that of its page walks, or for a PMU that of the loads that needed one. */
static double walk_share(struct mt_diagnosis *diagnosis, const struct mt_hot_site *site,
			 const char **evidence)
{
	g_autoptr(GPtrArray) misses = mt_rows__with(site->rows, MT_DIM_TLB, MT_TLB_MISS);
	const struct mt_wait *wait = isnan(site->wait->latency_ns) ? site->program : site->wait;
	double missing = mt_share(mt_ranking__events(diagnosis->owners, misses),
				  mt_ranking__events(diagnosis->owners, site->rows));

	if (diagnosis->owners->by_time) {
		*evidence = mt_report__printf(
			diagnosis->report, "page walks take about %.0f of the %.0f ns of an access",
			wait->translation_ns, wait->latency_ns);
		return wait->translation_ns >= LEAST_WALK_NS &&
				       wait->wait_share >= LEAST_MISS_SHARE * wait->probed_share ?
			       (wait == site->wait ? wait->translation_ns / wait->latency_ns :
						     wait->translation_share / wait->probed_share) :
			       0;
	}
	*evidence = mt_report__printf(diagnosis->report, "%.0f%% of the sampled loads miss the TLB",
				      100 * missing);
	return missing >= LEAST_MISS_SHARE ?
		       mt_share(mt_diagnosis__cost(diagnosis, misses), site->cost) :
		       0;
}

static void judge(struct mt_diagnosis *diagnosis, struct mt_hot_site *site)
{
	struct mt_report *report = diagnosis->report;
	__u64 page = mt_rows__commonest(site->rows, MT_DIM_PAGE_SIZE).number;
	__u64 bytes = mt_rows__commonest(site->rows, MT_DIM_MAPPING_BYTES).number;
	__u64 kind = mt_rows__commonest(site->rows, MT_DIM_MAPPING_KIND).number;
	const char *evidence;
	double share;

	if (page > LARGEST_SMALL_PAGE || bytes < LEAST_MAPPING_BYTES || kind >= MT_REGION_KERNEL)
		return;
	share = walk_share(diagnosis, site, &evidence);
	if (share > 0)
		mt_hot_site__blame(site, diagnosis, share,
				   (struct mt_cause){
					   .cause = "translation",
					   .data = mt_region__short_name(
						   mt_rows__text(site->rows, MT_DIM_MAPPING)),
					   .is_of_data = true,
					   .evidence = mt_report__printf(
						   report,
						   "A mapping of about %s of %s memory is on %s "
						   "pages, and %s.",
						   mt_report__bytes(report, bytes),
						   kind == MT_REGION_SHARED ? "shared" : "private",
						   mt_report__bytes(report, page), evidence),
					   .fix = fix_for(site, report, kind),
				   });
}

const struct mt_rule mt_rule_translation = { "data", .judge = judge };
