#include "target/process.h"

#include <fcntl.h>
#include <stdio.h>

#include "arch/host.h"
#include "base/clock.h"
#include "target/mapping_list.h"
#include "target/read_guard.h"
#include "target/status.h"

/* Reading the mappings may take one part in this many of our time, for each process. */
#define REFRESH_COST_RATIO 200
#define MIN_REFRESH_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_SEARCHES_FOR_MOVED_CODE 64

struct process {
	const struct arch *arch;
	pid_t pid;
	char name[64];
	struct root *root;
	uint64_t seen_unix_ns;

	struct memory *memory; /* &live_memory, unless it came from process_new() */
	struct memory live_memory;
	/* /proc/PID/mem. Most children never need it, so it is opened on first use. */
	int memory_fd;
	bool memory_tried;
	bool wants_guard; /* likewise opened on first use */
	struct read_guard *guard;

	struct mapping_list mappings;
	uint64_t mappings_version;
	uint64_t next_refresh;
	unsigned int searches_for_moved_code;
};

/* A read at a bad address fails, but one from an address space that is gone gives end of file. */
static bool image_exists(int memory_fd)
{
	char byte;

	return memory_fd >= 0 && pread(memory_fd, &byte, 1, 0) != 0;
}

static FILE *open_maps(pid_t thread)
{
	int fd = proc_open(thread, "maps", O_RDONLY);
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");

	if (!maps)
		closep(&fd);
	return maps;
}

/* Fails unless the list is whole, and is that of the image behind @memory_fd. */
static bool read_mappings(pid_t thread, int memory_fd, struct mapping_list *out)
{
	FILE *maps = open_maps(thread);

	if (!maps)
		return false;
	mapping_list_read(out, maps);

	bool whole = !ferror(maps) && out->all.count && image_exists(memory_fd);

	fclose(maps);
	return whole;
}

static bool is_in_place(const struct mapping *known, const struct mapping_list *now)
{
	const struct mapping *found = mapping_list_find(now, known->start);

	return found && found->start == known->start && !known->inode == !found->inode;
}

/* The vDSO stays where it is for life, and an exec gives it another random address. */
static bool has_same_vdso(const struct mapping_list *known, const struct mapping_list *now)
{
	for (size_t i = 0; i < known->all.count; i++)
		if (!strcmp(known->all.items[i].path, "[vdso]"))
			return is_in_place(&known->all.items[i], now);
	return true;
}

/* Where addresses are not random, the program's own file, which is the lowest, must tell. */
static bool has_same_program(const struct mapping_list *known, const struct mapping_list *now)
{
	for (size_t i = 0; i < known->all.count; i++)
		if (known->all.items[i].inode)
			return is_in_place(&known->all.items[i], now);
	return true;
}

/* By now the pid may have moved on to a later image, which must not be taken for this one. */
static void open_memory_late(struct process *process)
{
	if (process->memory_tried)
		return;
	process->memory_tried = true;

	pid_t thread = process_live_thread(process->pid);
	cleanup(closep) int fd = proc_open(thread, "mem", O_RDONLY);
	cleanup(mapping_list_clear) struct mapping_list now = { 0 };

	if (fd >= 0 && read_mappings(thread, fd, &now) && has_same_vdso(&process->mappings, &now) &&
	    has_same_program(&process->mappings, &now))
		process->memory_fd = take_fd(fd);
}

static size_t read_live_memory(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct process *process = container_of(memory, struct process, live_memory);

	open_memory_late(process);
	if (process->memory_fd < 0 || address > INT64_MAX)
		return 0;
	if (process->wants_guard)
		process->guard = read_guard_new(process_live_thread(process->pid));
	process->wants_guard = false;
	if (process->guard)
		return read_guard_read(process->guard, process->memory_fd, address, out, size);

	ssize_t length = pread(process->memory_fd, out, size, address);

	return MAX(length, 0);
}

static void close_live_memory(struct memory *memory)
{
	closep(&container_of(memory, struct process, live_memory)->memory_fd);
}

/* Takes @root. */
static struct process *process_alloc(pid_t pid, const char *name, struct root *root)
{
	struct process *process = xnew(struct process);

	process->arch = host_arch();
	process->pid = pid;
	snprintf(process->name, sizeof(process->name), "%s", name);
	process->root = root;
	process->seen_unix_ns = clock_ns(CLOCK_REALTIME);
	process->live_memory = (struct memory){ read_live_memory, close_live_memory };
	process->memory = &process->live_memory;
	process->memory_fd = -1;
	return process;
}

static int open_image(struct process *process, struct error *err)
{
	pid_t pid = process->pid, thread = process_live_thread(pid);
	int fd = thread ? proc_open(thread, "mem", O_RDONLY) : -ESRCH;

	if (fd == -ENOENT || fd == -ESRCH)
		return error_set(err, -ESRCH, "process %d has exited", pid);
	if (fd == -EACCES || fd == -EPERM)
		return error_set(err, fd,
				 "no permission to read process %d: run jprof with sudo, or give "
				 "it CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
				 pid);
	if (fd < 0)
		return error_set(err, fd, "cannot read process %d: %m", pid);
	process->memory_fd = fd;
	process->root = root_of_process(thread);
	/* This fails if the process execs or exits just now, which its owner will hear of. */
	if (!read_mappings(thread, fd, &process->mappings))
		mapping_list_clear(&process->mappings);
	return 0;
}

int process_open(pid_t pid, struct process **out, struct error *err)
{
	struct process_status status;
	int rc = process_read_status(pid, &status);

	if (rc == -ESRCH)
		return error_set(err, rc, "no such process: %d; `jprof list` shows the JVMs", pid);
	if (rc < 0)
		return error_set(
			err, rc,
			"cannot read /proc/%d: %m; run jprof with sudo, or give it CAP_SYS_PTRACE",
			pid);
	if (status.tgid != pid)
		return error_set(err, -EINVAL, "%d is a thread of process %d: use -p %d", pid,
				 status.tgid, status.tgid);

	cleanup(process_freep) struct process *process = process_alloc(pid, status.name, NULL);

	process->memory_tried = true;
	rc = status.kernel_thread ? 0 : open_image(process, err);
	if (rc < 0)
		return rc;
	*out = take(process);
	return 0;
}

struct process *process_forked(const struct process *parent, pid_t pid)
{
	struct process *child = process_alloc(pid, parent->name, root_hold(parent->root));

	for (size_t i = 0; i < parent->mappings.all.count; i++)
		mapping_list_add(&child->mappings, &parent->mappings.all.items[i]);
	return child;
}

struct process *process_execed(const struct process *before, const char *name)
{
	/* A container's runtime changes its root between the fork and the exec. */
	struct root *root = root_of_process(before->pid);

	return process_alloc(before->pid, name, root ?: root_hold(before->root));
}

struct process *process_new(const struct arch *arch, pid_t pid, const char *name,
			    struct memory *memory, const char *root)
{
	struct process *process = process_alloc(pid, name, root_of_folder(root ? root : "/"));

	process->arch = arch;
	process->memory = memory;
	return process;
}

void process_free(struct process *process)
{
	if (!process)
		return;
	memory_free(process->memory);
	read_guard_free(process->guard);
	root_release(process->root);
	mapping_list_clear(&process->mappings);
	free(process);
}

pid_t process_pid(const struct process *process)
{
	return process->pid;
}

const char *process_name(const struct process *process)
{
	return process->name;
}

const struct arch *process_arch(const struct process *process)
{
	return process->arch;
}

struct memory *process_memory(const struct process *process)
{
	return process->memory;
}

void process_guard_reads(struct process *process)
{
	process->wants_guard = !process->guard;
}

bool process_is_guarded(const struct process *process)
{
	return process->wants_guard || process->guard;
}

bool process_is_live(const struct process *process)
{
	return process->memory == &process->live_memory;
}

struct root *process_root(const struct process *process)
{
	return process->root;
}

struct mapped_file process_mapped_file(const struct process *process, const struct mapping *mapping)
{
	struct mapped_file file = {
		.mapping = *mapping,
		.pid = process_is_live(process) ? process->pid : 0,
		.root = root_hold(process->root),
		.seen_unix_ns = process->seen_unix_ns,
	};

	file.mapping.path = xstrdup(mapping->path);
	return file;
}

bool process_would_replace(const struct process *process, const struct mapping *mapping)
{
	return mapping_list_would_replace(&process->mappings, mapping);
}

FILE *process_open_maps(const struct process *process)
{
	return process_is_live(process) && !read_guard_is_stuck(process->guard)
		       ? open_maps(process_live_thread(process->pid))
		       : NULL;
}

static bool read_present_mappings(struct process *process, struct mapping_list *out)
{
	if (!process_is_live(process) || read_guard_is_stuck(process->guard))
		return false;
	open_memory_late(process);
	/* After vfork and exec the old image lives on, but in the parent, with another vDSO. */
	return image_exists(process->memory_fd) &&
	       read_mappings(process_live_thread(process->pid), process->memory_fd, out) &&
	       has_same_vdso(&process->mappings, out);
}

/* Perf tells of no unmapping, so only /proc can say whether the file around it is still there. */
static bool add_if_moved_code(struct process *process, const struct mapping *anonymous)
{
	cleanup(mapping_list_clear) struct mapping_list now = { 0 };

	if (process->searches_for_moved_code == MAX_SEARCHES_FOR_MOVED_CODE)
		return false;
	process->searches_for_moved_code++;
	const struct mapping *found = read_present_mappings(process, &now)
					      ? mapping_list_find(&now, anonymous->start)
					      : NULL;

	if (!found || !found->is_copy)
		return false;
	mapping_list_add(&process->mappings, found);
	process->mappings_version++;
	return true;
}

void process_add_mapping(struct process *process, const struct mapping *mapping)
{
	if (!mapping_is_anonymous(mapping) || !process_would_replace(process, mapping) ||
	    !add_if_moved_code(process, mapping))
		process->mappings_version += mapping_list_add(&process->mappings, mapping);
}

bool process_runs_this_image(struct process *process)
{
	cleanup(mapping_list_clear) struct mapping_list now = { 0 };

	return read_present_mappings(process, &now);
}

void process_refresh_mappings(struct process *process)
{
	cleanup(mapping_list_clear) struct mapping_list now = { 0 };
	bool changed = false;

	if (!read_present_mappings(process, &now))
		return;
	vec_for_each(mapping, &process->mappings.all)
		changed |= !mapping_list_covers(&now, mapping);
	process->mappings_version += changed;

	struct mapping_list old = process->mappings;

	process->mappings = now;
	now = old;
}

static void add_missed_mappings(struct process *process)
{
	cleanup(mapping_list_clear) struct mapping_list now = { 0 };

	if (!read_present_mappings(process, &now))
		return;
	vec_for_each(mapping, &now.all) {
		if (!process_would_replace(process, mapping))
			process_add_mapping(process, mapping);
	}
}

void process_find_missed_mappings(struct process *process)
{
	if (monotonic_ns() < process->next_refresh)
		return;

	uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	/* Perf tells of no unmapping, so only a fresh list makes room. */
	if (process->mappings.all.count > MAPPING_LIST_MAX / 2 ||
	    process->mappings.text_bytes > MAPPING_LIST_MAX_TEXT / 2)
		process_refresh_mappings(process);
	else
		add_missed_mappings(process);

	uint64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;

	process->next_refresh =
		monotonic_ns() + MAX(cost * REFRESH_COST_RATIO, MIN_REFRESH_INTERVAL_NS);
}

uint64_t process_mappings_version(const struct process *process)
{
	return process->mappings_version;
}

const struct mapping *process_find_mapping(const struct process *process, uint64_t address)
{
	return mapping_list_find(&process->mappings, address);
}

const struct mapping *process_mappings(const struct process *process, size_t *count)
{
	*count = process->mappings.all.count;
	return process->mappings.all.items;
}
