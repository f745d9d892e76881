#include "format/jfr/pools.h"

#include <stdio.h>

#include "base/parse.h"
#include "base/text.h"
#include "format/jfr/dialect.h"
#include "profile/java_primitive.h"
#include "profile/view.h"

#define MODIFIER_NATIVE 0x100
/* Lines and bytecodes that are not known, as an int. */
#define UNKNOWN_PLACE UINT32_MAX
/* No thread of Linux has so high an id. */
#define FIRST_SPARE_KEY (1U << 24)

/* async-profiler's converter knows these by their keys. */
enum frame_type {
	IS_INTERPRETED,
	IS_COMPILED,
	IS_INLINED,
	IS_NATIVE,
	IS_OF_JVM,
	IS_OF_KERNEL,
	IS_OF_C1,
	FRAME_TYPE_COUNT,
};

static const char *const frame_type_names[FRAME_TYPE_COUNT] = {
	"Interpreted", "JIT compiled", "Inlined", "Native", "C++", "Kernel", "C1 compiled",
};

void jfr_pools_clear(struct jfr_pools *pools)
{
	for (size_t i = 0; i < ARRAY_SIZE(pools->of); i++)
		vec_free(&pools->of[i].bytes);
	blob_set_clear(&pools->symbols);
	blob_set_clear(&pools->classes);
	blob_set_clear(&pools->methods);
	blob_set_clear(&pools->threads);
	table_clear(&pools->stacks, NULL);
	table_clear(&pools->frames, NULL);
	table_clear(&pools->thread_keys, NULL);
	table_clear(&pools->threads_of_labels, NULL);
	table_clear(&pools->taken_tids, NULL);
	table_clear(&pools->traces, NULL);
}

/* Returns where the value goes. */
static jfr_bytes *add_key(struct jfr_pools *pools, enum jfr_type_id type, uint64_t key)
{
	pools->of[type].count++;
	jfr_put_number(&pools->of[type].bytes, key);
	return &pools->of[type].bytes;
}

uint32_t jfr_pool_symbol(struct jfr_pools *pools, const char *text)
{
	uint32_t key = blob_set_intern(&pools->symbols, text, strlen(text));

	if (key > pools->of[TYPE_SYMBOL].count)
		jfr_put_utf_8(add_key(pools, TYPE_SYMBOL, key), text);
	return key;
}

static uint32_t pool_class(struct jfr_pools *pools, const char *name)
{
	uint32_t key = blob_set_intern(&pools->classes, name, strlen(name));

	if (key > pools->of[TYPE_CLASS].count) {
		jfr_bytes *value = add_key(pools, TYPE_CLASS, key);

		jfr_put(value, 0, jfr_pool_symbol(pools, name), 0, 0);
	}
	return key;
}

/* The letter of a primitive type's @name, or 0. */
static char letter_of(const char *name)
{
	for (const char *letter = "BCDFIJSZ"; *letter; letter++) {
		if (strcmp(java_primitive(*letter), name) == 0)
			return *letter;
	}
	return 0;
}

uint32_t jfr_pool_class(struct jfr_pools *pools, frame_id frame)
{
	char name[FRAME_NAME_SIZE], internal[FRAME_NAME_SIZE + sizeof("L;")];
	size_t length = frame_name(profile_frames(pools->profile), frame,
				   &(struct view_options){ 0 }, name);
	size_t dimensions = 0;

	if (name[0] == '[')
		return 0;
	for (char *dot = name; (dot = strchr(dot, '.'));)
		*dot = '/';
	for (; text_ends_with(name, "[]"); name[length -= 2] = '\0')
		internal[dimensions++] = '[';
	if (!dimensions)
		return pool_class(pools, name);
	if (letter_of(name))
		snprintf(internal + dimensions, sizeof(internal) - dimensions, "%c",
			 letter_of(name));
	else
		snprintf(internal + dimensions, sizeof(internal) - dimensions, "L%s;", name);
	return pool_class(pools, internal);
}

static uint32_t pool_method(struct jfr_pools *pools, const char *class, const char *name,
			    const char *descriptor, uint32_t modifiers)
{
	const uint32_t parts[] = { pool_class(pools, class), jfr_pool_symbol(pools, name),
				   jfr_pool_symbol(pools, descriptor), modifiers };
	uint32_t key = blob_set_intern(&pools->methods, parts, sizeof(parts));

	if (key > pools->of[TYPE_METHOD].count) {
		jfr_bytes *value = add_key(pools, TYPE_METHOD, key);

		jfr_put(value, parts[0], parts[1], parts[2], parts[3], false);
	}
	return key;
}

static bool is_java(const struct frame *frame)
{
	return frame->class_name && (frame_kind_is_java(frame->kind) || frame->kind == FRAME_OTHER);
}

static uint32_t pool_java_method(struct jfr_pools *pools, const struct frame *frame,
				 const char *suffix)
{
	const struct frames *frames = profile_frames(pools->profile);
	const char *signature = frames_string(frames, frame->signature);
	cleanup(freep) char *name =
		xasprintf("%.*s%s", (int)(FRAMES_MAX_STRING - 1 - strlen(suffix)),
			  frames_string(frames, frame->name), suffix);

	pools->has_unknown_tier |= frame->kind == FRAME_OTHER;
	return pool_method(pools, frames_string(frames, frame->class_name), name,
			   *signature == '(' && strchr(signature, ')') ? signature
								       : JFR_UNKNOWN_DESCRIPTOR,
			   frame->flags & FRAME_NATIVE_METHOD ? MODIFIER_NATIVE : 0);
}

/* Whatever is no Java method has just its name, be it a function, a stub or a mark. */
static uint32_t pool_function(struct jfr_pools *pools, frame_id id)
{
	struct frames *frames = profile_frames(pools->profile);
	struct frame frame = frames_get(frames, id);
	const char *path =
		frame.binary ? frames_string(frames, frames_binary(frames, frame.binary).path) : "";
	const char *library = frame.kind == FRAME_JVM ? "libjvm.so" : basename(path);
	bool is_in_kernel = frame.kind == FRAME_KERNEL;
	char name[FRAME_NAME_SIZE];

	/* Its line and its kind have fields of their own. */
	frame.line = 0;
	frame.kind = frame.kind < FRAME_CLASS ? FRAME_OTHER : frame.kind;
	frame_name(frames, frames_intern(frames, &frame), &(struct view_options){ 0 }, name);
	return pool_method(pools, is_in_kernel ? "" : library, name,
			   is_in_kernel ? JFR_KERNEL_DESCRIPTOR : JFR_NATIVE_DESCRIPTOR,
			   MODIFIER_NATIVE);
}

static enum frame_type type_of(const struct frame *frame)
{
	switch (frame->kind) {
	case FRAME_INTERPRETED:
		return IS_INTERPRETED;
	case FRAME_C1:
		return IS_OF_C1;
	case FRAME_INLINED:
		return IS_INLINED;
	case FRAME_JVM:
		return IS_OF_JVM;
	case FRAME_KERNEL:
		return IS_OF_KERNEL;
	default:
		return is_java(frame) || frame_kind_is_java(frame->kind) ? IS_COMPILED : IS_NATIVE;
	}
}

/* Other tools rank methods by a stack's top frame, so an unresolved one is named for its caller. */
static void put_frame(struct jfr_pools *pools, jfr_bytes *out, struct stack_node node)
{
	const struct frames *frames = profile_frames(pools->profile);
	const struct frame frame = frames_get(frames, node.frame);

	if (frame.flags & FRAME_UNRESOLVED && node.parent) {
		const struct frame caller =
			frames_get(frames, profile_stack(pools->profile, node.parent).frame);

		if (is_java(&caller)) {
			jfr_put(out, pool_java_method(pools, &caller, JFR_UNRESOLVED_SUFFIX),
				UNKNOWN_PLACE, UNKNOWN_PLACE, IS_COMPILED);
			return;
		}
	}

	struct table_slot *method = table_insert(&pools->frames, node.frame);

	if (!method->value)
		method->value = is_java(&frame) ? pool_java_method(pools, &frame, "")
						: pool_function(pools, node.frame);
	jfr_put(out, method->value, frame.line, UNKNOWN_PLACE, type_of(&frame));
}

uint32_t jfr_pool_stack(struct jfr_pools *pools, stack_id stack)
{
	const struct frames *frames = profile_frames(pools->profile);
	bool has_gap = false;
	size_t depth = 0;

	if (table_insert(&pools->stacks, stack)->value++)
		return stack;
	for (stack_id at = stack; at; at = profile_stack(pools->profile, at).parent) {
		const struct stack_node node = profile_stack(pools->profile, at);
		const struct frame frame = frames_get(frames, node.frame);
		bool is_gap = frame.kind == FRAME_INCOMPLETE;
		bool is_said_by_flag =
			is_gap && !has_gap && depth && !node.parent &&
			strcmp(frames_string(frames, frame.name), JFR_CUT_REASON) == 0;

		has_gap |= is_gap;
		depth += !is_said_by_flag;
	}

	jfr_bytes *value = add_key(pools, TYPE_STACK, stack);

	jfr_put(value, has_gap, depth);
	for (stack_id at = stack; depth--; at = profile_stack(pools->profile, at).parent)
		put_frame(pools, value, profile_stack(pools->profile, at));
	return stack;
}

/* async-profiler's converter shows a thread's key as its id, so they are equal where they can be.
 */
static uint32_t pool_thread(struct jfr_pools *pools, const char *name, uint64_t tid, uint64_t vtid)
{
	cleanup(freep) char *identity =
		xasprintf("%ju %ju %s", (uintmax_t)tid, (uintmax_t)vtid, name);
	uint32_t id = blob_set_intern(&pools->threads, identity, strlen(identity));
	struct table_slot *key = table_insert(&pools->thread_keys, id);

	if (key->value)
		return key->value;

	bool is_free =
		tid && tid < FIRST_SPARE_KEY && !table_insert(&pools->taken_tids, tid)->value++;
	cleanup(freep) char *unnamed = xasprintf(JFR_UNNAMED_THREAD "%ju]", (uintmax_t)tid);
	const char *shown = *name || vtid ? name : unnamed;

	key->value = is_free ? tid : FIRST_SPARE_KEY + id;

	jfr_bytes *value = add_key(pools, TYPE_THREAD, key->value);

	jfr_put_text(value, shown);
	jfr_put_number(value, tid);
	jfr_put_text(value, shown);
	jfr_put(value, vtid, vtid != 0);
	return key->value;
}

static uint64_t id_in(const struct profile *profile, labels_id labels, const char *key)
{
	uint64_t id;

	return parse_unsigned(profile_label(profile, labels, key) ?: "", 0, INT64_MAX, &id) ? id
											    : 0;
}

uint32_t jfr_pool_thread(struct jfr_pools *pools, labels_id labels)
{
	const struct profile *profile = pools->profile;
	struct table_slot *key = table_insert(&pools->threads_of_labels, labels);

	if (!key->value)
		key->value = pool_thread(pools, profile_label(profile, labels, LABEL_THREAD) ?: "",
					 id_in(profile, labels, LABEL_TID),
					 id_in(profile, labels, LABEL_VTID));
	return key->value;
}

struct labels_use {
	labels_id labels;
	size_t entries;
};

static int compare_most_used_first(const void *left, const void *right)
{
	const struct labels_use *a = left, *b = right;

	return COMPARE(b->entries, a->entries) ?: COMPARE(a->labels, b->labels);
}

/* Of a thread that changes its name, the commonest gets the thread's id as its key. */
static void pool_threads(struct jfr_pools *pools)
{
	size_t count, sets = profile_labels_count(pools->profile) + 1;
	const struct profile_entry *entries = profile_entries(pools->profile, &count);
	cleanup(freep) struct labels_use *uses = xcalloc(sets, sizeof(*uses));

	for (size_t i = 0; i < count; i++) {
		uses[entries[i].labels].labels = entries[i].labels;
		uses[entries[i].labels].entries++;
	}
	qsort(uses, sets, sizeof(*uses), compare_most_used_first);
	for (size_t i = 0; i < sets && uses[i].entries; i++)
		jfr_pool_thread(pools, uses[i].labels);
}

void jfr_pools_start(struct jfr_pools *pools, const struct profile *profile)
{
	*pools = (struct jfr_pools){ .profile = profile };
	/* If the first symbol is empty, the JDK reads it as null. */
	jfr_pool_symbol(pools, JFR_NATIVE_DESCRIPTOR);
	pool_threads(pools);
}

uint32_t jfr_pool_named_thread(struct jfr_pools *pools, const char *name)
{
	return pool_thread(pools, name, 0, 0);
}

uint32_t jfr_pool_trace(struct jfr_pools *pools, span_ref span)
{
	const struct span_ids *ids = &history_span(profile_history(pools->profile), span)->ids;
	char text[2 * TRACE_ID_SIZE + 1];

	if (!table_insert(&pools->traces, span)->value++)
		jfr_put_text(add_key(pools, TYPE_STRING, span),
			     id_text(ids->trace, TRACE_ID_SIZE, text));
	return span;
}

size_t jfr_pools_size(const struct jfr_pools *pools)
{
	size_t size = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pools->of); i++)
		size += pools->of[i].bytes.count;
	return size;
}

static void pool_enumerations(struct jfr_pools *pools)
{
	for (enum frame_type type = 0; type < FRAME_TYPE_COUNT; type++)
		jfr_put_text(add_key(pools, TYPE_FRAME_TYPE, type),
			     type == IS_COMPILED && pools->has_unknown_tier
				     ? JFR_UNKNOWN_TIER
				     : frame_type_names[type]);
	for (enum jfr_state state = 0; state < JFR_STATE_COUNT; state++)
		jfr_put_text(add_key(pools, TYPE_STATE, state), jfr_states[state].in_file);
}

void jfr_put_pools(jfr_bytes *out, struct jfr_pools *pools)
{
	size_t filled = 0;

	pool_enumerations(pools);
	/* The JDK refuses an empty pool. */
	for (size_t type = 0; type < ARRAY_SIZE(pools->of); type++)
		filled += pools->of[type].count > 0;
	/* Its time, its duration, the way to another such event, and its flags. */
	jfr_put(out, TYPE_POOLS, 0, 0, 0, 0, filled);
	for (size_t type = 0; type < ARRAY_SIZE(pools->of); type++) {
		struct jfr_pool *pool = &pools->of[type];

		if (!pool->count)
			continue;
		jfr_put(out, type, pool->count);
		vec_append(out, pool->bytes.items, pool->bytes.count);
		vec_free(&pool->bytes);
	}
	jfr_close_event(out);
}
