/* SPDX-License-Identifier: GPL-2.0 */
/* A file or a pipe that can be read at any offset. A pipe's bytes wait in a temporary file. */
#ifndef MT_INPUT_H
#define MT_INPUT_H

#include <sys/types.h>
#include <glib.h>
#include <linux/types.h>

struct mt_input {
	char *name; /* for messages */
	int fd;
	int pipe;   /* what is still to be copied to fd, or -1 */
	__u64 size; /* so far, if there is a pipe */
	__u64 released;
	gboolean is_copy;
	gboolean is_in_directory; /* the path named a directory of perf's, and this is its header */
};

/* "-" is standard input. */
int mt_input__open(const char *path, struct mt_input **result);
void mt_input__free(struct mt_input *input);

typedef struct mt_input MtInput;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtInput, mt_input__free)

/* Returns how many bytes it read, fewer than @size only at the end, or a failure. */
ssize_t mt_input__read(struct mt_input *input, __u64 offset, void *bytes, size_t size);
/* Of its start, which tells one recording from another. Call it before any release. */
int mt_input__checksum(struct mt_input *input, __u64 *checksum);
/* Nothing before @offset will be read again. */
void mt_input__release(struct mt_input *input, __u64 offset);

#endif
