/* SPDX-License-Identifier: GPL-2.0 */
/* What a perf.data file says about its events and its machine, before any sample. */
#ifndef MT_PERFDATA_HEADER_H
#define MT_PERFDATA_HEADER_H

#include "perfdata/records.h"
#include "profile/profile.h"

#define MT_MAX_ATTRS   4096
#define MT_MAX_IDS     (1 << 20)
#define MT_MAX_FEATURE (16 << 20)

/* The words of a sample that memtrace reads. */
enum mt_word {
	MT_WORD_ID,
	MT_WORD_IP,
	MT_WORD_TID,
	MT_WORD_TIME,
	MT_WORD_ADDR,
	MT_WORD_CPU,
	MT_WORD_PERIOD,
	/* These follow the fields of varying size. */
	MT_WORD_WEIGHT,
	MT_WORD_DATA_SRC,
	/* And these follow the registers of the interrupt. */
	MT_WORD_PHYS_ADDR,
	MT_WORD_CGROUP,
	MT_WORD_PAGE_SIZE,
	MT_NR_WORDS
};

/* One recorded event. */
struct mt_attr {
	struct perf_event_attr perf; /* in this machine's byte order */
	__u64 later_configs;	     /* config3 | config4, in any byte order */
	char *name;		     /* or NULL */
	int event;		     /* in the profile; -1 if its samples are filtered */
	__u64 filtered;
	/* Where each word is in a sample whose fields of varying size are absent, or -1. */
	short offsets[MT_NR_WORDS];
	unsigned short head_size, middle_size, fixed_size;
	bool varies;
};

struct mt_header {
	const char *name; /* of the input */
	bool big_endian;
	bool unfinished;     /* perf did not get to write the size of the data */
	bool lacks_features; /* the file ends before the last of them */
	bool is_split;	     /* most records are in other files; see files.h */
	unsigned int nr_more_files;
	__u64 start, limit; /* of the records */
	GPtrArray *attrs;   /* struct mt_attr */
	GArray *ids;	    /* which attr each id stands for */
	GHashTable *pmus;   /* names by type */
	char *cpuid, *release;
	GByteArray *build_ids; /* records, as in the feature */
	__u64 cpus_online;
	json_t *facts;
	struct mt_origin origin;
	GArray *auxtrace_info; /* __u64: the private words for Arm SPE, or NULL */
};

/* Clear @header whatever this returns. */
int mt_header__read(struct mt_header *header, struct mt_input *input);
void mt_header__clear(struct mt_header *header);

/* features.c. Parts that make no sense are left out. */
bool mt_header__wants_feature(__u64 feature);
void mt_header__feature(struct mt_header *header, __u64 feature, struct mt_cursor *data);

/* attr.c */
int mt_header__add_attr(struct mt_header *header, struct mt_cursor *bytes);
/* The ids of the attr that was added last. */
int mt_header__add_ids(struct mt_header *header, struct mt_cursor *ids);
/* After the last of those. Fails if the events' samples cannot be told apart. */
int mt_header__index_ids(struct mt_header *header);
bool mt_attr__defers_chains(const struct mt_attr *attr);
/* Or NULL. */
struct mt_attr *mt_header__attr(const struct mt_header *header, __u64 id);

/* events.c: sets the profile's source and events, and each attr's event. @mode: as in mt_needs. */
int mt_header__interpret(struct mt_header *header, unsigned int mode, struct mt_profile *profile);

#endif
