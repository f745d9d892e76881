/* Who holds the lock that each thread waits for, and the cycles that this makes. */
#pragma once

#include "dump/dump.h"

/* The threads must not be moved afterwards. @jvm must read the process as it is now. */
void owners_find(struct dump *dump, const struct jvm *jvm, const struct java_thread_fields *fields);
