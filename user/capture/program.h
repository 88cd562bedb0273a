/* SPDX-License-Identifier: GPL-2.0 */
/* Opens and loads the BPF object, and says in plain words why it cannot. */
#ifndef MT_PROGRAM_H
#define MT_PROGRAM_H

#include "capture/part.h"

/* Sets capture->skel, settings and program. */
int mt_program__open(struct mt_capture *capture);
int mt_program__load(struct mt_capture *capture);
void mt_program__close(struct mt_capture *capture);

#endif
