/* The JVM's performance counters, which jstat shows. -XX:-UsePerfData leaves none. */
#pragma once

#include "hotspot/reader.h"

/* The block's first bytes end with its number of counters. */
#define PERF_DATA_COUNT_OFFSET 28
#define PERF_DATA_PROLOGUE_SIZE 32

/* The address of the block, or 0. It is private memory under -XX:+PerfDisableSharedMem. */
uint64_t perf_data_start(struct jvm_reader *reader);

/* Gives @visit the name of each counter and the address of its value, until it returns false. */
void perf_data_for_each(struct jvm_reader *reader,
			bool (*visit)(void *context, const char *name, uint64_t address),
			void *context);

/* The address of one counter's value, or 0. */
uint64_t perf_data_find(struct jvm_reader *reader, const char *name);
