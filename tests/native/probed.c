/* Calls two functions for uprobes. The kernel emulates the start of one, and steps the other's. */
#include <stdio.h>
#include <stdlib.h>

void pushes(void);
void subtracts(void);

#define FUNCTION(name, body)                                                     \
	__asm__(".text\n.globl " name "\n.type " name ", @function\n" name ":\n" \
		".cfi_startproc\n" body "ret\n.cfi_endproc\n.size " name ", . - " name "\n")

#ifdef __x86_64__
FUNCTION("pushes", "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\npop "
		   "%rbp\n.cfi_def_cfa_offset 8\n");
FUNCTION("subtracts",
	 "sub $24, %rsp\n.cfi_def_cfa_offset 32\nadd $24, %rsp\n.cfi_def_cfa_offset 8\n");
#else
FUNCTION("pushes", "adr x0, .\n");
FUNCTION("subtracts",
	 "sub sp, sp, 32\n.cfi_def_cfa_offset 32\nadd sp, sp, 32\n.cfi_def_cfa_offset 0\n");
#endif

/* The argument is the length of the pause between calls, in rounds of a loop. */
int main(int argc, char **argv)
{
	long pause = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	puts("ready");
	fflush(stdout);
	for (;;) {
		pushes();
		subtracts();
		for (volatile long i = 0; i < pause; i++)
			continue;
	}
}
