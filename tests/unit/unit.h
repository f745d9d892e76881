/* cmocka, with the headers that it needs first. */
#pragma once

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/macros.h"

#define unused_state void **state __attribute__((unused))
