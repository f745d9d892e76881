/* The tables that all profiles of one OTLP request share. Each holds only what is used, once. */
#pragma once

#include <otlp.pb-c.h>

#include "base/arena.h"
#include "profile/profile.h"
#include "profile/span_ids.h"

struct otlp_dictionary;

/* Borrows both. */
struct otlp_dictionary *otlp_dictionary_new(const struct profile *profile, struct arena *arena);
void otlp_dictionary_free(struct otlp_dictionary *dictionary);

/* Each returns an index. */
int32_t otlp_string(struct otlp_dictionary *dictionary, const char *text);
int32_t otlp_attribute(struct otlp_dictionary *dictionary, const char *key, const char *value);
int32_t otlp_stack(struct otlp_dictionary *dictionary, stack_id stack);
int32_t otlp_link(struct otlp_dictionary *dictionary, const struct span_ids *ids);

/* Borrows @text, which is sent as a number where the conventions say so for @key. */
Otlp__Value *otlp_value(struct arena *arena, const char *key, const char *text);

/* Valid until the dictionary next changes. */
Otlp__Dictionary *otlp_dictionary_message(struct otlp_dictionary *dictionary);

#define otlp_new(arena, type, initializer) \
	((type *)memcpy(arena_alloc(arena, sizeof(type)), &(type)initializer, sizeof(type)))
