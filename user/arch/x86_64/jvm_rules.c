/*
 * Finds the ways out of HotSpot's generated code by emulating it. That code comes from HotSpot's
 * sharedRuntime_x86_64.cpp, templateInterpreterGenerator_x86.cpp, c1_Runtime1_x86.cpp and
 * x86_64.ad.
 */
#include "arch/x86_64/emulate.h"
#include "arch/x86_64/x86_64.h"
#include "codemap/scopes.h"
#include "hotspot/stubs.h"

/* Compiled code moves SP only for a few instructions; a stub's way out can be a long one. */
#define COMPILED_BUDGET 128
#define STUB_BUDGET 8000
#define PROLOGUE_BUDGET 32

/*
 * The JVM guarantees that the caller's RBP lies under the return address only at a recorded call.
 * Its own compilers keep it there throughout; Graal leaves it in a register where it can.
 */
enum layout_of_frame {
	FRAME_NOT_EXAMINED,
	FRAME_WITH_LINK,
	FRAME_WITHOUT_LINK,
};

struct search {
	struct memory *memory;
	struct stubs *stubs;
	const struct code *code;
	struct jvm_rules *rules;
	bool in_method_entry;
	enum layout_of_frame layout;
	struct symbolic_value left_frame; /* the frame pointer before the last `leave` */
	/* A stub falls back on these rules if no path through it reaches a plain return. */
	struct jvm_rule at_first_call, at_jump_out, at_leave;
};

static struct symbolic_value register_at(const struct x86_event *event, enum x86_register reg)
{
	return machine_register(event->machine, reg);
}

static struct symbolic_value stack_word(const struct x86_event *event, int64_t offset)
{
	return machine_word(event->machine, symbolic_add(register_at(event, X86_RSP), offset));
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

/* The frame is gone, and the caller goes on at @pc with SP @popped bytes higher. */
static struct jvm_rule frameless(const struct x86_event *event, struct symbolic_value pc,
				 int64_t popped)
{
	return (struct jvm_rule){
		.pc = pc,
		.sp = symbolic_add(register_at(event, X86_RSP), popped),
		.fp = register_at(event, X86_RBP),
		.bytecode = register_at(event, X86_BYTECODE),
	};
}

/* At a `ret`, and at a jump to code that will return in this code's place. */
static struct jvm_rule return_address_on_top(const struct x86_event *event)
{
	return frameless(event, stack_word(event, 0), 8);
}

static struct jvm_rule whole_frame(const struct x86_event *event, uint32_t size)
{
	return (struct jvm_rule){
		.pc = stack_word(event, (int64_t)size + LINK_RETURN_ADDRESS),
		.sp = symbolic_add(register_at(event, X86_RSP), size),
		.fp = stack_word(event, (int64_t)size + LINK_FP),
		.bytecode = SYMBOLIC_UNKNOWN,
	};
}

static bool in_prologue(void *context, const struct x86_event *event)
{
	struct search *search = context;
	int64_t size = search->code->frame_size;
	struct symbolic_value sp =
		symbolic_add(register_at(event, X86_RSP), size + LINK_RETURN_ADDRESS);
	struct symbolic_value link = stack_word(event, size + LINK_FP);
	const struct symbolic_value first_sp = symbolic_register(X86_RSP),
				    first_fp = symbolic_register(X86_RBP);

	/* Before the frame is built, code may check its receiver or go to other code. */
	if (event->type == X86_FRAME_SETUP || !symbolic_equal(&sp, &first_sp))
		return false;
	search->layout = symbolic_equal(&link, &first_fp) ? FRAME_WITH_LINK : FRAME_WITHOUT_LINK;
	return true;
}

/* Whether the code is seen to build its frame without saving RBP in it. */
static bool lacks_link(struct search *search)
{
	const struct code *code = search->code;
	const struct x86_emulation prologue = { search->memory,	 code->begin, code->end,
						PROLOGUE_BUDGET, in_prologue, search };

	if (search->layout == FRAME_NOT_EXAMINED && !x86_emulate(&prologue, code->begin))
		search->layout = FRAME_WITH_LINK;
	return search->layout == FRAME_WITHOUT_LINK;
}

/* Adds a rule that assumes a whole frame at a place where the JVM does not promise one. */
static bool add_assumed_rule(struct search *search, struct jvm_rule rule)
{
	if (symbolic_is_computable(rule.pc) && lacks_link(search))
		rule.fp = SYMBOLIC_UNKNOWN;
	return add_rule(search, rule);
}

static bool add_exit(struct search *search, const struct x86_event *event, struct jvm_rule rule)
{
	if (!add_rule(search, rule))
		return false;
	search->rules->exit = event->pc;
	return true;
}

static bool in_compiled_method(void *context, const struct x86_event *event)
{
	struct search *search = context;
	const struct code *code = search->code;

	switch (event->type) {
	case X86_CALL:
		/* The frame is whole at every call that the compiler has recorded. */
		return scopes_has_call(code, event->pc + event->instruction->length) == 1 &&
		       add_rule(search, whole_frame(event, code->frame_size));
	case X86_RETURN:
	case X86_JUMP_OUT:
		return add_exit(search, event, return_address_on_top(event));
	case X86_JUMP_INDIRECT:
	case X86_JUMP_TABLE:
	case X86_ENDLESS:
		/* Truffle's entry jumps to a guest function's code before it builds a frame. */
		if (event->type == X86_JUMP_INDIRECT && event->pc < code->frame_complete)
			return add_exit(search, event, return_address_on_top(event));
		/* The frame is whole in a switch or a loop, but RBP may not be saved in it. */
		return !lacks_link(search) &&
		       add_rule(search, whole_frame(event, code->frame_size));
	default:
		return false;
	}
}

/* An exception's stub leaves for a handler in the caller, once it has found one. */
static bool add_handler_rule(struct search *search, const struct x86_event *event,
			     struct jvm_rule rule)
{
	rule.caller = CALLER_HANDLER;
	return add_exit(search, event, rule);
}

/* C2's rethrow stub jumps by whichever register it was given, just after `pop rdx`. */
static bool jumps_to_handler(const struct search *search, const struct x86_event *event)
{
	const uint64_t pop_rdx = 0x5a;
	uint8_t target = event->instruction->rm;
	uint64_t before;

	if (target == X86_RBX || target == X86_R8)
		return true;
	return target != NO_REGISTER && target != X86_RDX && search->code->frame_size &&
	       memory_read_unsigned(search->memory, event->pc - 1, 1, &before) && before == pop_rdx;
}

/* `pop reg; jmp reg` is a return; any other indirect jump is a tail call, or goes to a handler. */
static bool add_jump_rules(struct search *search, const struct x86_event *event)
{
	uint8_t target = event->instruction->rm;
	struct jvm_rule tail_call = return_address_on_top(event);
	bool found = false;

	/* A handler in the caller gets the return address in RDX. */
	if (jumps_to_handler(search, event))
		return add_exit(search, event, frameless(event, register_at(event, X86_RDX), 0)) |
		       add_handler_rule(search, event,
					frameless(event, register_at(event, target), 0));
	if (target == X86_RCX && search->code->frame_size)
		return add_handler_rule(search, event,
					frameless(event, register_at(event, target), 0));
	if (search->code->kind == CODE_ADAPTER) {
		/* An adapter moves the arguments and SP with them, and passes the old SP on. */
		tail_call.sp = register_at(event, X86_SENDER_SP);
		tail_call.bytecode = SYMBOLIC_UNKNOWN;
		found = add_exit(search, event, tail_call);
		tail_call.sp = symbolic_register(X86_RSP);
		tail_call.caller = CALLER_WITH_FP;
	} else if (target != NO_REGISTER) {
		found = add_exit(search, event, frameless(event, register_at(event, target), 0));
	}
	return add_exit(search, event, tail_call) || found;
}

/* A virtual thread that is preempted leaves through an address in its JavaThread. */
static bool jumps_by_thread_state(const struct x86_event *event)
{
	uint8_t target = event->instruction->rm;

	return target != NO_REGISTER && register_at(event, target).base == X86_R15;
}

static struct jvm_rule frame_pointer_frame(struct symbolic_value fp, struct symbolic_value pc,
					   struct symbolic_value caller_fp)
{
	return (struct jvm_rule){ .pc = pc,
				  .sp = symbolic_add(fp, -LINK_FP),
				  .fp = caller_fp,
				  .bytecode = SYMBOLIC_UNKNOWN };
}

static struct jvm_rule frame_at_call(const struct x86_event *event, uint32_t size)
{
	struct symbolic_value fp = register_at(event, X86_RBP);

	if (symbolic_is_computable(register_at(event, X86_RSP)))
		return whole_frame(event, size);
	/* SP has been aligned, and so the stub keeps a frame pointer. */
	return frame_pointer_frame(
		fp, machine_word(event->machine, symbolic_add(fp, SLOT_RETURN_ADDRESS)),
		machine_word(event->machine, fp));
}

static bool at_setup_or_alignment(void *aligns, const struct x86_event *event)
{
	*(bool *)aligns = event->type == X86_ALIGN;
	return event->type == X86_ALIGN || event->type == X86_FRAME_SETUP;
}

/* C2's exception stub aligns SP without saving it, since its frame is aligned already. */
static bool aligns_without_frame_pointer(const struct search *search)
{
	bool aligns = false;
	const struct x86_emulation start = { search->memory,	    search->code->begin,
					     search->code->end,	    PROLOGUE_BUDGET,
					     at_setup_or_alignment, &aligns };

	return x86_emulate(&start, start.begin) && aligns;
}

static void keep_first(struct jvm_rule *kept, struct jvm_rule rule)
{
	if (!symbolic_is_computable(kept->pc))
		*kept = rule;
}

static bool in_stub(void *context, const struct x86_event *event)
{
	struct search *search = context;
	struct jvm_rule rule = return_address_on_top(event);
	struct symbolic_value fp = register_at(event, X86_RBP);
	uint32_t size = search->code->frame_size;

	/* A stack pointer that came out of the thread's state belongs to another frame. */
	if (rule.sp.base == X86_R15)
		return false;
	switch (event->type) {
	case X86_ALIGN:
		if (size && aligns_without_frame_pointer(search))
			keep_first(&search->at_first_call, whole_frame(event, size));
		return false;
	case X86_CALL:
		if (size)
			keep_first(&search->at_first_call, frame_at_call(event, size));
		return false;
	case X86_LEAVE:
		if (size && symbolic_equal(&fp, &(struct symbolic_value){ .base = X86_RBP }))
			keep_first(&search->at_leave,
				   frame_pointer_frame(
					   fp, symbolic_load(symbolic_add(fp, SLOT_RETURN_ADDRESS)),
					   symbolic_load(fp)));
		return false;
	case X86_RETURN:
		rule.caller = CALLER_ANY;
		if (!add_exit(search, event, rule))
			return false;
		if (size && search->code->kind == CODE_STUB)
			add_handler_rule(search, event, rule);
		return true;
	case X86_JUMP_OUT:
		/* With an exception pending, some stubs leave with their frame in place. */
		keep_first(&search->at_jump_out, rule);
		return false;
	case X86_JUMP_INDIRECT:
		return (event->instruction->rm == X86_R8 || !jumps_by_thread_state(event)) &&
		       add_jump_rules(search, event);
	default:
		return false;
	}
}

static bool starts_interpreted_frame(const struct search *search, const struct x86_event *event)
{
	const uint64_t push_sender_sp = 0x5541; /* push r13 */
	uint64_t next;

	return search->in_method_entry &&
	       memory_read_unsigned(search->memory, event->pc + event->instruction->length, 2,
				    &next) &&
	       next == push_sender_sp;
}

static bool frame_at(struct search *search, struct symbolic_value frame_pointer)
{
	search->rules->frame = frame_pointer;
	return symbolic_is_computable(frame_pointer);
}

static bool interpreter_jump(struct search *search, const struct x86_event *event)
{
	uint8_t target = event->instruction->rm;
	enum codelet_kind codelet = stubs_codelet(search->stubs, search->memory, event->pc);

	/* To a callee, or to the handler that the runtime has found in this frame. */
	if (codelet == CODELET_INVOKE || (codelet == CODELET_EXCEPTION && target == X86_RAX))
		return frame_at(search, register_at(event, X86_RBP));
	if (jumps_by_thread_state(event))
		return false;
	/* A jump to an address that the code has yet to compute stays in the interpreter. */
	if (target != NO_REGISTER && target != X86_RBX &&
	    !symbolic_is_computable(register_at(event, target)))
		return false;
	if (symbolic_is_computable(search->left_frame))
		return frame_at(search, search->left_frame);
	return add_jump_rules(search, event);
}

static bool in_interpreter(void *context, const struct x86_event *event)
{
	struct search *search = context;

	switch (event->type) {
	case X86_FRAME_SETUP:
		if (!starts_interpreted_frame(search, event))
			return false;
		search->rules->method = register_at(event, X86_METHOD);
		return add_rule(search,
				(struct jvm_rule){ .pc = stack_word(event, SLOT_RETURN_ADDRESS),
						   .sp = register_at(event, X86_SENDER_SP),
						   .fp = stack_word(event, SLOT_CALLER_FP),
						   .bytecode = SYMBOLIC_UNKNOWN });
	case X86_LEAVE: /* of the method's frame, or of one that a GC barrier has made */
		search->left_frame = register_at(event, X86_RBP);
		return false;
	case X86_JUMP_TABLE: /* to the next bytecode */
	case X86_RETURN: /* from a helper within the same frame */
		return frame_at(search, register_at(event, X86_RBP));
	case X86_JUMP_INDIRECT:
		return interpreter_jump(search, event);
	case X86_JUMP_OUT:
		keep_first(&search->at_jump_out, return_address_on_top(event));
		return false;
	default:
		return false;
	}
}

static struct jvm_rule fixed_frame(const struct code *code)
{
	return jvm_rule_of_whole_frame(&arch_x86_64, code->frame_size);
}

static bool follow_compiled(struct search *search, struct x86_emulation *emulation, uint64_t pc)
{
	emulation->accept = in_compiled_method;
	emulation->budget = COMPILED_BUDGET;
	if (x86_emulate(emulation, pc))
		return true;
	emulation->budget = STUB_BUDGET;
	return lacks_link(search) && x86_emulate(emulation, pc);
}

void x86_find_jvm_rules(struct memory *memory, struct stubs *stubs, const struct code *code,
			uint64_t pc, bool at_return, struct jvm_rules *out)
{
	struct search search = { .memory = memory,
				 .stubs = stubs,
				 .code = code,
				 .rules = out,
				 .left_frame = SYMBOLIC_UNKNOWN,
				 .at_first_call.pc = SYMBOLIC_UNKNOWN,
				 .at_jump_out.pc = SYMBOLIC_UNKNOWN,
				 .at_leave.pc = SYMBOLIC_UNKNOWN };
	struct x86_emulation emulation = { memory,	code->begin, code->end,
					   STUB_BUDGET, in_stub,     &search };

	*out = (struct jvm_rules){ .method = SYMBOLIC_UNKNOWN, .frame = SYMBOLIC_UNKNOWN };
	if (code->kind == CODE_COMPILED) {
		/* A handler starts with the frame whole, and jumps or calls out with it so. */
		bool in_handler = code->exception_handler >= code->stubs &&
				  pc >= code->exception_handler &&
				  (at_return || pc == code->exception_handler);
		if (in_handler)
			add_rule(&search, fixed_frame(code));
		else if (!follow_compiled(&search, &emulation, pc) && pc >= code->frame_complete)
			add_assumed_rule(&search, fixed_frame(code));
	} else if (code->kind == CODE_INTERPRETER) {
		emulation.accept = in_interpreter;
		search.in_method_entry = stubs_codelet(stubs, memory, pc) == CODELET_METHOD_ENTRY;
		if (!x86_emulate(&emulation, pc))
			add_rule(&search, search.at_jump_out);
	} else {
		/* After their call, runtime stubs may rewrite their return address, or leave. */
		if (at_return && code->frame_size && code->kind == CODE_STUB &&
		    !lacks_link(&search))
			add_rule(&search, fixed_frame(code));
		x86_emulate(&emulation, pc);
		if (!out->count)
			add_rule(&search, search.at_jump_out);
		add_assumed_rule(&search, search.at_first_call);
		add_rule(&search, search.at_leave);
		if (code->frame_size && (at_return ? code->kind == CODE_WRAPPER : !out->exit))
			add_assumed_rule(&search, fixed_frame(code));
	}
}

bool x86_exits_by_vtable(struct memory *memory, const struct jvm_rules *rules)
{
	/* mov rbx, [rax + disp32] comes just before the jump; an itable stub adds two registers. */
	const uint64_t load_from_vtable = 0x988b48, its_length = 7;
	uint64_t before;

	return memory_read_unsigned(memory, rules->exit - its_length, 3, &before) &&
	       before == load_from_vtable;
}
