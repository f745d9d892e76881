/* Reads a process that publishes its requests. An input is all of its memory. */
#include <process_context.pb-c.h>

#include "arch/host.h"
#include "native/thread_variable.h"
#include "record/request_names.h"
#include "sample/request.h"
#include "sound_request.h"
#include "target/process_context.h"

#define BASE 0x10000000
#define VARIABLE "otel_thread_ctx_v1"
#define AT(field) offsetof(struct seed, field)

/* A library, a thread and a process context. Other inputs have them at the same places. */
struct seed {
	Elf64_Ehdr header;
	Elf64_Phdr segments[3];
	Elf64_Dyn dynamic[7];
	uint32_t hash_table[5];
	char names[sizeof(VARIABLE) + 1];
	Elf64_Sym symbols[2];
	Elf64_Rela relocation;
	uint64_t descriptor[2];
	uint64_t variable, thread_pointer;
	uint8_t record[64];
	struct {
		char signature[8];
		uint32_t version, size;
		uint64_t published, payload;
	} context;
	uint8_t payload[128];
};

struct flat_memory {
	struct memory memory;
	const uint8_t *bytes;
	size_t size;
};

/* The rest of its last page is zeroes. */
static size_t read_flat(struct memory *memory, uint64_t address, void *out, size_t size)
{
	const struct flat_memory *flat = container_of(memory, struct flat_memory, memory);
	uint64_t at = address - BASE, end = roundup(flat->size, RECORD_BLOCK_SIZE);

	if (at >= end)
		return 0;
	size = MIN(size, end - at);
	memset(out, 0, size);
	if (at < flat->size)
		memcpy(out, flat->bytes + at, MIN(size, flat->size - at));
	return size;
}

static void free_nothing(struct memory *memory __attribute__((unused)))
{
}

/* Returns whether it finds an endpoint. */
static bool read_process(const void *bytes, size_t size)
{
	struct flat_memory flat = { { read_flat, free_nothing }, bytes, size };
	cleanup(process_freep) struct process *process =
		process_new(host_arch(), 1, "fuzz", &flat.memory, NULL);
	const struct mapping code = { .start = BASE, .end = BASE + size, .path = "" };
	cleanup(request_names_clear) struct request_names names = { 0 };
	struct request_offsets offsets = { 0 };
	struct process_context context = { 0 };
	struct thread_variable variable;
	struct record_request read;

	process_context_read(&flat.memory, BASE + AT(context), &context);
	if (!thread_variable_find(&flat.memory, &code, VARIABLE, &variable) ||
	    !thread_variable_locate(&variable, process, &offsets.published))
		return false;
	offsets.published.method_key = context.method_key;
	offsets.published.route_key = context.route_key;
	request_read_published(&offsets, &flat.memory, BASE + AT(thread_pointer), &read);
	return require_sound_request(request_of(&names, &read));
}

void fuzz_set_up(void)
{
}

void fuzz_run(const uint8_t *data, size_t size)
{
	read_process(data, size);
}

static size_t pack_payload(uint8_t *out)
{
	Published__Item method = PUBLISHED__ITEM__INIT, route = method,
			*items[] = { &method, &route };
	Published__Array keys = PUBLISHED__ARRAY__INIT;
	Published__Value value = PUBLISHED__VALUE__INIT;
	Published__Attribute map = PUBLISHED__ATTRIBUTE__INIT, *attributes[] = { &map };
	Published__Context context = PUBLISHED__CONTEXT__INIT;

	method.text = (char *)"http_method";
	route.text = (char *)"http.route";
	keys.items = items;
	keys.n_items = ARRAY_SIZE(items);
	value.array = &keys;
	map.key = (char *)"threadlocal.attribute_key_map";
	map.value = &value;
	context.attributes = attributes;
	context.n_attributes = ARRAY_SIZE(attributes);
	return published__context__pack(&context, out);
}

void fuzz_make_seeds(void)
{
	struct seed seed = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB },
			    .e_type = ET_DYN,
			    .e_phoff = AT(segments),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = ARRAY_SIZE(seed.segments) },
		.segments = { { PT_LOAD, PF_R | PF_X, .p_filesz = sizeof(seed),
				.p_memsz = sizeof(seed) },
			      { PT_DYNAMIC, .p_vaddr = AT(dynamic),
				.p_memsz = sizeof(seed.dynamic) },
			      { PT_TLS, .p_memsz = 8, .p_align = 8 } },
		.dynamic = { { DT_HASH, { AT(hash_table) } },
			     { DT_STRTAB, { AT(names) } },
			     { DT_SYMTAB, { AT(symbols) } },
			     { DT_RELA, { AT(relocation) } },
			     { DT_RELASZ, { sizeof(seed.relocation) } } },
		.hash_table = { 1, 2, 1 },
		.names = "\0" VARIABLE,
		.symbols[1] = { 1, ELF64_ST_INFO(STB_GLOBAL, STT_TLS), .st_shndx = 1 },
		.relocation = { AT(descriptor), ELF64_R_INFO(1, host_arch()->tls.descriptor), 0 },
		.descriptor[1] = AT(variable) - AT(thread_pointer),
		.variable = BASE + AT(record),
		.record = "0123456789abcdef01234567\1\1\x0e\0\0\3GET\1\7/orders",
		.context = { "OTEL_CTX", 2, 0, 1, BASE + AT(payload) },
	};

	seed.context.size = pack_payload(seed.payload);
	require(read_process(&seed, sizeof(seed)));
	fuzz_add_seed(&seed, sizeof(seed));
	/* The same bytes as a GNU table: one bucket, and no filter. */
	seed.dynamic[0].d_tag = DT_GNU_HASH;
	memcpy(seed.hash_table, (uint32_t[]){ 1, 1, 0, 0, 1 }, sizeof(seed.hash_table));
	fuzz_add_seed(&seed, sizeof(seed));
}
