#include "hotspot/methods.h"

#include <assert.h>

#include "base/alloc.h"
#include "base/table.h"

#define MAX_METHODS 100000
#define MAX_LINES (4 * MIB)

struct entry {
	struct method *method;
	struct epoch first_seen; /* the epoch just after it was first read */
	struct epoch last_seen; /* likewise, for the latest read */
	struct epoch proved; /* that of the latest sample which it was proved for */
	bool is_proved;
	/* Most methods are met at one place, again and again. */
	int32_t last_bci;
	enum frame_kind last_kind;
	frame_id last_frame;
	struct table frames; /* of other places */
};

struct methods {
	const struct jvm *jvm;
	struct frames *frames;
	struct table entries; /* by address */
	size_t lines; /* read into them */
	struct entry *found;
	uint64_t misses;
};

static void entry_free(void *pointer)
{
	struct entry *entry = pointer;

	if (!entry)
		return;
	table_clear(&entry->frames, NULL);
	free(entry->method);
	free(entry);
}

struct methods *methods_new(const struct jvm *jvm, struct frames *frames)
{
	struct methods *methods = xnew(struct methods);

	*methods = (struct methods){ .jvm = jvm, .frames = frames };
	return methods;
}

void methods_free(struct methods *methods)
{
	if (methods)
		table_clear(&methods->entries, entry_free);
	free(methods);
}

/* The class data sharing archive is mapped once, and nothing else ever takes its place. */
static bool is_archived(const struct jvm *jvm, uint64_t address)
{
	return address >= jvm_pointer(jvm, 0, jvm->layout.shared_base) &&
	       address < jvm_pointer(jvm, 0, jvm->layout.shared_top);
}

/*
 * A method that is the same before and after a sample was there during it, unless its class was
 * unloaded and loaded again at the same place, with another one there in between.
 */
static bool was_there_throughout(const struct methods *methods, const struct entry *entry,
				 const struct epoch *when, const struct epoch *now)
{
	const struct jvm *jvm = methods->jvm;
	uint64_t thread_class = jvm_pointer(jvm, 0, jvm->layout.thread_class);
	uint64_t boot_loader = jvm_pointer(jvm, thread_class, jvm->layout.class_loader_data);

	return epoch_keeps_methods(jvm, when, &entry->first_seen) &&
	       (entry->method->loader == boot_loader ||
		!epoch_may_unload_twice(&entry->last_seen, now));
}

static struct entry *replace(struct methods *methods, uint64_t address, struct method *method,
			     const struct epoch *now)
{
	if (methods->entries.count >= MAX_METHODS || methods->lines >= MAX_LINES) {
		table_clear(&methods->entries, entry_free);
		methods->lines = 0;
	}
	methods->lines += method->line_count;

	struct table_slot *slot = table_insert(&methods->entries, address);
	struct entry *entry = xnew(struct entry);
	entry_free(slot->pointer);
	*entry = (struct entry){ .method = method, .first_seen = *now, .last_seen = *now };
	return slot->pointer = entry;
}

static int read_again(struct methods *methods, uint64_t address, const struct epoch *when)
{
	const struct jvm *jvm = methods->jvm;
	cleanup(freep) struct method *method = method_read(jvm, methods->frames, address);
	struct entry *entry = table_get(&methods->entries, address);
	struct epoch now;

	methods->misses++;
	if (!epoch_now(jvm, &now))
		return -ESTALE;
	bool kept = epoch_keeps_methods(jvm, when, &now);
	if (!method)
		return kept ? -EINVAL : -ESTALE;
	if (entry && method_equal(entry->method, method)) {
		kept = kept || was_there_throughout(methods, entry, when, &now);
		if (!kept && epoch_may_unload_twice(&entry->last_seen, &now))
			entry->first_seen = now;
		entry->last_seen = now;
	} else {
		entry = replace(methods, address, take(method), &now);
	}
	if (!kept && !is_archived(jvm, address))
		return -ESTALE;
	entry->proved = *when;
	entry->is_proved = true;
	methods->found = entry;
	return 0;
}

int methods_find(struct methods *methods, uint64_t address, const struct epoch *when,
		 const struct method **out)
{
	struct entry *entry = methods->found = table_get(&methods->entries, address);

	if (!entry || !entry->is_proved || !epoch_equal(&entry->proved, when)) {
		int rc = address ? read_again(methods, address, when) : -EINVAL;

		if (rc < 0)
			return rc;
	}
	*out = methods->found->method;
	return 0;
}

frame_id methods_frame(struct methods *methods, const struct method *method, int32_t bci,
		       enum frame_kind kind)
{
	struct entry *entry = methods->found;

	assert(entry->method == method);
	if (entry->last_frame && entry->last_bci == bci && entry->last_kind == kind)
		return entry->last_frame;

	/* Compiled frames are cached by PC, so only interpreted ones come here again. */
	struct table_slot uncached = { 0 }, *slot = &uncached;
	if (kind == FRAME_INTERPRETED && entry->last_frame)
		slot = table_insert(&entry->frames, (uint32_t)bci | 1ULL << 32);
	if (!slot->value)
		slot->value = method_frame_at(method, methods->frames, bci, kind);
	entry->last_bci = bci;
	entry->last_kind = kind;
	return entry->last_frame = slot->value;
}

uint64_t methods_misses(const struct methods *methods)
{
	return methods->misses;
}
