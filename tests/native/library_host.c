/*
 * Opens the library LIBRARY and calls its `run` for good. With TIMES it opens each library in turn,
 * calls it that many times and closes it again.
 *
 * Usage: library_host LIBRARY, or library_host TIMES LIBRARY...
 */
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void use(const char *path, long times)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		errx(1, "%s", dlerror());

	void (*run)(void) = dlsym(library, "run");

	puts("ready");
	fflush(stdout);
	while (times--)
		run();
	dlclose(library);
}

int main(int argc, char **argv)
{
	if (argc == 2)
		use(argv[1], LONG_MAX);
	for (int i = 2; i < argc; i++)
		use(argv[i], strtol(argv[1], NULL, 10));
	return 0;
}
