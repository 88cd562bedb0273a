// SPDX-License-Identifier: GPL-2.0
/*
 * Touches each kind of data for the first time, so that every page fault has a known variable, type
 * and field. Each case causes PAGES faults. With the path of a file to make, it also touches each
 * kind of mapping. With --spin, it only reads a table and walks a list, for the timer.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define PAGES 64
#define PAGE  65536 /* at least a page, on any machine */
#define APART __attribute__((noinline))

struct point {
	long x, y;
};

struct record {
	long id;
	struct point corner;
	union {
		long whole;
		double real;
	} value;
	char padding[PAGE - 32];
};

struct node {
	struct node *next;
	long key;
	long hits;
};

struct bag {
	long count;
	long items[];
};

struct holder {
	long unused;
	struct node *node;
};

struct record few[PAGES];
struct point many[PAGES * PAGE / sizeof(struct point)] __attribute__((aligned(PAGE)));

static void *fresh(int flags, int fd)
{
	void *memory = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		exit(1);
	return memory;
}

static char *anonymous(void)
{
	return fresh(MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

APART void touch_globals(void);
APART void touch_node(struct node *node);
APART void touch_through(struct holder *holder);
APART void touch_points(struct point *points, long count, long step);
APART void touch_bag(struct bag *bag, long index);
APART void touch_union(struct record *record);
APART void touch_untyped(void *memory);

void touch_globals(void)
{
	for (int i = 0; i < PAGES; i++) {
		*(volatile long *)&few[i].corner.y = 1;
		*(volatile long *)&many[i * (PAGE / sizeof(struct point))].y = 1;
	}
}

void touch_node(struct node *node)
{
	node->hits = 1; /* line of touch_node */
}

void touch_through(struct holder *holder)
{
	holder->node->key = 1;
}

void touch_points(struct point *points, long count, long step)
{
	for (long i = 0; i < count; i++)
		points[i * step].y = 1;
}

void touch_bag(struct bag *bag, long index)
{
	bag->items[index] = 1;
}

void touch_union(struct record *record)
{
	record->value.whole = 1;
}

void touch_untyped(void *memory)
{
	*(volatile char *)memory = 1;
}

static void touch_all(char *memory)
{
	for (int i = 0; i < PAGES; i++)
		touch_untyped(memory + i * PAGE);
}

static APART void *touch_stack(void *unused)
{
	touch_all(__builtin_alloca(PAGES * PAGE));
	return NULL;
}

static void touch_mappings(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	char *heap = sbrk(PAGES * PAGE + PAGE);
	pthread_attr_t attributes;
	pthread_t thread;

	if (ftruncate(fd, PAGES * PAGE))
		exit(1);
	touch_all(heap + PAGE);
	touch_all(fresh(MAP_SHARED, fd));
	touch_all(fresh(MAP_SHARED | MAP_ANONYMOUS, -1));
	touch_stack(NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 2 * PAGES * PAGE);
	pthread_create(&thread, &attributes, touch_stack, NULL);
	pthread_join(thread, NULL);
}

#define NODES (1 << 20)

APART struct node *walk(struct node *node);

struct node *walk(struct node *node)
{
	for (int i = 0; i < 100000; i++)
		node = node->next;
	return node;
}

static long spin(void)
{
	struct node *nodes = calloc(NODES, sizeof(*nodes)), *node = nodes;
	unsigned long at = 0;
	clock_t began;

	for (long i = 0; i < NODES; i++)
		nodes[i].next = &nodes[(i * 1664525 + 1013904223) % NODES];
	for (size_t i = 0; i < sizeof(many) / sizeof(*many); i++)
		many[i].y = (i * 1664525 + 1013904223) % (sizeof(many) / sizeof(*many));
	for (began = clock(); clock() - began < CLOCKS_PER_SEC / 2;)
		for (int i = 0; i < 100000; i++)
			at += many[(at + i) % (sizeof(many) / sizeof(*many))].y;
	for (began = clock(); clock() - began < CLOCKS_PER_SEC;)
		node = walk(node);
	return at + (node - nodes);
}

int main(int argc, char **argv)
{
	char *nodes = anonymous(), *held = anonymous(), *bag = anonymous(), *records = anonymous();
	volatile long pages = PAGES, step = PAGE / sizeof(struct point);

	if (argc > 1 && !strcmp(argv[1], "--spin"))
		return !spin();
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	touch_globals();
	touch_points((void *)anonymous(), pages, step);
	for (long i = 0; i < pages; i++) {
		touch_node((void *)(nodes + i * PAGE));
		touch_through(&(struct holder){ .node = (void *)(held + i * PAGE) });
		touch_bag((void *)bag, i * PAGE / sizeof(long));
		touch_union((void *)(records + i * PAGE));
	}
	touch_all(anonymous());
	if (argc > 1)
		touch_mappings(argv[1]);
	return 0;
}
