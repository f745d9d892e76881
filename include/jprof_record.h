/*
 * What the BPF programs and user space tell each other. Both sides come from one build, so these
 * layouts are never stored and carry no version.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define RECORD_COMM_SIZE 16
#define RECORD_NAME_SIZE 512
#define RECORD_VIRTUAL_NAME_SIZE 128
#define RECORD_BLOCK_SIZE 4096 /* the unit of copying; no kernel has smaller pages */
#define RECORD_REGISTER_COUNT 33 /* room for any CPU's; only its own are written */
#define RECORD_KERNEL_DEPTH 127
#define RECORD_MAX_COPY (1024 * 1024) /* in one record */
#define RECORD_MAX_CHUNKS 16
/* The first chunk may be empty, and the link after the last one is read too. */
#define RECORD_MAX_CHUNK_LINKS (RECORD_MAX_CHUNKS + 2)
/* The return address and frame pointer of the last Java frame lie under its SP. */
#define RECORD_ANCHOR_LINK 16
#define RECORD_EPOCH_COUNTERS 5
#define MAX_EVENTS 8

enum record_type {
	RECORD_SAMPLE,
	RECORD_CHUNK,
	RECORD_FORK,
	RECORD_EXEC,
	RECORD_EXIT,
	RECORD_WAIT_END,
	RECORD_THREAD_CLOCK,
	RECORD_THREAD_END,
	RECORD_STACK_PART,
	RECORD_PAUSE,
};

/* What took a sample. The first two may each feed several of the run's events. */
enum record_source {
	SOURCE_CLOCK,
	SOURCE_WAIT,
	SOURCE_FIRST_EVENT, /* plus the event's index */
	SOURCE_COUNT = SOURCE_FIRST_EVENT + MAX_EVENTS,
};

enum record_flag {
	RECORD_NO_USER_MODE = 1, /* a kernel thread, or a task that has left its address space */
	RECORD_STACK_CUT = 2, /* the stack goes on past the copy limit */
	RECORD_IN_EXEC = 4, /* the registers may belong to the image before */
	RECORD_CHUNKS_WHOLE = 8, /* set in user space: no frozen frame is missing */
	RECORD_NEW_THREAD = 64, /* it may still have the kernel name of the thread that made it */
	RECORD_FOREIGN_STACK = 256, /* SP is not on the thread's own stack, so its top is unknown */
	RECORD_SKIDDED = 1024, /* set in user space: the clock interrupted user mode */
	RECORD_UNMOUNTED = 2048, /* set in user space: a virtual thread that has only its chunks */
	RECORD_PREEMPTED = 4096, /* with that: the JVM unmounted it, and not Continuation.yield() */
	RECORD_LISTED = 16384, /* set in user space: read from outside, during a wait */
};

/* Every record starts with this. Ids are those of jprof's pid namespace. */
struct record_header {
	__u32 type;
	__u32 cpu;
	__u64 time; /* monotonic */
	__u32 pid;
	__u32 tid;
};

/* The state of a JVM that is true only at the sample's instant. */
struct record_jvm {
	__u64 thread; /* JavaThread* */
	__u64 anchor_sp, anchor_pc, anchor_fp; /* its last Java frame, while it runs other code */
	__u64 deoptimizing; /* non-zero while its frames are being rebuilt */
	__u64 continuation_entry;
	__u32 epoch[RECORD_EPOCH_COUNTERS]; /* they change before code or classes are freed */
	__u32 awaited_state; /* its JavaThreadState if a safepoint is waiting for it; else 0 */
	__u64 awaited_since; /* if so, on the JVM's monotonic clock; 0 if unknown */
};

/* The String that is a Java thread's name, and what else its Thread object tells. */
struct record_name {
	__u8 was_sought; /* the process was known as a JVM */
	__u8 is_found;
	__u8 is_doubtful; /* a collector may have moved it, so the bytes may be of another String */
	__u8 is_wide; /* UTF-16, not Latin-1 */
	__u32 status; /* Thread.threadStatus, if the offsets tell where that is */
	__u32 size; /* in bytes, of which @bytes may hold only the first */
	__u64 object; /* the Thread, if BPF read it; else 0 */
	__u64 string; /* its address, if user space read it; else 0 */
	__u8 bytes[RECORD_NAME_SIZE];
};

/* The virtual thread that is mounted on a carrier. */
struct record_virtual_thread {
	__s64 id; /* 0 if there is none, or it could not be read; then the rest means nothing */
	__u32 name_size; /* in bytes, of which @name may hold only the first */
	__u8 has_name; /* it could be read; it may be empty */
	__u8 is_wide; /* UTF-16, not Latin-1 */
	__u8 unused[2];
	__u64 object; /* where BPF found it */
	__u8 name[RECORD_VIRTUAL_NAME_SIZE];
};

enum text_coding {
	CODING_LATIN1,
	CODING_UTF16,
	CODING_UTF8,
	CODING_BINARY, /* of an id */
};

/* Describes the bytes that follow it, which may be only the first of @size. */
struct record_text {
	__u32 size;
	__u32 coding; /* enum text_coding */
};

#define RECORD_TEXT(room)                \
	struct {                         \
		struct record_text text; \
		__u8 bytes[room];        \
	}

enum request_state {
	REQUEST_NONE,
	REQUEST_FOUND,
	REQUEST_UNKNOWN, /* it may have had one, but that could not be read for sure */
	REQUEST_HIDDEN, /* the same, for as long as a collector's pause lasts */
};

/* The request that a thread works for. Unless that is found, only @state is set. */
struct record_request {
	__u8 state; /* enum request_state */
	__u8 is_local_root; /* @span is that, and not the current span */
	__u8 serves_http;
	__u8 has_route; /* @name is that, and not the root span's name */
	__u8 route_may_change; /* a filter or a servlet gave it, and no controller yet */
	__u8 unused[3];
	/* Where BPF found the SDK's context. It holds while the heap has @stamp; 0: never. */
	struct record_context {
		__u64 reference, stamp, copy;
	} context;
	RECORD_TEXT(64) trace;
	RECORD_TEXT(32) span;
	RECORD_TEXT(32) method;
	RECORD_TEXT(256) name;
};

/* One wait: the time from leaving the CPU to getting it back. */
struct record_wait {
	__u64 since; /* also tells apart the waits of one thread */
	__u64 woken; /* runnable from then on; 0: asleep throughout */
	__u64 until;
	__u64 throttled; /* how long its cgroup was, after @woken */
};

enum lock_kind {
	LOCK_NONE,
	LOCK_MONITOR,
	LOCK_PARKED, /* on a blocker, which need not be a lock */
};

/* An object that did not fit in its thread's TLAB. */
struct record_allocation {
	__u64 object;
	__u64 size;
	__u64 tlab_size; /* of the TLAB that it begins; 0 if it lies outside one */
	__u64 room; /* what the first object left of the TLAB before; 0 if we did not see that */
	/*
	 * If the thread has given up that TLAB: all that it has allocated, and how much of that no
	 * uprobe has reported. Else 0.
	 */
	__u64 allocated, unseen_bytes;
	__u64 amount; /* the bytes that it was thinned by */
	__u32 collections;
	__u32 unused;
};

/* What a wait or an allocation adds to a sample. */
struct record_detail {
	union {
		struct record_wait wait;
		struct record_allocation allocation;
	};
	__u64 klass; /* of the lock or the new object; 0 if unknown */
	__u32 lock; /* enum lock_kind */
	__u32 is_sequel; /* the wait began in the pause that hid the request of the one before */
};

/* Describes the bytes that follow it, at the end of a record. */
struct record_memory {
	__u64 address;
	__u32 length;
	__u32 has_holes;
	__u8 holes[RECORD_MAX_COPY / RECORD_BLOCK_SIZE + 8]; /* set only with @has_holes */
};

struct record_sample {
	struct record_header header;
	__u64 process_start; /* tells apart the processes that have had this pid */
	__u64 weight;
	__u32 event; /* enum record_source */
	__u32 flags;
	char comm[RECORD_COMM_SIZE];
	__u64 registers[RECORD_REGISTER_COUNT]; /* in DWARF order */
	__u64 thread_pointer;
	struct record_jvm jvm;
	struct record_detail detail;
	struct record_name name;
	struct record_virtual_thread virtual_thread;
	struct record_request request;
	/* So many bytes came just before, from this CPU, as RECORD_STACK_PARTs. */
	__u64 rest_length;
	/* So many RECORD_CHUNKs came just before, from this CPU; -1 if there may be others. */
	__s32 chunk_count;
	__s32 kernel_size; /* bytes, or an error */
	__u64 kernel_stack[RECORD_KERNEL_DEPTH];
	struct record_memory stack;
};

/* A heap object that holds frozen frames of a virtual thread, or a part of a stack. */
struct record_chunk {
	struct record_header header;
	struct record_memory memory;
};

struct record_lifetime {
	struct record_header header;
	__u32 child; /* of a fork */
	__u32 unused;
};

/* Ends a wait whose stack user space has already. */
struct record_wait_end {
	struct record_header header;
	struct record_wait wait;
};

/* Gives all that a Java thread has allocated. */
struct record_thread_end {
	struct record_header header;
	__u64 thread; /* JavaThread* */
	__u64 allocated;
};

#define RECORD_COLLECTORS 3
#define RECORD_COLLECTOR_FIELDS 4
#define RECORD_CAUSE_SIZE 48
#define MAX_WATCHED_JVMS 1024

/* A collector's performance counters. Times are nanoseconds, and count from the JVM's start. */
struct record_collector {
	__u64 invocations; /* moves as a pause begins */
	__u64 time; /* moves as it ends */
	__u64 entered, exited; /* the latest times */
};

static inline __u64 collector_ended_pauses(const struct record_collector *collector)
{
	return collector->invocations -
	       (collector->invocations && collector->entered > collector->exited);
}

struct record_collectors {
	__u64 is_collecting;
	struct record_collector each[RECORD_COLLECTORS];
};

/* The JVM has written the byte that is set during a collection pause. */
struct record_pause {
	struct record_header header; /* without a tid */
	__u64 hit; /* of its watchpoint, from 1; a gap shows that a record was lost */
	struct record_collectors collectors;
	char cause[RECORD_CAUSE_SIZE];
};

/* The addresses of a struct record_pause's parts in one JVM; 0 means absent. */
struct pause_places {
	__u64 collecting, cause;
	__u64 collectors[RECORD_COLLECTORS][RECORD_COLLECTOR_FIELDS];
};

/* The kernel's account of a thread, when it is listed or as it ends. */
struct record_thread_clock {
	struct record_header header; /* without a tid */
	__u64 born;
	__u64 ran; /* its CPU time */
	__u32 host_tid;
	__u32 has_user_mode;
};

/* What the task iterator tells of a thread. Only the used part of its kernel stack is there. */
struct record_thread {
	__u32 pid, tid;
	__u32 host_tid;
	__u32 flags; /* enum record_flag */
	__u32 state; /* the kernel's: 0 runnable, 1 S, 2 D, 4 T, 8 t, and further bits */
	__u32 on_cpu; /* if so, its registers and kernel stack mean nothing */
	__u64 switches;
	__u64 process_start;
	char comm[RECORD_COMM_SIZE];
	__u64 registers[RECORD_REGISTER_COUNT];
	__u64 thread_pointer;
	__u64 stack_address, stack_length;
	__u64 own_stack_top, stack_limit; /* for a thread that is on a foreign stack */
	struct record_wait wait; /* so far, if waits are watched */
	__u32 is_known; /* an earlier listing saw the same wait */
	__u32 kernel_depth;
	__u64 kernel_stack[RECORD_KERNEL_DEPTH];
};

/* The value of the map of watched threads, whose key is the host's tid. */
struct thread_wait {
	__u64 since; /* 0 while it runs */
	__u64 woken;
	__u64 queue, queue_throttled; /* its cfs_rq when it became runnable, and that one's total */
	__s64 countdown;
	__u32 listed_in; /* the number of the first listing that saw this wait; 0: none */
	__u32 is_known; /* a later listing saw it too, so user space has its stack */
	__u32 hidden_at; /* the low bits of when it last woke to a hidden request, until it waits;
			    or 0 */
	__u32 is_sequel; /* see struct record_detail */
};

/* A thread that wakes in a pause stops again at once. In this time no other pause can begin. */
#define MAX_RUN_BEFORE_SEQUEL_NS 200000

/* How far one source is thinned. */
struct thinning {
	__u64 batch_start;
	__u32 sent;
	__u32 level; /* the period is doubled so many times */
	__u32 highest_level;
	__u32 unused;
};

/*
 * User space asks a thread for a sample by putting its key in its slot of an array. That takes no
 * system call, so it can reach a thread that is about to wake.
 */
#define ASKED_SLOT_BITS 14
#define ASKED_SLOTS (1 << ASKED_SLOT_BITS)
#define ASKED_SLOT(key) ((__u64)(key)*0x9e3779b97f4a7c15ULL >> (64 - ASKED_SLOT_BITS))

#define THINNING_BATCH 64
#define MAX_PERIOD 1000000000

/* The cookie of an attachment: the source, and for a uprobe where its hits are counted. */
#define COOKIE_SOURCE_MASK 0xff
#define COOKIE_HAS_SECOND 0x100 /* of a tracepoint: a second program takes its skipped hits */
#define COOKIE_SLOT_SHIFT 8
#define MAX_PROBE_SLOTS 1024

/* Which function of the JVM a uprobe is on. The cookie of its attachment holds this. */
enum allocation_hook {
	HOOK_NEW_TLAB,
	HOOK_OUTSIDE_TLAB,
	HOOK_THREAD_END,
	HOOK_LACKS_OBJECT = 4, /* added to the first two where the sizes follow the class */
};

#define COOKIE_HOOK_SHIFT 40

/* How a JVM's references lead to objects. */
struct jvm_references {
	__u64 oop_base;
	__u64 bad_colors; /* ZGC: the address of the mask of references that are out of date */
	__u32 oop_size; /* 4 if compressed, 8 if not */
	__u32 oop_shift;
	__u32 shifted_by_color; /* generational ZGC: a reference's low bits give its shift */
	__u32 forwards_in_marks; /* Shenandoah: an old copy is out of date, and its mark leads on */
};

/* Where a virtual thread's frozen frames are. */
struct jvm_chunk_offsets {
	__u32 entry_continuation; /* in a ContinuationEntry; 0 if chunks cannot be followed */
	__u32 continuation_tail; /* in a Continuation */
	__u32 chunk_parent, chunk_sp, chunk_bottom, chunk_stack; /* in a StackChunk */
	__u32 chunk_arguments; /* if present, words to take off @chunk_bottom */
};

/* How to get from a JavaThread to the class of the object that it waits for. */
struct jvm_lock_offsets {
	__u64 class_base;
	__u32 class_offset, class_size; /* the bytes of an object's header that hold its class */
	__u32 class_drop, class_shift; /* low bits to drop, and then to add */
	__u32 pending_monitor, thread_object; /* in a JavaThread; 0 if locks cannot be followed */
	__u32 monitor_object;
	__u32 uses_handles; /* those two fields point to a reference, rather than being one */
	__u32 park_blocker; /* in a Thread */
	__u32 unused;
};

/* Both low bits are set in the mark of an object's old copy. The rest is the new address. */
#define MARK_MOVED 3

/* How to get from a JavaThread to its name. */
struct jvm_name_offsets {
	__u64 string_class; /* 0 if names cannot be followed */
	__u64 collecting; /* the address of a byte that is set during a collector's pause */
	__u32 thread_object; /* in a JavaThread */
	__u32 name; /* in a Thread */
	__u32 java_thread; /* in a Thread; only under ZGC, and with @current_object */
	__u32 current_object; /* in a JavaThread: what Thread.currentThread() returns */
	__u32 value, coder; /* in a String */
	__u32 array_length, array_data;
	__u32 holder, status; /* for dumps alone: in a Thread, and in its holder if it has one */
};

/* How to get from a JavaThread to the virtual thread that it carries. */
struct jvm_virtual_offsets {
	__u64 klass; /* VirtualThread; 0 if they cannot be read */
	__u64 bytes_class; /* byte[] */
	__u32 current_object; /* in a JavaThread */
	__u32 id, java_thread; /* in a Thread */
	__u32 carrier; /* in a VirtualThread */
	/* Before JDK 24, a thread makes its carrier the current one as it schedules work. */
	__u32 task; /* in a Continuation */
	__u32 task_thread; /* in that: its first field */
};

/* Where ZGC notes the objects that it has moved. All zeroes if that is not known. */
struct jvm_zgc_offsets {
	__u64 maps[2]; /* for each enum zgc_generation, of the pages that it has emptied */
	__u64 above_offsets; /* an address's lowest bit that is no part of a place in the heap */
	__u64 forwarding_size; /* of each page's record, before its entries */
};

/* Where a JVM counts what it allocates. */
struct jvm_allocation_offsets {
	__u64 collections; /* the address of their count */
	__u32 retired_bytes; /* in a JavaThread: all that it has allocated but for its TLAB */
	__u32 tlab_start; /* in a JavaThread */
};

/* A bit for each JavaThreadState in which a thread holds up a safepoint, with its transition. */
#define THREAD_STATES_IN_VM (3 << 6)
#define THREAD_STATES_IN_JAVA (3 << 8)

/* How to tell that a safepoint is waiting for a thread. */
struct jvm_safepoint_offsets {
	__u64 waiting; /* the address of a number that is odd then; 0 if that cannot be told */
	__u64 began, began_origin; /* the address of the time at which it began, and what to add */
	__u32 thread_state; /* in a JavaThread */
	__u32 awaited_states;
};

static inline int is_awaited_state(const struct jvm_safepoint_offsets *offsets, __u32 state)
{
	return state < 32 && offsets->awaited_states >> state & 1;
}

/* Where to find a struct record_jvm in one process. BPF knows no JDK version; 0 means absent. */
struct jvm_offsets {
	__u64 epoch[RECORD_EPOCH_COUNTERS]; /* addresses */
	__s32 thread_slot; /* from the thread pointer to the JavaThread* */
	__u32 anchor; /* this and the rest: offsets in a JavaThread */
	__u32 deoptimizing;
	__u32 continuation_entry;
	struct jvm_references references;
	struct jvm_lock_offsets locks;
	struct jvm_name_offsets names;
	struct jvm_allocation_offsets allocations;
	struct jvm_chunk_offsets chunks;
	__u32 java_mark; /* the offset of JavaThread::_terminated */
	struct jvm_virtual_offsets virtual_threads;
	struct jvm_zgc_offsets zgc;
	struct jvm_safepoint_offsets safepoints;
};

/* Whether this is a value of JavaThread::_terminated. A collector's Thread has no such field. */
static inline int is_java_thread_mark(__u32 terminated)
{
	const __u32 dead = 0xdead, stages_before = 3;

	return terminated < dead && terminated >= dead - stages_before;
}

enum scope {
	SCOPE_LISTED, /* the processes in the map */
	SCOPE_DESCENDANTS, /* those, and the ones that they fork */
	SCOPE_CGROUP,
	SCOPE_ALL,
};

enum process_sampling {
	PROCESS_SAMPLED,
	PROCESS_SAMPLED_AFTER_EXEC,
	PROCESS_LEFT_OUT, /* until it execs */
};

/* The value of the map of processes, whose key is the pid. */
struct process_config {
	__u64 born_by; /* a process that started later only has the same pid */
	__u32 sampling; /* enum process_sampling */
	__u16 is_jvm;
	__u16 is_traced; /* it is in the map of traced processes */
	struct jvm_offsets jvm;
};

/* Per CPU. Every sample that is taken is either put in a ring or lost. */
struct capture_counters {
	__u64 taken;
	__u64 lost;
	__u64 unwatched; /* switches of threads for which the map had no room */
};

#define CPUS_PER_RING 16
#define MAX_RINGS 64
#define RING_BYTES (8 * 1024 * 1024) /* unless the limit on stacks is raised */
