/* The inside of an image, for the files of this folder alone. */
#pragma once

#include "codemap/exports.h"
#include "image/class_frames.h"
#include "image/image.h"
#include "image/request_places.h"
#include "unwind/pin.h"
#include "unwind/walker.h"

/* How far jvm_start.c has come. */
struct jvm_start {
	enum jvm_state state;
	uint64_t libjvm; /* an address in its code */
	uint64_t libjvm_seen; /* when */
	uint64_t next_attempt;
	bool told_of_gaps;
	struct layout *early_layout; /* read while the JVM was starting */
};

struct image {
	struct image_options options;
	struct process *process; /* NULL for a substitute */
	struct frames *frames;
	size_t compact_at; /* bytes of @frames */
	struct native_space *space;
	struct walker *walker;
	struct codemap *codemap; /* NULL until the first image_advance() */
	struct exports *exports;
	bool before_sampling;

	struct jvm_start start;
	struct jvm *jvm; /* this and the next two: set in JVM_READY */
	struct methods *methods;
	struct stubs *stubs;
	struct class_frames classes;
	struct relock_fields relock_fields;
	struct pin_finder pins;
	struct virtual_threads *virtual_threads; /* NULL until the JVM has made one */
	struct request_places requests;
};

/* Opens the code map, or opens it anew, with empty caches of generated code. */
int image_open_codemap(struct image *image, struct error *err);
/* Moves on from JVM_NONE if @mapping is of libjvm.so. */
void image_notice_libjvm(struct image *image, const struct mapping *mapping);
