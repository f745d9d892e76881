/* The daemon's few long-lived threads. */
#pragma once

#include <pthread.h>

#include "base/macros.h"

/* Like allocation, this cannot fail: it ends the program. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *context);

/* Waits for a signal or for the monotonic time @deadline. Returns false in the latter case. */
bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline);
