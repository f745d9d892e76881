#include "native/kernel_symbols.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "native/bpf_sizes.h"
#include "native/demangle.h"
#include "native/kallsyms.h"
#include "native/pool.h"

#define MAX_CACHED_FRAMES 65536
/*
 * An unknown address may be in a new module or BPF program. Some never get a name, and a load
 * takes a tenth of a second, so the pause between loads doubles.
 */
#define FIRST_PAUSE_NS (NS_PER_SECOND / 2)
#define LONGEST_PAUSE_NS (600 * NS_PER_SECOND)

struct kernel_symbols {
	struct job job;
	atomic_uint holders; /* the owner, and a load that is under way */
	struct pool *pool;
	struct kallsyms *_Atomic fresh; /* loaded, but not yet in use */
	struct kallsyms *current;
	uint64_t last_load, next_load, pause;
	struct table frames, bpf_sizes; /* both by address */
};

static void load(struct job *job)
{
	struct kernel_symbols *symbols = container_of(job, struct kernel_symbols, job);

	kallsyms_free(atomic_exchange(&symbols->fresh, kallsyms_load()));
}

static void release(struct job *job)
{
	struct kernel_symbols *symbols = container_of(job, struct kernel_symbols, job);

	if (--symbols->holders)
		return;
	kallsyms_free(symbols->fresh);
	kallsyms_free(symbols->current);
	table_clear(&symbols->frames, NULL);
	table_clear(&symbols->bpf_sizes, NULL);
	free(symbols);
}

static void load_if_due(struct kernel_symbols *symbols)
{
	uint64_t now = monotonic_ns();

	if (symbols->holders > 1 || now < symbols->next_load)
		return;
	symbols->last_load = now;
	symbols->next_load = now + symbols->pause;
	symbols->pause = MIN(symbols->pause * 2, LONGEST_PAUSE_NS);
	symbols->holders++;
	pool_submit(symbols->pool, &symbols->job);
}

struct kernel_symbols *kernel_symbols_new(void)
{
	struct kernel_symbols *symbols = xnew(struct kernel_symbols);

	symbols->job = (struct job){ .run = load, .free = release };
	symbols->holders = 1;
	symbols->pool = pool_new();
	symbols->pause = FIRST_PAUSE_NS;
	load_if_due(symbols);
	return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	pool_free(symbols->pool);
	release(&symbols->job);
}

void kernel_symbols_measure_bpf(struct kernel_symbols *symbols)
{
	bpf_sizes_read(&symbols->bpf_sizes);
}

static void adopt_fresh_table(struct kernel_symbols *symbols)
{
	if (!symbols->fresh)
		return;
	kallsyms_free(symbols->current);
	symbols->current = atomic_exchange(&symbols->fresh, NULL);
	kernel_symbols_forget_frames(symbols);
	kernel_symbols_measure_bpf(symbols);
	if (kallsyms_empty(symbols->current)) {
		log_warning("the kernel hides its addresses, so its frames have no names: that "
			    "takes CAP_SYSLOG and a sysctl kernel.kptr_restrict below 2");
		symbols->next_load = UINT64_MAX;
	}
}

bool kernel_symbols_ready(struct kernel_symbols *symbols, uint64_t timeout_ns)
{
	if (!symbols->current && timeout_ns)
		pool_wait(symbols->pool, timeout_ns);
	adopt_fresh_table(symbols);
	return symbols->current;
}

/* A BPF program's address goes to another once it is unloaded. */
static bool may_be_stale(const struct kernel_symbols *symbols, const char *symbol)
{
	return text_starts_with(symbol, "bpf_prog_") &&
	       monotonic_ns() - symbols->last_load > LONGEST_PAUSE_NS;
}

static const char *find_name(const struct kernel_symbols *symbols, uint64_t address)
{
	uint64_t start;
	const char *name =
		symbols->current ? kallsyms_find(symbols->current, address, &start) : NULL;

	if (!name || !text_starts_with(name, "bpf_prog_"))
		return name;
	const struct table_slot *size = table_find(&symbols->bpf_sizes, start);

	/* The address may be in a neighbour that was loaded since. */
	if (!size)
		return "[bpf]";
	return address - start < size->value ? name : NULL;
}

frame_id kernel_symbols_frame(struct kernel_symbols *symbols, struct frames *frames,
			      uint64_t address, bool is_return_address)
{
	address -= is_return_address;
	adopt_fresh_table(symbols);

	const struct table_slot *cached = table_find(&symbols->frames, address);

	if (cached)
		return cached->value;

	const char *symbol = find_name(symbols, address);
	char name[512];

	demangle(symbol ? symbol : "[unknown]", name, sizeof(name));

	frame_id frame =
		frames_intern(frames, &(struct frame){ .name = frames_intern_string(frames, name),
						       .kind = FRAME_KERNEL });

	if (symbols->frames.count >= MAX_CACHED_FRAMES)
		kernel_symbols_forget_frames(symbols);
	if (symbol)
		table_insert(&symbols->frames, address)->value = frame;
	if (!symbol || may_be_stale(symbols, symbol))
		load_if_due(symbols);
	return frame;
}

void kernel_symbols_forget_frames(struct kernel_symbols *symbols)
{
	table_clear(&symbols->frames, NULL);
}
