/* Folded stacks: one "root;...;leaf VALUE" per line. */
#pragma once

#include "format/writer.h"

/* Lines are sorted. With a base they end in "BASE VALUE", the base scaled to the same total. */
int folded_write(FILE *out, const struct output_request *request, struct error *err);
