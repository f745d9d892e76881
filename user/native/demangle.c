#include "native/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define MAX_SYMBOL 4096
#define PLT_SUFFIX "@plt"

struct output {
	char *text;
	size_t length, size;
	jmp_buf full;
};

/* A short symbol can expand exponentially, and the only way to stop a demangler is to leave it. */
static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;
	size_t taken = MIN(length, output->size - 1 - output->length);

	memcpy(output->text + output->length, text, taken);
	output->length += taken;
	output->text[output->length] = '\0';
	if (taken < length)
		longjmp(output->full, 1);
}

static bool demangle_into(const char *symbol, struct output *output)
{
	if (setjmp(output->full))
		return true;
	/* Rust comes first: its older scheme is also valid C++, but reads badly as such. */
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output))
		return true;
	output->length = 0;
	return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append, output);
}

/* Whether @suffix is ".WORD", alone or followed by further parts. */
static bool is_copy_suffix(const char *suffix)
{
	static const char *const words[] = { ".cold",	  ".isra",	 ".part",   ".constprop",
					     ".lto_priv", ".llvm",	 ".__uniq", ".localalias",
					     ".abi0",	  ".specialized" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		const char *rest = suffix + strlen(words[i]);

		if (text_starts_with(suffix, words[i]) && (!*rest || *rest == '.'))
			return true;
	}
	return false;
}

static void strip_suffixes(char *name)
{
	/* In Go a dot follows the package, whose path may hold '@'; "main.part" is a function. */
	char *version = strchr(name, '/') ? NULL : strchr(name, '@');

	if (version && version != name)
		*version = '\0';
	for (char *dot = name; *dot && (dot = strchr(dot + 1, '.'));) {
		bool numbered = strpbrk(dot, "0123456789") || !strcmp(dot, ".cold") ||
				!strcmp(dot, ".localalias");

		if (numbered && is_copy_suffix(dot))
			*dot = '\0';
	}
}

void demangle(const char *symbol, char *out, size_t size)
{
	struct output output = { .text = out, .size = size };
	char name[MAX_SYMBOL];
	size_t length = strnlen(symbol, sizeof(name) - 1);

	memcpy(name, symbol, length);
	name[length] = '\0';

	bool in_plt = text_ends_with(name, PLT_SUFFIX);

	strip_suffixes(name);
	out[0] = '\0';
	if (name[0] != '_' || !demangle_into(name, &output))
		snprintf(out, size, "%s", name);
	if (in_plt)
		snprintf(out + strlen(out), size - strlen(out), PLT_SUFFIX);
}

bool symbol_is_fragment(const char *symbol)
{
	return memmem(symbol, strnlen(symbol, MAX_SYMBOL), ".cold", strlen(".cold"));
}
