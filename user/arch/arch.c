#include "arch/arch.h"

uint8_t arch_register_of_dwarf(const struct arch *arch, uint64_t number)
{
	for (uint8_t reg = 0; reg < arch->register_count; reg++) {
		if (arch->registers[reg].dwarf == number)
			return reg;
	}
	return NO_REGISTER;
}

void arch_set_registers(const struct arch *arch, const void *values, struct registers *out)
{
	const struct arch_register *registers = arch->registers;
	const size_t count = arch->register_count, word = sizeof(*out->value);

	for (size_t reg = 0; reg < count; reg++)
		memcpy(&out->value[reg], (const char *)values + registers[reg].dwarf * word, word);
	out->known = FIRST_REGISTERS(count);
}

struct arch arch_with_signature_mask(const struct arch *arch, uint64_t mask)
{
	struct arch copy = *arch;

	if (arch->signature_bits && mask && !(mask & UINT32_MAX))
		copy.signature_bits = mask | -mask;
	return copy;
}
