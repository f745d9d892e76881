/* Runs aarch64 code on the machine of arch/machine.h, and offers what it meets. */
#pragma once

#include "arch/aarch64/decode.h"
#include "arch/machine.h"
#include "target/memory.h"

enum a64_event_type {
	/* If these are declined, the path goes on. */
	A64_AT_CALL,
	A64_AT_STORE, /* of whole registers, through SP */
	A64_AT_FRAME_SETUP, /* x29 is set from SP */
	A64_AT_NEW_SP, /* SP is set from another register */
	/* If these are declined, another path is tried. */
	A64_AT_RETURN,
	A64_AT_JUMP_OUT, /* to a fixed address outside the code */
	A64_AT_JUMP_INDIRECT,
	A64_AT_JUMP_TABLE, /* to an address that was just loaded by an index */
	A64_ENDLESS, /* every path loops, or the budget is spent */
};

/* The machine's state is the one before the instruction. */
struct a64_event {
	enum a64_event_type type;
	uint64_t pc;
	const struct a64_instruction *instruction; /* NULL for A64_ENDLESS */
	const struct machine *machine;
};

struct a64_emulation {
	struct memory *memory;
	uint64_t begin, end; /* of the code */
	unsigned int budget; /* as machine_run() takes it */
	bool (*accept)(void *context, const struct a64_event *event); /* true ends the emulation */
	void *context;
};

/* Runs from @pc until an event is accepted. False if none is. Signatures are taken as absent. */
bool a64_emulate(const struct a64_emulation *emulation, uint64_t pc);

/* A trap if it cannot be read. */
struct a64_instruction a64_read(struct memory *memory, uint64_t address);
