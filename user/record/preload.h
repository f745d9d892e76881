#pragma once

#include "native/space.h"

/*
 * A JVM compiles its first method some 20 ms after it maps libjvm.so, which is about what reading
 * that file takes. So this loads the libjvm.so of @command, or if that is no tool of a JDK,
 * of the `java` on the PATH. A wrong guess costs only time.
 */
void preload_libjvm(struct native_files *files, const char *command);
