/*
 * Frames of HotSpot's interpreter, also while they are half built or half removed. HotSpot builds
 * them in TemplateInterpreterGenerator::generate_fixed_frame(), and reads them in frame.cpp.
 */
#include "unwind/jvm_step_parts.h"

/* A method has at most 65,535 operands, and as many locals. */
#define MAX_OPERAND_BYTES MIB

int interpreter_bytecode_slot(const struct jvm *jvm)
{
	const struct interpreter_layout *slots = &jvm->arch->interpreter;

	return jvm->traits.frames_lack_mirror ? slots->bytecode_without_mirror : slots->bytecode;
}

uint64_t interpreter_caller_sp(const struct arch *arch, uint64_t fp, uint64_t sender_sp)
{
	return arch->interpreter.overlaps_caller &&
			       fp - sender_sp + sizeof(uint64_t) < MAX_OPERAND_BYTES
		       ? fp - arch->link.fp
		       : sender_sp;
}

static int find_method(struct jvm_cursor *cursor, uint64_t address, const struct method **out)
{
	return methods_find(cursor->stepper->methods, cursor->stepper->reads, address, out);
}

static void add_frame(struct jvm_cursor *cursor, struct walk *walk, const struct method *method,
		      int32_t bci)
{
	vec_push(&walk->frames, methods_interpreted_frame(cursor->stepper->methods, method, bci));
	cursor->callee_is_java = true;
}

static int32_t bci_of(const struct method *method, uint64_t bytecode)
{
	uint64_t bci = bytecode - method->bytecodes;

	return bci < method->bytecode_size ? (int32_t)bci : BCI_UNKNOWN;
}

static int add_saved_position(struct jvm_cursor *cursor, struct walk *walk,
			      const struct method *method, uint64_t bytecode)
{
	bool is_index = cursor->stepper->jvm->traits.collections_index_bytecodes &&
			bytecode < method->bytecode_size;
	int32_t bci = is_index ? (int32_t)bytecode : bci_of(method, bytecode);

	if (bci == BCI_UNKNOWN && !method_is_native(method))
		return -EINVAL;
	add_frame(cursor, walk, method, bci);
	return 0;
}

int interpreter_add_caller(struct jvm_cursor *cursor, struct walk *walk, uint64_t method_address,
			   uint64_t bytecode)
{
	const struct method *method;
	int rc = find_method(cursor, method_address, &method);

	return rc < 0 ? rc : add_saved_position(cursor, walk, method, bytecode);
}

/* A slot that has not been pushed yet holds garbage, and its value is still in @pending. */
static bool read_slot(const struct walk *walk, uint64_t fp, int slot, uint8_t pending,
		      uint64_t *out)
{
	if (walk->at_return || fp + slot >= walk_sp(walk))
		return sample_read(walk->sample, fp + slot, out);
	*out = register_is_known(&walk->registers, pending) ? walk->registers.value[pending] : 0;
	return true;
}

/* monitorenter advances the bytecode pointer before it waits for the lock. This undoes that. */
static uint64_t monitor_position(const struct jvm_cursor *cursor, uint64_t bytecode)
{
	const uint8_t monitorenter = 0xc2;
	uint8_t before;

	return memory_read(cursor->stepper->jvm->memory, bytecode - 1, &before, 1) &&
			       before == monitorenter
		       ? bytecode - 1
		       : bytecode;
}

/* The innermost frame keeps its bytecode pointer in a register, and saves it only before calls. */
static int add_innermost(struct jvm_cursor *cursor, struct walk *walk, const struct jvm_site *site,
			 uint64_t method_address, uint64_t saved_bytecode)
{
	const struct registers *registers = &walk->registers;
	const struct method *method;
	int rc = find_method(cursor, method_address, &method);

	if (rc < 0)
		return rc;
	uint8_t position = walk->arch->interpreter.bytecode_register;
	int32_t bci = register_is_known(registers, position)
			      ? bci_of(method, registers->value[position])
			      : BCI_UNKNOWN;
	if (site->codelet == CODELET_MONITOR_ENTER && walk->at_return && !walk->like_jstack)
		return add_saved_position(
			cursor, walk, method,
			monitor_position(cursor, bci == BCI_UNKNOWN ? saved_bytecode
								    : method->bytecodes + bci));
	if (bci == BCI_UNKNOWN && site->codelet == CODELET_METHOD_ENTRY)
		bci = BCI_ENTRY;
	bool is_migrating = cursor->stepper->jvm->traits.osr_borrows_bytecode_slot &&
			    jvm_code_heap(cursor->stepper->jvm, saved_bytecode);

	if (bci == BCI_UNKNOWN && !is_migrating &&
	    (walk->at_return || site->codelet != CODELET_OTHER))
		return add_saved_position(cursor, walk, method, saved_bytecode);
	add_frame(cursor, walk, method, bci);
	return 0;
}

static enum step step_frame(struct jvm_cursor *cursor, struct walk *walk,
			    const struct jvm_site *site, uint64_t fp)
{
	const struct interpreter_layout *slots = &walk->arch->interpreter;
	const struct sample *sample = walk->sample;
	uint64_t method, bytecode, pc, sp, caller_fp;

	if (fp < walk_sp(walk) || fp % sizeof(uint64_t))
		return walk_stop(walk, WALK_BAD_FRAME);
	if (!read_slot(walk, fp, slots->method, slots->method_register, &method) ||
	    !read_slot(walk, fp, interpreter_bytecode_slot(cursor->stepper->jvm),
		       slots->bytecode_register, &bytecode) ||
	    !read_slot(walk, fp, slots->sender_sp, slots->sender_sp_register, &sp) ||
	    !sample_read(sample, fp + slots->caller_fp, &caller_fp) ||
	    !sample_read(sample, fp + slots->return_address, &pc))
		return walk_stop_unreadable(walk, fp + slots->return_address);
	sp = interpreter_caller_sp(walk->arch, fp, sp);
	if (sp <= fp)
		return walk_stop(walk, WALK_BAD_FRAME);

	int rc = site->callee == CALLEE_ANY ? interpreter_add_caller(cursor, walk, method, bytecode)
					    : add_innermost(cursor, walk, site, method, bytecode);
	if (rc < 0)
		return jvm_stop(cursor, walk, rc);
	walk_move(walk, pc, sp, caller_fp);
	return STEP_CALLER;
}

/* No frame exists: the method is about to build one, has removed it, or is an intrinsic. */
static enum step step_frameless(struct jvm_cursor *cursor, struct walk *walk,
				const struct jvm_rules *rules)
{
	const struct method *method;
	uint64_t address;

	if (walk_evaluate(walk, rules->method, &address)) {
		int rc = find_method(cursor, address, &method);

		if (rc < 0)
			return jvm_stop(cursor, walk, rc);
		add_frame(cursor, walk, method, BCI_ENTRY);
	}
	return jvm_step_by_rules(cursor, walk, rules) ? STEP_CALLER
						      : walk_stop(walk, WALK_BAD_FRAME);
}

enum step interpreter_step(struct jvm_cursor *cursor, struct walk *walk,
			   const struct jvm_site *site)
{
	const struct jvm_rules *rules = site->rules;
	uint64_t fp = walk->registers.value[REGISTER_FP], last_sp;

	if (rules && rules->count)
		return step_frameless(cursor, walk, rules);
	if (!register_is_known(&walk->registers, REGISTER_FP))
		return walk_stop(walk, WALK_BAD_FRAME);
	if (!rules || walk_evaluate(walk, rules->frame, &fp))
		return step_frame(cursor, walk, site, fp);
	/*
	 * The rules do not say whether the method still has its frame. If it had none, the frame
	 * pointer would be its caller's, and that frame's last_sp would be set for the call.
	 */
	if (sample_read(walk->sample, fp + walk->arch->interpreter.last_sp, &last_sp) && !last_sp)
		return step_frame(cursor, walk, site, fp);
	return walk_stop(walk, WALK_BAD_FRAME);
}

/* Deoptimization links its new frames first. They hold garbage until unpack_frames() returns. */
enum step interpreter_skip_unfilled(struct jvm_cursor *cursor, struct walk *walk)
{
	const struct interpreter_layout *slots = &walk->arch->interpreter;
	const struct sample *sample = walk->sample;
	uint64_t fp = sample->jvm.anchor_fp, pc, sp;
	const struct jvm_site *site;

	if (!walk->at_return || !sample->jvm.anchor_sp ||
	    !sample_read(sample, fp + slots->caller_fp, &fp))
		return walk_stop(walk, WALK_DEOPTIMIZING);
	do {
		if (fp <= walk_sp(walk) || !sample_read(sample, fp + slots->return_address, &pc) ||
		    !sample_read(sample, fp + slots->sender_sp, &sp) || sp <= fp ||
		    !sample_read(sample, fp + slots->caller_fp, &fp))
			return walk_stop(walk, WALK_DEOPTIMIZING);
		walk_move(walk, pc, sp, fp);
	} while (jvm_sites_find(cursor->stepper->sites, walk_pc(walk), SITE_RETURN, &site) == 0 &&
		 site->codelet == CODELET_RESUME_DEOPTIMIZED);
	cursor->met_generated_code = cursor->callee_is_java = true;
	walk_mark_gap(walk, cursor->stepper->frames, WALK_DEOPTIMIZING);
	return STEP_CALLER;
}
