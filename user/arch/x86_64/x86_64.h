/* The table of x86-64, and what it is made of. arch/arch.h describes each function. */
#pragma once

#include "arch/arch.h"
#include "arch/x86_64/registers.h"

/* HotSpot's interpreter keeps its state in these. */
#define X86_BYTECODE X86_R13
#define X86_SENDER_SP X86_R13
#define X86_METHOD X86_RBX

/* A call and `push rbp` leave these under the caller's SP. */
#define LINK_RETURN_ADDRESS (-8)
#define LINK_FP (-16)
/* The same two words, from the frame pointer. */
#define SLOT_RETURN_ADDRESS 8
#define SLOT_CALLER_FP 0

extern const struct arch arch_x86_64;

/* flow.c */
bool x86_decode_flow(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out);
bool x86_follows_call(struct memory *memory, uint64_t address);
uint64_t x86_far_target(const uint8_t *code, size_t size, uint64_t address, size_t previous,
			size_t offset);

/* printer.c */
struct instruction_printer *x86_open_printer(struct error *err);

/* effect.c */
void x86_describe(const uint8_t *code, size_t size, size_t offset, struct effect *out);
bool x86_holds_constant(const uint8_t *code, size_t size, uint32_t constant);

/* native_rules.c */
struct step_rule x86_infer_rule(struct memory *memory, uint64_t function, uint64_t pc,
				bool at_return);
bool x86_is_new_thread(const struct registers *registers);
bool x86_is_coroutine_exit(struct memory *memory, uint64_t address);

/* elf_code.c */
struct plt_entry x86_read_plt_entry(const uint8_t *code, size_t size, uint64_t address,
				    uint64_t stated_size);
size_t x86_entry_routine_size(const uint8_t *code, size_t size);

/* jvm_rules.c */
void x86_find_jvm_rules(struct memory *memory, struct stubs *stubs, const struct code *code,
			uint64_t pc, bool at_return, struct jvm_rules *out);
bool x86_exits_by_vtable(struct memory *memory, const struct jvm_rules *rules);

/* jvm_code.c */
const uint8_t *x86_find_return_barrier(const uint8_t *code, size_t size, uint32_t *entry_offset);
uint64_t x86_copied_global(struct memory *memory, const struct reader *start, uint64_t base,
			   int64_t field);
uint64_t x86_loaded_global(const uint8_t *bytes, size_t size, uint64_t address);
uint64_t x86_zgc_address(uint64_t reference);
