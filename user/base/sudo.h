/* The user who ran jprof through sudo. */
#pragma once

#include <stdlib.h>

#include "base/parse.h"

/* @variable is "SUDO_UID" or "SUDO_GID". Leaves *@id alone unless we are root and it holds one. */
static inline bool sudo_id(const char *variable, unsigned int *id)
{
	const char *text = getenv(variable);
	uint64_t number;

	if (geteuid() != 0 || !text || !parse_unsigned(text, 0, UINT32_MAX - 1, &number))
		return false;
	*id = (unsigned int)number;
	return true;
}

/* Whether @user is the one that we run as, or the one behind sudo. */
static inline bool is_our_user(uid_t user)
{
	uid_t behind_sudo = geteuid();

	sudo_id("SUDO_UID", &behind_sudo);
	return user == geteuid() || user == behind_sudo;
}
