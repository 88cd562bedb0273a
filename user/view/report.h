/* SPDX-License-Identifier: GPL-2.0 */
/* What views produce and formats print: tables of typed columns, and sentences. */
#ifndef MT_REPORT_H
#define MT_REPORT_H

#include "profile/profile.h"

enum mt_type {
	MT_TYPE_TEXT,
	MT_TYPE_ID,	 /* number: a pid, a CPU, an offset */
	MT_TYPE_COUNT,	 /* number */
	MT_TYPE_BYTES,	 /* number */
	MT_TYPE_ADDRESS, /* number, written as a hex string */
	MT_TYPE_FLAG,	 /* number: 0 or 1 */
	MT_TYPE_REAL,	 /* real */
	MT_TYPE_SECONDS, /* real */
	MT_TYPE_SHARE,	 /* real, from 0 to 1 */
	MT_TYPE_BAR,	 /* the same, drawn */
	MT_TYPE_SHADE,	 /* the same, on a ground that darkens with it: a cell of a matrix */
	MT_TYPE_MIX,	 /* parts: named shares that sum to 1, such as levels, nearest first */
	MT_TYPE_SERIES,	 /* parts: amounts at named places on an axis, as shades; NAN is "not seen"
			  */
	MT_TYPE_HISTOGRAM, /* parts: shares in named buckets, as upright bars */
	MT_TYPE_BYTEMAP,   /* parts: each byte of a line, named after its user; see mt_byte_use */
	MT_TYPE_TABLE,	   /* table: details, which people see indented under the row */
};

/* The amount of a part in a byte map. */
enum mt_byte_use {
	MT_BYTE_UNUSED,
	MT_BYTE_READ,
	MT_BYTE_WRITTEN
};

/* The name of a byte that has more than one user. */
#define MT_BYTE_SHARED "(several)"

static inline bool mt_type__has_parts(enum mt_type type)
{
	return type >= MT_TYPE_MIX && type <= MT_TYPE_BYTEMAP;
}

struct mt_column {
	const char *name;    /* the field in JSON and CSV; NULL if only people see it */
	const char *heading; /* for people; NULL if only programs see it */
	enum mt_type type;
};

struct mt_part {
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
		GArray *parts;	  /* struct mt_part */
		struct mt_table *table;
	};
};

struct mt_table {
	const char *name;  /* its member in JSON, "rows" for the one that CSV prints; or NULL */
	const char *title; /* above it for people, and may be ""; NULL if only programs see it */
	GArray *columns;   /* struct mt_column */
	GArray *values;	   /* struct mt_value, row after row; use mt_table__value() */
	struct mt_report *report;
	/*
	 * If set, a page draws these columns as a curve: a size, and a share. Their headings make
	 * its caption, and a column "is_lower_bound" marks its points.
	 */
	const char *curve_x, *curve_y;
};

struct mt_report {
	const struct mt_profile *profile; /* NULL if it is not about one */
	const char *view;
	GPtrArray *tables;
	GPtrArray *findings; /* sentences: the answer, in words */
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
/* Text that lives as long as the report. */
const char *mt_report__printf(struct mt_report *report, const char *format, ...)
	G_GNUC_PRINTF(2, 3);
const char *mt_report__count(struct mt_report *report, __u64 count);
const char *mt_report__bytes(struct mt_report *report, __u64 bytes);

/* The report owns its tables, and copies every string that it is given. */
struct mt_table *mt_report__table(struct mt_report *report, const char *name, const char *title);
struct mt_table *mt_report__find(const struct mt_report *report, const char *name);

/* Define all columns, then append the values of each row in that order. */
void mt_table__column(struct mt_table *table, const char *name, const char *heading,
		      enum mt_type type);
/* A column that suits the labels of @dim, named after it. */
void mt_table__dim_column(struct mt_table *table, enum mt_dim dim, const char *heading);

/* NULL, MT_UNKNOWN and NAN append an unknown value. */
void mt_table__text(struct mt_table *table, const char *text);
void mt_table__number(struct mt_table *table, __u64 number);
void mt_table__real(struct mt_table *table, double real);
void mt_table__parts(struct mt_table *table, const struct mt_part *parts, unsigned int count);
void mt_table__label(struct mt_table *table, const struct mt_row *row, enum mt_dim dim);
/* Appends a new, empty table as a value. */
struct mt_table *mt_table__details(struct mt_table *table);
void mt_table__unknown(struct mt_table *table);

unsigned int mt_table__rows(const struct mt_table *table);
const struct mt_column *mt_table__column_at(const struct mt_table *table, unsigned int column);
const struct mt_value *mt_table__value(const struct mt_table *table, unsigned int row,
				       unsigned int column);
/* The index of the column of that name, or -1. */
int mt_table__find(const struct mt_table *table, const char *name);
/* Whether no row has a value there. People are not shown such a column. */
bool mt_table__column_is_empty(const struct mt_table *table, unsigned int column);

#endif
