/* The version is that of HotSpot's runtime/java.hpp. */
#include "hotspot/traits.h"

struct jvm_traits traits_of_version(unsigned int version)
{
	bool before_9 = version && version < 9;

	return (struct jvm_traits){ .frames_lack_mirror = before_9,
				    .collections_index_bytecodes = before_9,
				    .osr_borrows_bytecode_slot = before_9,
				    .handles_signals_last = before_9,
				    .mirrors_lack_handles = version && version < 10 };
}

bool traits_read(struct memory *memory, const struct layout *layout, struct jvm_traits *out)
{
	uint64_t version = 0;

	if (layout_has(layout->jdk_version) && layout_has(layout->version_major) &&
	    !memory_read_unsigned(memory, layout->jdk_version + layout->version_major, 1, &version))
		return false;
	*out = traits_of_version(version);
	return true;
}
