/* The JVM's own figures, in the lines that follow the table of methods. */
#pragma once

#include "format/writer.h"

/* Prints nothing if the profile has none, or for a comparison. */
void figures_print(FILE *out, const struct output_request *request);
