// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "terms.h"
#include "view/lines/verdict.h"

/* Two threads in one function of the C library: one at the start of a line, one at @offset. */
static struct mt_verdict judge(const char *function, unsigned int offset)
{
	g_autoptr(MtTally) tally = mt_tally__new(&(struct mt_tally_spec){
		.dims = MT_DIM(TID) | MT_DIM(BYTE) | MT_DIM(LOCK) | MT_DIM(DSO) | MT_DIM(SYM) });
	union mt_label labels[MT_NR_DIMS];

	labels[MT_DIM_LOCK].number = MT_LOCK_LOCKED;
	labels[MT_DIM_DSO] = mt_label__new("libc.so.6");
	labels[MT_DIM_SYM] = mt_label__new(function);
	for (unsigned int thread = 0; thread < 2; thread++) {
		labels[MT_DIM_TID].number = 1 + thread;
		labels[MT_DIM_BYTE].number = thread * offset;
		mt_tally__cell(tally, labels)->samples = 100;
	}
	mt_label__unref(labels[MT_DIM_DSO]);
	mt_label__unref(labels[MT_DIM_SYM]);
	return mt_verdict__of_snoops(tally->rows, true, true);
}

Test(verdict, neighbouring_locks_are_not_one_lock)
{
	cr_expect_eq(judge("pthread_spin_lock", 4).sharing, MT_SHARING_FALSE);
	cr_expect_eq(judge("__new_sem_post", 32).sharing, MT_SHARING_FALSE);
	cr_expect_eq(judge("pthread_mutex_lock", 40).sharing, MT_SHARING_FALSE);
	cr_expect_eq(judge("pthread_mutex_lock", 12).sharing, MT_SHARING_TRUE);
}
