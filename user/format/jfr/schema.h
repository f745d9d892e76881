/* The types of the recordings that jprof writes. */
#pragma once

#include "format/jfr/encoder.h"

/* Of the types whose names begin with "jprof.". */
#define JFR_SCHEMA_VERSION 1

enum jfr_type_id {
	TYPE_METADATA,
	TYPE_POOLS,

	TYPE_BOOLEAN,
	TYPE_INT,
	TYPE_LONG,
	TYPE_STRING,

	TYPE_SYMBOL,
	TYPE_THREAD,
	TYPE_CLASS,
	TYPE_CLASS_LOADER,
	TYPE_PACKAGE,
	TYPE_METHOD,
	TYPE_FRAME_TYPE,
	TYPE_FRAME,
	TYPE_STACK,
	TYPE_STATE,

	TYPE_CONTENT_TYPE,
	TYPE_LABEL,
	TYPE_CATEGORY,
	TYPE_TIMESTAMP,
	TYPE_TIMESPAN,
	TYPE_DATA_AMOUNT,
	TYPE_ADDRESS,

	TYPE_CPU_SAMPLE,
	TYPE_WALL_SAMPLE,
	TYPE_ALLOCATION,
	TYPE_MONITOR_WAIT,
	TYPE_PARK,
	TYPE_OTHER_SAMPLE,
	TYPE_SPAN,
	TYPE_REQUEST,
	TYPE_PAUSE,
	TYPE_RECORDING,
	TYPE_COUNT,
};

/* Fills @out, which is empty, with the event that declares them all. */
void jfr_put_metadata(jfr_bytes *out);
