#include "annotate/print.h"

#include <inttypes.h>

#include "annotate/row_text.h"
#include "base/log.h"
#include "base/terminal.h"

#define BOLD "\033[1m"
#define RED "\033[31m"
#define PLAIN "\033[0m"

#define MAX_LINE_BYTES 240
#define MARKERS_SHOWN 3
#define PIECES_SHOWN 5
#define HOT_PIECE_SHARE 0.05
#define INSTRUCTION_COLUMNS 44

static const char *paint(const struct annotation *annotation, const char *escape)
{
	return terminal_has_colour(annotation->out) ? escape : "";
}

static double percent(const struct annotation *annotation, int64_t value)
{
	return 100.0 * (double)value / (double)MAX(annotation->costs->total, 1);
}

/* A column that is blank where there is no sample. */
static void print_share(const struct annotation *annotation, double share)
{
	if (share <= 0)
		fprintf(annotation->out, "%8s", "");
	else
		fprintf(annotation->out, "%s%6.1f%%%s ", paint(annotation, share >= 10 ? RED : ""),
			share, paint(annotation, share >= 10 ? PLAIN : ""));
}

void print_heading(const struct annotation *annotation)
{
	const struct method_cost *method = annotation->method;
	int64_t possible = costs_as_candidate(annotation->costs, method);
	char name[FRAME_NAME_SIZE];

	frame_name(annotation->costs->frames, method->frame, &(struct view_options){ .sig = true },
		   name);
	fprintf(annotation->out, "%s%s%s\n%.1f%% self, ", paint(annotation, BOLD), name,
		paint(annotation, PLAIN), percent(annotation, method->self));
	if (method->unresolved.self)
		fprintf(annotation->out, "%.1f%% " UNRESOLVED_FRAME ", ",
			percent(annotation, method->unresolved.self));
	fprintf(annotation->out, "%.1f%% total, of %" PRId64 " %s of %s\n",
		percent(annotation, method->total), annotation->costs->total,
		profile_value_unit(profile_event(annotation->profile, annotation->event)),
		profile_event(annotation->profile, annotation->event)->name);
	if (possible)
		fprintf(annotation->out,
			"Up to %.1f%% more may be its own, which is " UNRESOLVED_FRAME
			" in other methods\n",
			percent(annotation, possible));
}

static void print_shares(const struct annotation *annotation, const struct line_cost *cost)
{
	print_share(annotation, cost ? percent(annotation, cost->self) : 0);
	print_share(annotation, cost ? percent(annotation, cost->total) : 0);
}

static void print_source_line(FILE *out, const char *text)
{
	size_t length = strnlen(text, MAX_LINE_BYTES);

	while ((text[length] & 0xc0) == 0x80)
		length--;
	fprintf(out, "%s%.*s%s\n", length ? "  " : "", (int)length, text,
		text[length] ? "..." : "");
}

/* Without its text, what a line calls most says something about it. */
static void print_bare_line(const struct annotation *annotation, const struct line_cost *cost)
{
	struct frames *frames = annotation->costs->frames;
	bool is_in_kernel = frames_get(frames, annotation->method->frame).kind == FRAME_KERNEL;
	char name[FRAME_NAME_SIZE];

	print_shares(annotation, cost);
	fprintf(annotation->out, "%6u", cost->line);
	vec_for_each(call, &annotation->method->calls) {
		/* The kernel is mostly entered by an interrupt or a fault, which is no call. */
		if (call->line != cost->line ||
		    (!is_in_kernel && frames_get(frames, call->callee).kind == FRAME_KERNEL))
			continue;
		method_name(frames, call->callee, &(struct view_options){ 0 }, name);
		fprintf(annotation->out, "  (calls %s)", name);
		break;
	}
	fputc('\n', annotation->out);
}

static void print_unplaced(const struct annotation *annotation)
{
	const struct method_cost *method = annotation->method;

	if (method->lines.count && !method->lines.items[0].line) {
		print_shares(annotation, &method->lines.items[0]);
		fprintf(annotation->out, "%6s  [line not known]\n", "?");
	}
	if (method->unresolved.total) {
		print_shares(annotation, &method->unresolved);
		fprintf(annotation->out, "%6s  " UNRESOLVED_FRAME "\n", "?");
	}
	for (size_t i = 0; i < MIN(method->markers.count, MARKERS_SHOWN); i++) {
		const struct unresolved_cost *marker = &method->markers.items[i];

		if (marker->candidates)
			fprintf(annotation->out, "%26s%.1f%% may be in: %s\n", "",
				percent(annotation, marker->value),
				frames_string(annotation->costs->frames, marker->candidates));
	}
}

void print_lines(const struct annotation *annotation, const struct excerpt *excerpt)
{
	const struct method_cost *method = annotation->method;
	const struct line_cost *costs = method->lines.items;
	size_t next = method->lines.count && !costs[0].line;
	uint32_t last = 0;

	if (excerpt->origin)
		fprintf(annotation->out, "Source: %s\n", excerpt->origin);
	fprintf(annotation->out, "\n%s%7s %7s %6s%s\n", paint(annotation, BOLD), "self", "total",
		"line", paint(annotation, PLAIN));
	vec_for_each(line, &excerpt->lines) {
		for (; next < method->lines.count && costs[next].line < line->number; next++)
			print_bare_line(annotation, &costs[next]);
		if (last && line->number > last + 1)
			fprintf(annotation->out, "%22s\n", "...");
		last = line->number;
		print_shares(annotation, next < method->lines.count && costs[next].line == last
						 ? &costs[next++]
						 : NULL);
		fprintf(annotation->out, "%6u", last);
		print_source_line(annotation->out, line->text);
	}
	for (; next < method->lines.count; next++)
		print_bare_line(annotation, &costs[next]);
	print_unplaced(annotation);
}

static void print_row(const struct annotation *annotation, const struct row_printer *printer,
		      const struct listing *listing, const struct row *row, int loop_columns)
{
	struct row_text text;

	row_text_make(printer, listing, row, &text);
	print_share(annotation, 100 * row->share);
	fprintf(annotation->out, " %#" PRIx64 " %-*s %-*s", listing->piece->address + row->offset,
		loop_columns, text.loops, *text.scope || *text.note ? INSTRUCTION_COLUMNS : 0,
		text.instruction);
	if (*text.note)
		fprintf(annotation->out, " ; %s", text.note);
	if (*text.scope)
		fprintf(annotation->out, " ; %s", text.scope);
	fputc('\n', annotation->out);
}

static void print_listing(const struct annotation *annotation, const struct row_printer *printer,
			  const struct listing *listing)
{
	cleanup(freep) char *title = listing_title(listing);
	double shown = 0, hidden = 0;
	int loop_columns = 1;

	vec_for_each(row, &listing->rows) {
		*(row->is_shown ? &shown : &hidden) += 100 * row->own_share;
		loop_columns = MAX(loop_columns, row->is_shown ? MIN(row->loop_depth, 8) : 0);
	}
	fprintf(annotation->out, "\n%s%.1f%% in %s%s\n", paint(annotation, BOLD), shown + hidden,
		title, paint(annotation, PLAIN));
	vec_for_each(row, &listing->rows) {
		if (row->is_shown)
			print_row(annotation, printer, listing, row, loop_columns);
		else if (row == listing->rows.items || row[-1].is_shown)
			fprintf(annotation->out, "%12s\n", "...");
	}
	if (hidden > 0)
		fprintf(annotation->out, "%.1f%% is outside these regions; --all shows it\n",
			hidden);
}

struct ranked_piece {
	const struct code_piece *piece;
	double share;
};

static int compare_pieces(const void *left, const void *right)
{
	const struct ranked_piece *a = left, *b = right;

	return COMPARE(b->share, a->share) ?: COMPARE(a->piece, b->piece);
}

/* Lists at most @most pieces, and after the first only those with @least_share. */
static bool print_pieces(const struct annotation *annotation, frame_id method, size_t most,
			 double least_share, const char *way_to_more)
{
	cleanup(listing_focus_clear) struct listing_focus focus =
		listing_focus(annotation->profile, annotation->event, method);
	cleanup(row_printer_clear) struct row_printer printer = { 0 };
	VEC(struct ranked_piece) ranked = { 0 };
	double left_out = 0;
	size_t places_left = 0;
	bool has_warned = false;

	vec_for_each(piece, &focus.code->pieces) {
		double share = listing_focus_share(&focus, piece);

		if (share > 0)
			vec_push(&ranked, { piece, share });
	}
	vec_sort(&ranked, compare_pieces);
	for (size_t i = 0; i < ranked.count; i++) {
		if (i >= most || (i && ranked.items[i].share < least_share)) {
			left_out += 100 * ranked.items[i].share;
			places_left++;
			continue;
		}

		cleanup(listing_clear) struct listing listing =
			listing_make(&focus, ranked.items[i].piece, annotation->is_whole);
		const char *problem = row_printer_prepare(&printer, &listing);

		if (problem && !has_warned)
			log_warning("showing bytes: %s", problem);
		has_warned |= problem != NULL;
		print_listing(annotation, &printer, &listing);
	}
	if (left_out > 0)
		fprintf(annotation->out, "\n%.1f%% is in %zu more place%s%s\n", left_out,
			places_left, places_left == 1 ? "" : "s", way_to_more);

	bool has_any = ranked.count;

	vec_free(&ranked);
	return has_any;
}

bool print_instructions(const struct annotation *annotation)
{
	return print_pieces(annotation, annotation->method->frame,
			    annotation->is_whole ? SIZE_MAX : PIECES_SHOWN, 0,
			    "; --all shows them");
}

bool print_hottest_instructions(const struct annotation *annotation, size_t most)
{
	const struct profile_event *event = profile_event(annotation->profile, annotation->event);

	fprintf(annotation->out, "The hottest instructions, of %" PRId64 " %s of %s\n",
		annotation->costs->total, profile_value_unit(event), event->name);
	return print_pieces(annotation, 0, most, HOT_PIECE_SHARE, "");
}
