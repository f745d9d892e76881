/* The numbers of a case, by the names that its file gives them. Shared by its reader and writer. */
#pragma once

#include "replay/replay.h"

struct replay_field {
	const char *name;
	size_t offset, size,
		count; /* @count elements of @size bytes; a list in the file if more than 1 */
	bool is_bool; /* so it can hold only 0 and 1 */
};

#define NUMBER_FIELD(type, name, member)                                                    \
	{                                                                                   \
		name, offsetof(type, member), sizeof(((type *)0)->member), 1,               \
			__builtin_types_compatible_p(__typeof__(((type *)0)->member), bool) \
	}
#define LIST_FIELD(type, name, member)                                        \
	{                                                                     \
		name, offsetof(type, member), sizeof(((type *)0)->member[0]), \
			ARRAY_SIZE(((type *)0)->member), false                \
	}

static const struct replay_field sample_fields[] = {
	NUMBER_FIELD(struct sample, "flags", flags),
	NUMBER_FIELD(struct sample, "thread_pointer", thread_pointer),
	NUMBER_FIELD(struct sample, "java_thread", jvm.thread),
	NUMBER_FIELD(struct sample, "anchor_sp", jvm.anchor_sp),
	NUMBER_FIELD(struct sample, "anchor_pc", jvm.anchor_pc),
	NUMBER_FIELD(struct sample, "anchor_fp", jvm.anchor_fp),
	NUMBER_FIELD(struct sample, "deoptimizing", jvm.deoptimizing),
	NUMBER_FIELD(struct sample, "continuation_entry", jvm.continuation_entry),
	LIST_FIELD(struct sample, "epoch", jvm.epoch),
	{ 0 },
};

static const struct replay_field jvm_fields[] = {
	NUMBER_FIELD(struct jvm, "call_stub_return", call_stub_return),
	NUMBER_FIELD(struct jvm, "redefined_flag", redefined_flag),
	NUMBER_FIELD(struct jvm, "return_barrier", return_barrier),
	NUMBER_FIELD(struct jvm, "frames_lack_mirror", traits.frames_lack_mirror),
	NUMBER_FIELD(struct jvm, "collections_index_bytecodes", traits.collections_index_bytecodes),
	NUMBER_FIELD(struct jvm, "osr_borrows_bytecode_slot", traits.osr_borrows_bytecode_slot),
	NUMBER_FIELD(struct jvm, "failed_parts", failed),
	NUMBER_FIELD(struct jvm, "array_length", objects.array_length),
	NUMBER_FIELD(struct jvm, "array_data", objects.array_data),
	NUMBER_FIELD(struct jvm, "class_field", objects.class_field),
	NUMBER_FIELD(struct jvm, "class_base", objects.class_base),
	NUMBER_FIELD(struct jvm, "class_shift", objects.class_shift),
	LIST_FIELD(struct jvm, "epoch_counters", offsets.epoch),
	{ 0 },
};

static const struct replay_field heap_fields[] = {
	NUMBER_FIELD(struct code_heap, "begin", begin),
	NUMBER_FIELD(struct code_heap, "end", end),
	NUMBER_FIELD(struct code_heap, "segment_map", segment_map),
	NUMBER_FIELD(struct code_heap, "segment_shift", segment_shift),
	{ 0 },
};

#define LAYOUT_FIELD(member, ...) NUMBER_FIELD(struct layout, #member, member),
static const struct replay_field layout_fields[] = { LAYOUT_ENTRIES(LAYOUT_FIELD){ 0 } };

static const struct replay_field site_fields[] = {
	NUMBER_FIELD(struct site, "rule", rule.kind),
	NUMBER_FIELD(struct site, "cfa_base", rule.cfa.base),
	NUMBER_FIELD(struct site, "cfa_index", rule.cfa.index),
	NUMBER_FIELD(struct site, "cfa_scale", rule.cfa.scale),
	NUMBER_FIELD(struct site, "cfa_offset", rule.cfa.offset),
	NUMBER_FIELD(struct site, "cfa_indirect", rule.cfa.indirect),
	NUMBER_FIELD(struct site, "cfa_addend", rule.cfa.addend),
	LIST_FIELD(struct site, "saved", rule.saved),
	NUMBER_FIELD(struct site, "flags", flags),
	NUMBER_FIELD(struct site, "function_offset", function_offset),
	{ 0 },
};

static const struct replay_field frame_fields[] = {
	NUMBER_FIELD(struct frame, "line", line),
	NUMBER_FIELD(struct frame, "kind", kind),
	NUMBER_FIELD(struct frame, "flags", flags),
	{ 0 },
};
