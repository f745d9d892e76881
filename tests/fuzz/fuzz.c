/* libFuzzer's entry points. `NAME --seeds FOLDER` writes the target's seeds and ends. */
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <locale.h>
#include <wchar.h>

#include "profile/view.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *seed_folder;
static char *scratch;
static locale_t utf8;

void fuzz_fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, what);
	abort();
}

void fuzz_put(const char *path, int mode, const void *bytes, size_t size)
{
	cleanup(closep) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0600);

	require(write(fd, bytes, size) == (ssize_t)size);
}

void fuzz_add_seed(const void *bytes, size_t size)
{
	static int count;
	cleanup(freep) char *path = xasprintf("%s/seed-%d", seed_folder, count++);

	fuzz_put(path, O_TRUNC, bytes, size);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

char *fuzz_scratch_path(const char *name)
{
	if (!scratch) {
		scratch = xstrdup("/dev/shm/jprof-fuzz-XXXXXX");
		require(mkdtemp(scratch));
		atexit(remove_scratch);
	}
	return xasprintf("%s/%s", scratch, name);
}

/* The C library is the judge, not text_clean(). */
static bool is_printable(const char *text, size_t length)
{
	locale_t before = uselocale(utf8);
	mbstate_t state = { 0 };
	wchar_t character;

	while (length) {
		size_t used = mbrtowc(&character, text, length, &state);

		if (used == 0 || used > length || character < ' ' ||
		    (character >= 0x7f && character < 0xa0))
			break;
		text += used;
		length -= used;
	}
	uselocale(before);
	return length == 0;
}

void require_printable(const struct frames *frames, frame_id frame)
{
	static const struct view_options views[] = {
		{ .lines = true, .annotate = true, .sig = true },
		{ .sig = true, .dot = true, .simple = true },
	};
	char name[FRAME_NAME_SIZE];

	require(frame >= 1 && frame <= frames_count(frames));
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		size_t length = frame_name(frames, frame, &views[i], name);

		require(length > 0 && is_printable(name, length));
	}
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	require(utf8);
	fuzz_set_up();
	if (*argc == 3 && strcmp((*argv)[1], "--seeds") == 0) {
		seed_folder = (*argv)[2];
		fuzz_make_seeds();
		exit(0);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_run(data, size);
	return 0;
}
