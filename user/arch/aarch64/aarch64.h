/* The table of aarch64, and what it is made of. arch/arch.h describes each function. */
#pragma once

#include "arch/aarch64/registers.h"
#include "arch/arch.h"

/* HotSpot keeps its state in these. */
#define A64_METHOD A64_X(12)
#define A64_EXPRESSION_SP A64_X(20)
#define A64_BYTECODE A64_X(22)
#define A64_HEAP_BASE A64_X(27)
#define A64_THREAD A64_X(28)
/* The caller's SP, as the interpreter enters a method: in the first until JDK 19. */
#define A64_OLD_SENDER_SP A64_X(13)
#define A64_SENDER_SP A64_X(19)

/* HotSpot's frames keep x29 and x30 just under the caller's SP. */
#define LINK_RETURN_ADDRESS (-8)
#define LINK_FP (-16)
/* The same two words, from the frame pointer. */
#define SLOT_RETURN_ADDRESS 8
#define SLOT_CALLER_FP 0
#define SLOT_SENDER_SP (-8)

/* Between the thread pointer and the first thread-local variables. */
#define TLS_HEADER_SIZE 16

extern const struct arch arch_aarch64;

/* flow.c */
bool a64_decode_flow(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out);
bool a64_follows_call(struct memory *memory, uint64_t address);
/* What the instructions just before @offset leave in @reg, if it is a constant; else 0. */
uint64_t a64_constant_before(const uint8_t *code, size_t size, uint64_t address, size_t offset,
			     uint8_t reg);
uint64_t a64_far_target(const uint8_t *code, size_t size, uint64_t address, size_t previous,
			size_t offset);
struct instruction_printer *a64_open_printer(struct error *err);

/* effect.c */
void a64_describe(const uint8_t *code, size_t size, size_t offset, struct effect *out);
bool a64_holds_constant(const uint8_t *code, size_t size, uint32_t constant);

/* native_rules.c */
struct step_rule a64_infer_rule(struct memory *memory, uint64_t function, uint64_t pc,
				bool at_return);
void a64_amend_rule(struct memory *memory, uint64_t pc, struct step_rule *rule);
bool a64_is_new_thread(const struct registers *registers);
bool a64_is_coroutine_exit(struct memory *memory, uint64_t address);

/* elf_code.c */
uint64_t a64_thread_pointer_of(struct memory *memory, uint64_t pthread);
struct plt_entry a64_read_plt_entry(const uint8_t *code, size_t size, uint64_t address,
				    uint64_t stated_size);
size_t a64_entry_routine_size(const uint8_t *code, size_t size);

/* jvm_rules.c */
void a64_find_jvm_rules(struct memory *memory, struct stubs *stubs, const struct code *code,
			uint64_t pc, bool at_return, struct jvm_rules *out);
bool a64_exits_by_vtable(struct memory *memory, const struct jvm_rules *rules);

/* jvm_code.c */
const uint8_t *a64_find_return_barrier(const uint8_t *code, size_t size, uint32_t *entry_offset);
uint64_t a64_copied_global(struct memory *memory, const struct reader *start, uint64_t base,
			   int64_t field);
uint64_t a64_loaded_global(const uint8_t *code, size_t size, uint64_t address);
uint64_t a64_zgc_address(uint64_t reference);

static inline uint64_t a64_page_of(uint64_t address)
{
	return address & ~0xfffULL;
}
