/* Text from targets and files, made safe to show. */
#pragma once

#include "base/macros.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/*
 * Rewrites @text in place as valid UTF-8 with no control characters, and returns its new length,
 * which is never greater. The surrogate pairs of Java's modified UTF-8 become the characters that
 * they stand for; controls, direction overrides and invalid bytes become '?'. Adds no terminator.
 */
size_t text_clean(char *text, size_t length);

/* Puts one * for each run of digits, which makes a thread's name that of its pool. */
void text_mask_numbers(char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
