#pragma once

#include "base/macros.h"

/* One line on the JVM's stderr. */
void complain(const char *format, ...) printf_like(1);
