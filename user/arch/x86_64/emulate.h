/* Runs x86-64 code on the machine of arch/machine.h, and offers what it meets. */
#pragma once

#include "arch/machine.h"
#include "arch/x86_64/decode.h"
#include "target/memory.h"

enum x86_event_type {
	/* If these are declined, the path goes on. */
	X86_CALL,
	X86_FRAME_SETUP, /* mov rbp, rsp */
	X86_LEAVE,
	X86_ALIGN, /* and rsp, imm */
	/* If these are declined, another path is tried. */
	X86_RETURN,
	X86_JUMP_OUT, /* a direct jump that leaves the code */
	X86_JUMP_INDIRECT, /* through a register or a word of memory */
	X86_JUMP_TABLE, /* through an indexed word of memory */
	X86_ENDLESS, /* every path loops, or the budget is spent */
};

/* The machine's state is the one before the instruction. */
struct x86_event {
	enum x86_event_type type;
	uint64_t pc;
	const struct x86_instruction *instruction; /* NULL for X86_ENDLESS */
	const struct machine *machine;
};

struct x86_emulation {
	struct memory *memory;
	uint64_t begin, end; /* of the code */
	unsigned int budget; /* as machine_run() takes it */
	bool (*accept)(void *context, const struct x86_event *event); /* true ends the emulation */
	void *context;
};

/* Runs from @pc until an event is accepted. False if none is. */
bool x86_emulate(const struct x86_emulation *emulation, uint64_t pc);
