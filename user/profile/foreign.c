#include "profile/foreign.h"

#include <ctype.h>

#include "base/text.h"
#include "profile/copy.h"
#include "profile/java_names.h"

enum frame_use {
	USE_LEAF_OF_JAVA = 1,
	USE_OTHER = 2,
};

/* Names that some side has, each kept under the spelling that another tool may give it. */
struct spellings {
	struct frames *texts;
	struct table slashed_classes; /* by the id of the class with dots */
	struct table kernel_functions;
};

struct respelling {
	struct profile *into;
	const struct profile *from;
	struct spellings *spellings;
	const struct view_options *options;
	bool compares, hides_glue, marks_kernel, ends_in_classes;
	uint8_t *uses; /* enum frame_use, by frame */
};

static bool is_foreign(const struct frame *frame)
{
	return frame->kind == FRAME_OTHER || frame->flags & FRAME_VERBATIM ||
	       frame->kind == FRAME_JIT;
}

static string_id dotted(struct spellings *spellings, const char *class_name)
{
	cleanup(freep) char *text = xstrdup(class_name);

	for (char *at = text; (at = strchr(at, '/'));)
		*at = '.';
	return frames_intern_string(spellings->texts, text);
}

static void learn_spellings(struct spellings *spellings, const struct profile *profile)
{
	const struct frames *frames = profile_frames(profile);
	cleanup(freep) bool *is_learnt = xcalloc(frames_string_count(frames) + 1, sizeof(bool));

	for (frame_id id = 1; id <= frames_count(frames); id++) {
		const struct frame frame = frames_get(frames, id);
		const char *class_name = frames_string(frames, frame.class_name);

		if (frame.kind == FRAME_KERNEL)
			table_insert(
				&spellings->kernel_functions,
				1 + frames_import_string(spellings->texts, frames, frame.name));
		if (!is_learnt[frame.class_name] && strchr(class_name, '/'))
			table_insert(&spellings->slashed_classes, dotted(spellings, class_name))
				->value = frames_intern_string(spellings->texts, class_name);
		is_learnt[frame.class_name] = true;
	}
}

static uint8_t *find_uses(const struct profile *profile)
{
	const struct frames *frames = profile_frames(profile);
	uint8_t *uses = xcalloc(frames_count(frames) + 1, 1);

	for (stack_id stack = 1; stack <= profile_stack_count(profile); stack++) {
		struct stack_node node = profile_stack(profile, stack);

		if (!node.parent)
			continue;

		frame_id id = profile_stack(profile, node.parent).frame;
		struct frame caller = frames_get(frames, id);

		uses[id] |= USE_OTHER;
		if (caller.class_name || frame_stands_for_java(&caller))
			uses[node.frame] |= USE_LEAF_OF_JAVA;
	}
	return uses;
}

/* "byte[]", "java.lang.Object" or "Shop$Order". "Order" could as well be a native function. */
static bool looks_like_class(const char *name)
{
	const char *dot = strrchr(name, '.');

	if (strpbrk(name, " :(/"))
		return false;
	return text_ends_with(name, "[]") ||
	       (isupper((unsigned char)*(dot ? dot + 1 : name)) && strpbrk(name, ".$"));
}

static struct frame respell(struct respelling *respelling, frame_id id)
{
	struct frames *frames = profile_frames(respelling->from);
	struct spellings *spellings = respelling->spellings;
	struct frame frame = frames_get(frames, id);

	if (!is_foreign(&frame) || frame.kind >= FRAME_CLASS || frame.flags & FRAME_UNRESOLVED)
		return frame;
	if (!frame.class_name)
		frame_parse_java_symbol(frames, &frame);

	const char *class_name = frames_string(frames, frame.class_name);
	const char *name = frames_string(frames, frame.name);

	if (!*class_name && respelling->uses[id] == USE_LEAF_OF_JAVA &&
	    (respelling->ends_in_classes || looks_like_class(name)))
		return (struct frame){ .name = frame.name, .kind = FRAME_CLASS };
	if (*class_name) {
		const struct table_slot *slashed =
			table_find(&spellings->slashed_classes, dotted(spellings, class_name));

		if (!respelling->options->sig && strchr(name, '('))
			frame.name = frames_intern_bytes(frames, name, strcspn(name, "("));
		if (slashed)
			frame.class_name =
				frames_import_string(frames, spellings->texts, slashed->value);
		if (respelling->hides_glue && java_is_method_handle_glue(class_name, name))
			frame.flags |= FRAME_HIDDEN;
	} else if (frame.kind == FRAME_OTHER && !respelling->marks_kernel &&
		   table_find(&spellings->kernel_functions,
			      1 + frames_intern_string(spellings->texts, name))) {
		frame.kind = FRAME_KERNEL;
	}
	if (respelling->compares)
		frame.flags &= ~FRAME_VERBATIM;
	return frame;
}

static frame_id translate(void *context, frame_id id)
{
	struct respelling *respelling = context;
	struct frames *frames = profile_frames(respelling->from);
	const struct frame frame = respell(respelling, id);

	return frames_import(profile_frames(respelling->into), frames,
			     frames_intern(frames, &frame));
}

static void study(struct respelling *respelling)
{
	const struct profile *profile = respelling->from;
	const struct frames *frames = profile_frames(profile);
	int event = (int)view_event(profile, respelling->options);

	respelling->hides_glue = respelling->compares;
	for (frame_id id = 1; id <= frames_count(frames); id++) {
		respelling->marks_kernel |= frames_get(frames, id).kind == FRAME_KERNEL;
		respelling->hides_glue |= frames_get(frames, id).flags & FRAME_HIDDEN;
	}
	respelling->ends_in_classes = profile_event_count(profile) == 1 &&
				      (event == profile_find_event(profile, "alloc") ||
				       event == profile_find_event(profile, "lock"));
}

/* Returns NULL if no frame would change. */
static struct profile *respelt(struct respelling respelling)
{
	const struct profile *profile = respelling.from;
	cleanup(freep) uint8_t *uses = respelling.uses = find_uses(profile);
	size_t count = frames_count(profile_frames(profile));
	bool differs = false;

	study(&respelling);
	for (frame_id id = 1; !differs && id <= count; id++) {
		struct frame before = frames_get(profile_frames(profile), id);
		struct frame after = respell(&respelling, id);

		differs = memcmp(&before, &after, sizeof(after)) != 0;
	}
	if (!differs)
		return NULL;
	respelling.into = profile_new_like(profile);

	cleanup(copier_finish) struct copier copier = copier_start(respelling.into, profile);
	const struct profile_entry *entries = profile_entries(profile, &count);

	copier.translate = translate;
	copier.context = &respelling;
	for (size_t i = 0; i < count; i++)
		copier_add_entry(&copier, &entries[i], entries[i].event, 0);
	copier_add_history(&copier, &(struct history_copy){ 0 });
	return respelling.into;
}

struct reconciled reconcile(const struct profile *profile, const struct profile *base,
			    const struct view_options *options)
{
	const struct profile *const sides[] = { profile, base };
	struct spellings spellings = { .texts = frames_new() };
	struct reconciled reconciled = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sides) && sides[i]; i++)
		learn_spellings(&spellings, sides[i]);
	for (size_t i = 0; i < ARRAY_SIZE(sides) && sides[i]; i++)
		reconciled.copies[i] = respelt((struct respelling){ .from = sides[i],
								    .spellings = &spellings,
								    .options = options,
								    .compares = base });
	reconciled.profile = reconciled.copies[0] ?: profile;
	reconciled.base = reconciled.copies[1] ?: base;
	frames_free(spellings.texts);
	table_clear(&spellings.slashed_classes, NULL);
	table_clear(&spellings.kernel_functions, NULL);
	return reconciled;
}

void reconciled_free(struct reconciled *reconciled)
{
	for (size_t i = 0; i < ARRAY_SIZE(reconciled->copies); i++)
		profile_free(reconciled->copies[i]);
}
