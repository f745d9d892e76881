/*
 * The code map's source for compiled methods that the perf-map writer has announced. It answers
 * only where it can prove that the method was there at the sample; the live source has the rest.
 */
#pragma once

#include "codemap/exports.h"
#include "codemap/source.h"

/* Borrows all three. */
struct code_source *journal_source_new(const struct jvm *jvm, struct exports *exports,
				       struct frames *frames);
