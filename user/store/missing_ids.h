#pragma once

#include "store/reader.h"

/* Why a query for ids may have found nothing, as a sentence with no capital. The caller frees it.
 */
char *store_explain_missing_ids(const struct store_result *result);
