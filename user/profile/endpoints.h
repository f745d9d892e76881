/*
 * Gives all samples of a request one endpoint. Its first samples come before it is routed, and with
 * the bare SDK only those of its root span know it. So samples wait here for a while.
 */
#pragma once

#include "profile/ledger.h"

/* The endpoints of some requests. */
struct endpoint_generation {
	VEC(struct known_endpoint) requests;
	struct table positions; /* by request: its position in @requests, from 1 */
	struct blob_set names;
};

/* All zeroes is empty. */
struct endpoints {
	struct endpoint_generation young, old;
	VEC(struct waiting_posting) waiting;
	struct table labels; /* by labels id and endpoint: the labels with that endpoint */
};

void endpoints_clear(struct endpoints *endpoints);
/* Takes the @posting of an @observation that has ids. Posts some of those that have waited. */
void endpoints_add(struct endpoints *endpoints, struct ledger *ledger,
		   const struct posting *posting, const struct observation *observation);
/* Posts all. It must come before the ledger turns to another profile. */
void endpoints_settle(struct endpoints *endpoints, struct ledger *ledger);
