#pragma once

#include <string.h>

/* The type that a letter of a Java descriptor stands for: "int" for 'I'. NULL for any other. */
static inline const char *java_primitive(char letter)
{
	static const char letters[] = "BCDFIJSZ";
	static const char *const names[] = { "byte", "char", "double", "float",
					     "int",  "long", "short",  "boolean" };
	const char *found = letter ? strchr(letters, letter) : NULL;

	return found ? names[found - letters] : NULL;
}
