/* The profile as viewer/data.js reads it. docs/flame-graph.md describes the format. */
#pragma once

#include <jansson.h>

#include "format/flame.h"
#include "format/page/numbers.h"

struct page_data {
	char *description; /* JSON */
	page_numbers numbers;
	page_numbers history; /* empty if there is none */
};

/* @flame shows @recorded. Borrows what page_annotations() and page_findings() give. */
struct page_data page_data_encode(const struct flame *flame, const struct profile *recorded,
				  json_t *annotations, json_t *findings);
void page_data_free(struct page_data *data);
