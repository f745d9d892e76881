/* The capabilities that a recording needs once it has started. docs/security.md lists them. */
#pragma once

#include "base/privileges.h"
#include "record/recorder.h"

/* To write where another user may, and to give the file to that user. */
#define NEEDS_OF_FILES \
	(CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_FOWNER))

/* Tries what depends on the kernel and its settings. */
capabilities recorder_needs(const struct recorder_options *options);
