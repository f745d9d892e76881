#include "capture/kernel_check.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/privileges.h"
#include "base/small_file.h"
#include "capture/kernel_faults.h"
#include "capture/perf_event.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define HOW_TO_ADD                                                       \
	"with docker's --cap-add, a pod's capabilities.add or a unit's " \
	"CapabilityBoundingSet"
/* They come first in /proc/kallsyms, and their addresses are small. */
#define MAX_PER_CPU_SYMBOLS 4096
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU

static bool has_capability(unsigned int capability)
{
	return privileges_held() & CAPABILITY(capability);
}

/* Debian and Ubuntu add levels above 2, at which CAP_PERFMON is not enough. */
static bool perf_needs_sys_admin(void)
{
	char level[16];

	small_file_read("/proc/sys/kernel/perf_event_paranoid", level, sizeof(level));
	return strtol(level, NULL, 10) > 2;
}

/* For a system call that fails although we hold its capabilities. */
static int refused(struct error *finding, int code, const char *call)
{
	struct stat namespace;

	if (stat("/proc/self/ns/user", &namespace) == 0 &&
	    namespace.st_ino != INITIAL_USER_NAMESPACE)
		return error_set(finding, code,
				 "the kernel refuses %s (%m) in a user namespace: run jprof on the "
				 "host, or in a container that is not rootless, with --userns=host",
				 call);
	if (prctl(PR_GET_SECCOMP) > 0)
		return error_set(
			finding, code,
			"the kernel refuses %s (%m) under a seccomp filter: let it allow bpf "
			"and perf_event_open, or use --security-opt seccomp=unconfined",
			call);
	return error_set(finding, code,
			 "the kernel refuses %s (%m): allow it in the SELinux or AppArmor policy, "
			 "which for a container is the SELinux type spc_t",
			 call);
}

int kernel_check_privileges(struct error *finding)
{
	if (has_capability(CAP_SYS_ADMIN))
		return error_set(finding, 0, "CAP_SYS_ADMIN");
	if (has_capability(CAP_BPF) && has_capability(CAP_PERFMON))
		return error_set(finding, 0, "CAP_BPF and CAP_PERFMON");
	if (geteuid() == 0)
		return error_set(finding, -EPERM,
				 "this root user lacks %s: add that " HOW_TO_ADD
				 "; on Docker 20.10, which knows neither, add CAP_SYS_ADMIN",
				 has_capability(CAP_BPF)       ? "CAP_PERFMON"
				 : has_capability(CAP_PERFMON) ? "CAP_BPF"
							       : "CAP_BPF and CAP_PERFMON");
	return error_set(finding, -EPERM,
			 "profiling needs root (or CAP_BPF and CAP_PERFMON): run jprof with sudo");
}

int kernel_check_lockdown(struct error *finding)
{
	char modes[128];

	small_file_read("/sys/kernel/security/lockdown", modes, sizeof(modes));
	if (strstr(modes, "[confidentiality]"))
		return error_set(finding, -EPERM,
				 "kernel lockdown (confidentiality) forbids BPF to read kernel "
				 "memory: boot with lockdown=integrity");
	return error_set(finding, 0, "%s",
			 strstr(modes, "[integrity]") ? "integrity, which allows profiling"
						      : "off");
}

int kernel_check_btf(struct error *finding)
{
	if (access(BTF_PATH, R_OK) < 0)
		return error_set(
			finding, -errno,
			"the kernel has no BTF (" BTF_PATH ": %m): boot one built with "
			"CONFIG_DEBUG_INFO_BTF=y, or in a container mount the host's /sys");
	return error_set(finding, 0, BTF_PATH);
}

int kernel_check_symbols(struct error *finding)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	bool is_shown = false;
	char line[1024];

	for (int i = 0;
	     symbols && !is_shown && i < MAX_PER_CPU_SYMBOLS && fgets(line, sizeof(line), symbols);
	     i++)
		is_shown = strtoull(line, NULL, 16) > INT64_MAX;
	if (symbols)
		fclose(symbols);
	if (!is_shown)
		return error_set(finding, -EPERM,
				 "hidden, so kernel frames have no names: it takes CAP_SYSLOG, and "
				 "'sysctl kernel.kptr_restrict=1'");
	return error_set(finding, 0, "/proc/kallsyms");
}

static struct kernel_version parse_version(const char *text)
{
	unsigned int parts[3] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char *end;

		parts[i] = strtoul(text, &end, 10);
		if (*end != '.')
			break;
		text = end + 1;
	}
	return (struct kernel_version){ parts[0], parts[1], parts[2] };
}

struct kernel_version kernel_upstream_version(const char *release, const char *build,
					      const char *signature)
{
	/* "#1 SMP Debian 6.1.76-1 (2024-02-01)", and "Ubuntu 6.2.0-39.40-generic 6.2.16". */
	const char *debian = strstr(build, "Debian ");
	const char *stated = debian ? strchr(debian, ' ') : strrchr(signature, ' ');
	struct kernel_version version = parse_version(release);

	if (stated && version.patch == 0) {
		struct kernel_version upstream = parse_version(stated + 1);

		if (upstream.major == version.major && upstream.minor == version.minor)
			return upstream;
	}
	return version;
}

/*
 * From 5.19 hardened usercopy takes a lock, which the interrupted code may hold. Commit
 * d319f344561d fixed that in 6.4, 6.3.10 and 6.1.36.
 */
bool kernel_can_freeze_on_user_reads(struct kernel_version version)
{
	if (version.major != 6)
		return version.major == 5 && version.minor >= 19;
	if (version.minor == 1)
		return version.patch < 36;
	if (version.minor == 3)
		return version.patch < 10;
	return version.minor < 4;
}

struct utsname kernel_names(void)
{
	struct utsname names = { 0 };
	char text[sizeof(names.release)];

	/* The files do not depend on the caller's personality, as uname(2) does. They may be
	 * hidden. */
	uname(&names);
	if (small_file_read("/proc/sys/kernel/osrelease", text, sizeof(text)) > 0)
		snprintf(names.release, sizeof(names.release), "%s", text);
	if (small_file_read("/proc/sys/kernel/version", text, sizeof(text)) > 0)
		snprintf(names.version, sizeof(names.version), "%s", text);
	return names;
}

struct kernel_version kernel_running_version(void)
{
	const struct utsname names = kernel_names();
	char signature[128];

	small_file_read("/proc/version_signature", signature, sizeof(signature));
	return kernel_upstream_version(names.release, names.version, signature);
}

int kernel_check_freezes(struct error *finding)
{
	struct kernel_version version = kernel_running_version();

	if (kernel_can_freeze_on_user_reads(version))
		return error_set(
			finding, -ENOTSUP,
			"Linux %u.%u.%u can freeze the machine when BPF reads user memory: "
			"upgrade to 6.1.36, 6.3.10, 6.4 or later, or pass "
			"--allow-unsafe-kernel if yours has commit d319f344561d",
			version.major, version.minor, version.patch);
	return kernel_check_any_event(finding)
		       ?: error_set(finding, 0,
				    "Linux %u.%u.%u is not known to freeze when sampled",
				    version.major, version.minor, version.patch);
}

int kernel_check_rate(unsigned int frequency, struct error *finding)
{
	char text[32];

	if (small_file_read("/proc/sys/kernel/perf_event_max_sample_rate", text, sizeof(text)) <= 0)
		return error_set(finding, 0, "the kernel states no limit");
	unsigned long limit = strtoul(text, NULL, 10);

	if (frequency > limit)
		return error_set(finding, -EINVAL,
				 "%u Hz is above the kernel's limit of %lu: lower -F, or run "
				 "'sysctl kernel.perf_event_max_sample_rate=%u'",
				 frequency, limit, frequency);
	return error_set(finding, 0, "up to %lu Hz", limit);
}

static int missing_feature(struct error *finding, const char *feature)
{
	return error_set(finding, -ENOTSUP, "this kernel's BPF lacks %s: boot Linux 5.15 or later",
			 feature);
}

int kernel_check_bpf(struct error *finding)
{
	static const struct {
		enum bpf_func_id id;
		const char *name;
	} helpers[] = {
		{ BPF_FUNC_probe_read_user, "bpf_probe_read_user" },
		{ BPF_FUNC_ringbuf_reserve, "ring buffers" },
		{ BPF_FUNC_get_current_task_btf, "bpf_get_current_task_btf" },
		{ BPF_FUNC_task_pt_regs, "bpf_task_pt_regs" },
	};
	/* libbpf's probes cannot tell a refusal from a missing feature, so ask once ourselves. */
	cleanup(closep) int map = bpf_map_create(BPF_MAP_TYPE_LRU_HASH, NULL, 4, 4, 1, NULL);

	if (map == -ENOSYS)
		return error_set(finding, map,
				 "the bpf system call is missing: boot a kernel with "
				 "CONFIG_BPF_SYSCALL=y, or run jprof outside this sandbox");
	if (map < 0)
		return refused(finding, map, "BPF");
	if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_PERF_EVENT, NULL) != 1)
		return error_set(finding, -ENOTSUP,
				 "the kernel does not load BPF programs for perf events: boot one "
				 "with CONFIG_BPF_EVENTS=y, and check the LSM policy");
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++) {
		if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, helpers[i].id, NULL) != 1)
			return missing_feature(finding, helpers[i].name);
	}
	return error_set(finding, 0, "perf event programs, ring buffers, user registers");
}

int kernel_check_perf_events(struct error *finding)
{
	struct perf_event_attr clock = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.disabled = true,
	};
	cleanup(closep) int fd = perf_event_open_cpu(&clock, sched_getcpu());

	if (fd >= 0)
		return error_set(finding, 0, "the CPU clock can be sampled");
	int rc = -errno;

	if (rc == -EACCES && !has_capability(CAP_SYS_ADMIN) && perf_needs_sys_admin())
		return error_set(finding, rc,
				 "the kernel refuses perf events (%m): run 'sysctl "
				 "kernel.perf_event_paranoid=2', or add CAP_SYS_ADMIN " HOW_TO_ADD);
	if (rc == -EACCES || rc == -EPERM)
		return refused(finding, rc, "perf events");
	return error_set(finding, rc,
			 "cannot open a perf event (%m): boot a kernel with CONFIG_PERF_EVENTS=y");
}

int kernel_check(bool allow_unsafe_kernel, unsigned int frequency, struct error *err)
{
	static int (*const checks[])(struct error *) = {
		kernel_check_privileges, kernel_check_lockdown,	   kernel_check_btf,
		kernel_check_bpf,	 kernel_check_perf_events,
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		int rc = checks[i](err);

		if (rc < 0)
			return rc;
	}
	int rc = allow_unsafe_kernel ? 0 : kernel_check_freezes(err);

	return rc < 0 ? rc : kernel_check_rate(frequency, err);
}
