#pragma once

#include <sys/types.h>

#include "base/macros.h"

/* Whether process @pid is in the cgroup v2 at @folder, or in one under it. */
bool cgroup_holds(const char *folder, pid_t pid);
