#include "unit.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/text.h"
#include "native/demangle.h"
#include "native/kallsyms.h"
#include "native/kernel_symbols.h"

static void symbols_become_frame_names(unused_state)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "_ZN5codec5grindEPKci", "codec::grind" },
		{ "_ZN5codec5grindEPKci.cold", "codec::grind" },
		{ "_ZN5codec3BoxIiE3getEv.isra.0.cold", "codec::Box<int>::get" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.42",
		  "core::ptr::drop_in_place<u8>" },
		{ "_RNvNtCs1234_5codec5inner5grind", "codec::inner::grind" },
		{ "parse.part.0", "parse" },
		{ "parse.constprop.3.isra.0", "parse" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "runtime.goexit.abi0", "runtime.goexit" },
		{ "main.part", "main.part" },
		{ "main.(*T).run.func1", "main.(*T).run.func1" },
		{ "_Znot mangled", "_Znot mangled" },
		{ "", "" },
	};
	char name[128];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		demangle(cases[i][0], name, sizeof(name));
		assert_string_equal(name, cases[i][1]);
	}
}

/* Each template argument holds the one before it twice: in full, terabytes. */
static void a_name_that_explodes_is_cut(unused_state)
{
	char symbol[1024] = "_Z1fI1AIiE", name[64];

	for (const char *c = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *c; c++)
		snprintf(symbol + strlen(symbol), 16, "S0_IS%c_S%c_E", *c, *c);
	snprintf(symbol + strlen(symbol), 16, "Evv");
	demangle(symbol, name, sizeof(name));
	assert_int_equal(strlen(name), sizeof(name) - 1);
	assert_memory_equal(name, "f<A<int>, A<A<int>, A<int> >", 28);
}

static struct kallsyms *read_text(char *text)
{
	FILE *file = fmemopen(text, strlen(text), "r");
	struct kallsyms *symbols = kallsyms_read(file);

	fclose(file);
	return symbols;
}

static void kernel_names_stop_where_their_code_does(unused_state)
{
	char text[] = "ffffffff81000000 T _text\n"
		      "ffffffff81000000 T startup\n"
		      "ffffffff810000f0 T __pfx_read\n"
		      "ffffffff81000100 T read\n"
		      "ffffffff81000200 T _etext\n"
		      "ffffffff82000000 D jiffies\n"
		      "ffffffffc0100800 t second\t[ext4]\n"
		      "ffffffffc0100000 t first\t[ext4]\n"
		      "ffffffffc0200040 t bpf_prog_1234_filter\t[bpf]\n";
	static const struct {
		uint64_t address;
		const char *name;
	} cases[] = {
		{ 0x1000, "" },
		{ 0xffffffff81000000, "startup" },
		{ 0xffffffff810001ff, "read" },
		{ 0xffffffff82000000, "" },
		{ 0xffffffffc01007ff, "first" },
		{ 0xffffffffc0100900, "second" },
		{ 0xffffffffc0101000, "" },
		{ 0xffffffffc020006f, "bpf_prog_1234_filter" },
		{ 0xffffffffc0201000, "" },
	};
	struct kallsyms *symbols = read_text(text);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(kallsyms_find(symbols, cases[i].address, &(uint64_t){ 0 })
					    ?: "",
				    cases[i].name);
	kallsyms_free(symbols);
}

static void hidden_kernel_addresses_name_nothing(unused_state)
{
	char text[] = "0000000000000000 T _text\n0000000000000000 T read\n";
	struct kallsyms *symbols = read_text(text);

	assert_true(kallsyms_empty(symbols));
	assert_null(kallsyms_find(symbols, 0xffffffff81000100, &(uint64_t){ 0 }));
	kallsyms_free(symbols);
}

static void a_bpf_program_gets_its_name(unused_state)
{
	if (geteuid())
		skip(); /* loading BPF takes root */

	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	struct frames *frames = frames_new();
	uint64_t address = 0;
	struct bpf_prog_info info = { .nr_jited_ksyms = 1, .jited_ksyms = (uintptr_t)&address };
	uint32_t size = sizeof(info);
	const char *name = "";

	cleanup(closep) int fd = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "latecomer", "GPL",
					       code, ARRAY_SIZE(code), NULL);

	assert_int_equal(bpf_obj_get_info_by_fd(fd, &info, &size), 0);

	/* Asked before its first load has ended, it must not remember that it knew nothing. */
	struct kernel_symbols *symbols = kernel_symbols_new();

	for (int tries = 0; tries < 6000 && !text_ends_with(name, "_latecomer"); tries++) {
		frame_id frame = kernel_symbols_frame(symbols, frames, address, false);

		name = frames_string(frames, frames_get(frames, frame).name);
		usleep(10000);
	}
	assert_true(text_ends_with(name, "_latecomer"));
	kernel_symbols_free(symbols);
	frames_free(frames);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_become_frame_names),
		cmocka_unit_test(a_name_that_explodes_is_cut),
		cmocka_unit_test(kernel_names_stop_where_their_code_does),
		cmocka_unit_test(a_bpf_program_gets_its_name),
		cmocka_unit_test(hidden_kernel_addresses_name_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
