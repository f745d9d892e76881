#include "format/jfr/metadata.h"

#include "format/jfr/numbers.h"
#include "format/jfr/text.h"

/* JDK 25 has about 2,500 strings and 300 types, of up to 25 fields, five elements deep. */
#define MAX_STRINGS (256 * KIB)
#define MAX_TYPES (64 * KIB)
#define MAX_FIELDS 1024
#define MAX_DEPTH 16

struct keyword {
	const char *text;
	int meaning;
};

static const struct keyword names[] = {
	{ "allocationSize", JFR_ALLOCATION_SIZE },
	{ "committedSize", JFR_COMMITTED_SIZE },
	{ "descriptor", JFR_DESCRIPTOR },
	{ "duration", JFR_DURATION },
	{ "eventThread", JFR_THREAD },
	{ "frames", JFR_FRAMES },
	{ "heapSpace", JFR_HEAP_SPACE },
	{ "heapUsed", JFR_HEAP_USED },
	{ "inferredSamples", JFR_INFERRED_SAMPLES },
	{ "javaName", JFR_JAVA_NAME },
	{ "javaThreadId", JFR_JAVA_THREAD_ID },
	{ "jvmName", JFR_JVM_NAME },
	{ "lineNumber", JFR_LINE },
	{ "lostSamples", JFR_LOST_SAMPLES },
	{ "method", JFR_METHOD },
	{ "monitorClass", JFR_CLASS },
	{ "name", JFR_NAME },
	{ "objectClass", JFR_CLASS },
	{ "osName", JFR_OS_NAME },
	{ "osThreadId", JFR_OS_THREAD_ID },
	{ "parentThread", JFR_PARENT_THREAD },
	{ "parkedClass", JFR_CLASS },
	{ "sampledThread", JFR_THREAD },
	{ "samples", JFR_SAMPLES },
	{ "samplingPeriod", JFR_SAMPLING_PERIOD },
	{ "stackTrace", JFR_STACK },
	{ "startTime", JFR_START },
	{ "state", JFR_STATE },
	{ "target", JFR_TARGET },
	{ "timeSpan", JFR_TIME_SPAN },
	{ "tlabSize", JFR_TLAB_SIZE },
	{ "truncated", JFR_TRUNCATED },
	{ "type", JFR_CLASS },
	{ "unit", JFR_UNIT },
	{ "value", JFR_VALUE },
	{ "virtual", JFR_VIRTUAL },
	{ "weight", JFR_WEIGHT },
	{ NULL, JFR_UNUSED },
};

static const struct keyword shapes[] = {
	{ "boolean", JFR_BYTE }, { "byte", JFR_BYTE },	   { "char", JFR_VARINT },
	{ "short", JFR_VARINT }, { "int", JFR_VARINT },	   { "long", JFR_VARINT },
	{ "float", JFR_FLOAT },	 { "double", JFR_DOUBLE }, { "java.lang.String", JFR_STRING },
	{ NULL, JFR_STRUCT },
};

static int meaning_of(const struct keyword *keyword, const char *text)
{
	while (keyword->text && strcmp(keyword->text, text) != 0)
		keyword++;
	return keyword->meaning;
}

/* One node of the metadata's tree, with the attributes that matter. */
struct element {
	const char *tag, *name;
	uint64_t type_id; /* a class's own, or that of a field's class */
	bool is_pooled, is_array;
};

static const char *read_string(const struct jfr_metadata *metadata, struct reader *reader)
{
	uint64_t index = jfr_varint(reader);

	reader->failed |= index >= metadata->strings.count;
	return reader->failed ? "" : metadata->strings.items[index];
}

static struct element read_attributes(const struct jfr_metadata *metadata, struct reader *reader)
{
	struct element element = { .tag = read_string(metadata, reader), .name = "" };

	for (size_t left = jfr_count(reader); left && !reader->failed; left--) {
		const char *key = read_string(metadata, reader);
		const char *value = read_string(metadata, reader);

		if (strcmp(key, "name") == 0)
			element.name = value;
		else if (strcmp(key, "id") == 0 || strcmp(key, "class") == 0)
			element.type_id = strtoull(value, NULL, 10);
		else if (strcmp(key, "constantPool") == 0)
			element.is_pooled = strcmp(value, "true") == 0;
		else if (strcmp(key, "dimension") == 0)
			element.is_array = strcmp(value, "0") != 0;
	}
	return element;
}

/* NULL if its id is taken, or there are too many. */
static struct jfr_type *add_type(struct jfr_metadata *metadata, const struct element *element)
{
	if (metadata->types.count >= MAX_TYPES || table_find(&metadata->types, element->type_id))
		return NULL;

	struct jfr_type *type = xnew(struct jfr_type);

	type->name = element->name;
	type->shape = meaning_of(shapes, element->name);
	table_insert(&metadata->types, element->type_id)->pointer = type;
	return type;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static void read_element(struct jfr_metadata *metadata, struct reader *reader,
			 struct jfr_type *parent, int depth)
{
	const struct element element = read_attributes(metadata, reader);
	struct jfr_type *type = NULL;

	if (strcmp(element.tag, "class") == 0) {
		type = add_type(metadata, &element);
		reader->failed |= !type;
	} else if (parent && strcmp(element.tag, "field") == 0) {
		vec_push(&parent->fields, { .type_id = element.type_id,
					    .name = meaning_of(names, element.name),
					    .is_pooled = element.is_pooled,
					    .is_array = element.is_array });
		reader->failed |= parent->fields.count > MAX_FIELDS;
	}
	reader->failed |= depth > MAX_DEPTH;
	for (size_t left = jfr_count(reader); left && !reader->failed; left--)
		read_element(metadata, reader, type, depth + 1);
}

static bool link_fields(const struct jfr_metadata *metadata)
{
	table_for_each(slot, &metadata->types) {
		struct jfr_type *type = slot->pointer;

		type->varint_count = type->shape == JFR_STRUCT ? type->fields.count : 0;
		vec_for_each(field, &type->fields) {
			field->type = table_get(&metadata->types, field->type_id);
			if (!field->type)
				return false;
			if (field->is_array ||
			    (!field->is_pooled && field->type->shape != JFR_VARINT))
				type->varint_count = 0;
		}
	}
	return true;
}

void jfr_metadata_read(struct jfr_metadata *metadata, struct reader *reader)
{
	char text[JFR_TEXT_SIZE];
	uint64_t key;

	/* The event's time, its duration and its serial number. */
	for (int i = 0; i < 3; i++)
		jfr_varint(reader);

	size_t count = jfr_count(reader);

	reader->failed |= count > MAX_STRINGS;
	while (count-- && !reader->failed) {
		jfr_read_text(reader, text, &key);
		vec_push(&metadata->strings, xstrdup(text));
	}
	read_element(metadata, reader, NULL, 0);
	reader->failed |= !link_fields(metadata);
}

static void free_type(void *pointer)
{
	struct jfr_type *type = pointer;

	vec_free(&type->fields);
	table_clear(&type->pool, NULL);
	free(type);
}

void jfr_metadata_clear(struct jfr_metadata *metadata)
{
	vec_for_each(string, &metadata->strings)
		free(*string);
	vec_free(&metadata->strings);
	table_clear(&metadata->types, free_type);
}
