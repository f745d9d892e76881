/* The private messages keep a table as one list for each column, which packs well. */
#pragma once

#include "base/arena.h"

/* Makes room in the list @name of @message for @rows items. */
#define start_column(arena, message, name, rows) \
	((message)->name =                       \
		 arena_alloc(arena, ((message)->n_##name = (rows)) * sizeof(*(message)->name)))

/* Fills that list with one field of each item of @vec. */
#define put_column(arena, message, name, vec, field)                    \
	do {                                                            \
		start_column(arena, message, name, (vec)->count);       \
		for (size_t row = 0; row < (vec)->count; row++)         \
			(message)->name[row] = (vec)->items[row].field; \
	} while (0)
