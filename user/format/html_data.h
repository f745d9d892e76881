/* The profile as viewer/data.js reads it. docs/flame-graph.md describes the format. */
#pragma once

#include "format/flame.h"

struct html_data {
	char *description; /* JSON */
	VEC(uint8_t) numbers;
};

struct html_data html_data_encode(const struct flame *flame);
void html_data_free(struct html_data *data);
