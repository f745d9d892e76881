#include "cli/report_inputs.h"

#include "cli/file_selection.h"
#include "format/input.h"
#include "format/merger.h"
#include "profile/requests.h"

/* The profile or the base, while it is read. */
struct gathering {
	struct merger merger;
	struct file_selection selection;
};

static struct gathering gathering_start(const struct report_inputs *inputs, bool is_base)
{
	static const struct store_period everything;
	const struct store_query_options *choice = inputs->choice;
	const struct store_period *period = is_base ? &choice->base : &choice->period;
	size_t files = (is_base ? inputs->base_files->count : 0) ?: inputs->files->count;

	return (struct gathering){
		.merger = { .event = inputs->event },
		.selection =
			file_selection_start(choice->path ? &everything : period,
					     is_base && period->given ? "--base-" : "--", files),
	};
}

static void gathering_free(struct gathering *gathering)
{
	merger_free(&gathering->merger);
	file_selection_free(&gathering->selection);
}

/* Takes *@profile if all of it is chosen, unless it @is_shared. */
static int gather(struct gathering *gathering, struct profile **profile, bool is_shared,
		  const char *name, struct error *err)
{
	cleanup(profile_freep) struct profile *chosen = NULL;

	requests_mark_edges(*profile);

	int rc = file_selection_apply(&gathering->selection, *profile, name, &chosen, err);

	if (rc == 0 && !chosen && is_shared) {
		chosen = profile_new();
		rc = profile_merge(chosen, *profile, err);
	}
	return rc
		       ?: merger_add(&gathering->merger, chosen ? take(chosen) : take(*profile),
				     name, err);
}

/* Reads each file once, as a pipe requires, also when it is for @second too. That may be NULL. */
static int gather_files(const path_list *paths, struct gathering *first, struct gathering *second,
			struct error *err)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < paths->count; i++) {
		cleanup(profile_freep) struct profile *profile = NULL;
		const char *name = input_name(paths->items[i]);

		rc = input_read(paths->items[i], &profile, err)
			     ?: gather(first, &profile, second, name, err);
		if (rc == 0 && second)
			rc = gather(second, &profile, false, name, err);
	}
	return rc;
}

static int gather_store(const struct store_query_options *choice, bool is_base,
			struct gathering *gathering, struct error *err)
{
	struct profile *profile;

	if (!choice->path || (is_base && !choice->base.given))
		return 0;
	return store_options_read(choice, is_base, &profile, err)
		       ?: merger_add(&gathering->merger, profile, choice->path, err);
}

static int gathering_finish(struct gathering *gathering, struct profile **out, struct error *err)
{
	return file_selection_tell(&gathering->selection, err)
		       ?: merger_finish(&gathering->merger, out, err);
}

int report_inputs_read(const struct report_inputs *inputs, struct profile **profile,
		       struct profile **base, struct error *err)
{
	const struct store_query_options *choice = inputs->choice;
	cleanup(gathering_free) struct gathering now = gathering_start(inputs, false);
	cleanup(gathering_free) struct gathering before = gathering_start(inputs, true);
	bool shares_files = choice->base.given && !choice->path && !inputs->base_files->count;
	int rc = gather_store(choice, false, &now, err)
			 ?: gather_files(inputs->files, &now, shares_files ? &before : NULL, err)
			 ?: gathering_finish(&now, profile, err);

	/* Only after merging: a window with no chosen sample may have a chosen JVM's pause. */
	if (rc == 0 && choice->period.matches.count)
		profile_keep_sampled_jvms(*profile);
	if (rc < 0 || (!choice->base.given && !inputs->base_files->count))
		return rc;
	return gather_store(choice, true, &before, err)
		       ?: gather_files(inputs->base_files, &before, NULL, err)
		       ?: gathering_finish(&before, base, err);
}
