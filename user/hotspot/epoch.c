/* Mirrors HotSpot's code/codeCache.cpp, runtime/sweeper.cpp and services/classLoadingService.cpp.
 */
#include "hotspot/epoch.h"

#include "base/clock.h"
#include "hotspot/perf_data.h"

static bool has_sweeper(const struct jvm *jvm)
{
	return layout_has(jvm->layout.sweeper_mark);
}

void epoch_find_counters(struct jvm *jvm, struct jvm_reader *reader)
{
	__u64 *counter = jvm->offsets.epoch;
	uint64_t heap = jvm_word(reader, 0, jvm->layout.universe_heap);

	counter[EPOCH_SWEEPS] =
		counter[EPOCH_SWEEPS] ?: jvm_symbol(jvm, "_ZN14NMethodSweeper11_traversalsE");
	counter[EPOCH_CYCLES] = has_sweeper(jvm) ? 0 : jvm_symbol(jvm, "_ZN9CodeCache9_gc_epochE");
	counter[EPOCH_UNLOADED_CLASSES] = perf_data_find(reader, "java.cls.unloadedClasses");
	counter[EPOCH_REDEFINITIONS] = jvm_symbol(jvm, "_ZN11JvmtiExport19_redefinition_countE");
	jvm->redefined_flag =
		counter[EPOCH_REDEFINITIONS]
			?: jvm_symbol(jvm, "_ZN11JvmtiExport22_has_redefined_a_classE");

	bool fine = counter[EPOCH_CYCLES] || (has_sweeper(jvm) && counter[EPOCH_UNLOADED_CLASSES]);
	counter[EPOCH_COLLECTIONS] =
		heap + jvm->layout.total_collections + (fine ? FULL_COLLECTIONS_AFTER_TOTAL : 0);
	/* G1 unloads in its remark pause, which it counts apart from its collections. */
	if (!fine && !has_sweeper(jvm))
		counter[EPOCH_SWEEPS] = perf_data_find(reader, "sun.gc.collector.2.invocations");
}

/* Without the sweeper's counter, only code that was read before a sample can be proved. */
bool epoch_moves_with_time(const struct jvm *jvm)
{
	return has_sweeper(jvm) && !jvm->offsets.epoch[EPOCH_SWEEPS] && !jvm->halted;
}

static void stand_in_for_sweeps(const struct jvm *jvm, struct epoch *epoch, uint64_t time)
{
	if (epoch_moves_with_time(jvm))
		epoch->counter[EPOCH_SWEEPS] = time / NS_PER_MS;
}

struct epoch epoch_of_sample(const struct jvm *jvm, const struct record_jvm *stamp, uint64_t time)
{
	struct epoch epoch;

	memcpy(epoch.counter, stamp->epoch, sizeof(epoch.counter));
	stand_in_for_sweeps(jvm, &epoch, time);
	return epoch;
}

static bool read_counters(const struct jvm *jvm, unsigned int counters, struct epoch *epoch)
{
	for (int i = 0; i < RECORD_EPOCH_COUNTERS; i++) {
		uint64_t address = counters >> i & 1 ? jvm->offsets.epoch[i] : 0;

		if (address &&
		    !memory_read(jvm->memory, address, &epoch->counter[i], sizeof(uint32_t)))
			return false;
	}
	stand_in_for_sweeps(jvm, epoch, monotonic_ns());
	return true;
}

bool epoch_now(const struct jvm *jvm, struct epoch *out)
{
	*out = (struct epoch){ 0 };
	return read_counters(jvm, ~0U, out);
}

/* These are the counters that epoch_keeps_code() and epoch_keeps_methods() look at. */
bool epoch_refresh(const struct jvm *jvm, unsigned int uses, struct epoch *epoch)
{
	unsigned int counters = 1 << EPOCH_SWEEPS | 1 << EPOCH_CYCLES;

	if (!jvm->offsets.epoch[EPOCH_CYCLES])
		counters |= 1 << EPOCH_COLLECTIONS | 1 << EPOCH_UNLOADED_CLASSES;
	if (uses & EPOCH_FOR_METHODS)
		counters |= 1 << EPOCH_UNLOADED_CLASSES | 1 << EPOCH_REDEFINITIONS;
	return read_counters(jvm, counters, epoch);
}

/* Negative if @to is the earlier. Counters may wrap. */
static int32_t moved(const struct epoch *from, const struct epoch *to, enum epoch_counter counter)
{
	return (int32_t)(to->counter[counter] - from->counter[counter]);
}

bool epoch_is_before(const struct epoch *epoch, const struct epoch *other)
{
	bool is_before = false;

	for (int i = 0; i < RECORD_EPOCH_COUNTERS; i++)
		is_before |= moved(epoch, other, i) > 0;
	return is_before;
}

/* The counter is odd while a cycle marks, and nothing is freed before the cycle ends. */
static int32_t cycles_ended(const struct epoch *from, const struct epoch *to)
{
	const uint32_t first = 2;

	return (int32_t)(to->counter[EPOCH_CYCLES] / 2 -
			 MAX(from->counter[EPOCH_CYCLES], first) / 2);
}

static bool may_have_collected(const struct jvm *jvm, const struct epoch *from,
			       const struct epoch *to)
{
	if (jvm->offsets.epoch[EPOCH_CYCLES])
		return cycles_ended(from, to) > 0;
	return moved(from, to, EPOCH_COLLECTIONS) > 0 ||
	       moved(from, to, EPOCH_UNLOADED_CLASSES) > 0 ||
	       (!has_sweeper(jvm) && moved(from, to, EPOCH_SWEEPS) > 0);
}

bool epoch_keeps_code(const struct jvm *jvm, const struct epoch *sampled, const struct epoch *seen)
{
	/* The sweeper frees only code that two scans in a row have found on no stack. */
	int32_t harmless_sweeps = epoch_moves_with_time(jvm) ? -1 : 1;

	return moved(sampled, seen, EPOCH_SWEEPS) <= harmless_sweeps &&
	       !may_have_collected(jvm, sampled, seen);
}

static bool keeps_methods(struct jvm_reader *reader, const struct epoch *sampled,
			  const struct epoch *seen)
{
	const struct jvm *jvm = reader->jvm;

	if (moved(sampled, seen, EPOCH_UNLOADED_CLASSES) > 0 ||
	    moved(sampled, seen, EPOCH_REDEFINITIONS) > 0)
		return false;
	if (!may_have_collected(jvm, sampled, seen))
		return true;
	/* A collection that unloads no class frees only the old methods of redefined ones. */
	uint64_t redefined;
	size_t size = jvm->offsets.epoch[EPOCH_REDEFINITIONS] ? sizeof(uint32_t) : sizeof(bool);
	return jvm->offsets.epoch[EPOCH_UNLOADED_CLASSES] &&
	       memory_read_unsigned(&reader->memory, jvm->redefined_flag, size, &redefined) &&
	       !redefined;
}

bool epoch_keeps_methods(const struct jvm *jvm, const struct epoch *sampled,
			 const struct epoch *seen)
{
	return keeps_methods(JVM_READER(jvm), sampled, seen);
}

bool epoch_has_same_methods(struct jvm_reader *reader, const struct epoch *a, const struct epoch *b)
{
	return keeps_methods(reader, a, b) && keeps_methods(reader, b, a);
}

bool epoch_may_unload_twice(const struct epoch *first, const struct epoch *last)
{
	bool counts_classes = last->counter[EPOCH_UNLOADED_CLASSES] != 0;
	bool two_collections =
		cycles_ended(first, last) >= 2 || moved(first, last, EPOCH_COLLECTIONS) >= 2;

	return two_collections &&
	       (!counts_classes || moved(first, last, EPOCH_UNLOADED_CLASSES) >= 2);
}
