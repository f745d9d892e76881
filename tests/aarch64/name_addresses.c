/* name_addresses FILE ADDRESS...: prints the function at each link-time address, or "?". */
#include <fcntl.h>
#include <stdio.h>

#include "native/elf_file.h"
#include "native/object.h"

int main(int argc, char **argv)
{
	cleanup(closep) int fd = argc > 1 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
	cleanup(elf_file_closep) Elf *elf = fd < 0 ? NULL : elf_file_open(fd);

	if (!elf)
		return 1;
	struct object *object = object_load(&(struct object_source){ .elf = elf, .fd = fd });
	struct function function;

	for (int i = 2; i < argc; i++)
		puts(symbols_find(object->symbols, strtoull(argv[i], NULL, 16), &function)
			     ? function.name
			     : "?");
	object_free(object);
	return 0;
}
