#include "capture/x86_64_probe_cost.h"

#include "base/clock.h"
#include "target/process.h"

#define ROUNDS 5
#define CALLS 20

__attribute__((visibility("hidden"))) void probe_cost_emulated(void);
__attribute__((visibility("hidden"))) void probe_cost_stepped(void);

__asm__(".pushsection .text\n"
	".type probe_cost_emulated, @function\n"
	"probe_cost_emulated: .cfi_startproc\n"
	"	push %rbp; .cfi_adjust_cfa_offset 8\n"
	"	pop %rbp; .cfi_adjust_cfa_offset -8\n"
	"	ret; .cfi_endproc\n"
	".type probe_cost_stepped, @function\n"
	"probe_cost_stepped: .cfi_startproc\n"
	"	xor %eax, %eax\n"
	"	ret; .cfi_endproc\n"
	".popsection");

static int probe_own_code(const struct capture *capture, uint64_t address)
{
	cleanup(process_freep) struct process *self = NULL;
	struct error ignored;

	if (process_open(getpid(), &self, &ignored) < 0)
		return -ESRCH;
	const struct mapping *mapping = process_find_mapping(self, address);
	if (!mapping)
		return -ENOENT;
	cleanup(mapped_file_clear) struct mapped_file file = process_mapped_file(self, mapping);
	cleanup(closep) int fd = mapped_file_open(&file);
	const struct probe_request request = { .event = PROBE_NO_EVENT,
					       .file = fd,
					       .offset =
						       address - mapping->start + mapping->offset };

	return fd < 0 ? fd : capture_attach_probe(capture, &request);
}

uint64_t probe_measure_cost(const struct capture *capture, bool with_step, int *link)
{
	void (*function)(void) = with_step ? probe_cost_stepped : probe_cost_emulated;
	uint64_t least = UINT64_MAX;

	*link = probe_own_code(capture, (uintptr_t)function);
	if (*link < 0)
		return 0;
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = monotonic_ns();

		for (int i = 0; i < CALLS; i++)
			function();
		uint64_t elapsed = monotonic_ns() - start;
		least = MIN(least, elapsed);
	}
	return least / CALLS;
}
