/* What request_split() learns of a profile once, for all of its requests. */
#pragma once

struct request_explainer;

void request_explainer_free(struct request_explainer *explainer); /* accepts NULL */
