#include "arch/aarch64/emulate.h"

#include "arch/aarch64/aarch64.h"
#include "arch/effect.h"

#define CODE_WINDOW 512
#define STACK_ALIGNMENT 16
/* How far before a jump the instructions that make its address may start. */
#define LOOK_BACK (5 * A64_INSTRUCTION_SIZE)

struct emulator {
	struct machine machine;
	const struct a64_emulation *emulation;
	uint64_t first_pc;
	uint64_t pc; /* of the instruction that is being executed */
	uint64_t window_address;
	size_t window_length;
	uint8_t window[CODE_WINDOW];
};

struct a64_instruction a64_read(struct memory *memory, uint64_t address)
{
	uint32_t word;

	return a64_decode(memory_read(memory, address, &word, sizeof(word)) ? word : 0);
}

static bool offer(struct emulator *emulator, enum a64_event_type type,
		  const struct a64_instruction *instruction)
{
	const struct a64_event event = { type, emulator->pc, instruction, &emulator->machine };

	return emulator->emulation->accept(emulator->emulation->context, &event);
}

static enum outcome offer_end(struct emulator *emulator, enum a64_event_type type,
			      const struct a64_instruction *instruction)
{
	return offer(emulator, type, instruction) ? ACCEPTED : DEAD_END;
}

static struct symbolic_value constant(int64_t value)
{
	return symbolic_add((struct symbolic_value){ .base = BASE_CONSTANT }, value);
}

static struct symbolic_value value_of(const struct machine *machine, uint8_t reg)
{
	return reg < A64_REGISTER_COUNT ? machine_register(machine, reg) : SYMBOLIC_UNKNOWN;
}

static struct symbolic_value add_register(const struct machine *machine,
					  struct symbolic_value value, uint8_t reg, int64_t sign)
{
	const struct symbolic_value term = value_of(machine, reg);

	return term.base == BASE_CONSTANT ? symbolic_add(value, sign * term.offset[0])
					  : SYMBOLIC_UNKNOWN;
}

/* SP is always aligned, and so is a copy of it that HotSpot aligns once more as it restores it. */
static struct symbolic_value align(struct symbolic_value value, int64_t mask)
{
	if (mask != -STACK_ALIGNMENT)
		return SYMBOLIC_UNKNOWN;
	if (value.base == A64_SP && !value.loads)
		value.offset[0] &= -STACK_ALIGNMENT;
	else if (value.offset[value.loads])
		return SYMBOLIC_UNKNOWN;
	return value;
}

static struct symbolic_value result_of(const struct emulator *emulator,
				       const struct a64_instruction *instruction)
{
	const struct machine *machine = &emulator->machine;
	const struct symbolic_value base = value_of(machine, instruction->base);

	switch (instruction->kind) {
	case A64_MOVE:
		return base;
	case A64_ADD:
		return instruction->has_immediate
			       ? symbolic_add(base, instruction->immediate)
			       : add_register(machine, base, instruction->index, 1);
	case A64_SUBTRACT:
		return add_register(machine, base, instruction->index, -1);
	case A64_MASK:
		return instruction->data[0] == A64_SP ? align(base, instruction->immediate)
						      : SYMBOLIC_UNKNOWN;
	case A64_CONSTANT:
		return constant(instruction->immediate);
	case A64_ADDRESS:
		return symbolic_add(
			symbolic_register(A64_PC),
			(int64_t)(emulator->pc - emulator->first_pc + instruction->immediate));
	default:
		return SYMBOLIC_UNKNOWN;
	}
}

/* JDK 8's `csel x8, x29, x8; mov sp, x8` restores SP at a method handle's call, to what it is. */
static bool selects_same_sp(const struct emulator *emulator, const struct a64_instruction *select)
{
	if (select->operation != OPERATION_SELECT || select->base != A64_FP ||
	    !(select->reads & select->writes))
		return false;
	const struct a64_instruction next =
		a64_read(emulator->emulation->memory, emulator->machine.path.pc);

	return next.kind == A64_MOVE && next.data[0] == A64_SP && next.base == select->data[0];
}

static enum outcome compute(struct emulator *emulator, const struct a64_instruction *instruction)
{
	uint8_t result = instruction->data[0], base = instruction->base;

	if (selects_same_sp(emulator, instruction))
		return GO_ON;
	if ((result == A64_SP && base != A64_SP && offer(emulator, A64_AT_NEW_SP, instruction)) ||
	    (result == A64_FP && base == A64_SP &&
	     offer(emulator, A64_AT_FRAME_SETUP, instruction)))
		return ACCEPTED;
	const struct symbolic_value value = result_of(emulator, instruction);

	machine_forget(&emulator->machine, instruction->writes);
	if (result < A64_REGISTER_COUNT)
		emulator->machine.path.registers[result] = value;
	return GO_ON;
}

static enum outcome transfer(struct emulator *emulator, const struct a64_instruction *instruction)
{
	struct machine *machine = &emulator->machine;
	const struct symbolic_value base = value_of(machine, instruction->base);
	struct symbolic_value address = instruction->index == NO_REGISTER
						? symbolic_add(base, instruction->immediate)
						: SYMBOLIC_UNKNOWN;
	bool stores = instruction->kind == A64_STORE;
	enum outcome outcome = GO_ON;

	if (stores && instruction->base == A64_SP && instruction->data[0] != NO_REGISTER &&
	    offer(emulator, A64_AT_STORE, instruction))
		return ACCEPTED;
	machine_forget(machine, instruction->writes);
	for (size_t i = 0; i < ARRAY_SIZE(instruction->data) && outcome == GO_ON; i++) {
		uint8_t reg = instruction->data[i];

		if (!stores && reg < A64_REGISTER_COUNT)
			machine->path.registers[reg] = machine_word(machine, address);
		/* Only stores to the stack matter, and a copy routine makes a great many others. */
		if (stores && reg != NO_REGISTER &&
		    (instruction->base == A64_SP || instruction->base == A64_FP))
			outcome = machine_store(machine, address, value_of(machine, reg));
		address = symbolic_add(address, sizeof(uint64_t));
	}
	if (instruction->advance)
		machine->path.registers[instruction->base] =
			symbolic_add(base, instruction->advance);
	else if (instruction->advance_register != NO_REGISTER)
		machine->path.registers[instruction->base] =
			add_register(machine, base, instruction->advance_register, 1);
	return outcome;
}

static enum outcome jump(struct emulator *emulator, const struct a64_instruction *instruction,
			 uint64_t target)
{
	struct machine *machine = &emulator->machine;

	if (machine_holds_code(machine, target))
		return machine_jump(machine, target);
	/* After `adr x30`, a jump is a call that returns to that address. */
	for (uint64_t at = emulator->pc; at > emulator->pc - LOOK_BACK;) {
		at -= A64_INSTRUCTION_SIZE;
		const struct a64_instruction earlier = a64_read(emulator->emulation->memory, at);

		if (earlier.kind == A64_ADDRESS && earlier.data[0] == A64_LR) {
			machine_forget(machine, A64_SCRATCH_REGISTERS);
			return machine_jump(machine, at + earlier.immediate);
		}
		if (earlier.kind >= A64_BRANCH)
			break;
	}
	return offer_end(emulator, A64_AT_JUMP_OUT, instruction);
}

/* The run may have started after the address was made, so this goes by the code before the jump. */
static enum outcome jump_by_register(struct emulator *emulator,
				     const struct a64_instruction *instruction)
{
	const uint64_t start = emulator->pc - LOOK_BACK;
	const uint8_t reg = instruction->base;
	uint8_t code[LOOK_BACK + A64_INSTRUCTION_SIZE] = { 0 };

	if (reg == A64_LR)
		return offer_end(emulator, A64_AT_RETURN, instruction);
	memory_read_some(emulator->emulation->memory, start, code, sizeof(code));
	uint64_t target = a64_far_target(code, sizeof(code), start, 0, LOOK_BACK);

	if (target)
		return jump(emulator, instruction, target);
	for (size_t at = LOOK_BACK; at;) {
		at -= A64_INSTRUCTION_SIZE;
		const struct a64_instruction maker = a64_decode_at(code, sizeof(code), at);

		if (!(maker.writes & REGISTER_BIT(reg)))
			continue;
		if (maker.kind == A64_LOAD && maker.index != NO_REGISTER)
			return offer_end(emulator, A64_AT_JUMP_TABLE, instruction);
		/* A jump into an unrolled loop counts back from the loop's end. */
		if (maker.kind == A64_ADDRESS)
			return jump(emulator, instruction, start + at + maker.immediate);
		if (maker.kind == A64_LOAD || !(maker.reads & REGISTER_BIT(reg)))
			break;
	}
	return offer_end(emulator, A64_AT_JUMP_INDIRECT, instruction);
}

/* JDK 8 restores SP from x29 only at a method handle's call, where that changes nothing. */
static enum outcome branch(struct emulator *emulator, const struct a64_instruction *instruction)
{
	const uint64_t target = emulator->pc + instruction->immediate;

	if (instruction->immediate == 2 * A64_INSTRUCTION_SIZE) {
		const struct a64_instruction skipped =
			a64_read(emulator->emulation->memory, emulator->machine.path.pc);

		if (skipped.kind == A64_MOVE && skipped.data[0] == A64_SP && skipped.base == A64_FP)
			return machine_jump(&emulator->machine, target);
	}
	return machine_branch(&emulator->machine, target);
}

static struct a64_instruction fetch(struct emulator *emulator)
{
	if (emulator->pc - emulator->window_address >= emulator->window_length) {
		emulator->window_address = emulator->pc;
		emulator->window_length = memory_read_some(
			emulator->emulation->memory, emulator->pc, emulator->window, CODE_WINDOW);
	}
	return a64_decode_at(emulator->window, emulator->window_length,
			     emulator->pc - emulator->window_address);
}

static enum outcome execute(struct machine *machine)
{
	struct emulator *emulator = container_of(machine, struct emulator, machine);

	emulator->pc = machine->path.pc;
	if (!machine_holds_code(machine, emulator->pc) || emulator->pc % A64_INSTRUCTION_SIZE)
		return DEAD_END;
	const struct a64_instruction instruction = fetch(emulator);

	machine->path.pc += A64_INSTRUCTION_SIZE;
	switch (instruction.kind) {
	case A64_LOAD:
	case A64_STORE:
		return transfer(emulator, &instruction);
	case A64_BRANCH:
		return branch(emulator, &instruction);
	case A64_JUMP:
		return jump(emulator, &instruction, emulator->pc + instruction.immediate);
	case A64_JUMP_REGISTER:
		return jump_by_register(emulator, &instruction);
	case A64_CALL:
	case A64_CALL_REGISTER:
		if (offer(emulator, A64_AT_CALL, &instruction))
			return ACCEPTED;
		machine_forget(machine, A64_SCRATCH_REGISTERS);
		return GO_ON;
	case A64_RETURN:
		return offer_end(emulator, A64_AT_RETURN, &instruction);
	case A64_TRAP:
		return DEAD_END;
	case A64_ATOMIC:
		machine_forget(machine, instruction.writes);
		return GO_ON;
	default:
		return compute(emulator, &instruction);
	}
}

bool a64_emulate(const struct a64_emulation *emulation, uint64_t pc)
{
	struct emulator emulator;

	emulator.emulation = emulation;
	emulator.first_pc = pc;
	emulator.window_address = emulator.window_length = 0;
	machine_start(&emulator.machine, A64_REGISTER_COUNT, emulation->begin, emulation->end, pc);

	enum outcome outcome = machine_run(&emulator.machine, emulation->budget, execute);

	return outcome == ACCEPTED || (outcome == LOOPED && offer(&emulator, A64_ENDLESS, NULL));
}
