/* Debug files from the servers in DEBUGINFOD_URLS. A static build has no client. */
#pragma once

#include "native/elf_file.h"

bool debuginfod_is_configured(void);

/* Downloads through the client's own cache, for as long as it takes. A descriptor, or -errno. */
int debuginfod_fetch(const struct build_id *id);
