#include "infer/code_flow.h"

#define MAX_CODE_SIZE (512 * KIB)
#define MAX_PADDING 16
/* A longer way back is more often that of a slow path. */
#define MAX_LOOP_SIZE 1024

static void mark_start(struct code_flow *code, uint32_t offset)
{
	code->starts[offset / 8] |= 1 << offset % 8;
}

bool code_flow_starts_at(const struct code_flow *code, uint64_t offset)
{
	return offset < code->size && code->starts[offset / 8] >> offset % 8 & 1;
}

struct instruction code_flow_at(const struct code_flow *code, uint32_t offset)
{
	struct instruction instruction;

	if (offset >= code->size || !code->arch->decode(code->bytes + offset, code->size - offset,
							code->begin + offset, &instruction))
		return (struct instruction){ .flow = FLOW_LEAVE, .length = 1 };
	return instruction;
}

struct effect code_flow_effect(const struct code_flow *code, uint32_t offset)
{
	struct effect effect = { 0 };

	if (offset < code->size)
		code->arch->describe(code->bytes, code->size, offset, &effect);
	return effect;
}

uint32_t code_flow_target(const struct code_flow *code, struct instruction instruction)
{
	uint64_t offset = instruction.target - code->begin;

	return instruction.flow != FLOW_CALL && offset < code->size ? offset : NO_OFFSET;
}

static int compare_jumps(const void *first, const void *second)
{
	const struct jump *a = first, *b = second;

	return a->target != b->target ? (int)a->target - (int)b->target
				      : (int)a->source - (int)b->source;
}

/* A patched entry and C1's stubs hold bytes that are no code. Known starts set the sweep right. */
static void find_instructions(struct code_flow *code)
{
	if (code->frame_complete < code->size)
		mark_start(code, code->frame_complete);
	for (uint32_t offset = 0; offset < code->size;) {
		struct instruction instruction = code_flow_at(code, offset);
		uint32_t target = code_flow_target(code, instruction),
			 end = offset + instruction.length;

		mark_start(code, offset);
		if (target != NO_OFFSET) {
			vec_push(&code->jumps, { target, offset });
			if (target >= end && offset >= code->frame_complete)
				mark_start(code, target);
		}
		while (++offset < end && !code_flow_starts_at(code, offset))
			;
	}
	if (code->jumps.count)
		qsort(code->jumps.items, code->jumps.count, sizeof(struct jump), compare_jumps);
}

bool code_flow_read(const struct arch *arch, struct memory *memory, const struct code *code,
		    struct code_flow *out)
{
	uint64_t size = MIN(code->stubs, code->end) - code->begin;

	*out = (struct code_flow){ .arch = arch, .begin = code->begin };
	if (!size || size > MAX_CODE_SIZE)
		return false;
	out->bytes = xmalloc(size);
	if (!memory_read(memory, code->begin, out->bytes, size))
		return false;
	out->size = size;
	out->frame_complete =
		code->frame_complete - code->begin < size ? code->frame_complete - code->begin : 0;
	out->starts = xcalloc(howmany(size, 8), 1);
	find_instructions(out);
	return true;
}

void code_flow_clear(struct code_flow *code)
{
	free(code->bytes);
	free(code->starts);
	vec_free(&code->jumps);
}

size_t code_flow_memory(const struct code_flow *code)
{
	return code->size + code->size / 8 + code->jumps.capacity * sizeof(struct jump);
}

uint32_t code_flow_before(const struct code_flow *code, uint32_t offset)
{
	for (uint32_t back = 1; back <= MIN(offset, MAX_INSTRUCTION_SIZE); back++) {
		if (code_flow_starts_at(code, offset - back))
			return offset - back;
	}
	return NO_OFFSET;
}

const struct jump *code_flow_jumps_to(const struct code_flow *code, uint32_t offset, size_t *count)
{
	const struct jump *jumps = code->jumps.items;
	size_t first = count_leading(i, code->jumps.count, jumps[i].target < offset);

	*count = count_leading(i, code->jumps.count, jumps[i].target <= offset) - first;
	return *count ? jumps + first : NULL;
}

uint32_t code_flow_runs_into(const struct code_flow *code, uint32_t offset)
{
	for (int i = 0; i < MAX_PADDING; i++) {
		uint32_t before = code_flow_before(code, offset);
		struct instruction instruction = code_flow_at(code, before);
		size_t jumps;

		if (instruction.flow == FLOW_LEAVE || instruction.flow == FLOW_JUMP ||
		    before + instruction.length != offset)
			break;
		if (code_flow_effect(code, before).operation != OPERATION_NOTHING ||
		    code_flow_jumps_to(code, before, &jumps))
			return before;
		offset = before;
	}
	return NO_OFFSET;
}

uint32_t code_flow_undo_skid(const struct code_flow *code, uint32_t offset)
{
	if (!code_flow_starts_at(code, offset))
		return offset;
	size_t count;
	const struct jump *jumps = code_flow_jumps_to(code, offset, &count);
	uint32_t before = code_flow_runs_into(code, offset);

	if (before == NO_OFFSET)
		return count == 1 ? jumps->source : offset;
	/* The jump past a division is only for the one quotient that overflows. */
	if (count == 1 && code_flow_effect(code, before).operation == OPERATION_DIVIDE &&
	    offset - jumps->source < MAX_INSTRUCTION_SIZE)
		return before;
	return count ? offset : before;
}

static uint32_t end_of_first_call(const struct code_flow *code, uint32_t offset)
{
	for (int i = 0; i < MAX_SLOW_PATH_INSTRUCTIONS; i++) {
		struct instruction step = code_flow_at(code, offset);

		if (step.flow != FLOW_ON && step.flow != FLOW_JUMP)
			return step.flow == FLOW_CALL ? offset + step.length : NO_OFFSET;
		offset = step.flow == FLOW_JUMP ? code_flow_target(code, step)
						: offset + step.length;
	}
	return NO_OFFSET;
}

uint32_t code_flow_range_check(const struct code_flow *code, uint32_t offset, uint32_t point)
{
	const struct effect load = code_flow_effect(code, offset);
	uint32_t last = code_flow_before(code, point), branch = code_flow_before(code, offset),
		 check = code_flow_before(code, branch);
	enum operation recorded = code_flow_effect(code, last).operation;
	size_t jumps;

	if (load.operand != OPERAND_ELEMENT || load.operation != OPERATION_MOVE || !load.loads ||
	    last == offset || recorded < OPERATION_ADD || recorded == OPERATION_SHIFT ||
	    code_flow_jumps_to(code, offset, &jumps) ||
	    code_flow_at(code, branch).flow != FLOW_BRANCH)
		return NO_OFFSET;
	const struct effect compare = code_flow_effect(code, check);

	if (compare.operation != OPERATION_COMPARE || !(compare.reads & load.reads))
		return NO_OFFSET;
	return end_of_first_call(code, code_flow_target(code, code_flow_at(code, branch)));
}

bool code_flow_is_in_loop(const struct code_flow *code, uint32_t offset)
{
	vec_for_each(jump, &code->jumps) {
		if (jump->target <= offset && offset <= jump->source &&
		    jump->source - jump->target < MAX_LOOP_SIZE &&
		    code_flow_at(code, jump->source).flow == FLOW_BRANCH)
			return true;
	}
	return false;
}
