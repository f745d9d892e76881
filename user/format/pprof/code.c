#include "format/pprof/code.h"

#include <pprof.pb-c.h>

#include "base/log.h"
#include "format/pprof/columns.h"
#include "profile/profile.h"

#define CODE_VERSION 1

static Pprof__Frame *encode_frame(struct arena *arena, struct frame frame)
{
	Pprof__Frame *stored = arena_alloc(arena, sizeof(*stored));

	pprof__frame__init(stored);
	stored->class_name = frame.class_name;
	stored->name = frame.name;
	stored->signature = frame.signature;
	stored->file = frame.file;
	stored->line = frame.line;
	stored->kind = frame.kind;
	stored->flags = frame.flags;
	return stored;
}

static Pprof__CodePiece *encode_piece(struct arena *arena, const struct code_piece *piece)
{
	Pprof__CodePiece *stored = arena_alloc(arena, sizeof(*stored));

	pprof__code_piece__init(stored);
	stored->method = piece->method;
	stored->arch = piece->arch;
	stored->address = piece->address;
	stored->is_osr = piece->is_osr;
	stored->code = (ProtobufCBinaryData){ piece->bytes.count, piece->bytes.items };
	put_column(arena, stored, sampled_offset, &piece->weights, offset);
	put_column(arena, stored, sampled_scope, &piece->weights, scope);
	put_column(arena, stored, sampled_event, &piece->weights, event);
	put_column(arena, stored, sampled_weight, &piece->weights, weight);
	put_column(arena, stored, recorded_begin, &piece->recorded, begin);
	put_column(arena, stored, recorded_end, &piece->recorded, end);
	put_column(arena, stored, recorded_scope, &piece->recorded, scope);
	put_column(arena, stored, target_offset, &piece->targets, offset);
	put_column(arena, stored, target_frame, &piece->targets, frame);
	return stored;
}

ProtobufCBinaryData pprof_encode_code(const struct machine_code *code)
{
	cleanup(arena_free) struct arena arena = { 0 };
	Pprof__MachineCode stored = PPROF__MACHINE_CODE__INIT;

	stored.version = CODE_VERSION;
	stored.n_text = frames_string_count(code->frames);
	stored.text = arena_alloc(&arena, stored.n_text * sizeof(void *));
	for (size_t i = 0; i < stored.n_text; i++)
		stored.text[i] = (char *)frames_string(code->frames, i + 1);
	stored.n_frame = frames_count(code->frames);
	stored.frame = arena_alloc(&arena, stored.n_frame * sizeof(void *));
	for (size_t i = 0; i < stored.n_frame; i++)
		stored.frame[i] = encode_frame(&arena, frames_get(code->frames, i + 1));
	put_column(&arena, &stored, scope_parent, &code->scopes.nodes, parent);
	put_column(&arena, &stored, scope_frame, &code->scopes.nodes, frame);
	stored.n_piece = code->pieces.count;
	stored.piece = arena_alloc(&arena, stored.n_piece * sizeof(void *));
	for (size_t i = 0; i < stored.n_piece; i++)
		stored.piece[i] = encode_piece(&arena, &code->pieces.items[i]);

	uint8_t *bytes = xmalloc(pprof__machine_code__get_packed_size(&stored));

	return (ProtobufCBinaryData){ pprof__machine_code__pack(&stored, bytes), bytes };
}

/* By a number in the file, the id in the new tables. Item 0 is 0. */
typedef VEC(uint32_t) id_list;

struct decoder {
	struct machine_code *code;
	id_list strings, frames, scopes;
	bool is_damaged;
};

static bool expect(struct decoder *decoder, bool holds)
{
	decoder->is_damaged |= !holds;
	return holds;
}

static uint32_t id_in(struct decoder *decoder, const id_list *list, uint64_t number)
{
	return expect(decoder, number < list->count) ? list->items[number] : 0;
}

static void decode_frame(struct decoder *decoder, const Pprof__Frame *stored)
{
	const struct frame frame = {
		.class_name = id_in(decoder, &decoder->strings, stored->class_name),
		.name = id_in(decoder, &decoder->strings, stored->name),
		.signature = id_in(decoder, &decoder->strings, stored->signature),
		.file = id_in(decoder, &decoder->strings, stored->file),
		.line = stored->line,
		.kind = stored->kind < FRAME_KIND_COUNT ? stored->kind : FRAME_OTHER,
		.flags = (uint16_t)stored->flags,
	};

	vec_push(&decoder->frames, frames_intern(decoder->code->frames, &frame));
}

static void decode_scopes(struct decoder *decoder, const Pprof__MachineCode *stored)
{
	cleanup(freep) uint32_t *depths = xcalloc(stored->n_scope_frame + 1, sizeof(*depths));

	expect(decoder, stored->n_scope_parent == stored->n_scope_frame);
	for (size_t i = 0; i < stored->n_scope_frame && !decoder->is_damaged; i++) {
		stack_id parent = id_in(decoder, &decoder->scopes, stored->scope_parent[i]);
		frame_id frame = id_in(decoder, &decoder->frames, stored->scope_frame[i]);
		stack_id scope = stack_tree_extend(&decoder->code->scopes, parent, frame);

		depths[scope] = depths[parent] + 1;
		expect(decoder, depths[scope] <= MAX_SCOPE_DEPTH);
		vec_push(&decoder->scopes, scope);
	}
}

static bool has_whole_tables(const Pprof__CodePiece *stored)
{
	return stored->n_sampled_scope == stored->n_sampled_offset &&
	       stored->n_sampled_event == stored->n_sampled_offset &&
	       stored->n_sampled_weight == stored->n_sampled_offset &&
	       stored->n_recorded_end == stored->n_recorded_begin &&
	       stored->n_recorded_scope == stored->n_recorded_begin &&
	       stored->n_target_frame == stored->n_target_offset;
}

static void decode_piece(struct decoder *decoder, const Pprof__CodePiece *stored)
{
	size_t size = stored->code.len;
	struct code_piece piece = { .method = id_in(decoder, &decoder->frames, stored->method),
				    .arch = id_in(decoder, &decoder->strings, stored->arch),
				    .address = stored->address,
				    .is_osr = stored->is_osr };

	if (!expect(decoder, size && size <= MAX_PIECE_BYTES && has_whole_tables(stored)))
		return;
	vec_append(&piece.bytes, stored->code.data, size);
	for (size_t i = 0; i < stored->n_sampled_offset; i++) {
		expect(decoder, stored->sampled_offset[i] < size && stored->sampled_weight[i] >= 0);
		vec_push(&piece.weights,
			 { stored->sampled_offset[i],
			   id_in(decoder, &decoder->scopes, stored->sampled_scope[i]),
			   id_in(decoder, &decoder->strings, stored->sampled_event[i]),
			   stored->sampled_weight[i] });
	}
	for (size_t i = 0; i < stored->n_recorded_begin; i++) {
		expect(decoder,
		       stored->recorded_begin[i] >= (i ? stored->recorded_end[i - 1] : 0) &&
			       stored->recorded_begin[i] < stored->recorded_end[i] &&
			       stored->recorded_end[i] <= size);
		vec_push(&piece.recorded,
			 { stored->recorded_begin[i], stored->recorded_end[i],
			   id_in(decoder, &decoder->scopes, stored->recorded_scope[i]) });
	}
	for (size_t i = 0; i < stored->n_target_offset; i++) {
		expect(decoder, stored->target_offset[i] < size);
		vec_push(&piece.targets,
			 { stored->target_offset[i],
			   id_in(decoder, &decoder->frames, stored->target_frame[i]) });
	}
	vec_push(&decoder->code->pieces, piece);
}

static struct machine_code *decode(const Pprof__MachineCode *stored)
{
	cleanup(machine_code_freep) struct machine_code *code = machine_code_new();
	struct decoder decoder = { .code = code };

	vec_push(&decoder.strings, 0);
	vec_push(&decoder.frames, 0);
	vec_push(&decoder.scopes, 0);
	for (size_t i = 0; i < stored->n_text; i++)
		vec_push(&decoder.strings, frames_intern_string(code->frames, stored->text[i]));
	for (size_t i = 0; i < stored->n_frame; i++)
		decode_frame(&decoder, stored->frame[i]);
	decode_scopes(&decoder, stored);
	for (size_t i = 0; i < stored->n_piece && !decoder.is_damaged; i++)
		decode_piece(&decoder, stored->piece[i]);
	vec_free(&decoder.strings);
	vec_free(&decoder.frames);
	vec_free(&decoder.scopes);
	return decoder.is_damaged ? NULL : take(code);
}

bool pprof_decode_code(ProtobufCBinaryData bytes, ProtobufCAllocator *allocator,
		       struct machine_code **out)
{
	Pprof__MachineCode *stored = pprof__machine_code__unpack(allocator, bytes.len, bytes.data);

	if (!stored)
		return false;

	bool is_later = stored->version > CODE_VERSION;

	if (is_later)
		log_warning("the machine code in this profile is left out: it has version %u, so "
			    "upgrade jprof to read it",
			    stored->version);
	*out = is_later ? NULL : decode(stored);
	pprof__machine_code__free_unpacked(stored, allocator);
	return is_later || *out;
}
