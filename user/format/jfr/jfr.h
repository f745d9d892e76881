/* Recordings of the JDK's Flight Recorder, and of async-profiler, which writes the same format. */
#pragma once

#include "format/reader.h"
#include "format/writer.h"

format_reader jfr_read;
format_writer jfr_write;
