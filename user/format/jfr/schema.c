/*
 * async-profiler's converter reads fields by their position, and skips none that it does not know.
 * So a type that it reads has just the fields that async-profiler or the JDK give it.
 */
#include "format/jfr/schema.h"

#include <stdio.h>

#include "profile/intern.h"

#define MAX_FIELDS 8

enum form {
	FORM_PLAIN,
	FORM_POOLED,
	FORM_ARRAY,
};

struct annotation {
	enum jfr_type_id type; /* 0: none */
	const char *value;
};

struct field {
	const char *name, *label;
	enum jfr_type_id type;
	enum form form;
	struct annotation unit;
};

struct type {
	const char *name, *label;
	struct field fields[MAX_FIELDS];
	const char *category; /* of an event */
	bool is_simple; /* readers show its one field in its place */
};

/* clang-format off */
#define PLAIN(name, label, type) { name, label, type, FORM_PLAIN, { 0 } }
#define POOLED(name, label, type) { name, label, type, FORM_POOLED, { 0 } }
#define ARRAY(name, label, type) { name, label, type, FORM_ARRAY, { 0 } }
#define AMOUNT(name, label, kind, unit) { name, label, TYPE_LONG, FORM_PLAIN, { kind, unit } }

#define START AMOUNT("startTime", "Start Time", TYPE_TIMESTAMP, "TICKS")
#define DURATION AMOUNT("duration", "Duration", TYPE_TIMESPAN, "TICKS")
#define THREAD POOLED("eventThread", "Event Thread", TYPE_THREAD)
#define SAMPLED_THREAD POOLED("sampledThread", "Thread", TYPE_THREAD)
#define STACK POOLED("stackTrace", "Stack Trace", TYPE_STACK)
#define STATE POOLED("state", "Thread State", TYPE_STATE)
#define ADDRESS AMOUNT("address", "Address", TYPE_ADDRESS, NULL)
#define VALUE PLAIN("value", NULL, TYPE_STRING)

static const struct type types[TYPE_COUNT] = {
	[TYPE_BOOLEAN] = { .name = "boolean" },
	[TYPE_INT] = { .name = "int" },
	[TYPE_LONG] = { .name = "long" },
	[TYPE_STRING] = { .name = "java.lang.String" },

	[TYPE_SYMBOL] = { "jdk.types.Symbol", "Symbol",
		{ PLAIN("string", "String", TYPE_STRING) }, .is_simple = true },
	[TYPE_THREAD] = { "java.lang.Thread", "Thread", .fields = {
		PLAIN("osName", "OS Thread Name", TYPE_STRING),
		PLAIN("osThreadId", "OS Thread Id", TYPE_LONG),
		PLAIN("javaName", "Java Thread Name", TYPE_STRING),
		PLAIN("javaThreadId", "Java Thread Id", TYPE_LONG),
		PLAIN("virtual", "Virtual Thread", TYPE_BOOLEAN) } },
	[TYPE_CLASS] = { "java.lang.Class", "Class", .fields = {
		POOLED("classLoader", "Class Loader", TYPE_CLASS_LOADER),
		POOLED("name", "Name", TYPE_SYMBOL),
		POOLED("package", "Package", TYPE_PACKAGE),
		PLAIN("modifiers", "Modifiers", TYPE_INT) } },
	[TYPE_CLASS_LOADER] = { "jdk.types.ClassLoader", "Class Loader", .fields = {
		POOLED("type", "Type", TYPE_CLASS),
		POOLED("name", "Name", TYPE_SYMBOL) } },
	[TYPE_PACKAGE] = { "jdk.types.Package", "Package", .fields = {
		POOLED("name", "Name", TYPE_SYMBOL) } },
	[TYPE_METHOD] = { "jdk.types.Method", "Method", .fields = {
		POOLED("type", "Type", TYPE_CLASS),
		POOLED("name", "Name", TYPE_SYMBOL),
		POOLED("descriptor", "Descriptor", TYPE_SYMBOL),
		PLAIN("modifiers", "Modifiers", TYPE_INT),
		PLAIN("hidden", "Hidden", TYPE_BOOLEAN) } },
	[TYPE_FRAME_TYPE] = { "jdk.types.FrameType", "Frame Type",
		{ PLAIN("description", "Description", TYPE_STRING) }, .is_simple = true },
	[TYPE_FRAME] = { "jdk.types.StackFrame", "Frame", .fields = {
		POOLED("method", "Method", TYPE_METHOD),
		PLAIN("lineNumber", "Line Number", TYPE_INT),
		PLAIN("bytecodeIndex", "Bytecode Index", TYPE_INT),
		POOLED("type", "Frame Type", TYPE_FRAME_TYPE) } },
	[TYPE_STACK] = { "jdk.types.StackTrace", "Stack Trace", .fields = {
		PLAIN("truncated", "Truncated", TYPE_BOOLEAN),
		ARRAY("frames", "Frames", TYPE_FRAME) } },
	[TYPE_STATE] = { "jdk.types.ThreadState", "Thread State",
		{ PLAIN("name", "Name", TYPE_STRING) }, .is_simple = true },

	[TYPE_CONTENT_TYPE] = { .name = "jdk.jfr.ContentType" },
	[TYPE_LABEL] = { "jdk.jfr.Label", .fields = { VALUE } },
	[TYPE_CATEGORY] = { "jdk.jfr.Category", .fields = { ARRAY("value", NULL, TYPE_STRING) } },
	[TYPE_TIMESTAMP] = { "jdk.jfr.Timestamp", .fields = { VALUE } },
	[TYPE_TIMESPAN] = { "jdk.jfr.Timespan", .fields = { VALUE } },
	[TYPE_DATA_AMOUNT] = { "jdk.jfr.DataAmount", .fields = { VALUE } },
	[TYPE_ADDRESS] = { .name = "jdk.jfr.MemoryAddress" },

	[TYPE_CPU_SAMPLE] = { "jdk.ExecutionSample", "CPU Sample", {
		START, SAMPLED_THREAD, STACK, STATE }, .category = "Profiling" },
	[TYPE_WALL_SAMPLE] = { "profiler.WallClockSample", "Wall Clock Samples", {
		START, SAMPLED_THREAD, STACK, STATE,
		PLAIN("samples", "Samples", TYPE_INT),
		AMOUNT("timeSpan", "Time Span", TYPE_TIMESPAN, "TICKS") }, .category = "Profiling" },
	[TYPE_ALLOCATION] = { "jdk.ObjectAllocationSample", "Allocation Sample", {
		START, THREAD, STACK,
		POOLED("objectClass", "Object Class", TYPE_CLASS),
		AMOUNT("weight", "Weight", TYPE_DATA_AMOUNT, "BYTES") },
		.category = "Java Application" },
	[TYPE_MONITOR_WAIT] = { "jdk.JavaMonitorEnter", "Wait for a Monitor", {
		START, DURATION, THREAD, STACK,
		POOLED("monitorClass", "Monitor Class", TYPE_CLASS),
		POOLED("previousOwner", "Owner", TYPE_THREAD),
		ADDRESS }, .category = "Java Application" },
	[TYPE_PARK] = { "jdk.ThreadPark", "Wait for a Lock", {
		START, DURATION, THREAD, STACK,
		POOLED("parkedClass", "Lock Class", TYPE_CLASS),
		AMOUNT("timeout", "Timeout", TYPE_TIMESPAN, "NANOSECONDS"),
		AMOUNT("until", "Until", TYPE_TIMESTAMP, "MILLISECONDS_SINCE_EPOCH"),
		ADDRESS }, .category = "Java Application" },
	[TYPE_OTHER_SAMPLE] = { "jprof.Sample", "Samples of Another Event", {
		START, THREAD, STACK,
		POOLED("name", "Event", TYPE_SYMBOL),
		POOLED("unit", "Unit", TYPE_SYMBOL),
		PLAIN("weight", "Amount", TYPE_LONG),
		PLAIN("samples", "Samples", TYPE_LONG) }, .category = "Profiling" },
	[TYPE_SPAN] = { "profiler.Span", "Trace", {
		START, DURATION, THREAD,
		POOLED("tag", "Trace Id", TYPE_STRING) }, .category = "Profiling" },
	[TYPE_REQUEST] = { "jprof.Request", "Work for a Request", {
		START, DURATION, THREAD,
		POOLED("traceId", "Trace Id", TYPE_STRING),
		PLAIN("spanId", "Span Id", TYPE_STRING),
		POOLED("endpoint", "Endpoint", TYPE_SYMBOL) }, .category = "Profiling" },
	[TYPE_PAUSE] = { "jdk.GCPhasePause", "Collection Pause", {
		START, DURATION, THREAD,
		PLAIN("gcId", "GC Id", TYPE_INT),
		PLAIN("name", "Name", TYPE_STRING) }, .category = "Java Virtual Machine" },
	[TYPE_RECORDING] = { "jprof.Recording", "jprof Recording", {
		START,
		PLAIN("version", "Format Version", TYPE_INT),
		PLAIN("target", "Target", TYPE_STRING),
		PLAIN("jvmName", "JVM", TYPE_STRING),
		PLAIN("lostSamples", "Lost Samples", TYPE_LONG),
		PLAIN("inferredSamples", "Samples with Inferred Inlining", TYPE_LONG) },
		.category = "Profiling" },
};
/* clang-format on */

struct tree {
	struct blob_set strings;
	jfr_bytes elements;
};

struct attribute {
	const char *key, *value; /* left out if @value is NULL */
};

static void put_string(struct tree *tree, const char *text)
{
	jfr_put_number(&tree->elements, blob_set_intern(&tree->strings, text, strlen(text)) - 1);
}

static void put_element(struct tree *tree, const char *tag, const struct attribute *attributes,
			size_t count, size_t children)
{
	size_t given = 0;

	for (size_t i = 0; i < count; i++)
		given += attributes[i].value != NULL;
	put_string(tree, tag);
	jfr_put_number(&tree->elements, given);
	for (size_t i = 0; i < count; i++) {
		if (!attributes[i].value)
			continue;
		put_string(tree, attributes[i].key);
		put_string(tree, attributes[i].value);
	}
	jfr_put_number(&tree->elements, children);
}

struct id_text {
	char text[12];
};

static struct id_text text_of(enum jfr_type_id id)
{
	struct id_text written;

	snprintf(written.text, sizeof(written.text), "%u", id);
	return written;
}

static void put_annotation(struct tree *tree, enum jfr_type_id type, const char *value)
{
	const struct id_text id = text_of(type);
	const struct attribute attributes[] = {
		{ "class", id.text },
		{ types[type].fields[0].form == FORM_ARRAY ? "value-0" : "value", value },
	};

	put_element(tree, "annotation", attributes, ARRAY_SIZE(attributes), 0);
}

static void put_field(struct tree *tree, const struct field *field)
{
	const struct id_text id = text_of(field->type);
	const struct attribute attributes[] = {
		{ "name", field->name },
		{ "class", id.text },
		{ "constantPool", field->form == FORM_POOLED ? "true" : NULL },
		{ "dimension", field->form == FORM_ARRAY ? "1" : NULL },
	};

	put_element(tree, "field", attributes, ARRAY_SIZE(attributes),
		    !!field->label + !!field->unit.type);
	if (field->label)
		put_annotation(tree, TYPE_LABEL, field->label);
	if (field->unit.type)
		put_annotation(tree, field->unit.type, field->unit.value);
}

static void put_type(struct tree *tree, enum jfr_type_id id)
{
	const struct type *type = &types[id];
	const struct id_text text = text_of(id);
	bool is_annotation = id >= TYPE_CONTENT_TYPE && id <= TYPE_ADDRESS;
	bool is_unit = is_annotation && id >= TYPE_TIMESTAMP;
	const struct attribute attributes[] = {
		{ "name", type->name },
		{ "id", text.text },
		{ "superType", type->category ? "jdk.jfr.Event" : NULL },
		{ "superType", is_annotation ? "java.lang.annotation.Annotation" : NULL },
		{ "simpleType", type->is_simple ? "true" : NULL },
	};
	size_t fields = 0;

	while (fields < MAX_FIELDS && type->fields[fields].name)
		fields++;
	put_element(tree, "class", attributes, ARRAY_SIZE(attributes),
		    fields + !!type->label + !!type->category + is_unit);
	for (size_t i = 0; i < fields; i++)
		put_field(tree, &type->fields[i]);
	if (type->label)
		put_annotation(tree, TYPE_LABEL, type->label);
	if (type->category)
		put_annotation(tree, TYPE_CATEGORY, type->category);
	if (is_unit)
		put_annotation(tree, TYPE_CONTENT_TYPE, NULL);
}

void jfr_put_metadata(jfr_bytes *out)
{
	static const struct attribute region[] = { { "locale", "en_US" }, { "gmtOffset", "0" } };
	struct tree tree = { 0 };

	put_element(&tree, "root", NULL, 0, 2);
	put_element(&tree, "metadata", NULL, 0, TYPE_COUNT - TYPE_BOOLEAN);
	for (enum jfr_type_id id = TYPE_BOOLEAN; id < TYPE_COUNT; id++)
		put_type(&tree, id);
	put_element(&tree, "region", region, ARRAY_SIZE(region), 0);

	/* Its time, its duration and its serial number come before the strings. */
	jfr_put(out, TYPE_METADATA, 0, 0, 1, tree.strings.blobs.count);
	for (uint32_t id = 1; id <= tree.strings.blobs.count; id++)
		jfr_put_text(out, blob_set_get(&tree.strings, id));
	vec_append(out, tree.elements.items, tree.elements.count);
	jfr_close_event(out);
	blob_set_clear(&tree.strings);
	vec_free(&tree.elements);
}
