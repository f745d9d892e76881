#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/macros.h"

/* Returns a descriptor for @folder, which must be a cgroup v2. */
int cgroup_open(const char *folder, struct error *err);

/* Whether process @pid is in the cgroup v2 at @folder, or in one under it. */
bool cgroup_holds(const char *folder, pid_t pid);
