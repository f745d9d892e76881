/* What jprof needs to know of an instruction, from Capstone. */
#pragma once

#include "arch/aarch64/registers.h"

#define A64_INSTRUCTION_SIZE 4

enum a64_kind {
	A64_OTHER,
	A64_MOVE, /* data = base */
	A64_ADD, /* data = base + immediate, or base + index if it has one */
	A64_SUBTRACT, /* data = base - index */
	A64_MASK, /* data = base & immediate */
	A64_CONSTANT, /* data = immediate */
	A64_INSERT, /* 16 bits of data, from bit @shift up, become the immediate */
	A64_ADDRESS, /* data = PC + immediate */
	A64_PAGE, /* data = the 4 KiB page of PC + immediate */
	A64_LITERAL, /* data = the word at PC + immediate */
	A64_LOAD, /* from base + immediate, or from base + index */
	A64_STORE,
	A64_ATOMIC,
	/* These three go to PC + immediate. */
	A64_BRANCH,
	A64_JUMP,
	A64_CALL,
	/* These three go to base. */
	A64_JUMP_REGISTER,
	A64_CALL_REGISTER,
	A64_RETURN,
	A64_TRAP,
};

/* Stands for xzr among an instruction's data. */
#define A64_ZERO A64_REGISTER_COUNT

/* A register is NO_REGISTER where there is none, and in @data also if it is not of 64 bits. */
struct a64_instruction {
	int64_t immediate;
	register_set reads, writes; /* a base that advances does not count as written */
	int16_t advance; /* what a load or a store then adds to its base */
	uint8_t advance_register; /* or this */
	uint8_t kind; /* enum a64_kind */
	uint8_t operation; /* enum operation */
	uint8_t data[2]; /* the result, or what is loaded or stored */
	uint8_t base, index;
	uint8_t shift; /* of the index, or of an insert */
	bool has_immediate;
};

/* Takes any word. One that is unknown does nothing. */
struct a64_instruction a64_decode(uint32_t word);
/* The one at @offset in the @size bytes at @code; a trap if they have none there. */
struct a64_instruction a64_decode_at(const uint8_t *code, size_t size, size_t offset);
/* Writes the instruction as text. False if it is unknown. */
bool a64_format(uint32_t word, uint64_t address, char *text, size_t room);
