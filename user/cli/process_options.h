/* The options that label processes and choose among them. */
#pragma once

#include <argp.h>

#include "record/labels.h"

/* An argp child. Its input is a struct labeler; pass that to labeler_install() afterwards. */
extern const struct argp process_options_argp;
