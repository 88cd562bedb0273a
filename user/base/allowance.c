// SPDX-License-Identifier: GPL-2.0
#include "base/allowance.h"

static struct {
	bool (*is_spent)(void *context);
	void *context;
} allowance;

void mt_allowance__set(bool (*is_spent)(void *context), void *context)
{
	allowance.is_spent = is_spent;
	allowance.context = context;
}

bool mt_allowance__is_spent(void)
{
	return allowance.is_spent && allowance.is_spent(allowance.context);
}
