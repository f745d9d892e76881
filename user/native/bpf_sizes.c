#include "native/bpf_sizes.h"

#include <bpf/bpf.h>

#define MAX_BPF_FUNCTIONS 256
#define MAX_BPF_PROGRAMS 65536

static void add_program(uint32_t program, struct table *sizes)
{
	cleanup(closep) int fd = bpf_prog_get_fd_by_id(program);
	uint64_t starts[MAX_BPF_FUNCTIONS] = { 0 };
	uint32_t lengths[MAX_BPF_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_BPF_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)starts,
				      .nr_jited_func_lens = MAX_BPF_FUNCTIONS,
				      .jited_func_lens = (uintptr_t)lengths };
	uint32_t info_size = sizeof(info);

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &info_size))
		return;
	for (size_t i = 0; i < MAX_BPF_FUNCTIONS && starts[i] && lengths[i]; i++)
		table_insert(sizes, starts[i])->value = lengths[i];
}

void bpf_sizes_read(struct table *sizes)
{
	uint32_t program = 0;

	for (size_t n = 0; n < MAX_BPF_PROGRAMS && !bpf_prog_get_next_id(program, &program); n++)
		add_program(program, sizes);
}
