/*
 * Runs a program one instruction at a time and walks its stack at each. The oracle is a shadow
 * stack, kept by watching calls and signals as they happen. Prints a line for each instruction,
 * "complete", "incomplete" or "wrong" and then its frames, leaving out repeats.
 *
 * Usage: single_step loader|entry PROGRAM    (where to start)
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "arch/host.h"
#include "base/table.h"
#include "target/status.h"
#include "unwind/native_step.h"

struct shadow_frame {
	uint64_t slot; /* the frame is gone once SP is past this */
	uint64_t pc;
};

struct thread {
	VEC(struct shadow_frame) shadow;
	struct registers last;
	uint64_t first_sp;
	bool entering_handler;
};

struct tracer {
	struct process *process;
	struct frames *frames;
	struct native_space *space;
	struct table threads, printed;
};

static uint64_t peek(pid_t tid, uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, tid, address, NULL);
}

#define PC(registers) ((registers)->value[REGISTER_PC])
#define SP(registers) ((registers)->value[REGISTER_SP])

#ifdef __x86_64__
#define BREAKPOINT 0xcc
#define RED_ZONE 128

static void update_shadow(struct thread *thread, pid_t tid, const struct registers *now)
{
	const struct registers *last = &thread->last;

	/* musl's loader starts the program by putting SP back and jumping. */
	thread->first_sp = thread->first_sp ?: SP(now);
	if (SP(now) == thread->first_sp)
		thread->shadow.count = 0;
	while (thread->shadow.count) {
		const struct shadow_frame *top = &thread->shadow.items[thread->shadow.count - 1];

		/* vfork pops its return address for a while. */
		if (SP(now) <= top->slot || (SP(now) == top->slot + 8 && PC(now) != top->pc))
			break;
		thread->shadow.count--;
	}
	if (thread->entering_handler) {
		vec_push(&thread->shadow, (struct shadow_frame){ SP(last) - RED_ZONE, PC(last) });
		vec_push(&thread->shadow, (struct shadow_frame){ SP(now), peek(tid, SP(now)) });
	} else if (SP(now) == SP(last) - 8) {
		uint64_t word = peek(tid, SP(now));
		bool went_straight_on = PC(now) > PC(last) && PC(now) <= word;

		if (word - PC(last) <= 8 && !went_straight_on)
			vec_push(&thread->shadow, (struct shadow_frame){ SP(now), word });
	}
}
#else
#define BREAKPOINT 0xd4200000

static void update_shadow(struct thread *thread, pid_t tid, const struct registers *now)
{
	const struct registers *last = &thread->last;
	const uint32_t ran = peek(tid, PC(last));
	const uint64_t link = now->value[host_arch()->link_register];

	while (thread->shadow.count) {
		const struct shadow_frame *top = &thread->shadow.items[thread->shadow.count - 1];

		if (SP(now) < top->slot || (SP(now) == top->slot && PC(now) != top->pc))
			break;
		thread->shadow.count--;
	}
	if (thread->entering_handler)
		vec_push(&thread->shadow, (struct shadow_frame){ SP(last), PC(last) });
	/* bl, and blr */
	if (thread->entering_handler || (PC(last) && (ran >> 26 == 0x25 || ran >> 10 == 0x358fc0)))
		vec_push(&thread->shadow, (struct shadow_frame){ SP(now), link });
}
#endif

/* The kernel gives a tracer the registers as they lie in a core. */
static bool exchange_registers(int request, pid_t tid, struct elf_prstatus *status)
{
	return !ptrace(request, tid, NT_PRSTATUS,
		       &(struct iovec){ status->pr_reg, sizeof(status->pr_reg) });
}

static uint64_t *register_in(struct elf_prstatus *status, size_t reg)
{
	return (uint64_t *)((char *)status + host_arch()->registers[reg].in_core);
}

static const char *judge(struct tracer *tracer, const struct thread *thread, struct walk *walk)
{
	for (size_t left = thread->shadow.count;; left--) {
		enum step step = native_step(tracer->space, walk);

		if (step == STEP_ROOT)
			return left ? "wrong" : "complete";
		if (step != STEP_CALLER)
			return "incomplete";
		if (!left || walk_pc(walk) != thread->shadow.items[left - 1].pc)
			return "wrong";
	}
}

static void check(struct tracer *tracer, const struct thread *thread)
{
	struct sample sample = { .stopped = process_memory(tracer->process) };
	struct walk walk = { .arch = host_arch(), .sample = &sample, .registers = thread->last };

	if (!process_find_mapping(tracer->process, PC(&thread->last)))
		process_refresh_mappings(tracer->process);

	const char *verdict = judge(tracer, thread, &walk);

	if (!table_insert(&tracer->printed, PC(&thread->last) << 8 | verdict[0])->value++) {
		printf("%s", verdict);
		vec_for_each(id, &walk.frames)
			printf("\t%s",
			       frames_string(tracer->frames, frames_get(tracer->frames, *id).name));
		printf("\n");
	}
	vec_free(&walk.frames);
}

static void run_to_entry(pid_t pid)
{
	cleanup(closep) int fd = proc_open(pid, "auxv", O_RDONLY);
	struct elf_prstatus status;
	Elf64_auxv_t item = { 0 };

	while (read(fd, &item, sizeof(item)) > 0 && item.a_type != AT_ENTRY)
		;

	uint64_t entry = item.a_un.a_val, code = peek(pid, entry);

	ptrace(PTRACE_POKEDATA, pid, entry, BREAKPOINT);
	ptrace(PTRACE_CONT, pid, NULL, NULL);
	waitpid(pid, NULL, 0);
	ptrace(PTRACE_POKEDATA, pid, entry, code);
	exchange_registers(PTRACE_GETREGSET, pid, &status);
	*register_in(&status, REGISTER_PC) = entry;
	exchange_registers(PTRACE_SETREGSET, pid, &status);
}

static void step_thread(struct tracer *tracer, pid_t tid, int signal)
{
	struct table_slot *slot = table_insert(&tracer->threads, tid);
	struct thread *thread = slot->pointer = slot->pointer ?: xnew(struct thread);
	struct registers now = { .known = FIRST_REGISTERS(host_arch()->register_count) };
	struct elf_prstatus status;

	if (!exchange_registers(PTRACE_GETREGSET, tid, &status))
		return;
	for (size_t reg = 0; reg < host_arch()->register_count; reg++)
		now.value[reg] = *register_in(&status, reg);
	update_shadow(thread, tid, &now);
	thread->last = now;
	check(tracer, thread);
	thread->entering_handler = signal == SIGUSR1;
	ptrace(PTRACE_SINGLESTEP, tid, NULL, thread->entering_handler ? signal : 0);
}

static void free_thread(void *pointer)
{
	struct thread *thread = pointer;

	vec_free(&thread->shadow);
	free(thread);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: single_step loader|entry PROGRAM");

	struct tracer tracer = { .frames = frames_new() };
	struct error error;
	int status = 0;
	pid_t pid = fork();

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execle(argv[2], argv[2], NULL, (char *[]){ NULL });
		_exit(127);
	}
	waitpid(pid, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
	if (!strcmp(argv[1], "entry"))
		run_to_entry(pid);
	if (process_open(pid, &tracer.process, &error) < 0)
		errx(1, "%s", error.message);

	struct native_files *files = native_files_new(&(struct native_options){ .blocking = true });

	tracer.space = native_space_new(files, tracer.process, tracer.frames);
	step_thread(&tracer, pid, 0);
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;)
		if (WIFSTOPPED(status))
			step_thread(&tracer, tid, WSTOPSIG(status));
	native_space_free(tracer.space);
	native_files_free(files);
	process_free(tracer.process);
	frames_free(tracer.frames);
	table_clear(&tracer.threads, free_thread);
	table_clear(&tracer.printed, NULL);
	return status != 0;
}
