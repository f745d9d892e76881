/* Whether this kernel and our privileges allow sampling. Every failure names its cause and fix. */
#pragma once

#include <sys/utsname.h>

#include "base/error.h"

/* Runs every check below in order, and stops at the first that fails. */
int kernel_check(bool allow_unsafe_kernel, unsigned int frequency, struct error *err);

/* Each returns 0 or -errno. On success too, @finding says what was found. */
int kernel_check_privileges(struct error *finding);
int kernel_check_lockdown(struct error *finding);
int kernel_check_btf(struct error *finding);
int kernel_check_symbols(struct error *finding); /* whether we may see the kernel's addresses */
int kernel_check_freezes(struct error *finding);
int kernel_check_rate(unsigned int frequency, struct error *finding);
/* These two try the system calls, and so need the privileges. */
int kernel_check_bpf(struct error *finding);
int kernel_check_perf_events(struct error *finding);

struct kernel_version {
	unsigned int major, minor, patch;
};

/*
 * The upstream version, from `uname -r`, `uname -v` and /proc/version_signature ("" if absent).
 * Debian and Ubuntu keep the third number of the first at 0.
 */
struct kernel_version kernel_upstream_version(const char *release, const char *build,
					      const char *signature);
struct utsname kernel_names(void); /* as `uname` prints them, whatever our personality */
struct kernel_version kernel_running_version(void);
bool kernel_can_freeze_on_user_reads(struct kernel_version version);
