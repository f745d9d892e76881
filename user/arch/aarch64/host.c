#include "arch/host.h"

#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/decode.h"

__asm__(".pushsection .text\n"
	".balign 4\n"
	".globl host_emulated_function; .hidden host_emulated_function\n"
	".type host_emulated_function, %function\n"
	"host_emulated_function: .cfi_startproc\n"
	"	adr x0, .\n"
	"	ret; .cfi_endproc\n"
	".globl host_stepped_function; .hidden host_stepped_function\n"
	".type host_stepped_function, %function\n"
	"host_stepped_function: .cfi_startproc\n"
	"	mov x0, xzr\n"
	"	ret; .cfi_endproc\n"
	".popsection");

static struct arch host;

/* A kernel may have fewer than 48 bits of address, and then the CPU signs the rest. */
__attribute__((constructor)) static void find_signature_bits(void)
{
	register uint64_t address __asm__("x30") = ~arch_aarch64.signature_bits;

	/* xpaclri, which does nothing on a CPU that cannot sign. */
	__asm__("hint #7" : "+r"(address));
	uint64_t unsigned_bits = address;

	host = arch_aarch64;
	host.signature_bits = ~unsigned_bits;
}

const struct arch *host_arch(void)
{
	return &host;
}

bool host_has_async_page_faults(void)
{
	return false;
}

bool host_watchpoints_follow_writes(void)
{
	return false;
}

/* The kernel emulates just those that depend on their own address. */
bool host_uprobe_needs_step(const uint8_t code[static PROBED_CODE_SIZE])
{
	enum a64_kind kind = a64_decode_at(code, PROBED_CODE_SIZE, 0).kind;

	return kind != A64_ADDRESS && kind != A64_PAGE && kind != A64_LITERAL && kind < A64_BRANCH;
}
