/* The CPUs that jprof knows. No other file outside their folders may name one. */
#include "arch/aarch64/aarch64.h"
#include "arch/arch.h"
#include "arch/x86_64/x86_64.h"

static const struct arch *const all[] = { &arch_x86_64, &arch_aarch64 };

const struct arch *arch_by_index(size_t index)
{
	return index < ARRAY_SIZE(all) ? all[index] : NULL;
}

const struct arch *arch_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (strcmp(all[i]->name, name) == 0)
			return all[i];
	}
	return NULL;
}

const struct arch *arch_by_elf_machine(unsigned int machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (all[i]->elf_machine == machine)
			return all[i];
	}
	return NULL;
}

const struct arch *arch_of_first_release(void)
{
	return &arch_x86_64;
}
