#include "format/figures_text.h"

#include "base/clock.h"
#include "findings/jvm_totals.h"

struct amount_text {
	char text[48];
};

static struct amount_text time_text(double ns)
{
	struct amount_text out;

	if (ns >= NS_PER_SECOND)
		snprintf(out.text, sizeof(out.text), "%.2f s", ns / NS_PER_SECOND);
	else
		snprintf(out.text, sizeof(out.text), ns >= NS_PER_MS ? "%.1f ms" : "%.3f ms",
			 ns / NS_PER_MS);
	return out;
}

static void print_pauses(FILE *out, const struct jvm_totals *totals)
{
	if (totals->pauses > 0)
		fprintf(out, "  collection pauses: %s%.0f, %s in all, longest %s%s\n",
			totals->lacks_pauses ? "at least " : "", totals->pauses,
			time_text(totals->pause_ns).text,
			totals->may_have_longer || totals->lacks_pauses ? "at least " : "",
			time_text(totals->longest_pause_ns).text);
	else if (!totals->lacks_pauses)
		fputs("  collection pauses: none\n", out);
}

static void print_safepoints(FILE *out, const struct jvm_totals *totals)
{
	double count = totals->moved[FIGURE_SAFEPOINTS], whole = totals->moved[FIGURE_SAFEPOINT_NS];
	double wait = totals->moved[FIGURE_TO_SAFEPOINT_NS];

	if (count <= 0 || whole < 0 || wait < 0)
		return;
	/* Before JDK 13, the whole time of a safepoint under way lacks its wait. */
	fprintf(out, "  safepoints%s: %.0f, %s in all, of which %s to stop the threads\n",
		totals->may_have_moved_more ? ", until last read" : "", count,
		time_text(MAX(whole, wait)).text, time_text(wait).text);
}

static void print_heap(FILE *out, const struct jvm_totals *totals)
{
	if (totals->jvms != 1 || totals->most_heap < 0)
		return;
	fprintf(out, "  heap in use, when read: %.0f to %.0f MiB", (double)totals->least_heap / MIB,
		(double)totals->most_heap / MIB);
	if (totals->most_committed >= 0)
		fprintf(out, ", of up to %.0f MiB committed", (double)totals->most_committed / MIB);
	fputs("\n", out);
}

void figures_print(FILE *out, const struct output_request *request)
{
	const struct jvm_totals totals = jvm_totals_of(request->profile, 0);

	if (request->base || !totals.jvms)
		return;
	if (totals.jvms == 1)
		fputs("\nthe JVM\n", out);
	else
		fprintf(out, "\nall %zu JVMs\n", totals.jvms);
	print_pauses(out, &totals);
	print_safepoints(out, &totals);
	print_heap(out, &totals);
	fflush(out);
}
