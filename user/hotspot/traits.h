/* How JVMs differ in ways that no field of VMStructs describes. */
#pragma once

#include "hotspot/layout.h"

struct jvm_traits {
	/* An interpreted frame has no slot for its class's mirror, so the later slots lie higher.
	 */
	bool frames_lack_mirror;
	/* During a full collection, an interpreted frame's bytecode pointer is an index. */
	bool collections_index_bytecodes;
	/* During on-stack replacement, the bytecode pointer's slot holds the nmethod. */
	bool osr_borrows_bytecode_slot;
	/* The handler of SIGQUIT is installed only after the Signal Dispatcher has started. */
	bool handles_signals_last;
	/* Klass::_java_mirror is a reference, and not the address of one. */
	bool mirrors_lack_handles;
};

/* @version is JDK_Version::_major, such as 8 or 21; 0 for a JDK so new that it does not tell. */
struct jvm_traits traits_of_version(unsigned int version);
must_check bool traits_read(struct memory *memory, const struct layout *layout,
			    struct jvm_traits *out);
