/* The extent of each BPF function. They lie packed, with gaps that later ones will fill. */
#pragma once

#include "base/table.h"

/* Adds the size of each, by its address. Without CAP_SYS_ADMIN it finds none. */
void bpf_sizes_read(struct table *sizes);
