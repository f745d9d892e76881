#include "format/otlp/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/table.h"
#include "profile/view.h"

/* Messages, and their indices by a key of the caller's choice. */
#define MESSAGE_TABLE(type)           \
	struct {                      \
		VEC(type *) list;     \
		struct table indices; \
	}

struct otlp_dictionary {
	const struct profile *profile;
	const struct frames *frames;
	struct arena *arena;
	struct frames *strings;
	MESSAGE_TABLE(Otlp__Mapping) mappings;
	MESSAGE_TABLE(Otlp__Location) locations;
	MESSAGE_TABLE(Otlp__Function) functions;
	MESSAGE_TABLE(Otlp__Attribute) attributes;
	MESSAGE_TABLE(Otlp__Stack) stacks;
	MESSAGE_TABLE(Otlp__Link) links;
};

/* The index for @key. Only the first time is @make evaluated, and added. */
#define intern(table, key, make)                                                            \
	({                                                                                  \
		uint64_t wanted = (key);                                                    \
		const struct table_slot *slot = table_find(&(table)->indices, wanted);      \
		int32_t index = slot ? (int32_t)slot->value : (int32_t)(table)->list.count; \
		if (!slot) {                                                                \
			vec_push(&(table)->list, make);                                     \
			table_insert(&(table)->indices, wanted)->value = (uint64_t)index;   \
		}                                                                           \
		index;                                                                      \
	})

#define release(table) (free((table)->list.items), table_clear(&(table)->indices, NULL))

static Otlp__Link *make_link(struct arena *arena, const struct span_ids *ids)
{
	Otlp__Link *link = otlp_new(arena, Otlp__Link, OTLP__LINK__INIT);
	struct span_ids *kept = memcpy(arena_alloc(arena, sizeof(*ids)), ids, sizeof(*ids));

	link->trace_id = (ProtobufCBinaryData){ sizeof(kept->trace), kept->trace };
	link->span_id = (ProtobufCBinaryData){ sizeof(kept->span), kept->span };
	return link;
}

struct otlp_dictionary *otlp_dictionary_new(const struct profile *profile, struct arena *arena)
{
	struct otlp_dictionary *dictionary = xnew(struct otlp_dictionary);

	dictionary->profile = profile;
	dictionary->frames = profile_frames(profile);
	dictionary->arena = arena;
	dictionary->strings = frames_new();
	vec_push(&dictionary->mappings.list, otlp_new(arena, Otlp__Mapping, OTLP__MAPPING__INIT));
	vec_push(&dictionary->locations.list,
		 otlp_new(arena, Otlp__Location, OTLP__LOCATION__INIT));
	vec_push(&dictionary->functions.list,
		 otlp_new(arena, Otlp__Function, OTLP__FUNCTION__INIT));
	vec_push(&dictionary->attributes.list,
		 otlp_new(arena, Otlp__Attribute, OTLP__ATTRIBUTE__INIT));
	vec_push(&dictionary->stacks.list, otlp_new(arena, Otlp__Stack, OTLP__STACK__INIT));
	vec_push(&dictionary->links.list, make_link(arena, &(struct span_ids){ 0 }));
	return dictionary;
}

void otlp_dictionary_free(struct otlp_dictionary *dictionary)
{
	release(&dictionary->mappings);
	release(&dictionary->locations);
	release(&dictionary->functions);
	release(&dictionary->attributes);
	release(&dictionary->stacks);
	release(&dictionary->links);
	frames_free(dictionary->strings);
	free(dictionary);
}

int32_t otlp_string(struct otlp_dictionary *dictionary, const char *text)
{
	return (int32_t)frames_intern_string(dictionary->strings, text);
}

static int32_t profile_string(struct otlp_dictionary *dictionary, string_id id)
{
	return otlp_string(dictionary, frames_string(dictionary->frames, id));
}

static uint64_t pair_key(int32_t first, int32_t second)
{
	return (uint64_t)first << 32 | (uint32_t)second;
}

Otlp__Value *otlp_value(struct arena *arena, const char *key, const char *text)
{
	Otlp__Value *value = otlp_new(arena, Otlp__Value, OTLP__VALUE__INIT);

	if (strcmp(key, "process.pid") == 0 || strcmp(key, "thread.id") == 0 ||
	    strcmp(key, "thread.virtual.id") == 0) {
		value->kind_case = OTLP__VALUE__KIND_NUMBER;
		value->number = strtoll(text, NULL, 10);
	} else {
		value->kind_case = OTLP__VALUE__KIND_TEXT;
		value->text = (char *)text;
	}
	return value;
}

static Otlp__Attribute *make_attribute(struct otlp_dictionary *dictionary, const char *key,
				       const char *value)
{
	Otlp__Attribute *attribute =
		otlp_new(dictionary->arena, Otlp__Attribute, OTLP__ATTRIBUTE__INIT);

	attribute->key = otlp_string(dictionary, key);
	attribute->value = otlp_value(dictionary->arena, key, value);
	return attribute;
}

/* Values are sent inline, so they are told apart by their hash and stay out of the strings. */
int32_t otlp_attribute(struct otlp_dictionary *dictionary, const char *key, const char *value)
{
	uint64_t seed = table_seed + (uint64_t)otlp_string(dictionary, key);

	return intern(&dictionary->attributes, XXH3_64bits_withSeed(value, strlen(value), seed) | 1,
		      make_attribute(dictionary, key, value));
}

static int32_t *one_attribute(struct otlp_dictionary *dictionary, const char *key,
			      const char *value)
{
	int32_t *index = arena_alloc(dictionary->arena, sizeof(*index));

	*index = otlp_attribute(dictionary, key, value);
	return index;
}

static Otlp__Mapping *make_mapping(struct otlp_dictionary *dictionary, binary_id id)
{
	Otlp__Mapping *mapping = otlp_new(dictionary->arena, Otlp__Mapping, OTLP__MAPPING__INIT);
	struct binary binary = frames_binary(dictionary->frames, id);

	mapping->filename = profile_string(dictionary, binary.path);
	if (binary.build_id) {
		mapping->n_attributes = 1;
		mapping->attributes =
			one_attribute(dictionary, "process.executable.build_id.gnu",
				      frames_string(dictionary->frames, binary.build_id));
	}
	return mapping;
}

static Otlp__Function *make_function(struct arena *arena, int32_t name, int32_t file)
{
	Otlp__Function *function = otlp_new(arena, Otlp__Function, OTLP__FUNCTION__INIT);

	function->name = name;
	function->filename = file;
	return function;
}

static Otlp__Line **make_line(struct otlp_dictionary *dictionary, frame_id id)
{
	Otlp__Line **line = arena_alloc(dictionary->arena, sizeof(void *));
	struct frame frame = frames_get(dictionary->frames, id);
	char text[FRAME_NAME_SIZE];

	frame_name(dictionary->frames, id, &(struct view_options){ 0 }, text);
	int32_t name = otlp_string(dictionary, text), file = profile_string(dictionary, frame.file);
	*line = otlp_new(dictionary->arena, Otlp__Line, OTLP__LINE__INIT);
	(*line)->function = intern(&dictionary->functions, pair_key(name, file),
				   make_function(dictionary->arena, name, file));
	(*line)->line = frame.line;
	return line;
}

static const char *frame_type(const struct frame *frame)
{
	enum frame_kind kind = frame->kind;

	if (kind == FRAME_KERNEL)
		return "kernel";
	if (kind == FRAME_NATIVE || kind == FRAME_JVM)
		return "native";
	return frame_stands_for_java(frame) || kind == FRAME_STUB ? "jvm" : NULL;
}

static Otlp__Location *make_location(struct otlp_dictionary *dictionary, frame_id id)
{
	Otlp__Location *location =
		otlp_new(dictionary->arena, Otlp__Location, OTLP__LOCATION__INIT);
	struct frame frame = frames_get(dictionary->frames, id);
	const char *type = frame_type(&frame);

	if (frame.binary)
		location->mapping = intern(&dictionary->mappings, frame.binary,
					   make_mapping(dictionary, frame.binary));
	location->address = frame.address;
	location->n_lines = 1;
	location->lines = make_line(dictionary, id);
	if (type) {
		location->n_attributes = 1;
		location->attributes = one_attribute(dictionary, "profile.frame.type", type);
	}
	return location;
}

static Otlp__Stack *make_stack(struct otlp_dictionary *dictionary, stack_id leaf)
{
	Otlp__Stack *stack = otlp_new(dictionary->arena, Otlp__Stack, OTLP__STACK__INIT);
	size_t depth = 0;

	for (stack_id id = leaf; id; id = profile_stack(dictionary->profile, id).parent)
		depth++;
	stack->locations = arena_alloc(dictionary->arena, depth * sizeof(int32_t));
	for (stack_id id = leaf; id; id = profile_stack(dictionary->profile, id).parent) {
		frame_id frame = profile_stack(dictionary->profile, id).frame;

		stack->locations[stack->n_locations++] =
			intern(&dictionary->locations, frame, make_location(dictionary, frame));
	}
	return stack;
}

int32_t otlp_stack(struct otlp_dictionary *dictionary, stack_id stack)
{
	return stack ? intern(&dictionary->stacks, stack, make_stack(dictionary, stack)) : 0;
}

int32_t otlp_link(struct otlp_dictionary *dictionary, const struct span_ids *ids)
{
	return intern(&dictionary->links, XXH3_64bits_withSeed(ids, sizeof(*ids), table_seed) | 1,
		      make_link(dictionary->arena, ids));
}

Otlp__Dictionary *otlp_dictionary_message(struct otlp_dictionary *dictionary)
{
	struct arena *arena = dictionary->arena;
	Otlp__Dictionary *message = otlp_new(arena, Otlp__Dictionary, OTLP__DICTIONARY__INIT);

	message->n_mappings = dictionary->mappings.list.count;
	message->mappings = dictionary->mappings.list.items;
	message->n_locations = dictionary->locations.list.count;
	message->locations = dictionary->locations.list.items;
	message->n_functions = dictionary->functions.list.count;
	message->functions = dictionary->functions.list.items;
	message->n_attributes = dictionary->attributes.list.count;
	message->attributes = dictionary->attributes.list.items;
	message->n_stacks = dictionary->stacks.list.count;
	message->stacks = dictionary->stacks.list.items;
	message->n_links = dictionary->links.list.count;
	message->links = dictionary->links.list.items;

	message->n_strings = frames_string_count(dictionary->strings) + 1;
	message->strings = arena_alloc(arena, message->n_strings * sizeof(char *));
	for (string_id id = 0; id < message->n_strings; id++)
		message->strings[id] = (char *)frames_string(dictionary->strings, id);
	return message;
}
