/*
 * Finds out how to step out of code that has no unwind tables, by running it forwards on symbols.
 * From any instruction, the path to a return shows where the return address and the caller's
 * registers are, whatever part of a frame exists by then. The result is a formula over the
 * registers at the start, so it can be cached by PC.
 *
 * This is the part that tries the paths. Each CPU's emulator executes the instructions.
 */
#pragma once

#include "arch/symbolic.h"
#include "base/table.h"

#define MACHINE_MAX_STORES 256
#define MACHINE_MAX_PENDING_PATHS 32

/* One path's state. Paths are tried depth first, so they share one log of stores. */
struct path {
	uint64_t pc;
	size_t store_count;
	struct symbolic_value registers[MAX_REGISTERS];
};

struct machine {
	struct path path;
	struct {
		struct symbolic_value address, value;
	} stores[MACHINE_MAX_STORES];
	struct path pending[MACHINE_MAX_PENDING_PATHS];
	size_t pending_count;
	struct table taken_jumps;
	uint64_t begin, end; /* of the code */
	uint8_t register_count;
	uint8_t next_opaque_base;
};

enum outcome {
	GO_ON,
	DEAD_END,
	LOOPED,
	ACCEPTED
};

/* The base of a number that the code has made, which is its offset. */
#define BASE_CONSTANT MAX_REGISTERS

/* The machine need not be zeroed: it is large, and a short run touches little of it. */
void machine_start(struct machine *machine, uint8_t register_count, uint64_t begin, uint64_t end,
		   uint64_t pc);
/*
 * Executes instructions until one is ACCEPTED, or no path is left. Gives LOOPED also if the budget
 * is spent. That counts instructions since SP last moved, and a few times as many in all.
 */
enum outcome machine_run(struct machine *machine, unsigned int budget,
			 enum outcome (*execute)(struct machine *machine));

static inline struct symbolic_value machine_register(const struct machine *machine, uint8_t reg)
{
	return machine->path.registers[reg];
}

static inline bool machine_holds_code(const struct machine *machine, uint64_t address)
{
	return address >= machine->begin && address < machine->end;
}

struct symbolic_value machine_word(const struct machine *machine, struct symbolic_value address);
/* Where the path has first stored @value; unknown if it has not. */
struct symbolic_value machine_place_of(const struct machine *machine, struct symbolic_value value);
enum outcome machine_store(struct machine *machine, struct symbolic_value address,
			   struct symbolic_value value);
void machine_forget(struct machine *machine, register_set registers);
/* @target lies in the code. */
enum outcome machine_jump(struct machine *machine, uint64_t target);
/* Follows the path that falls through, and keeps @target for later. */
enum outcome machine_branch(struct machine *machine, uint64_t target);
