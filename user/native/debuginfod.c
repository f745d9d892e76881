#include "native/debuginfod.h"

#include <errno.h>
#include <pthread.h>

#include "base/log.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;

bool debuginfod_is_configured(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && urls[0];
}

#ifdef JPROF_STATIC

static void apologise(void)
{
	log_warning(
		"this static build of jprof has no debuginfod client: DEBUGINFOD_URLS is ignored");
}

int debuginfod_fetch(const struct build_id *id __attribute__((unused)))
{
	pthread_once(&once, apologise);
	return -ENOSYS;
}

#else

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

/* The client brings in libcurl and some thirty more libraries, so it is loaded on first use. */
static struct {
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_find_debuginfo) *find;
	__typeof__(debuginfod_end) *end;
} library;

static void load_library(void)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);

	if (!handle) {
		log_warning("DEBUGINFOD_URLS is ignored: %s; install libdebuginfod1", dlerror());
		return;
	}
	library.begin = dlsym(handle, "debuginfod_begin");
	library.find = dlsym(handle, "debuginfod_find_debuginfo");
	library.end = dlsym(handle, "debuginfod_end");
}

int debuginfod_fetch(const struct build_id *id)
{
	pthread_once(&once, load_library);

	debuginfod_client *client = library.begin ? library.begin() : NULL;

	if (!client)
		return -ENOSYS;

	int fd = library.find(client, id->bytes, id->size, NULL);

	library.end(client);
	return fd;
}

#endif
