/* One sample with everything that its walk read, so that it can be walked again anywhere. */
#pragma once

#include "base/table.h"
#include "image/image.h"

struct replay_symbol {
	char *name;
	uint64_t address;
};

struct replay_case {
	struct arch arch; /* with the signature bits of the machine that saved it */
	struct frames *frames;
	struct sample *sample;
	struct memory *memory; /* a snapshot */
	struct jvm *jvm; /* NULL for another process; has no memory or symbols of its own */
	VEC(struct replay_symbol) symbols; /* of libjvm.so */
	struct table sites; /* the native ones, by replay_site_key() */
	struct table code; /* the addresses, plus 1, that were found to be in native code */
	VEC(frame_id) stack; /* what the walk gave when the case was made, leaf first */
};

static inline uint64_t replay_site_key(uint64_t pc, bool at_return)
{
	return pc << 2 | 2 | at_return;
}

/* Has a copy of @arch, frames and an empty snapshot. */
struct replay_case *replay_case_new(const struct arch *arch);
void replay_case_free(struct replay_case *replay); /* accepts NULL */
DEFINE_CLEANUP(struct replay_case *, replay_case_free)

/* Whether it holds to what a walk takes for granted of a live process. */
bool replay_case_is_sane(const struct replay_case *replay);

/* Walks @sample afresh with the live code map, keeping what it reads. */
struct replay_case *replay_record(struct image *image, const struct sample *sample);

/* Walks the case, reading through @memory: its own, or a reader on top of that. */
void replay_walk(struct replay_case *replay, struct memory *memory, struct walk *walk);

/* The same, many times over, with caches that stay warm. */
struct replayer;

/* Borrows the first two. Takes @first: NULL, or for a JVM a source to ask before the live one. */
struct replayer *replayer_new(struct replay_case *replay, struct memory *memory,
			      struct code_source *first);
void replayer_free(struct replayer *replayer); /* accepts NULL */
DEFINE_CLEANUP(struct replayer *, replayer_free)
void replayer_walk(struct replayer *replayer, struct walk *walk);
struct image *replayer_image(const struct replayer *replayer); /* borrowed */
