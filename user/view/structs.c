// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/parse.h"
#include "struct_layout.h"
#include "view/measures.h"
#include "view/structs.h"

#define MAX_STRUCTS	   50
#define STRUCTS_FOR_PEOPLE 3
#define LEAST_SHARE	   0.01 /* to be shown to people */
#define LONGEST_IDLE_RUN   3	/* of members without samples that people see one by one */

#define BY_STRUCT (MT_DIM(OWNER) | MT_DIM(PROGRAM) | MT_DIM(STRUCT))

const struct mt_tally_spec mt_struct_tally = {
	.name = "structs",
	.dims = BY_STRUCT | MT_DIM(OP) | MT_DIM(LEVEL),
	.required = MT_DIM(STRUCT),
	.max_rows = 4000,
	.needs = MT_HAS_ADDRESS,
};

struct member {
	__u64 offset, size;
	const char *name, *type; /* a gap has no name */
	double cost;
	__u64 samples, stores;
};

struct layout {
	const char *text, *owner, *program; /* the report's, so equal ones are at one address */
	GPtrArray *rows;
	double cost;
};

struct structs {
	struct mt_report *report;
	const struct mt_ranking *all;
	double cost;
	unsigned int line_size;
	bool for_people;
};

/* A line of the label: two numbers and two names. */
static struct member parse_line(struct mt_report *report, const char *line)
{
	g_auto(GStrv) fields = g_strsplit(line, "\t", 5);

	if (g_strv_length(fields) < 4)
		return (struct member){ .name = "" };
	return (struct member){ MIN(g_ascii_strtoull(fields[0], NULL, 10), G_MAXINT64 / 4),
				MIN(g_ascii_strtoull(fields[1], NULL, 10), G_MAXINT64 / 4),
				mt_report__keep(report, fields[2]),
				mt_report__keep(report, fields[3]) };
}

/* With the gaps between them, so that every byte is in one. */
static GArray *parse_members(struct mt_report *report, char **lines, __u64 size)
{
	GArray *members = g_array_new(FALSE, FALSE, sizeof(struct member));
	__u64 end = 0;

	for (; *lines && **lines; lines++) {
		struct member member = parse_line(report, *lines);

		if (member.offset > end)
			g_array_append_val(members, ((struct member){ end, member.offset - end }));
		g_array_append_val(members, member);
		end = MAX(end, member.offset + member.size);
	}
	if (size > end)
		g_array_append_val(members, ((struct member){ end, size - end }));
	return members;
}

static void charge(const struct structs *structs, GArray *members, const struct mt_row *row)
{
	__u64 offset = g_ascii_strtoull(mt_row__text(row, MT_DIM_STRUCT), NULL, 10);
	struct member *holder = NULL;

	/* The last that begins by then, since an array of no given length goes on past the end. */
	for (unsigned int i = 0; i < members->len; i++)
		if (g_array_index(members, struct member, i).offset <= offset)
			holder = &g_array_index(members, struct member, i);
	if (!holder)
		return;
	holder->cost += mt_ranking__row_cost(structs->all, row);
	holder->samples += row->cell.samples;
	holder->stores += mt_row__number(row, MT_DIM_OP) == MT_OP_STORE ? row->cell.samples : 0;
}

static void put_member(const struct structs *structs, struct mt_table *table,
		       const struct member *member, __u64 start, __u64 *shown_line)
{
	__u64 first = (start + member->offset) / structs->line_size;
	__u64 last = (start + member->offset + MAX(member->size, 1) - 1) / structs->line_size;
	bool is_shown = member->samples || !structs->for_people;
	double share = mt_share(member->cost, structs->cost);
	const char *line = "";

	if (first != last)
		line = mt_report__printf(table->report, "%llu-%llu", first, last);
	else if (first != *shown_line)
		line = mt_report__printf(table->report, "%llu", first);
	*shown_line = last;
	mt_table__add_row(table);
	mt_put_text(table, NULL, "line", line);
	mt_put_id(table, "first_line", NULL, first);
	mt_put_id(table, "last_line", NULL, last);
	mt_put_id(table, "offset", "offset", member->offset);
	mt_put_id(table, "size", "size", member->size);
	mt_put_text(table, "member", NULL, member->name);
	mt_put_text(table, NULL, "member", member->name ?: "(padding)");
	mt_put_text(table, "type", "type", member->type ?: structs->for_people ? "" : NULL);
	mt_put_share(table, "share", "share", is_shown ? share : NAN);
	mt_put_bar(table, is_shown ? share : NAN);
	mt_put_count(table, "samples", "samples", member->samples);
	mt_put_count(table, "stores", "stores",
		     structs->all->whole.ops[MT_OP_STORE].samples ? member->stores : MT_UNKNOWN);
}

/* Turns a long run of members without samples into one. Returns how many that one stands for. */
static unsigned int join_idle(struct mt_report *report, const GArray *members, unsigned int first,
			      struct member *joined)
{
	const struct member *all = (const struct member *)members->data;
	unsigned int end = first, named = 0;

	for (; end < members->len && !all[end].samples; end++)
		named += !!all[end].name;
	if (named <= LONGEST_IDLE_RUN)
		return 1;
	*joined = (struct member){ all[first].offset,
				   all[end - 1].offset + all[end - 1].size - all[first].offset,
				   mt_report__printf(report, "(%u members)", named) };
	return end - first;
}

static void add_struct(const struct structs *structs, struct mt_table *table,
		       const struct layout *layout, bool has_programs)
{
	g_auto(GStrv) lines = g_strsplit(layout->text, "\n", -1);
	struct member whole = parse_line(structs->report, lines[0] ?: "");
	g_autoptr(GArray) members = parse_members(structs->report, lines + !!lines[0], whole.size);
	__u64 start = whole.offset % structs->line_size, shown_line = MT_UNKNOWN;
	const char *variable = whole.type && *whole.type ? whole.type : NULL;
	struct mt_table *details;

	mt_for_each(struct mt_row, row, layout->rows)
		charge(structs, members, row);
	mt_table__add_row(table);
	mt_put_text(table, "owner", NULL, layout->owner);
	mt_put_text(table, "program", has_programs ? "program" : NULL, layout->program);
	mt_put_text(table, "type", "type", whole.name);
	mt_put_text(table, "var", "variable", variable);
	mt_put_bytes(table, "size_bytes", "size", whole.size);
	mt_put_id(table, "line_offset", "offset in line", variable ? start : MT_UNKNOWN);
	mt_put_share(table, "share", "share", mt_share(layout->cost, structs->cost));
	details = mt_put_table(table, "members", "");
	for (unsigned int i = 0; i < members->len;) {
		struct member member = g_array_index(members, struct member, i);

		i += structs->for_people ? join_idle(structs->report, members, i, &member) : 1;
		put_member(structs, details, &member, start, &shown_line);
	}
}

static guint hash_layout(const void *layout)
{
	return g_direct_hash(((const struct layout *)layout)->text);
}

static gboolean layouts_equal(const void *a, const void *b)
{
	const struct layout *one = a, *other = b;

	return one->text == other->text && one->owner == other->owner &&
	       one->program == other->program;
}

static void free_layout(void *layout)
{
	g_ptr_array_unref(((struct layout *)layout)->rows);
	g_free(layout);
}

static int costliest_first(const void *a, const void *b)
{
	const struct layout *one = *(struct layout **)a, *other = *(struct layout **)b;

	return (one->cost < other->cost) - (one->cost > other->cost) ?:
		       strcmp(one->text, other->text)		     ?:
		       g_strcmp0(one->owner, other->owner)	     ?:
		       g_strcmp0(one->program, other->program);
}

static GPtrArray *rank_layouts(const struct structs *structs, const struct mt_tally *tally)
{
	g_autoptr(GHashTable) index = g_hash_table_new(hash_layout, layouts_equal);
	GPtrArray *layouts = g_ptr_array_new_with_free_func(free_layout);
	struct mt_report *report = structs->report;

	mt_for_each_row(row, tally) {
		const char *text = strchr(mt_row__text(row, MT_DIM_STRUCT) ?: "", '\n');
		struct layout like = { mt_report__keep(report, text ? text + 1 : NULL),
				       mt_report__keep(report, mt_row__text(row, MT_DIM_OWNER)),
				       mt_report__keep(report, mt_row__text(row, MT_DIM_PROGRAM)) };
		struct layout *layout = g_hash_table_lookup(index, &like);

		if (!text || !mt_row__is_access(row))
			continue;
		if (!layout) {
			like.rows = g_ptr_array_new();
			g_ptr_array_add(layouts, layout = g_memdup2(&like, sizeof(like)));
			g_hash_table_add(index, layout);
		}
		g_ptr_array_add(layout->rows, row);
		layout->cost += mt_ranking__row_cost(structs->all, row);
	}
	g_ptr_array_sort(layouts, costliest_first);
	return layouts;
}

void mt_report__add_structs(struct mt_report *report, const struct mt_request *request,
			    const struct mt_ranking *all, double cost)
{
	const struct mt_tally *tally = mt_profile__get(report->profile, &mt_struct_tally);
	struct structs structs = { report, all, cost,
				   request->line_size ?: report->profile->line_size,
				   request->for_people };
	unsigned int top = MIN(request->top ?: G_MAXUINT,
			       request->for_people ? STRUCTS_FOR_PEOPLE : MAX_STRUCTS);
	g_autoptr(GPtrArray) layouts = NULL;
	bool has_programs = false;
	struct mt_table *table;

	if (!tally || !mt_is_line_size(structs.line_size))
		return;
	layouts = rank_layouts(&structs, tally);
	table = mt_report__table(
		report, "structs",
		mt_report__printf(report,
				  "Structs by member, with shares of %s. Lines have %u bytes; a "
				  "struct that is no variable is taken to start one",
				  all->by_wait ? "the cycles waited" :
						 mt_measures__counted(report, all),
				  structs.line_size));
	mt_for_each(struct layout, layout, layouts)
		has_programs |= layout->program != ((struct layout *)layouts->pdata[0])->program;
	mt_for_each(struct layout, layout, layouts)
		if (mt_table__rows(table) < top &&
		    (!request->for_people || layout->cost >= LEAST_SHARE * cost))
			add_struct(&structs, table, layout, has_programs);
}
