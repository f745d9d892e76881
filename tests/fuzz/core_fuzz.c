/* Core files: their headers, their notes and the libraries that they hold, through to the dump. */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <sys/user.h>

#include "arch/host.h"
#include "dump/json.h"
#include "dump/sources.h"
#include "dump/text.h"
#include "fuzz.h"

#define LIBRARY_ADDRESS 0x10000000UL
#define STACK_ADDRESS 0x20000000UL
#define LIBRARY_PATH "/libjvm.so"
#define SYMBOL_NAME "\0work"
#define CORE_PAGE_SIZE 4096UL
#define STACK_WORDS 32

#define NOTE(contents_type)              \
	struct __attribute__((packed)) { \
		Elf64_Nhdr header;       \
		char owner[8];           \
		contents_type contents;  \
	}
#define NOTE_HEAD(type, contents_type) \
	.header = { sizeof("CORE"), sizeof(contents_type), type }, .owner = "CORE"

struct file_list {
	uint64_t count, unit, start, end, offset;
	char path[16];
};

struct library {
	Elf64_Ehdr header;
	Elf64_Phdr segments[3];
	Elf64_Nhdr id_header;
	char id_owner[4], id[8];
	Elf64_Dyn dynamic[6];
	uint32_t hash[6];
	Elf64_Sym symbols[2];
	char names[8];
	uint8_t code[16];
};

struct small_core {
	Elf64_Ehdr header;
	Elf64_Phdr segments[3];
	struct {
		NOTE(struct elf_prstatus) threads[2];
		NOTE(struct elf_prpsinfo) process;
		NOTE(Elf64_auxv_t) auxiliary;
		NOTE(struct file_list) files;
	} notes;
	uint64_t stack[STACK_WORDS];
	struct library library;
};

static char *path, *sysroot;

static Elf64_Ehdr elf_header(uint16_t type)
{
	return (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = type,
		.e_machine = host_arch()->elf_machine,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 3,
	};
}

static Elf64_Phdr segment(uint32_t type, uint32_t flags, uint64_t offset, uint64_t address,
			  uint64_t size)
{
	return (Elf64_Phdr){ type, flags, offset, address, address, size, size, 4 };
}

#define IN_LIBRARY(field) offsetof(struct library, field)

static struct library make_library(void)
{
	return (struct library){
		.header = elf_header(ET_DYN),
		.segments = { segment(PT_LOAD, PF_R | PF_X, 0, 0, sizeof(struct library)),
			      segment(PT_NOTE, PF_R, IN_LIBRARY(id_header), IN_LIBRARY(id_header),
				      IN_LIBRARY(dynamic) - IN_LIBRARY(id_header)),
			      segment(PT_DYNAMIC, PF_R, IN_LIBRARY(dynamic), IN_LIBRARY(dynamic),
				      IN_LIBRARY(hash) - IN_LIBRARY(dynamic)) },
		.id_header = { sizeof(ELF_NOTE_GNU), 8, NT_GNU_BUILD_ID },
		.id_owner = ELF_NOTE_GNU,
		.id = "build-1",
		.dynamic = { { DT_HASH, { IN_LIBRARY(hash) } },
			     { DT_SYMTAB, { IN_LIBRARY(symbols) } },
			     { DT_SYMENT, { sizeof(Elf64_Sym) } },
			     { DT_STRTAB, { IN_LIBRARY(names) } },
			     { DT_STRSZ, { sizeof(SYMBOL_NAME) } } },
		.hash = { 1, 2, 1 },
		.symbols[1] = { 1, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, IN_LIBRARY(code),
				16 },
		.names = SYMBOL_NAME,
	};
}

static struct elf_prstatus make_thread(pid_t tid)
{
	struct elf_prstatus status = { .pr_pid = tid, .pr_cursig = SIGSEGV };
	const uint64_t values[] = { [REGISTER_PC] = LIBRARY_ADDRESS + IN_LIBRARY(code),
				    [REGISTER_SP] = STACK_ADDRESS,
				    [REGISTER_FP] = STACK_ADDRESS + 16 };

	for (size_t reg = 0; reg < ARRAY_SIZE(values); reg++)
		memcpy((char *)&status + host_arch()->registers[reg].in_core, &values[reg],
		       sizeof(*values));
	return status;
}

void fuzz_set_up(void)
{
	const struct library library = make_library();
	cleanup(freep) char *on_disk = fuzz_scratch_path("root" LIBRARY_PATH);

	path = fuzz_scratch_path("core");
	sysroot = fuzz_scratch_path("root");
	require(mkdir(sysroot, 0700) == 0);
	fuzz_put(on_disk, O_TRUNC, &library, sizeof(library));
}

/* Returns the number of threads that it found. */
static size_t dump_core(const void *data, size_t size)
{
	const struct view_options view = { .all_frames = true };
	cleanup(dump_freep) struct dump *dump = NULL;
	cleanup(freep) char *text = NULL;
	struct error err;
	size_t length;

	fuzz_put(path, O_TRUNC, data, size);
	if (dump_from_core(path, &(struct dump_options){ .sysroot = sysroot }, &dump, &err) < 0)
		return 0;
	FILE *out = open_memstream(&text, &length);

	dump_fill_profile(dump, &view);
	vec_for_each(thread, &dump->threads) {
		vec_for_each(frame, &thread->frames)
			require_printable(profile_frames(dump->profile), *frame);
	}
	dump_write_text(out, dump, &view, GROUP_VIRTUAL);
	dump_write_text(out, dump, &view, GROUP_ALL);
	dump_write_json(out, dump, &view);
	fclose(out);
	require(!memchr(text, '\033', length));
	return dump->threads.count;
}

void fuzz_run(const uint8_t *data, size_t size)
{
	dump_core(data, size);
}

static void add_seed(const struct small_core *core)
{
	require(dump_core(core, sizeof(*core)) == ARRAY_SIZE(core->notes.threads));
	fuzz_add_seed(core, sizeof(*core));
}

void fuzz_make_seeds(void)
{
	struct small_core core = {
		.header = elf_header(ET_CORE),
		.segments = { segment(PT_NOTE, 0, offsetof(struct small_core, notes), 0, sizeof(core.notes)),
			      segment(PT_LOAD, PF_R | PF_W, offsetof(struct small_core, stack), STACK_ADDRESS, sizeof(core.stack)),
			      segment(PT_LOAD, PF_R | PF_X, offsetof(struct small_core, library), LIBRARY_ADDRESS, CORE_PAGE_SIZE) },
		.notes = {
			.threads = { { NOTE_HEAD(NT_PRSTATUS, struct elf_prstatus), .contents = make_thread(7) },
				     { NOTE_HEAD(NT_PRSTATUS, struct elf_prstatus), .contents = make_thread(8) } },
			.process = { NOTE_HEAD(NT_PRPSINFO, struct elf_prpsinfo), .contents = { .pr_pid = 7, .pr_fname = "java" } },
			.auxiliary = { NOTE_HEAD(NT_AUXV, Elf64_auxv_t), .contents = { AT_SYSINFO_EHDR, { LIBRARY_ADDRESS } } },
			.files = { NOTE_HEAD(NT_FILE, struct file_list),
				   .contents = { 1, CORE_PAGE_SIZE, LIBRARY_ADDRESS, LIBRARY_ADDRESS + CORE_PAGE_SIZE, 0, LIBRARY_PATH } },
		},
		.library = make_library(),
	};
	struct {
		struct small_core core;
		char rest_of_page[CORE_PAGE_SIZE - sizeof(struct library)];
	} whole = { core, { 0 } };

	fuzz_add_seed(&whole, sizeof(whole));
	add_seed(&core);
	/* With no file to match, the library is rebuilt from the core's copy. */
	whole.core.library.id[0]++;
	fuzz_add_seed(&whole, sizeof(whole));
}
