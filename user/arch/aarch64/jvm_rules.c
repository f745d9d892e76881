/*
 * Finds the ways out of HotSpot's generated code by emulating it. That code comes from HotSpot's
 * sharedRuntime_aarch64.cpp, templateInterpreterGenerator_aarch64.cpp, c1_Runtime1_aarch64.cpp,
 * stubGenerator_aarch64.cpp and aarch64.ad.
 */
#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/emulate.h"
#include "codemap/scopes.h"
#include "hotspot/stubs.h"

/* Compiled code moves SP only for a few instructions; a stub's way out can be a long one. */
#define COMPILED_BUDGET 128
#define STUB_BUDGET 8000
/* In instructions. */
#define MAX_HANDLER_LENGTH 5
#define MAX_EPILOGUE_LENGTH 16
#define MAX_ADAPTER_LENGTH 1024

#define PAIR_SIZE 16

struct search {
	struct memory *memory;
	struct stubs *stubs;
	const struct code *code;
	struct jvm_rules *rules;
	bool in_method_entry;
	/* The frame pointer before the last `mov sp, x29`; the same, if that was a method's frame.
	 */
	struct symbolic_value last_frame, left_frame;
	/* A stub falls back on these rules if no path through it reaches a plain return. */
	struct jvm_rule at_first_call, at_jump_out;
};

static struct symbolic_value register_at(const struct a64_event *event, uint8_t reg)
{
	return machine_register(event->machine, reg);
}

static struct symbolic_value word_near(const struct a64_event *event, uint8_t base, int64_t offset)
{
	return machine_word(event->machine, symbolic_add(register_at(event, base), offset));
}

static struct a64_instruction instruction_before(const struct search *search, uint64_t pc,
						 uint64_t count)
{
	uint64_t address = pc - count * A64_INSTRUCTION_SIZE;

	return address >= search->code->begin ? a64_read(search->memory, address) : a64_decode(0);
}

static bool add_rule(struct search *search, struct jvm_rule rule)
{
	struct jvm_rules *rules = search->rules;

	if (!symbolic_is_computable(rule.pc) || !symbolic_is_computable(rule.sp) ||
	    rules->count == MAX_JVM_RULES)
		return false;
	rules->rule[rules->count++] = rule;
	return true;
}

static bool add_exit(struct search *search, const struct a64_event *event, struct jvm_rule rule)
{
	if (!add_rule(search, rule))
		return false;
	search->rules->exit = event->pc;
	return true;
}

/* The frame is gone, and the caller goes on at the address in @reg. */
static struct jvm_rule frameless(const struct a64_event *event, uint8_t reg)
{
	return (struct jvm_rule){
		.pc = register_at(event, reg),
		.sp = register_at(event, A64_SP),
		.fp = register_at(event, A64_FP),
		.bytecode = register_at(event, A64_BYTECODE),
	};
}

/* A frame that ends @size bytes above the register @base. */
static struct jvm_rule whole_frame(const struct a64_event *event, uint8_t base, int64_t size)
{
	return (struct jvm_rule){
		.pc = word_near(event, base, size + LINK_RETURN_ADDRESS),
		.sp = symbolic_add(register_at(event, base), size),
		.fp = word_near(event, base, size + LINK_FP),
		.bytecode = SYMBOLIC_UNKNOWN,
	};
}

static struct jvm_rule fixed_frame(uint32_t size)
{
	return jvm_rule_of_whole_frame(&arch_aarch64, size);
}

/* For a caller that has a frame pointer, and so needs no SP of its own. */
static struct jvm_rule by_frame_pointer(struct jvm_rule rule)
{
	rule.sp = symbolic_register(A64_SP);
	rule.caller = CALLER_WITH_FP;
	return rule;
}

static bool in_compiled_method(void *context, const struct a64_event *event)
{
	struct search *search = context;
	const struct code *code = search->code;

	switch (event->type) {
	case A64_AT_CALL:
		/* The frame is whole at every call that the compiler has recorded. */
		return scopes_has_call(code, event->pc + A64_INSTRUCTION_SIZE) == 1 &&
		       add_rule(search, whole_frame(event, A64_SP, code->frame_size));
	case A64_AT_RETURN:
	case A64_AT_JUMP_OUT:
		return add_exit(search, event, frameless(event, A64_LR));
	case A64_AT_JUMP_INDIRECT:
		/* These are trampolines. In the body, it is a switch of Graal's. */
		if (event->pc >= code->stubs || event->pc < code->frame_complete)
			return add_exit(search, event, frameless(event, A64_LR));
		return add_rule(search, whole_frame(event, A64_SP, code->frame_size));
	case A64_AT_JUMP_TABLE:
	case A64_ENDLESS:
		return add_rule(search, whole_frame(event, A64_SP, code->frame_size));
	default:
		return false;
	}
}

/* A handler starts with the frame whole, and jumps or calls out with it so. Stubs may follow it. */
static bool is_in_handler(const struct search *search, uint64_t pc)
{
	const struct code *code = search->code;
	uint64_t passed = (pc - code->exception_handler) / A64_INSTRUCTION_SIZE;

	if (code->exception_handler < code->stubs || passed > MAX_HANDLER_LENGTH)
		return false;
	for (; passed; passed--) {
		enum a64_kind kind = instruction_before(search, pc, passed).kind;

		if (kind == A64_JUMP || kind == A64_JUMP_REGISTER || kind == A64_TRAP)
			return false;
	}
	return true;
}

static void follow_compiled(struct search *search, struct a64_emulation *emulation, uint64_t pc)
{
	const struct code *code = search->code;

	emulation->accept = in_compiled_method;
	emulation->budget = COMPILED_BUDGET;
	if (!is_in_handler(search, pc) && a64_emulate(emulation, pc))
		return;
	if (pc >= code->frame_complete)
		add_rule(search, fixed_frame(code->frame_size));
	/* A method is made not entrant by a trap at its entry, if a jump would not reach. */
	else if (a64_read(search->memory, pc).kind == A64_TRAP)
		add_rule(search, (struct jvm_rule){ .pc = symbolic_register(A64_LR),
						    .sp = symbolic_register(A64_SP),
						    .fp = symbolic_register(A64_FP),
						    .bytecode = SYMBOLIC_UNKNOWN });
}

/* C2's exception stub pops its return address into x3, and leaves a stale one in x30. */
static uint8_t return_register(const struct search *search, uint64_t exit)
{
	for (uint64_t back = 1; back <= MAX_EPILOGUE_LENGTH; back++) {
		const struct a64_instruction earlier = instruction_before(search, exit, back);

		if (earlier.kind == A64_LOAD && earlier.data[0] == A64_FP &&
		    earlier.data[1] < A64_REGISTER_COUNT)
			return earlier.data[1];
		if (earlier.kind > A64_BRANCH)
			break;
	}
	return A64_LR;
}

static bool is_sender_sp(uint8_t reg)
{
	return reg == A64_SENDER_SP || reg == A64_OLD_SENDER_SP;
}

/* The register in which an adapter to the interpreter passes on its caller's SP, or NO_REGISTER. */
static uint8_t sender_sp_register(const struct search *search, uint64_t exit)
{
	for (uint64_t back = 1; back <= MAX_ADAPTER_LENGTH; back++) {
		const struct a64_instruction earlier = instruction_before(search, exit, back);

		if (earlier.kind == A64_MOVE && earlier.base == A64_SP &&
		    is_sender_sp(earlier.data[0]))
			return earlier.data[0];
		if (earlier.kind > A64_BRANCH)
			break;
	}
	return NO_REGISTER;
}

/* An adapter moves the arguments, and SP with them. */
static bool add_adapter_rules(struct search *search, const struct a64_event *event)
{
	struct jvm_rule rule = frameless(event, A64_LR);
	uint8_t sender_sp = sender_sp_register(search, event->pc);

	rule.bytecode = SYMBOLIC_UNKNOWN;
	if (sender_sp == NO_REGISTER)
		return add_exit(search, event, by_frame_pointer(rule));
	rule.sp = register_at(event, sender_sp);
	return add_exit(search, event, rule);
}

static bool add_handler_rule(struct search *search, const struct a64_event *event, uint8_t reg)
{
	struct jvm_rule rule = frameless(event, reg);

	rule.caller = CALLER_HANDLER;
	return add_exit(search, event, rule);
}

/* An indirect jump is a tail call, or goes to an exception's handler in the caller. */
static bool add_jump_rules(struct search *search, const struct a64_event *event)
{
	if (search->code->kind == CODE_ADAPTER)
		return add_adapter_rules(search, event);
	bool found = add_exit(search, event, frameless(event, return_register(search, event->pc)));

	return (search->code->kind == CODE_STUB &&
		add_handler_rule(search, event, event->instruction->base)) ||
	       found;
}

/* A virtual thread that is preempted leaves through an address in its JavaThread. */
static bool jumps_by_thread_state(const struct a64_event *event)
{
	return register_at(event, event->instruction->base).base == A64_THREAD;
}

static void keep_first(struct jvm_rule *kept, struct jvm_rule rule)
{
	if (!symbolic_is_computable(kept->pc))
		*kept = rule;
}

/* MacroAssembler::call_VM_leaf() and C2's calls of the runtime push a pair just for the call. */
static uint32_t pushed_for_call(const struct search *search, uint64_t return_address)
{
	const struct a64_instruction next = a64_read(search->memory, return_address);

	return next.base == A64_SP && ((next.kind == A64_ADD && next.data[0] == A64_SP &&
					next.immediate == PAIR_SIZE) ||
				       (next.kind == A64_LOAD && next.data[1] == A64_METHOD &&
					next.advance == PAIR_SIZE))
		       ? PAIR_SIZE
		       : 0;
}

static struct jvm_rule frame_at_call(const struct search *search, const struct a64_event *event)
{
	uint32_t pushed = pushed_for_call(search, event->pc + A64_INSTRUCTION_SIZE);
	const struct jvm_rule by_fp = whole_frame(event, A64_FP, -LINK_FP);
	const struct symbolic_value unchanged =
		symbolic_load(symbolic_add(register_at(event, A64_FP), SLOT_RETURN_ADDRESS));

	/* A store through x29 does not show through SP, if the run started after x29 was set. */
	if (!symbolic_is_computable(register_at(event, A64_SP)) ||
	    (register_at(event, A64_FP).base == A64_FP && !symbolic_equal(&by_fp.pc, &unchanged)))
		return by_fp;
	return whole_frame(event, A64_SP, search->code->frame_size + pushed);
}

static bool in_stub(void *context, const struct a64_event *event)
{
	struct search *search = context;
	struct jvm_rule rule = frameless(event, A64_LR);

	/* A stack pointer that came out of the thread's state belongs to another frame. */
	if (rule.sp.base == A64_THREAD)
		return false;
	switch (event->type) {
	case A64_AT_CALL:
		if (search->code->frame_size)
			keep_first(&search->at_first_call, frame_at_call(search, event));
		return false;
	case A64_AT_RETURN:
		rule = frameless(event, event->instruction->base);
		rule.caller = CALLER_ANY;
		if (!add_exit(search, event, rule))
			return false;
		if (search->code->frame_size && search->code->kind == CODE_STUB)
			add_handler_rule(search, event, event->instruction->base);
		return true;
	case A64_AT_JUMP_OUT:
		/* With an exception pending, some stubs leave with their frame in place. */
		keep_first(&search->at_jump_out, rule);
		return false;
	case A64_AT_JUMP_INDIRECT:
		return !jumps_by_thread_state(event) && add_jump_rules(search, event);
	default:
		return false;
	}
}

static void follow_stub(struct search *search, const struct a64_emulation *emulation, uint64_t pc,
			bool at_return)
{
	const struct code *code = search->code;
	struct jvm_rules *rules = search->rules;
	const uint32_t size = code->frame_size + (at_return ? pushed_for_call(search, pc) : 0);

	/* After their call, runtime stubs may rewrite their return address, or leave. */
	if (at_return && code->frame_size && code->kind == CODE_STUB)
		add_rule(search, fixed_frame(size));
	a64_emulate(emulation, pc);
	/* The safepoint stub has yet to replace the stale return address that it has pushed. */
	if (rules->count && rules->rule[0].pc.base == A64_THREAD)
		return;
	if (!rules->count)
		add_rule(search, search->at_jump_out);
	add_rule(search, search->at_first_call);
	if (code->frame_size && (at_return ? code->kind == CODE_WRAPPER : !rules->exit))
		add_rule(search, fixed_frame(size));
}

static bool frame_at(struct search *search, struct symbolic_value frame_pointer)
{
	search->rules->frame = frame_pointer;
	return symbolic_is_computable(frame_pointer);
}

/* The SP that an interpreted caller passes on may lie under the one that its callee starts with. */
static bool add_interpreter_exit(struct search *search, struct jvm_rule rule)
{
	return add_rule(search, rule) | add_rule(search, by_frame_pointer(rule));
}

/* `stp xzr, SENDER_SP, [sp, N]` is the last store that a walk needs of a new frame. */
static bool completes_frame(struct search *search, const struct a64_event *event)
{
	const struct a64_instruction *store = event->instruction;

	if (!search->in_method_entry || store->data[0] != A64_ZERO ||
	    !is_sender_sp(store->data[1]) || store->advance)
		return false;
	struct jvm_rule rule = whole_frame(event, A64_SP, store->immediate + PAIR_SIZE - LINK_FP);

	rule.sp = register_at(event, store->data[1]);
	search->rules->method = register_at(event, A64_METHOD);
	return add_interpreter_exit(search, rule);
}

static bool leaves_interpreter(struct search *search, const struct a64_event *event, uint8_t reg)
{
	if (symbolic_is_computable(search->left_frame))
		return frame_at(search, search->left_frame);
	return add_interpreter_exit(search, frameless(event, reg));
}

static bool interpreter_jump(struct search *search, const struct a64_event *event)
{
	uint8_t target = event->instruction->base;
	enum codelet_kind codelet = stubs_codelet(search->stubs, search->memory, event->pc);

	/* To a callee, or to the handler that the runtime has found in this frame. */
	if (codelet == CODELET_INVOKE || (codelet == CODELET_EXCEPTION && target == A64_X0))
		return frame_at(search, register_at(event, A64_FP));
	if (jumps_by_thread_state(event))
		return false;
	/* An intrinsic that makes a call keeps its return address in a register that lasts. */
	bool returns = codelet == CODELET_METHOD_ENTRY && target < A64_RULE_REGISTER_COUNT;

	return leaves_interpreter(search, event, returns ? target : A64_LR);
}

static bool in_interpreter(void *context, const struct a64_event *event)
{
	struct search *search = context;

	switch (event->type) {
	case A64_AT_STORE:
		return completes_frame(search, event);
	case A64_AT_NEW_SP:
		/* GC barriers leave frames too, but then restore no caller's SP. */
		if (event->instruction->base == A64_FP)
			search->last_frame = register_at(event, A64_FP);
		else if (event->instruction->base == A64_EXPRESSION_SP)
			search->left_frame = search->last_frame;
		return false;
	case A64_AT_JUMP_TABLE: /* to the next bytecode */
		return frame_at(search, register_at(event, A64_FP));
	case A64_AT_RETURN:
		return leaves_interpreter(search, event, event->instruction->base);
	case A64_AT_JUMP_INDIRECT:
		return interpreter_jump(search, event);
	case A64_AT_JUMP_OUT:
		keep_first(&search->at_jump_out, frameless(event, A64_LR));
		return false;
	default:
		return false;
	}
}

void a64_find_jvm_rules(struct memory *memory, struct stubs *stubs, const struct code *code,
			uint64_t pc, bool at_return, struct jvm_rules *out)
{
	struct search search = { .memory = memory,
				 .stubs = stubs,
				 .code = code,
				 .rules = out,
				 .last_frame = SYMBOLIC_UNKNOWN,
				 .left_frame = SYMBOLIC_UNKNOWN,
				 .at_first_call.pc = SYMBOLIC_UNKNOWN,
				 .at_jump_out.pc = SYMBOLIC_UNKNOWN };
	struct a64_emulation emulation = { memory,	code->begin, code->end,
					   STUB_BUDGET, in_stub,     &search };

	*out = (struct jvm_rules){ .method = SYMBOLIC_UNKNOWN, .frame = SYMBOLIC_UNKNOWN };
	if (code->kind == CODE_COMPILED) {
		follow_compiled(&search, &emulation, pc);
	} else if (code->kind == CODE_INTERPRETER) {
		emulation.accept = in_interpreter;
		search.in_method_entry = stubs_codelet(stubs, memory, pc) == CODELET_METHOD_ENTRY;
		if (!a64_emulate(&emulation, pc) && !at_return)
			add_interpreter_exit(&search, search.at_jump_out);
	} else {
		follow_stub(&search, &emulation, pc, at_return);
	}
}

/* A vtable stub loads its method from a fixed place. An itable stub adds two registers. */
bool a64_exits_by_vtable(struct memory *memory, const struct jvm_rules *rules)
{
	const struct a64_instruction load =
		a64_read(memory, rules->exit - 2 * A64_INSTRUCTION_SIZE);

	/* A large offset is first moved to a register. */
	return load.kind == A64_LOAD && load.data[0] == A64_METHOD &&
	       (load.index == NO_REGISTER ||
		a64_read(memory, rules->exit - 3 * A64_INSTRUCTION_SIZE).kind == A64_CONSTANT);
}
