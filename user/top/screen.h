/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_SCREEN_H
#define MT_SCREEN_H

#include "top/top.h"

/* Draws on the terminal that mt_terminal__take() has set up, at whatever size it has. */
void mt_screen__draw(struct mt_top *top);

#endif
