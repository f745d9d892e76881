/* What the fuzz targets share. Each NAME_fuzz.c defines the first three functions. */
#pragma once

#include <stdio.h>

#include "base/reader.h"
#include "profile/frames.h"

void fuzz_set_up(void);
/* Calls fuzz_add_seed() for each input to start from. */
void fuzz_make_seeds(void);
void fuzz_run(const uint8_t *data, size_t size);

void fuzz_add_seed(const void *bytes, size_t size);

/* Like assert(), whatever NDEBUG says. */
#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *what);

/* A path in a folder of this run's own. The caller frees it. */
char *fuzz_scratch_path(const char *name);
/* @mode is O_TRUNC or O_APPEND. */
void fuzz_put(const char *path, int mode, const void *bytes, size_t size);

/* Whatever a frame was made from, each of its names is UTF-8 that a terminal only prints. */
void require_printable(const struct frames *frames, frame_id frame);
