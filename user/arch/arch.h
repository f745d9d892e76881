/*
 * All that jprof knows of a CPU, as one table. Each process, core and replay case carries its own,
 * so any build can read those of every CPU in the registry. All are 64-bit and little-endian.
 *
 * To port jprof to the CPU that `uname -m` calls NAME:
 *
 * 1. In arch/NAME/, fill in a struct arch, and list it in arch/registry.c. That code is compiled
 *    on every machine, so it uses no header or instruction of the host's. Most of the work is the
 *    emulator behind infer_rule() and find_jvm_rules(). Cores and replay cases now work anywhere.
 * 2. In arch/NAME/host.c, define what arch/host.h declares. It is compiled only for NAME.
 * 3. Write bpf/NAME/cpu.bpf.h and vmlinux/NAME/kernel_cpu.h. bpf/stack.bpf.h also expects a
 *    thread's control block at the top of its stack, next to its thread pointer.
 * 4. Add the CPU to tools/lint/layers.py and tools/setup/cross.mk. `make ARCH=NAME` builds for it.
 * 5. Port the tests that ask the preprocessor for the CPU. Run the oracle on each JDK, and add
 *    replay cases, in an emulated machine if need be.
 * 6. Run `make bench ONLY=inlining`: the weights in infer/ were fitted on another CPU's code.
 */
#pragma once

#include "arch/jvm_rules.h"
#include "arch/step_rule.h"

struct code;
struct effect;
struct error;
struct memory;
struct reader;
struct stubs;

#define MAX_INSTRUCTION_SIZE 15

struct arch_register {
	const char *name; /* as GDB has it */
	uint8_t dwarf; /* under register_count; BPF's records and replay cases use this number */
	uint16_t in_signal_context; /* bytes from the SP that a signal trampoline starts with */
	uint16_t in_core; /* bytes into a core's NT_PRSTATUS */
};

/* A word in a note of a core. */
struct core_note_field {
	uint32_t note; /* its type */
	uint16_t offset;
};

enum flow {
	FLOW_ON, /* to the next instruction */
	FLOW_BRANCH, /* to the target, or to the next instruction */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_LEAVE, /* a return, an indirect jump, or an instruction that only traps */
};

struct instruction {
	uint64_t target; /* of a branch, a jump or a direct call; else 0 */
	uint8_t length;
	enum flow flow;
};

/* Each CPU embeds this in a structure of its own, which free() frees. */
struct instruction_printer {
	/* Writes the instruction that is exactly the @size bytes at @address. False if none is. */
	bool (*print)(const struct instruction_printer *printer, const uint8_t *bytes, size_t size,
		      uint64_t address, char *text, size_t room);
};

struct plt_entry {
	uint64_t slot; /* of the GOT, through which it jumps; 0 if this is no entry */
	uint8_t size; /* the distance to where the next may start */
};

/* HotSpot's frame_*.hpp. The slots are in bytes from an interpreted frame's frame pointer. */
struct interpreter_layout {
	int16_t return_address, caller_fp, sender_sp;
	int16_t last_sp; /* not 0 while the method calls a Java method */
	int16_t method, locals;
	int16_t bytecode, bytecode_without_mirror; /* JDK 8's frames have no mirror */
	uint8_t bytecode_register;
	uint8_t sender_sp_register, method_register; /* these hold only as a method is entered */
	/* A frame starts in the room that an interpreted caller has left for its operands. */
	bool overlaps_caller;
};

/* The ELF ABI's thread-local storage, as glibc and musl have it. */
struct tls_layout {
	/* The types of the relocations that give a descriptor, a module's number, and an offset. */
	uint32_t descriptor, module, offset;
	/* What lies between the thread pointer and the program's block; 0 if that is below it. */
	uint8_t control_block_size;
	int8_t glibc_vector, musl_vector; /* from the thread pointer to the address of the DTV */
};

struct arch {
	const char *name; /* as in `uname -m`, and in replay cases */
	const char *debian_name;
	const char *jdk_folder; /* the one in JDK 8's lib/ */
	const char *netty_name; /* in the names of Netty's libraries; it ends in "64" */
	uint16_t elf_machine;

	/* Registers, in the order that arch/registers.h asks for. */
	const struct arch_register *registers;
	uint8_t register_count;
	uint8_t rule_register_count; /* a step_rule restores the first so many */
	uint8_t link_register; /* gets a call's return address; NO_REGISTER if that is pushed */
	struct core_note_field thread_pointer_in_core;

	/* Instructions. */
	/* False if the @size bytes, which lie at @address, start with none that is known. */
	bool (*decode)(const uint8_t *bytes, size_t size, uint64_t address,
		       struct instruction *out);
	/* What the instruction at @offset in @code computes; all zeroes if that is not known. */
	void (*describe)(const uint8_t *code, size_t size, size_t offset, struct effect *out);
	/* Whether some instruction in @code may have @constant as an operand. */
	bool (*holds_constant)(const uint8_t *code, size_t size, uint32_t constant);
	/* Whether the instruction that ends at @address can be a call. */
	bool (*follows_call)(struct memory *memory, uint64_t address);
	/*
	 * Where the call or jump at @offset leads, if @code loads that address just before it, or
	 * in a trampoline; else 0. @code lies at @address, and the instruction before is at
	 * @previous.
	 */
	uint64_t (*far_target)(const uint8_t *code, size_t size, uint64_t address, size_t previous,
			       size_t offset);
	/* Loads the library that prints them. NULL, with a message, if that is not at hand. */
	struct instruction_printer *(*open_printer)(struct error *err);
	uint64_t signature_bits; /* where the CPU may sign a return address; 0 if it never does */
	struct core_note_field signature_mask_in_core; /* its note is 0 if there is none */
	uint8_t breakpoint_advance; /* how far the PC is past a breakpoint that has trapped */

	/* Native code. */
	struct step_rule entry_rule; /* at a function's first instruction: CFI's default row */
	struct step_rule frame_pointer_rule; /* in a frame that has set up a frame pointer */
	bool has_locals_above_frame_pointer; /* in C code, for which that rule then gives a false SP
					      */
	/*
	 * A rule for code that has no CFI, from the code around @pc; RULE_MISSING if that cannot be
	 * read. @function is where its function starts, or 0 if that is not known.
	 */
	struct step_rule (*infer_rule)(struct memory *memory, uint64_t function, uint64_t pc,
				       bool at_return);
	/* Corrects a @rule of CFI that says that the code at @pc has no frame. May be NULL. */
	void (*amend_rule)(struct memory *memory, uint64_t pc, struct step_rule *rule);
	/* Whether @registers, just after the system call clone, are those of the new thread. */
	bool (*is_new_thread)(const struct registers *registers);
	/* Whether @address is the one that makecontext gives a coroutine to return to. */
	bool (*is_coroutine_exit)(struct memory *memory, uint64_t address);
	/* The thread pointer of the thread whose pthread_t is @pthread; 0 if it has none. */
	uint64_t (*thread_pointer_of)(struct memory *memory, uint64_t pthread);
	bool thread_pointer_holds_itself; /* the word that it points to is its own address */
	struct tls_layout tls;
	/*
	 * The PLT entry that starts the @size bytes at @address, whose section gives its entries
	 * @stated_size. Its own size is never 0.
	 */
	struct plt_entry (*read_plt_entry)(const uint8_t *code, size_t size, uint64_t address,
					   uint64_t stated_size);
	/* The length of a C library's start-up routine that has no CFI, if @code is one; else 0. */
	size_t (*entry_routine_size)(const uint8_t *code, size_t size);

	/* HotSpot's frames. */
	struct {
		int16_t return_address, fp;
	} link; /* what a whole frame has saved, in bytes from its caller's SP */
	struct interpreter_layout interpreter;
	uint16_t
		continuation_entry_size; /* the frame of Continuation.enterSpecial, with its link */
	uint8_t fp_in_debug_info; /* the frame pointer's number in a compiled method's scopes */
	/* Finds the ways out of @code from @pc. */
	void (*find_jvm_rules)(struct memory *memory, struct stubs *stubs, const struct code *code,
			       uint64_t pc, bool at_return, struct jvm_rules *out);
	/* Whether the dispatch stub that has @rules is a vtable stub, and not an itable stub. */
	bool (*exits_by_vtable)(struct memory *memory, const struct jvm_rules *rules);

	/* What HotSpot tells only in its code. */
	/*
	 * The return barrier among the continuation stubs in @code, or NULL. Also gives the offset
	 * of JavaThread::_cont_entry, which the barrier loads SP from.
	 */
	const uint8_t *(*find_return_barrier)(const uint8_t *code, size_t size,
					      uint32_t *entry_offset);
	/*
	 * If the function at @start's position only copies a global variable into its object's
	 * @field, the address of that variable; else 0. The reader's first byte lies at @base.
	 */
	uint64_t (*copied_global)(struct memory *memory, const struct reader *start, uint64_t base,
				  int64_t field);
	/* The global variable that @code, at @address, begins by loading 32 bits of; else 0. */
	uint64_t (*loaded_global)(const uint8_t *code, size_t size, uint64_t address);
	/* The address in a reference of generational ZGC, without its colour. */
	uint64_t (*zgc_address)(uint64_t reference);
};

/* These give NULL for a CPU that this build does not know. Indexes count from 0. */
const struct arch *arch_by_index(size_t index);
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_elf_machine(unsigned int machine);
/* The CPU of the cases that name none, which the first release saved. */
const struct arch *arch_of_first_release(void);

/* The register that DWARF calls @number, or NO_REGISTER. */
uint8_t arch_register_of_dwarf(const struct arch *arch, uint64_t number);
/* Sets every register of the CPU from @values, which are words in DWARF's order. */
void arch_set_registers(const struct arch *arch, const void *values, struct registers *out);

/*
 * A copy of @arch for a machine whose signatures start at the lowest bit of @mask, which depends on
 * its kernel. A mask that no kernel has, such as 0, changes nothing.
 */
struct arch arch_with_signature_mask(const struct arch *arch, uint64_t mask);

/* Every return address that is read from a stack or a register goes through this. */
static inline uint64_t arch_strip_signature(const struct arch *arch, uint64_t return_address)
{
	return return_address & ~arch->signature_bits;
}
