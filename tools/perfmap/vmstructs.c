#include "vmstructs.h"

#include <dlfcn.h>
#include <string.h>

#include "base/reader.h"

int64_t vm_read(uint64_t address, size_t size)
{
	struct reader reader = reader_at((const void *)address, size, 0);

	return reader_signed(&reader, size);
}

static uint64_t exported(void *library, const char *name)
{
	const uint64_t *variable = dlsym(library, name);

	return variable ? *variable : 0;
}

static const char *string_at(uint64_t address)
{
	return (const char *)vm_read(address, sizeof(char *));
}

size_t vmstructs_size(void *library, const char *type)
{
	uint64_t entry = exported(library, "gHotSpotVMTypes");
	uint64_t stride = exported(library, "gHotSpotVMTypeEntryArrayStride");
	uint64_t name = exported(library, "gHotSpotVMTypeEntryTypeNameOffset");
	uint64_t size = exported(library, "gHotSpotVMTypeEntrySizeOffset");

	for (; entry && stride && string_at(entry + name); entry += stride) {
		if (strcmp(string_at(entry + name), type) == 0)
			return vm_read(entry + size, sizeof(uint64_t));
	}
	return 0;
}

static bool is_listed(const char *const *names, const char *name)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

static struct vm_field field_at(void *library, uint64_t entry)
{
	uint64_t is_static = exported(library, "gHotSpotVMStructEntryIsStaticOffset");
	uint64_t where = exported(library, vm_read(entry + is_static, sizeof(int32_t))
						   ? "gHotSpotVMStructEntryAddressOffset"
						   : "gHotSpotVMStructEntryOffsetOffset");
	const char *type =
		string_at(entry + exported(library, "gHotSpotVMStructEntryTypeStringOffset"));

	return (struct vm_field){
		.exists = true,
		.where = vm_read(entry + where, sizeof(uint64_t)),
		.size = type ? vmstructs_size(library, type) : 0,
	};
}

struct vm_field vmstructs_field(void *library, const char *const *types, const char *name)
{
	uint64_t entry = exported(library, "gHotSpotVMStructs");
	uint64_t stride = exported(library, "gHotSpotVMStructEntryArrayStride");
	uint64_t type_name = exported(library, "gHotSpotVMStructEntryTypeNameOffset");
	uint64_t field_name = exported(library, "gHotSpotVMStructEntryFieldNameOffset");

	for (; entry && stride && string_at(entry + type_name); entry += stride) {
		if (is_listed(types, string_at(entry + type_name)) &&
		    strcmp(string_at(entry + field_name), name) == 0)
			return field_at(library, entry);
	}
	return (struct vm_field){ 0 };
}
