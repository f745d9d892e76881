#include "map_lines.h"

#include <inttypes.h>
#include <stdio.h>

/* The separator that flame graph scripts expect between a method and one inlined into it. */
#define INLINED "->"
#define MAX_DEPTH 128

/* A Java name may hold any character, and must not end the line. */
static void add_text(struct buffer *lines, const char *text)
{
	size_t length = strlen(text);
	char *copy = buffer_extend(lines, length);

	for (size_t i = 0; copy && i < length; i++)
		copy[i] = (char)((uint8_t)text[i] < ' ' || text[i] == '\x7f' ? '?' : text[i]);
}

static void add_method(struct buffer *lines, const struct journal_tables *tables, size_t index)
{
	const struct journal_method *method = &tables->methods[index];

	if (method->class_name) {
		add_text(lines, tables->strings + method->class_name);
		add_text(lines, ".");
	}
	add_text(lines, tables->strings + method->name);
}

static void add_line(struct buffer *lines, const struct journal_code *code, uint32_t from,
		     uint32_t to, uint32_t scope)
{
	struct journal_tables tables = journal_tables_of(code);
	uint16_t inlined[MAX_DEPTH];
	size_t depth = 0;
	char extent[40];

	if (from >= to)
		return;
	snprintf(extent, sizeof(extent), "%" PRIx64 " %" PRIx32 " ", code->begin + from, to - from);
	add_text(lines, extent);
	add_method(lines, &tables, 0);
	while (scope && tables.scopes[scope - 1].caller && depth < MAX_DEPTH) {
		inlined[depth++] = tables.scopes[scope - 1].method;
		scope = tables.scopes[scope - 1].caller;
	}
	while (depth) {
		add_text(lines, INLINED);
		add_method(lines, &tables, inlined[--depth]);
	}
	buffer_add(lines, "\n", 1);
}

/* Scope 0 stands for the compiled method alone. */
static bool same_methods(const struct journal_scope *scopes, uint32_t a, uint32_t b)
{
	for (;; a = scopes[a - 1].caller, b = scopes[b - 1].caller) {
		bool a_is_root = !a || !scopes[a - 1].caller,
		     b_is_root = !b || !scopes[b - 1].caller;

		if (a_is_root || b_is_root)
			return a_is_root && b_is_root;
		if (scopes[a - 1].method != scopes[b - 1].method)
			return false;
	}
}

void map_lines_add(struct buffer *lines, const struct journal_code *code, bool inlined)
{
	struct journal_tables tables = journal_tables_of(code);
	uint32_t from = 0;

	for (uint32_t i = 0; inlined && i < code->pc_count; i++) {
		const struct journal_pc *pc = &tables.pcs[i];

		if (!same_methods(tables.scopes, pc->scope,
				  i + 1 < code->pc_count ? pc[1].scope : 0)) {
			add_line(lines, code, from, pc->offset, pc->scope);
			from = pc->offset;
		}
	}
	add_line(lines, code, from, code->size, 0);
}

void map_lines_add_blank(struct buffer *lines, size_t length)
{
	static const char empty_range[] = "0 0 ";
	char *blank = buffer_extend(lines, length);

	if (!blank || length < sizeof(empty_range))
		return;
	memset(blank, '-', length - 1);
	memcpy(blank, empty_range, sizeof(empty_range) - 1);
	blank[length - 1] = '\n';
}
