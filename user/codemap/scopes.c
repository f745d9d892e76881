#include "codemap/scopes.h"

int scopes_has_call(const struct code *code, uint64_t address)
{
	uint64_t before, from;
	int rc = code->source->points_around(code, address, &before, &from);

	return rc < 0 ? rc : from == address;
}

static int method_alone(const struct code *code, uint64_t address, frame_id *out)
{
	out[0] = code->source->own_frame(code, address, false);
	return 1;
}

static bool same_method(const struct frame *a, const struct frame *b)
{
	return a->class_name == b->class_name && a->name == b->name && a->signature == b->signature;
}

/*
 * A call that cannot reach a safepoint has no record. Taking a neighbour's would invent calls that
 * never happen, so keep only the outer frames that both neighbours share.
 */
static int shared_frames(const struct code *code, uint64_t before, uint64_t after,
			 const struct moment *moment, struct frames *frames, frame_id *out)
{
	frame_id other[SCOPES_MAX_DEPTH];
	int count = code->source->point_frames(code, before, moment, out, SCOPES_MAX_DEPTH);
	int other_count = code->source->point_frames(code, after, moment, other, SCOPES_MAX_DEPTH);
	int shared = 0;

	if (count < 0 || other_count < 0)
		return -ESTALE;
	while (shared < MIN(count, other_count)) {
		frame_id *id = &out[count - 1 - shared], other_id = other[other_count - 1 - shared];
		struct frame frame = frames_get(frames, *id),
			     other_frame = frames_get(frames, other_id);

		if (!same_method(&frame, &other_frame))
			break;
		shared++;
		if (*id != other_id) {
			frame.line = 0;
			*id = frames_intern(frames, &frame);
			break;
		}
	}
	memmove(out, out + count - shared, shared * sizeof(*out));
	return shared ? shared : method_alone(code, before, out);
}

int scopes_at_return(const struct code *code, uint64_t address, const struct moment *moment,
		     struct frames *frames, frame_id *out)
{
	uint64_t before, from;
	int rc = code->source->points_around(code, address, &before, &from);

	if (rc < 0)
		return rc;
	if (from == address)
		return code->source->point_frames(code, address, moment, out, SCOPES_MAX_DEPTH);
	if (!before || !from)
		return method_alone(code, address, out);
	return shared_frames(code, before, from, moment, frames, out);
}
