#include "unwind/native_step.h"

/* Signal frames may move SP anywhere, so a forged one could lead a walk in a circle. */
#define MAX_FRAMES_UNDER_SIGNAL 65536
#define MAX_SEARCHED_WORDS 256
#define LOWEST_CODE_ADDRESS 4096

/* The registers that a rule restores, without room for the others. */
struct caller {
	register_set known;
	uint64_t value[MAX_RULE_REGISTERS];
};

static enum step find_cfa(struct walk *walk, const struct cfa_rule *rule, uint64_t *out)
{
	const struct registers *registers = &walk->registers;

	if (!register_is_known(registers, rule->base) ||
	    (rule->scale && !register_is_known(registers, rule->index)))
		return walk_stop(walk, WALK_NO_UNWIND_INFO);

	uint64_t address = registers->value[rule->base] + rule->offset;

	if (rule->scale)
		address += registers->value[rule->index] * rule->scale;
	*out = address;
	if (rule->indirect && !sample_read(walk->sample, address, out))
		return walk_stop_unreadable(walk, address);
	*out += rule->addend;
	return STEP_CALLER;
}

static bool returns_by_scratch_register(const struct arch *arch, const struct step_rule *rule)
{
	const struct saved_register *pc = &rule->saved[REGISTER_PC];

	return pc->how == SAVED_VALUE && pc->base >= arch->rule_register_count &&
	       pc->base < arch->register_count;
}

/* Only the PC and SP are vital: any other register that cannot be read just becomes unknown. */
static enum step apply_rule(struct walk *walk, const struct step_rule *rule, struct caller *caller)
{
	const struct registers *callee = &walk->registers;
	uint64_t cfa = 0;

	if (find_cfa(walk, &rule->cfa, &cfa) == STEP_STOP)
		return STEP_STOP;
	for (size_t i = 0; i < walk->arch->rule_register_count; i++) {
		const struct saved_register *saved = &rule->saved[i];
		bool vital = i == REGISTER_PC || i == REGISTER_SP;

		if (saved->how == SAVED_UNKNOWN ||
		    (saved->base != BASE_CFA && !register_is_known(callee, saved->base))) {
			if (vital)
				return walk_stop(walk, WALK_NO_UNWIND_INFO);
			continue;
		}

		uint64_t value = (saved->base == BASE_CFA ? cfa : callee->value[saved->base]) +
				 saved->offset;

		if (saved->how == SAVED_AT && !sample_read(walk->sample, value, &value)) {
			if (vital)
				return walk_stop_unreadable(walk, value);
			continue;
		}
		caller->value[i] = value;
		caller->known |= REGISTER_BIT(i);
	}
	caller->value[REGISTER_PC] = arch_strip_signature(walk->arch, caller->value[REGISTER_PC]);

	/* SP stays put only in a function with its return address in a scratch register. */
	bool has_frame = walk->at_return && !returns_by_scratch_register(walk->arch, rule);

	if (caller->value[REGISTER_SP] < walk_sp(walk) + has_frame ||
	    caller->value[REGISTER_PC] < LOWEST_CODE_ADDRESS)
		return walk_stop(walk, WALK_BAD_FRAME);
	return STEP_CALLER;
}

static enum step move_to(struct walk *walk, const struct caller *caller)
{
	if (!walk->at_return) {
		walk->leaf.sp = walk_sp(walk);
		walk->leaf.known = walk->registers.known;
	}
	walk->registers.known = caller->known;
	memcpy(walk->registers.value, caller->value, sizeof(caller->value));
	walk->at_return = true;
	return STEP_CALLER;
}

static enum step step_signal_frame(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	struct registers interrupted = { 0 };

	for (size_t reg = 0; reg < arch->register_count; reg++) {
		if (sample_read(walk->sample,
				walk_sp(walk) + arch->registers[reg].in_signal_context,
				&interrupted.value[reg]))
			interrupted.known |= REGISTER_BIT(reg);
	}
	if (!register_is_known(&interrupted, REGISTER_PC) ||
	    !register_is_known(&interrupted, REGISTER_SP))
		return walk_stop_unreadable(walk, walk_sp(walk));
	if (walk->frames.count > MAX_FRAMES_UNDER_SIGNAL)
		return walk_stop(walk, WALK_BAD_FRAME);
	walk->registers = interrupted;
	walk->at_return = false;
	return STEP_CALLER;
}

/* The site at @pc, with a rule inferred if it has no CFI. NULL while its file is loading. */
static struct site *find_site(struct native_space *space, uint64_t pc, bool at_return)
{
	struct site *site = native_space_site(space, pc, at_return);

	if (!site || (site->flags & SITE_UNMAPPED))
		return site;
	/* No call precedes a coroutine's exit, so the CFI that was found is another function's. */
	if (at_return && !(site->flags & SITE_EXAMINED)) {
		site->flags |= SITE_EXAMINED;
		if (native_space_arch(space)->is_coroutine_exit(native_space_code(space), pc)) {
			site->rule = (struct step_rule){ .kind = RULE_COROUTINE };
			site->frame_count = 0;
		}
	}
	if (!at_return && !(site->flags & SITE_EXAMINED)) {
		const struct arch *arch = native_space_arch(space);

		site->flags |= SITE_EXAMINED;
		if (arch->amend_rule && site->rule.kind == RULE_FRAME && !site->rule.cfa.offset)
			arch->amend_rule(native_space_code(space), pc, &site->rule);
	}
	if (site->rule.kind == RULE_MISSING) {
		uint64_t function = site->flags & SITE_IN_FUNCTION ? pc - site->function_offset : 0;

		site->rule = native_space_arch(space)->infer_rule(native_space_code(space),
								  function, pc, at_return);
		site->flags |= SITE_INFERRED;
	}
	return site;
}

/* STEP_CALLER if a function can return to @address; else STEP_STOP or STEP_WAIT. */
static enum step check_return_address(struct native_space *space, uint64_t address)
{
	struct site *site = find_site(space, address, true);

	if (!site)
		return STEP_WAIT;
	/* The kernel and language runtimes put these on the stack without any call. */
	if (site->rule.kind == RULE_SIGNAL || site->rule.kind == RULE_ROOT ||
	    site->rule.kind == RULE_COROUTINE)
		return STEP_CALLER;
	if (!(site->flags & (SITE_AFTER_CALL | SITE_UNMAPPED)) &&
	    native_space_arch(space)->follows_call(native_space_code(space), address))
		site->flags |= SITE_AFTER_CALL;
	return site->flags & SITE_AFTER_CALL ? STEP_CALLER : STEP_STOP;
}

static enum walk_end why_no_rule(uint32_t flags)
{
	if (flags & SITE_UNMAPPED)
		return WALK_UNMAPPED_CODE;
	if (flags & SITE_DEFERRED_FILE)
		return WALK_NO_ROOM_FOR_FILE;
	return flags & SITE_UNREADABLE_FILE ? WALK_UNREADABLE_FILE : WALK_NO_UNWIND_INFO;
}

/*
 * Assembly code, such as glibc's setjmp, may keep its return address in a scratch register while it
 * calls a leaf that leaves this alone. After a leaf with no frame, makes that register known again.
 */
static bool recall_return_address(struct walk *walk, const struct step_rule *rule)
{
	const struct arch *arch = walk->arch;
	const struct saved_register *pc = &rule->saved[REGISTER_PC];
	const uint64_t *values = walk->registers.value;

	if (!walk->at_return || walk->leaf.sp != walk_sp(walk) ||
	    arch->link_register == NO_REGISTER || !returns_by_scratch_register(arch, rule) ||
	    !(walk->leaf.known & REGISTER_BIT(pc->base)) ||
	    arch_strip_signature(arch, values[arch->link_register]) != walk_pc(walk) ||
	    arch_strip_signature(arch, values[pc->base] + pc->offset) == walk_pc(walk))
		return false;
	walk->registers.known |= REGISTER_BIT(pc->base);
	return true;
}

static enum step step_by_rule(struct native_space *space, struct walk *walk,
			      const struct site *site)
{
	uint32_t flags = site->flags;
	struct caller caller = { 0 };
	bool is_recalled = recall_return_address(walk, &site->rule);
	enum step step = apply_rule(walk, &site->rule, &caller);

	if (is_recalled || (flags & SITE_INFERRED)) {
		if (step == STEP_CALLER)
			step = check_return_address(space, caller.value[REGISTER_PC]);
		else if (walk->end != WALK_BAD_FRAME)
			return step;
		if (step == STEP_STOP)
			return walk_stop(walk, why_no_rule(flags));
	}
	return step == STEP_CALLER ? move_to(walk, &caller) : step;
}

/* Finds the lowest word of the stack that a function can return to. */
static enum step find_nearest_return(struct native_space *space, const struct walk *walk,
				     uint64_t *slot, uint64_t *address)
{
	for (size_t i = 0; i < MAX_SEARCHED_WORDS; i++) {
		*slot = walk_sp(walk) + i * sizeof(uint64_t);
		if (!sample_read(walk->sample, *slot, address))
			break;
		*address = arch_strip_signature(walk->arch, *address);

		enum step step = native_space_is_code(space, *address)
					 ? check_return_address(space, *address)
					 : STEP_STOP;

		if (step != STEP_STOP)
			return step;
	}
	return STEP_STOP;
}

static bool frame_pointer_leads_to(const struct walk *walk, uint64_t return_slot)
{
	const struct step_rule *rule = &walk->arch->frame_pointer_rule;

	return walk_fp(walk) && !walk->arch->has_locals_above_frame_pointer &&
	       walk_fp(walk) + rule->cfa.offset + rule->saved[REGISTER_PC].offset == return_slot;
}

/*
 * Steps code for which there is no rule. Its return address is the nearest one on the stack, unless
 * that is left over from an earlier call. It is not left over if the frame pointer leads to it, or
 * if it leads into the thread's first function, which makes only one call that lasts.
 */
static enum step step_unknown_frame(struct native_space *space, struct walk *walk, uint32_t flags)
{
	struct caller caller = { .known = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) };
	uint64_t slot, *pc = &caller.value[REGISTER_PC];
	/* A function that has made no call may have kept its return address off the stack. */
	bool is_on_stack = walk->at_return || walk->arch->link_register == NO_REGISTER;
	enum step step = is_on_stack ? find_nearest_return(space, walk, &slot, pc) : STEP_STOP;

	if (step != STEP_CALLER)
		return step == STEP_WAIT ? step : walk_stop(walk, why_no_rule(flags));
	if (frame_pointer_leads_to(walk, slot))
		return frame_pointer_step(walk);

	const struct site *site = find_site(space, *pc, true);

	if (!site || site->rule.kind != RULE_ROOT)
		return walk_stop(walk, why_no_rule(flags));
	caller.value[REGISTER_SP] = slot + sizeof(uint64_t);
	return move_to(walk, &caller);
}

static enum step step_site(struct native_space *space, struct walk *walk, const struct site *site)
{
	switch (site->rule.kind) {
	case RULE_FRAME:
		return step_by_rule(space, walk, site);
	case RULE_CLONE:
		return walk->arch->is_new_thread(&walk->registers)
			       ? STEP_ROOT
			       : step_by_rule(space, walk, site);
	case RULE_ROOT:
		return STEP_ROOT;
	case RULE_COROUTINE:
		return STEP_COROUTINE;
	case RULE_SIGNAL:
		return step_signal_frame(walk);
	case RULE_UNKNOWN_FRAME:
		return step_unknown_frame(space, walk, site->flags);
	default:
		return walk_stop(walk, why_no_rule(site->flags));
	}
}

static bool is_in_a_register(const struct registers *registers, uint64_t value)
{
	for (unsigned int reg = 0; reg < MAX_REGISTERS; reg++) {
		if (register_is_known(registers, reg) && registers->value[reg] == value)
			return true;
	}
	return false;
}

/*
 * While the kernel handles a uprobe on a function, the PC may be past the breakpoint although the
 * first instruction has not run. The PC is the same after a short push that has run, so only the
 * stack tells the two apart. Returns the site to step.
 */
static const struct site *undo_breakpoint(struct native_space *space, struct walk *walk)
{
	uint64_t top;
	enum step step = sample_read(walk->sample, walk_sp(walk), &top) &&
					 !is_in_a_register(&walk->registers, top) &&
					 native_space_is_code(space, top)
				 ? check_return_address(space, top)
				 : STEP_STOP;
	uint64_t pc = walk_pc(walk) - (step == STEP_CALLER ? walk->arch->breakpoint_advance : 0);

	if (walk->leaf_pc == walk_pc(walk))
		walk->leaf_pc = pc;
	return step == STEP_WAIT ? NULL : find_site(space, pc, false);
}

enum step native_step(struct native_space *space, struct walk *walk)
{
	const struct site *site = find_site(space, walk_pc(walk), walk->at_return);
	size_t frames_before = walk->frames.count;

	if (site && !walk->at_return && (site->flags & SITE_IN_FUNCTION) &&
	    walk->arch->breakpoint_advance &&
	    site->function_offset == walk->arch->breakpoint_advance)
		site = undo_breakpoint(space, walk);
	if (!site)
		return STEP_WAIT;
	if (site->flags & SITE_AHEAD_OF_TIME)
		return walk_stop(walk, WALK_AHEAD_OF_TIME);
	vec_append(&walk->frames, site->frames, site->frame_count);

	enum step step = step_site(space, walk, site);

	if (step == STEP_WAIT)
		walk->frames.count = frames_before;
	return step;
}

enum step frame_pointer_step(struct walk *walk)
{
	uint64_t frame = walk->registers.value[REGISTER_FP];
	struct caller caller = { 0 };

	if (!register_is_known(&walk->registers, REGISTER_FP) || frame < walk_sp(walk) ||
	    frame % sizeof(uint64_t))
		return walk_stop(walk, WALK_NO_UNWIND_INFO);
	if (apply_rule(walk, &walk->arch->frame_pointer_rule, &caller) == STEP_STOP)
		return STEP_STOP;
	return move_to(walk, &caller);
}
