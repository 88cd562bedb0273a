/* SPDX-License-Identifier: GPL-2.0 */
/* What views produce and formats print: tables of typed columns, and sentences. */
#ifndef MT_REPORT_H
#define MT_REPORT_H

#include "profile/profile.h"

enum mt_type {
	MT_TYPE_TEXT,
	MT_TYPE_ID,	   /* number: a pid, a CPU, an offset */
	MT_TYPE_COUNT,	   /* number */
	MT_TYPE_BYTES,	   /* number */
	MT_TYPE_ADDRESS,   /* number, written as a hex string */
	MT_TYPE_FLAG,	   /* number: 0 or 1 */
	MT_TYPE_REAL,	   /* real */
	MT_TYPE_SECONDS,   /* real */
	MT_TYPE_SHARE,	   /* real, from 0 to 1 */
	MT_TYPE_BAR,	   /* the same, drawn */
	MT_TYPE_SHADE,	   /* the same, on a ground that darkens with it: a cell of a matrix */
	MT_TYPE_MIX,	   /* segments: named shares that sum to 1, such as levels, nearest first */
	MT_TYPE_SERIES,	   /* segments: amounts at named places on an axis, as shades; NAN is "not
			    * seen"
			    */
	MT_TYPE_HISTOGRAM, /* segments: shares in named buckets, as upright bars */
	MT_TYPE_BYTEMAP, /* segments: each byte of a line, named after its user; see mt_byte_use */
	MT_TYPE_TABLE,	 /* table: details, which people see indented under the row */
};

/* The amount of a segment in a byte map. */
enum mt_byte_use {
	MT_BYTE_UNUSED,
	MT_BYTE_READ,
	MT_BYTE_WRITTEN
};

/* The name of a byte that has more than one user. */
#define MT_BYTE_SHARED "(several)"

static inline bool mt_type__has_segments(enum mt_type type)
{
	return type >= MT_TYPE_MIX && type <= MT_TYPE_BYTEMAP;
}

struct mt_column {
	const char *name;    /* the field in JSON and CSV; NULL if only people see it */
	const char *heading; /* for people; NULL if only programs see it */
	enum mt_type type;
	GArray *values; /* struct mt_value; use mt_table__value() */
};

struct mt_segment {
	const char *name;
	double amount;
};

/* All zeros is unknown. */
struct mt_value {
	bool known;
	bool is_text; /* text in a column of any type, such as "(other)" under pid */
	union {
		__u64 number;
		double real;
		const char *text; /* raw bytes */
		GArray *segments; /* struct mt_segment */
		struct mt_table *table;
	};
};

struct mt_table {
	const char *name;  /* its member in JSON, "rows" for the one that CSV prints; or NULL */
	const char *title; /* above it for people, and may be ""; NULL if only programs see it */
	GArray *columns;   /* struct mt_column */
	unsigned int nr_rows, next_column;
	struct mt_report *report;
	/*
	 * If set, a page draws these columns as a curve: a size, and a share. Their headings make
	 * its caption, a column "name" tells curves apart, and one "is_lower_bound" marks points.
	 */
	const char *curve_x, *curve_y;
	/* What the amounts of its series are; both optional. */
	enum mt_type series_type;
	const char *series_unit;
};

/* Why a program waits for memory. Its texts are the report's, and those of the place may be NULL.
 */
struct mt_cause {
	const char *cause;	/* such as "false-sharing" */
	const char *view;	/* the one that shows its evidence */
	double cost;		/* compares across owners */
	double cost_share;	/* of the owner's cost_basis */
	const char *cost_basis; /* "CPU time", where the source measures that */
	__u64 samples;
	bool is_of_data; /* it adds up by its data, whichever functions have it */
	const char *owner, *program, *sym, *caller, *srcline, *data;
	const char *suspect;	    /* another owner, for a cause that comes from outside */
	const char *evidence, *fix; /* sentences */
};

struct mt_report {
	const struct mt_profile *profile; /* NULL if it is not about one */
	const char *view;
	GPtrArray *tables;
	GPtrArray *causes;   /* struct mt_cause, costliest first */
	const char *verdict; /* what was not judged, or that all is well; or NULL */
	GPtrArray *findings; /* sentences: the rest of the answer */
	GPtrArray *notes;    /* sentences: limits of the answer, the profile's notes among them */
	json_t *fields;	     /* further top-level members for JSON */
	GPtrArray *sections; /* the reports of several views, which it owns, for one page */
	GStringChunk *strings;
	GPtrArray *details; /* the tables inside values */
};

struct mt_report *mt_report__new(const struct mt_profile *profile, const char *view);
void mt_report__free(struct mt_report *report);

typedef struct mt_report MtReport;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtReport, mt_report__free)

void mt_report__finding(struct mt_report *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
void mt_report__note(struct mt_report *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Text that lives as long as the report. Equal texts are at one address, and NULL stays NULL. */
const char *mt_report__keep(struct mt_report *report, const char *text);
const char *mt_report__printf(struct mt_report *report, const char *format, ...)
	G_GNUC_PRINTF(2, 3);
const char *mt_report__count(struct mt_report *report, __u64 count);
const char *mt_report__bytes(struct mt_report *report, __u64 bytes);

/* The report owns its tables, and copies every string that it is given. */
struct mt_table *mt_report__table(struct mt_report *report, const char *name, const char *title);
struct mt_table *mt_report__find(const struct mt_report *report, const char *name);

/*
 * Begins a row. Each mt_put_*() then gives it one value, together with the column that the value
 * belongs in: its name and its heading, as in struct mt_column. Columns stand in the order of these
 * calls. What a row is not given is unknown, and so are NULL, MT_UNKNOWN, NAN and no segments.
 */
void mt_table__add_row(struct mt_table *table);
/* Keeps the columns, so that a blank row can give a table without any its CSV header. */
void mt_table__drop_rows(struct mt_table *table);

#define MT_PUT_AT struct mt_table *table, const char *name, const char *heading
void mt_put_text_as(MT_PUT_AT, enum mt_type type, const char *text);
void mt_put_number_as(MT_PUT_AT, enum mt_type type, __u64 number);
void mt_put_real_as(MT_PUT_AT, enum mt_type type, double real);
void mt_put_segments(MT_PUT_AT, enum mt_type type, const struct mt_segment *segments,
		     unsigned int count);
/* Returns a new, empty table. */
struct mt_table *mt_put_table(MT_PUT_AT);
/* In a column that is named after @dim. */
void mt_put_label(struct mt_table *table, const char *heading, const struct mt_row *row,
		  enum mt_dim dim);

#define mt_put_text(table, name, heading, v) mt_put_text_as(table, name, heading, MT_TYPE_TEXT, v)
#define mt_put_id(table, name, heading, v)   mt_put_number_as(table, name, heading, MT_TYPE_ID, v)
#define mt_put_count(table, name, heading, v) \
	mt_put_number_as(table, name, heading, MT_TYPE_COUNT, v)
#define mt_put_bytes(table, name, heading, v) \
	mt_put_number_as(table, name, heading, MT_TYPE_BYTES, v)
#define mt_put_address(table, name, heading, v) \
	mt_put_number_as(table, name, heading, MT_TYPE_ADDRESS, v)
#define mt_put_flag(table, name, heading, v) mt_put_number_as(table, name, heading, MT_TYPE_FLAG, v)
#define mt_put_real(table, name, heading, v) mt_put_real_as(table, name, heading, MT_TYPE_REAL, v)
#define mt_put_seconds(table, name, heading, v) \
	mt_put_real_as(table, name, heading, MT_TYPE_SECONDS, v)
#define mt_put_share(table, name, heading, v) mt_put_real_as(table, name, heading, MT_TYPE_SHARE, v)
#define mt_put_bar(table, v)		      mt_put_real_as(table, NULL, "", MT_TYPE_BAR, v)

unsigned int mt_table__rows(const struct mt_table *table);
const struct mt_column *mt_table__column_at(const struct mt_table *table, unsigned int column);
const struct mt_value *mt_table__value(const struct mt_table *table, unsigned int row,
				       unsigned int column);
/* The index of the column of that name, or -1. */
int mt_table__find(const struct mt_table *table, const char *name);
/* Whether no row has a value there. People are not shown such a column. */
bool mt_table__column_is_empty(const struct mt_table *table, unsigned int column);

#endif
