/* jprof annotate: from a hot method to its lines or instructions. */
#include "annotate/choice.h"
#include "annotate/print.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/usage.h"
#include "format/input.h"
#include "format/merger.h"

#define OTHERS_NAMED 5

enum {
	OPTION_SOURCE = 0x100,
	OPTION_ASM,
	OPTION_ALL,
	OPTION_HOTTEST,
};

struct arguments {
	const char *file, *method, *event;
	VEC(const char *) sources;
	bool shows_code, is_whole;
	size_t hottest; /* 0: show one method */
};

static const struct argp_option option_table[] = {
	{ "source", OPTION_SOURCE, "FILE", 0,
	  "Look for source files in this folder, jar or zip. Repeatable", 0 },
	{ "asm", OPTION_ASM, NULL, 0,
	  "Show instructions, of a profile that was recorded with --asm", 0 },
	{ "all", OPTION_ALL, NULL, 0, "Show the whole method, and not only its hot parts", 0 },
	{ "hottest", OPTION_HOTTEST, "N", 0,
	  "In place of a method, show the instructions of up to N hot compilations", 0 },
	{ "event", 'e', "EVENT", 0, "The event to show, of a file that has several", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case OPTION_SOURCE:
		vec_push(&arguments->sources, value);
		return 0;
	case OPTION_ASM:
		arguments->shows_code = true;
		return 0;
	case OPTION_ALL:
		arguments->is_whole = true;
		return 0;
	case OPTION_HOTTEST:
		arguments->hottest = usage_number("--hottest", value, 1, UINT32_MAX);
		arguments->shows_code = true;
		return 0;
	case ARGP_KEY_END:
		if (arguments->hottest && (arguments->method || arguments->sources.count))
			usage_error("--hottest shows no one method: leave out METHOD and --source");
		return 0;
	case 'e':
		arguments->event = value;
		return 0;
	case ARGP_KEY_ARG:
		if (arguments->method)
			usage_error(
				"unexpected argument '%s': give one profile and one method, and "
				"put --source before each folder",
				value);
		*(arguments->file ? &arguments->method : &arguments->file) = value;
		return 0;
	case ARGP_KEY_NO_ARGS:
		usage_error("no profile to read: name a .pb.gz file, and then perhaps a method");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp annotate_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "FILE [METHOD]",
	.doc = "Show a method's source lines, or its instructions, each with its share of a saved "
	       "profile. The default is the hottest method.\v"
	       "Examples:\n"
	       "  jprof annotate app.pb.gz --source src       the hottest method's lines\n"
	       "  jprof annotate app.pb.gz HashMap.get        from the JDK's own src.zip\n"
	       "  jprof annotate app.pb.gz Cart.total --asm   its instructions",
};

static int load(const struct arguments *arguments, struct profile **out, struct error *err)
{
	cleanup(merger_free) struct merger merger = { .event = arguments->event };
	const char *name = input_name(arguments->file);
	struct profile *profile;
	int rc = input_read(arguments->file, &profile, err);

	if (rc == 0)
		rc = merger_add(&merger, profile, name, err) ?: merger_finish(&merger, out, err);
	if (rc == 0 && arguments->shows_code && !profile_code(*out))
		return error_set(err, -ENOENT,
				 "%s holds no machine code: record with --asm and -o FILE.pb.gz",
				 name);
	return rc;
}

static void mention_others(const struct costs *costs, const struct method_choice *choice)
{
	char list[1024] = "", name[FRAME_NAME_SIZE];

	for (size_t i = 0; i < MIN(choice->others.count, OTHERS_NAMED); i++) {
		frame_name(costs->frames, choice->others.items[i]->frame,
			   &(struct view_options){ 0 }, name);
		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%.180s",
			 i ? ", " : "", name);
	}
	if (*list)
		log_info("showing the hottest match; the name also fits %s%s", list,
			 choice->others.count > OTHERS_NAMED ? " and more" : "");
}

static void show_lines(const struct annotation *annotation, struct sources *sources)
{
	const struct method_cost *method = annotation->method;
	cleanup(excerpt_clear) struct excerpt excerpt =
		sources_excerpt(sources, annotation->costs, method, annotation->is_whole);
	const struct frame frame = frames_get(annotation->costs->frames, method->frame);

	print_lines(annotation, &excerpt);
	fflush(annotation->out);
	if (excerpt.problem && excerpt.origin)
		log_warning("%s: %s", excerpt.origin, excerpt.problem);
	else if (excerpt.problem)
		log_warning("%s", excerpt.problem);
	if (frame.class_name && !frame.signature && !method_last_line(method))
		log_warning("this profile has no lines: save it as .pb.gz, or folded with --lines");
}

static int show(const struct arguments *arguments, const struct profile *profile, struct error *err)
{
	event_id event = view_event(profile, &(struct view_options){ .event = arguments->event });
	cleanup(costs_clear) struct costs costs = costs_count(profile, event);
	cleanup(method_choice_clear) struct method_choice choice = { 0 };
	cleanup(sources_freep) struct sources *sources = NULL;
	bool has_code = false;
	int rc = sources_open(arguments->sources.items, arguments->sources.count, profile, &sources,
			      err)
			 ?: method_choose(&costs, arguments->method, &choice, err);

	if (rc < 0)
		return rc;
	mention_others(&costs, &choice);
	vec_for_each(method, &choice.overloads) {
		const struct annotation annotation = { stdout, profile, event,
						       &costs, *method, arguments->is_whole };

		if (method != choice.overloads.items)
			putchar('\n');
		print_heading(&annotation);
		if (!arguments->shows_code || arguments->sources.count)
			show_lines(&annotation, sources);
		has_code |= arguments->shows_code && print_instructions(&annotation);
	}
	fflush(stdout);
	if (arguments->shows_code && !has_code)
		return error_set(
			err, -ENOENT,
			"no machine code was kept for it: it ran in the interpreter, has no "
			"symbol, or spent under 0.1%% of this event in its own instructions");
	return 0;
}

static int show_hottest(const struct arguments *arguments, const struct profile *profile,
			struct error *err)
{
	event_id event = view_event(profile, &(struct view_options){ .event = arguments->event });
	cleanup(costs_clear) struct costs costs = costs_count(profile, event);
	const struct annotation annotation = { stdout, profile, event,
					       &costs, NULL,	arguments->is_whole };
	bool has_code = print_hottest_instructions(&annotation, arguments->hottest);

	fflush(stdout);
	if (has_code)
		return 0;
	return error_set(err, -ENOENT,
			 "no machine code was kept for this event: the interpreter, the kernel, "
			 "waits and allocations have none");
}

static void warn_if_approximate(const struct profile_info *info)
{
	if (info->approximate && info->approximate >= info->samples / 10)
		log_warning("%.0f%% of the samples have inferred inlined methods and lines, which "
			    "may be wrong: record with --recompile for the JVM's own",
			    100.0 * (double)info->approximate /
				    (double)MAX(info->samples, info->approximate));
}

static int run_annotate(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	cleanup(profile_freep) struct profile *profile = NULL;
	struct error err;

	usage_parse("annotate", &annotate_argp, argc, argv, &arguments);

	int rc = load(&arguments, &profile, &err)
			 ?: (arguments.hottest ? show_hottest : show)(&arguments, profile, &err);

	vec_free(&arguments.sources);
	if (rc < 0) {
		log_error("%s", err.message);
		return STATUS_FAILURE;
	}
	warn_if_approximate(profile_info(profile));
	return command_flush_output();
}

static const struct command command = {
	.name = "annotate",
	.summary = "Show a method's source lines or instructions, with their shares",
	.run = run_annotate,
};
REGISTER_COMMAND(command);
