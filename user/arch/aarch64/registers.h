/* The registers of aarch64, in the order that arch/registers.h asks for. */
#pragma once

#include "arch/registers.h"

enum a64_register {
	A64_PC = REGISTER_PC,
	A64_SP = REGISTER_SP,
	A64_FP = REGISTER_FP, /* x29 */
	A64_X19,
	A64_LR = A64_X19 + 10, /* x30 */
	A64_X0,
	A64_REGISTER_COUNT = A64_X0 + 19,
};

/* For x0 to x28. */
#define A64_X(number) ((number) < 19 ? A64_X0 + (number) : A64_X19 - 19 + (number))

#define A64_RULE_REGISTER_COUNT A64_LR
/* Those that a call may change. */
#define A64_SCRATCH_REGISTERS \
	(FIRST_REGISTERS(A64_REGISTER_COUNT) & ~FIRST_REGISTERS(A64_RULE_REGISTER_COUNT))
