/* One line on stderr per call, with any untrusted text in it made harmless. Thread-safe. */
#pragma once

#include "base/macros.h"

void log_info(const char *format, ...) printf_like(1);
void log_warning(const char *format, ...) printf_like(1);
void log_error(const char *format, ...) printf_like(1);
/* Shown only when JPROF_DEBUG is set. */
void log_debug(const char *format, ...) printf_like(1);
bool log_debug_enabled(void);
