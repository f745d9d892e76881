/* Lists of names with values: headers, labels and attributes. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct pair {
	char *name, *value;
};

typedef VEC(struct pair) pairs;

/* Copies both. Replaces the value of a pair with the same name. */
void pairs_set(pairs *list, const char *name, const char *value);
const char *pairs_get(const pairs *list, const char *name); /* NULL if absent */
void pairs_free(pairs *list);
