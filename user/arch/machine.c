#include "arch/machine.h"

#define MAX_BUDGETS 4

void machine_start(struct machine *machine, uint8_t register_count, uint64_t begin, uint64_t end,
		   uint64_t pc)
{
	machine->path.pc = pc;
	machine->path.store_count = machine->pending_count = 0;
	machine->taken_jumps = (struct table){ 0 };
	machine->begin = begin;
	machine->end = end;
	machine->register_count = register_count;
	machine->next_opaque_base = BASE_CONSTANT + 1;
	for (uint8_t reg = 0; reg < register_count; reg++)
		machine->path.registers[reg] = symbolic_register(reg);
}

struct symbolic_value machine_word(const struct machine *machine, struct symbolic_value address)
{
	if (address.base == NO_REGISTER)
		return SYMBOLIC_UNKNOWN;
	for (size_t i = machine->path.store_count; i-- > 0;) {
		if (symbolic_equal(&machine->stores[i].address, &address))
			return machine->stores[i].value;
	}
	return symbolic_load(address);
}

struct symbolic_value machine_place_of(const struct machine *machine, struct symbolic_value value)
{
	for (size_t i = 0; i < machine->path.store_count; i++) {
		if (symbolic_equal(&machine->stores[i].value, &value))
			return machine->stores[i].address;
	}
	return SYMBOLIC_UNKNOWN;
}

enum outcome machine_store(struct machine *machine, struct symbolic_value address,
			   struct symbolic_value value)
{
	if (address.base == NO_REGISTER)
		return GO_ON;
	if (machine->path.store_count == MACHINE_MAX_STORES)
		return DEAD_END;
	machine->stores[machine->path.store_count].address = address;
	machine->stores[machine->path.store_count++].value = value;
	return GO_ON;
}

void machine_forget(struct machine *machine, register_set registers)
{
	for (; registers; registers &= registers - 1)
		machine->path.registers[__builtin_ctzll(registers)] = SYMBOLIC_UNKNOWN;
}

static bool first_visit(struct machine *machine, uint64_t target)
{
	return table_insert(&machine->taken_jumps, target | 1ULL << 63)->value++ == 0;
}

enum outcome machine_jump(struct machine *machine, uint64_t target)
{
	machine->path.pc = target;
	return first_visit(machine, target) ? GO_ON : LOOPED;
}

static void copy_path(const struct machine *machine, struct path *to, const struct path *from)
{
	memcpy(to, from,
	       offsetof(struct path, registers) +
		       machine->register_count * sizeof(*from->registers));
}

enum outcome machine_branch(struct machine *machine, uint64_t target)
{
	if (machine_holds_code(machine, target) &&
	    machine->pending_count < MACHINE_MAX_PENDING_PATHS) {
		copy_path(machine, &machine->pending[machine->pending_count], &machine->path);
		machine->pending[machine->pending_count++].pc = target;
	}
	return GO_ON;
}

/* Moves to a way that was not taken and has not been seen since. */
static bool backtrack(struct machine *machine)
{
	while (machine->pending_count) {
		const struct path *path = &machine->pending[--machine->pending_count];

		if (first_visit(machine, path->pc)) {
			copy_path(machine, &machine->path, path);
			return true;
		}
	}
	return false;
}

/* Once it has been aligned, SP is unknown. A name for it lets later pushes be matched with pops. */
static void name_unknown_sp(struct machine *machine)
{
	struct symbolic_value *sp = &machine->path.registers[REGISTER_SP];

	if (sp->base == NO_REGISTER && machine->next_opaque_base < NO_REGISTER)
		*sp = (struct symbolic_value){ .base = machine->next_opaque_base++ };
}

/* The budget starts afresh when SP moves, so that it lasts through pushes and epilogues. */
static enum outcome try_paths(struct machine *machine, unsigned int budget,
			      enum outcome (*execute)(struct machine *machine))
{
	for (unsigned int total = 0, quiet = 0; quiet < budget; total++, quiet++) {
		const struct symbolic_value sp = machine->path.registers[REGISTER_SP];

		name_unknown_sp(machine);
		enum outcome outcome = execute(machine);

		if (outcome == ACCEPTED)
			return ACCEPTED;
		if (total == MAX_BUDGETS * budget)
			return DEAD_END;
		if (outcome != GO_ON && !backtrack(machine))
			return outcome;
		if (!symbolic_equal(&sp, &machine->path.registers[REGISTER_SP]))
			quiet = 0;
	}
	return LOOPED;
}

enum outcome machine_run(struct machine *machine, unsigned int budget,
			 enum outcome (*execute)(struct machine *machine))
{
	enum outcome outcome = try_paths(machine, budget, execute);

	table_clear(&machine->taken_jumps, NULL);
	return outcome;
}
