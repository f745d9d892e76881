/*
 * A JVMTI agent that moves libjvm.so's code to anonymous huge pages, as tuning tools do. It moves
 * the part between huge pages' bounds with mremap, or with the option "all", the whole with mmap.
 */
#define _GNU_SOURCE
#include <jni.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE ((uintptr_t)getpagesize())
#define HUGE_PAGE (2UL * 1024 * 1024)

struct range {
	uintptr_t start, end;
};

static int find_code(struct dl_phdr_info *library, size_t size, void *out)
{
	for (int i = 0; strstr(library->dlpi_name, "/libjvm.so") && i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		uintptr_t start = library->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			*(struct range *)out = (struct range){ start, start + segment->p_memsz };
	}
	return 0;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *jvm, char *options, void *reserved)
{
	const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS, writable = PROT_READ | PROT_WRITE;
	int all = options && !strcmp(options, "all");
	struct range code = { 0 };

	dl_iterate_phdr(find_code, &code);
	uintptr_t start = all ? code.start & -PAGE : (code.start + HUGE_PAGE - 1) & -HUGE_PAGE;
	size_t size = (all ? (code.end + PAGE - 1) & -PAGE : code.end & -HUGE_PAGE) - start;
	void *place = (void *)start, *copy = mmap(NULL, size, writable, anonymous, -1, 0);

	if (copy == MAP_FAILED)
		return JNI_ERR;
	madvise(copy, size, MADV_HUGEPAGE);
	memcpy(copy, place, size);
	if (!all)
		return mprotect(copy, size, PROT_READ | PROT_EXEC) ||
		       mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) != place;
	if (mmap(place, size, writable, anonymous | MAP_FIXED, -1, 0) != place)
		return JNI_ERR;
	memcpy(place, copy, size);
	return munmap(copy, size) || mprotect(place, size, PROT_READ | PROT_EXEC);
}
