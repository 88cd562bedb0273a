/* SPDX-License-Identifier: GPL-2.0 */
/* Borrowing the terminal, and giving it back however the process ends. */
#ifndef MT_TERMINAL_H
#define MT_TERMINAL_H

#include <stdbool.h>

/* Fails unless stdin and stdout are a terminal that can show a full screen. */
int mt_terminal__check(void);
/* After the caller's own signal handlers are set. Messages wait until it is given back. */
int mt_terminal__take(void);
void mt_terminal__give_back(void);

/* Whether a key was waiting. With *@is_special it is one of ncurses' KEY_*. */
bool mt_terminal__key(unsigned int *key, bool *is_special);
bool mt_terminal__is_gone(void);

#endif
