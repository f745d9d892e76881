/* A library with a known stack: run > outer > (inlined) > spin. Only `run` is exported. */
#ifndef SPIN
#define SPIN spin
#endif

void run(void);

static volatile unsigned long sink;

__attribute__((noinline)) static void SPIN(void)
{
	// clang-format off
	for (int i = 0; i < 1000000; i++) sink += i; /* line: spin */
	// clang-format on
}

__attribute__((always_inline)) static inline void inlined(void)
{
	SPIN(); /* line: inlined */
	sink++;
}

__attribute__((noinline)) static void outer(void)
{
	inlined(); /* line: outer */
	sink++;
}

void run(void)
{
	outer(); /* line: run */
	sink++;
}
