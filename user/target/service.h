/* What a process is called across a fleet. */
#pragma once

#include "target/process.h"

#define SERVICE_NAME_SIZE 256

/*
 * Its OTEL_SERVICE_NAME; else, for `java`, the main class or jar; else "kernel" for a kernel
 * thread; else the process's name. Nothing else of its environment or arguments is kept.
 */
void service_name(const struct process *process, char out[SERVICE_NAME_SIZE]);

/* Whether the process is inside an exec that has yet to lay out its arguments and environment. */
bool service_is_pending(const struct process *process);
