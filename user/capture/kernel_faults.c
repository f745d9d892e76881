#include "capture/kernel_faults.h"

#include <bpf/btf.h>
#include <linux/perf_event.h>
#include <string.h>

#include "arch/host.h"
#include "base/small_file.h"
#include "capture/event_check.h"

#define OVERRIDE "or pass --allow-unsafe-kernel"

/* @fixes lists the first sound release of each stable series, and last that of the main line. */
static bool has_fix(struct kernel_version version, const struct kernel_version *fixes, size_t count)
{
	const struct kernel_version *main_line = &fixes[count - 1];

	for (size_t i = 0; i < count; i++) {
		if (version.major == fixes[i].major && version.minor == fixes[i].minor)
			return version.patch >= fixes[i].patch;
	}
	return version.major != main_line->major ? version.major > main_line->major
						 : version.minor > main_line->minor;
}

/* Before commit 81d99abe2bd8, a fault in an NMI could take the host's notice of a missing page. */
static bool panics_on_faults_in_nmis(const struct kernel_traits *kernel)
{
	static const struct kernel_version fixes[] = {
		{ 6, 1, 193 }, { 6, 12, 115 }, { 7, 2, 13 }, { 7, 3, 0 }
	};

	return kernel->has_async_page_faults && !has_fix(kernel->version, fixes, ARRAY_SIZE(fixes));
}

/* An NMI that came just as its CPU took the lock did not see that, and spun until the timeout. */
static bool stalls_on_rings_in_nmis(const struct kernel_traits *kernel)
{
	static const struct kernel_version fixes[] = { { 6, 17, 13 }, { 6, 18, 2 } };

	return kernel->ring_lock == RING_LOCK_RESILIENT &&
	       !has_fix(kernel->version, fixes, ARRAY_SIZE(fixes));
}

/* A hardware counter's samples are taken in an NMI. */
static bool is_hardware_counter(const struct event *event)
{
	return event->kind == EVENT_COUNTER && event->perf_type != PERF_TYPE_SOFTWARE;
}

/* The lock tracepoints also fire inside the lock of a BPF ring. */
static bool is_lock_tracepoint(const struct event *event)
{
	return event->kind == EVENT_TRACEPOINT &&
	       strncmp(event->name, "lock:", strlen("lock:")) == 0;
}

/* Every run writes to a ring where it may not sleep, if only to say that a process has ended. */
int kernel_faults_of_any_event(const struct kernel_traits *kernel, struct error *err)
{
	if (kernel->is_realtime && kernel->ring_lock == RING_LOCK_SPINLOCK)
		return error_set(err, -ENOTSUP,
				 "this real-time kernel can hang when BPF writes to a ring in an "
				 "interrupt: upgrade to 6.1.115, 6.12 or later, " OVERRIDE);
	return 0;
}

static int faults_of_event(const struct kernel_traits *kernel, const struct events *events,
			   const struct event *event, struct error *err)
{
	if (is_lock_tracepoint(event) && kernel->ring_lock != RING_LOCK_RESILIENT)
		return error_set(err, -ENOTSUP,
				 "%s can deadlock this kernel, as it fires inside BPF's own locks: "
				 "use -e offcpu, upgrade to 6.15 or later, " OVERRIDE,
				 event->name);
	if (is_hardware_counter(event) && panics_on_faults_in_nmis(kernel))
		return error_set(
			err, -ENOTSUP,
			"%s, like any hardware counter, can panic this kernel if KVM pages "
			"it: use -e cpu, boot with no-kvmapf, upgrade to 6.1.193, 6.12.115, "
			"7.2.13 or later, " OVERRIDE,
			event->name);
	/* The kernel itself keeps a counter's program from interrupting those of other events. */
	if (is_hardware_counter(event) && stalls_on_rings_in_nmis(kernel) &&
	    (events_use_waits(events) || events_use_probes(events)))
		return error_set(
			err, -ENOTSUP,
			"%s, like any hardware counter, can stall this kernel beside wall, "
			"offcpu, lock, alloc or a function: sample it in a run of its own, "
			"upgrade to 6.17.13, 6.18.2 or later, " OVERRIDE,
			event->name);
	return 0;
}

int kernel_faults_of_events(const struct kernel_traits *kernel, const struct events *events,
			    struct error *err)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < events->count; i++)
		rc = faults_of_event(kernel, events, &events->items[i], err);
	return rc;
}

static enum ring_lock ring_lock_in(const struct btf *btf)
{
	int id = btf__find_by_name_kind(btf, "bpf_ringbuf", BTF_KIND_STRUCT);
	const struct btf_type *ring = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; ring && i < btf_vlen(ring); i++) {
		const struct btf_type *member = btf__type_by_id(btf, btf_members(ring)[i].type);
		const char *type = btf__name_by_offset(btf, member->name_off);

		if (strcmp(type, "spinlock_t") == 0)
			return RING_LOCK_SPINLOCK;
		if (strcmp(type, "raw_spinlock_t") == 0)
			return RING_LOCK_RAW;
		if (strcmp(type, "rqspinlock_t") == 0)
			return RING_LOCK_RESILIENT;
	}
	return RING_LOCK_UNKNOWN;
}

static enum ring_lock read_ring_lock(void)
{
	struct btf *btf = btf__load_vmlinux_btf();
	enum ring_lock lock = btf ? ring_lock_in(btf) : RING_LOCK_UNKNOWN;

	btf__free(btf);
	return lock;
}

static bool file_has(const char *path, const char *word)
{
	char text[4 * KIB];

	small_file_read(path, text, sizeof(text));
	return strstr(text, word);
}

int kernel_check_any_event(struct error *err)
{
	if (!strstr(kernel_names().version, "PREEMPT_RT"))
		return 0;
	const struct kernel_traits kernel = { .ring_lock = read_ring_lock(), .is_realtime = true };

	return kernel_faults_of_any_event(&kernel, err);
}

int kernel_check_events(const struct events *events, struct error *err)
{
	bool at_risk = false;

	/* A counter that the machine lacks is reported as that, when it is opened. */
	for (size_t i = 0; i < events->count; i++) {
		const struct event *event = &events->items[i];

		at_risk |= is_lock_tracepoint(event) ||
			   (is_hardware_counter(event) && event_check_counter(event, err) == 0);
	}
	if (!at_risk)
		return 0;
	const struct kernel_traits kernel = {
		.version = kernel_running_version(),
		.ring_lock = read_ring_lock(),
		.has_async_page_faults =
			host_has_async_page_faults() && !file_has("/proc/cmdline", "no-kvmapf"),
	};

	return kernel_faults_of_events(&kernel, events, err);
}
