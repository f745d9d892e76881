#include "arch/x86_64/emulate.h"

#define CODE_WINDOW 512

struct emulator {
	struct machine machine;
	const struct x86_emulation *emulation;
	uint64_t window_address;
	size_t window_length;
	uint8_t window[CODE_WINDOW];
};

static struct emulator *emulator_of(struct machine *machine)
{
	return container_of(machine, struct emulator, machine);
}

static enum outcome push(struct machine *machine, struct symbolic_value value)
{
	struct symbolic_value *sp = &machine->path.registers[X86_RSP];

	*sp = symbolic_add(*sp, -8);
	return machine_store(machine, *sp, value);
}

static struct symbolic_value pop(struct machine *machine)
{
	struct symbolic_value *sp = &machine->path.registers[X86_RSP];
	struct symbolic_value value = machine_word(machine, *sp);

	*sp = symbolic_add(*sp, 8);
	return value;
}

static struct symbolic_value operand_address(const struct machine *machine,
					     const struct x86_instruction *instruction)
{
	if (instruction->base == NO_REGISTER || instruction->index != NO_REGISTER ||
	    instruction->has_address_prefix)
		return SYMBOLIC_UNKNOWN;
	return symbolic_add(machine->path.registers[instruction->base], instruction->displacement);
}

static struct symbolic_value read_operand(const struct machine *machine,
					  const struct x86_instruction *instruction)
{
	if (instruction->rm != NO_REGISTER)
		return machine->path.registers[instruction->rm];
	return machine_word(machine, operand_address(machine, instruction));
}

static enum outcome write_operand(struct machine *machine,
				  const struct x86_instruction *instruction,
				  struct symbolic_value value)
{
	if (instruction->rm == NO_REGISTER)
		return machine_store(machine, operand_address(machine, instruction), value);
	machine->path.registers[instruction->rm] = value;
	return GO_ON;
}

static bool offer(struct machine *machine, enum x86_event_type type,
		  const struct x86_instruction *instruction)
{
	const struct x86_event event = {
		.type = type,
		.pc = machine->path.pc - (instruction ? instruction->length : 0),
		.instruction = instruction,
		.machine = machine,
	};
	const struct x86_emulation *emulation = emulator_of(machine)->emulation;

	return emulation->accept(emulation->context, &event);
}

static enum outcome offer_end(struct machine *machine, enum x86_event_type type,
			      const struct x86_instruction *instruction)
{
	return offer(machine, type, instruction) ? ACCEPTED : DEAD_END;
}

static enum outcome jump(struct machine *machine, const struct x86_instruction *instruction)
{
	uint64_t target = machine->path.pc + instruction->immediate;

	if (!machine_holds_code(machine, target))
		return offer_end(machine, X86_JUMP_OUT, instruction);
	return machine_jump(machine, target);
}

static enum outcome branch(struct machine *machine, const struct x86_instruction *instruction)
{
	return machine_branch(machine, machine->path.pc + instruction->immediate);
}

static enum outcome call(struct machine *machine, const struct x86_instruction *instruction)
{
	/* A call to the next instruction is a way to push the PC. */
	if (instruction->opcode == 0xe8 && instruction->immediate == 0)
		return push(machine, SYMBOLIC_UNKNOWN);
	if (offer(machine, X86_CALL, instruction))
		return ACCEPTED;
	machine_forget(machine, X86_SCRATCH_REGISTERS);
	return GO_ON;
}

static enum outcome group_ff(struct machine *machine, const struct x86_instruction *instruction)
{
	bool indexed = instruction->index != NO_REGISTER;

	switch (instruction->extension) {
	case 2:
		return call(machine, instruction);
	case 4:
		return offer_end(machine, indexed ? X86_JUMP_TABLE : X86_JUMP_INDIRECT,
				 instruction);
	case 6:
		return push(machine, read_operand(machine, instruction));
	default:
		machine_forget(machine, instruction->writes);
		return GO_ON;
	}
}

/* The 64-bit moves and sums that addresses on the stack are made with. */
static enum outcome compute(struct machine *machine, const struct x86_instruction *instruction)
{
	struct symbolic_value *registers = machine->path.registers;
	uint8_t reg = instruction->reg, rm = instruction->rm;
	uint8_t opcode = instruction->wide ? instruction->opcode : 0;
	bool add = instruction->extension == 0, subtract = instruction->extension == 5;

	if (((opcode == 0x89 && rm == X86_RBP && reg == X86_RSP) ||
	     (opcode == 0x8b && reg == X86_RBP && rm == X86_RSP)) &&
	    offer(machine, X86_FRAME_SETUP, instruction))
		return ACCEPTED;
	if (opcode == 0x83 && instruction->extension == 4 && rm == X86_RSP &&
	    offer(machine, X86_ALIGN, instruction))
		return ACCEPTED;
	if (opcode == 0x89)
		return write_operand(machine, instruction, registers[reg]);
	if (opcode == 0x8b)
		registers[reg] = read_operand(machine, instruction);
	else if (opcode == 0x8d)
		registers[reg] = operand_address(machine, instruction);
	else if ((opcode == 0x81 || opcode == 0x83) && rm != NO_REGISTER && (add || subtract))
		registers[rm] = symbolic_add(registers[rm], add ? instruction->immediate
								: -instruction->immediate);
	else
		machine_forget(machine, instruction->writes);
	return GO_ON;
}

static enum outcome execute_one_byte(struct machine *machine,
				     const struct x86_instruction *instruction)
{
	struct symbolic_value *registers = machine->path.registers;

	switch (instruction->opcode) {
	case 0x50 ... 0x57:
		return push(machine, registers[instruction->reg]);
	case 0x58 ... 0x5f:
		registers[instruction->reg] = pop(machine);
		return GO_ON;
	case 0x68: /* push imm32 */
	case 0x6a: /* push imm8 */
	case 0x9c: /* pushf */
		return push(machine, SYMBOLIC_UNKNOWN);
	case 0x9d: /* popf */
		pop(machine);
		return GO_ON;
	case 0x8f: /* pop r/m */
		return write_operand(machine, instruction, pop(machine));
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return branch(machine, instruction);
	case 0xc3:
		return offer_end(machine, X86_RETURN, instruction);
	case 0xc9:
		if (offer(machine, X86_LEAVE, instruction))
			return ACCEPTED;
		registers[X86_RSP] = registers[X86_RBP];
		registers[X86_RBP] = pop(machine);
		return GO_ON;
	case 0xc2: /* ret imm16 */
	case 0xcc: /* int3 */
	case 0xf4: /* hlt */
		return DEAD_END;
	case 0xe8:
		return call(machine, instruction);
	case 0xe9:
	case 0xeb:
		return jump(machine, instruction);
	case 0xff:
		return group_ff(machine, instruction);
	default:
		return compute(machine, instruction);
	}
}

static bool fetch(struct machine *machine, struct x86_instruction *instruction)
{
	struct emulator *emulator = emulator_of(machine);
	uint64_t pc = machine->path.pc, offset = pc - emulator->window_address;

	if (!machine_holds_code(machine, pc))
		return false;
	if (offset >= emulator->window_length ||
	    emulator->window_length - offset < MAX_INSTRUCTION_SIZE) {
		emulator->window_address = pc;
		emulator->window_length =
			memory_read_some(emulator->emulation->memory, pc, emulator->window,
					 sizeof(emulator->window));
		offset = 0;
	}
	return x86_decode(emulator->window + offset, emulator->window_length - offset, instruction);
}

static enum outcome execute(struct machine *machine)
{
	struct x86_instruction instruction;

	if (!fetch(machine, &instruction))
		return DEAD_END;
	machine->path.pc += instruction.length;
	if (instruction.map == X86_MAP_ONE_BYTE)
		return execute_one_byte(machine, &instruction);
	if (instruction.map == X86_MAP_0F && instruction.opcode == 0x0b) /* ud2 */
		return DEAD_END;
	if (instruction.map == X86_MAP_0F && instruction.opcode >> 4 == 8)
		return branch(machine, &instruction);
	machine_forget(machine, instruction.writes);
	return GO_ON;
}

bool x86_emulate(const struct x86_emulation *emulation, uint64_t pc)
{
	struct emulator emulator;

	emulator.emulation = emulation;
	emulator.window_address = emulator.window_length = 0;
	machine_start(&emulator.machine, X86_REGISTER_COUNT, emulation->begin, emulation->end, pc);

	enum outcome outcome = machine_run(&emulator.machine, emulation->budget, execute);

	return outcome == ACCEPTED ||
	       (outcome == LOOPED && offer(&emulator.machine, X86_ENDLESS, NULL));
}
