/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A wake-up costs more than the record that causes it. So a descriptor wakes us only while it
 * seldom does; once it is busy, a timer does so in its place.
 */
#ifndef MT_PACER_H
#define MT_PACER_H

#include "capture/module.h"

struct mt_pacer {
	const struct mt_capture *capture;
	int fd, timer_fd;
	bool is_busy;
	__u64 paid_ns; /* each wake-up uses up some time, which may run a little ahead */
	__u64 worked_ns;
};

/* For an @fd that is watched. Close it even after a failure. */
int mt_pacer__open(struct mt_pacer *pacer, const struct mt_capture *capture, int fd);
void mt_pacer__close(struct mt_pacer *pacer);
/* From each read(), which says if it found anything. Returns whether is_busy changed. */
bool mt_pacer__update(struct mt_pacer *pacer, bool had_work);

#endif
