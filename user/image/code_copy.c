#include "image/code_copy.h"

#include "codemap/scopes.h"
#include "image/parts.h"
#include "native/symbols.h"

/* A larger blob that lists no routine holds many things, which cannot be told apart. */
#define MAX_UNDIVIDED_STUB (16 * KIB)

static bool is_generated(const struct image *image, uint64_t address)
{
	return image->codemap && codemap_covers(image->codemap, address);
}

struct search {
	struct image *image;
	uint64_t pc;
	struct code_extent extent;
	frame_id method; /* 0: not found */
};

static void find_generated(void *context)
{
	struct search *search = context;
	struct image *image = search->image;
	struct address_range range = { 0 };
	const struct code *code;

	search->method = 0;
	if (codemap_find(image->codemap, search->pc, &code) < 0)
		return;
	if (code->kind == CODE_STUB)
		range = stubs_routine_at(image->stubs,
					 &codemap_stamp(image->codemap)->reads->reader, search->pc);
	if (code->kind == CODE_COMPILED || code->kind == CODE_WRAPPER ||
	    (code->kind == CODE_STUB && !range.end &&
	     code->end - code->begin <= MAX_UNDIVIDED_STUB))
		range = (struct address_range){ code->begin, code->end };
	if (!range.end)
		return;
	search->extent = (struct code_extent){ code->serial, range.begin, range.end, 0 };
	search->method = code->source->own_frame(code, search->pc, false);
}

/* 0 unless a symbol names it. */
static frame_id native_frame(struct image *image, uint64_t address)
{
	const struct site *site = native_space_is_code(image->space, address)
					  ? native_space_site(image->space, address, false)
					  : NULL;

	if (!site || !site->frame_count)
		return 0;

	struct frame frame = frames_get(image->frames, site->frames[site->frame_count - 1]);

	frame.line = frame.file = 0;
	return frame.binary && !frame.address ? frames_intern(image->frames, &frame) : 0;
}

bool image_find_code(struct image *image, const struct sample *sample, uint64_t pc,
		     struct code_extent *out, frame_id *method)
{
	struct search search = { .image = image, .pc = pc };
	struct function function;
	uint64_t bias;

	if (is_generated(image, pc)) {
		if (image->jvm)
			walker_prove(image->walker, sample, find_generated, &search);
	} else if (native_space_function_at(image->space, pc, &function, &bias)) {
		search.extent = (struct code_extent){ 0, bias + function.start,
						      bias + function.start + function.size, bias };
		search.method = native_frame(image, pc);
	}
	*out = search.extent;
	*method = search.method;
	return search.method && pc >= out->begin && pc < out->end &&
	       out->end - out->begin <= MAX_PIECE_BYTES;
}

struct copy {
	struct image *image;
	const struct arch *arch;
	const struct code_extent *extent;
	struct machine_code *tables;
	struct code_piece *piece;
};

static bool copy_bytes(const struct copy *copy, struct memory *memory)
{
	size_t size = copy->extent->end - copy->extent->begin;

	copy->piece->bytes.count = size;
	return memory_read(memory, copy->extent->begin, vec_reserve(&copy->piece->bytes, size),
			   size);
}

static bool decode_at(const struct copy *copy, size_t offset, struct instruction *out)
{
	const struct code_piece *piece = copy->piece;

	return offset < piece->bytes.count &&
	       copy->arch->decode(piece->bytes.items + offset, piece->bytes.count - offset,
				  copy->extent->begin + offset, out);
}

/*
 * A record describes the instructions since the one before it, or since control last left. In
 * coarse code it describes only the call that ends there.
 */
static void copy_scopes(const struct copy *copy, const struct code *code)
{
	const struct sample_stamp *stamp = codemap_stamp(copy->image->codemap);
	uint64_t start = code->frame_complete, before, point = 0;
	struct instruction instruction;

	for (uint64_t pc = start; pc >= code->begin && pc < code->stubs &&
				  decode_at(copy, pc - code->begin, &instruction);) {
		uint64_t next = pc + instruction.length;
		frame_id frames[SCOPES_MAX_DEPTH];

		if (point < next &&
		    (code->source->points_around(code, next, &before, &point) < 0 || !point))
			return;

		int count = point == next && (!code->coarse || instruction.flow == FLOW_CALL)
				    ? code->source->point_frames(code, point, stamp, frames,
								 ARRAY_SIZE(frames))
				    : 0;

		if (count > 0)
			vec_push(&copy->piece->recorded,
				 { (code->coarse ? pc : start) - code->begin, next - code->begin,
				   machine_code_import_scope(
					   copy->tables, copy->image->frames,
					   (struct frame_span){ frames, count }) });
		if (point == next || instruction.flow == FLOW_LEAVE ||
		    instruction.flow == FLOW_JUMP)
			start = next;
		pc = next;
	}
}

static frame_id frame_at(const struct copy *copy, uint64_t address)
{
	struct image *image = copy->image;
	const struct code *code;

	if (!is_generated(image, address))
		return native_frame(image, address);
	/* The code map answers only during a proof, which native code is copied without. */
	if (!copy->extent->serial || codemap_find(image->codemap, address, &code) < 0 ||
	    code->kind == CODE_INTERPRETER)
		return 0;
	return code->source->own_frame(code, address, false);
}

static void name_targets(const struct copy *copy)
{
	const struct code_extent *extent = copy->extent;
	struct code_piece *piece = copy->piece;
	struct instruction instruction;

	for (size_t offset = 0, previous = 0; decode_at(copy, offset, &instruction);
	     previous = offset, offset += instruction.length) {
		uint64_t target = copy->arch->far_target(piece->bytes.items, piece->bytes.count,
							 extent->begin, previous, offset)
					  ?: instruction.target;
		bool stays = target >= extent->begin && target < extent->end &&
			     (target != extent->begin || instruction.flow != FLOW_CALL);
		frame_id frame = target && !stays ? frame_at(copy, target) : 0;

		if (frame)
			vec_push(&piece->targets,
				 { offset, machine_code_import_frame(copy->tables,
								     copy->image->frames, frame) });
	}
}

static void copy_generated(void *context)
{
	const struct copy *copy = context;
	struct codemap *map = copy->image->codemap;
	const struct code *code;

	code_piece_clear(copy->piece);
	if (codemap_find(map, copy->extent->begin, &code) < 0 ||
	    code->serial != copy->extent->serial ||
	    !copy_bytes(copy, &codemap_stamp(map)->reads->reader.memory) ||
	    !code->source->is_still_there(code)) {
		code_piece_clear(copy->piece);
		return;
	}
	copy->piece->is_osr = code->is_osr;
	if (code->kind == CODE_COMPILED)
		copy_scopes(copy, code);
	name_targets(copy);
}

bool image_copy_code(struct image *image, const struct sample *sample,
		     const struct code_extent *extent, struct machine_code *tables,
		     struct code_piece *out)
{
	struct copy copy = { image, process_arch(image->process), extent, tables, out };

	out->arch = frames_intern_string(tables->frames, copy.arch->name);
	out->address = extent->begin - extent->bias;
	if (extent->serial)
		walker_prove(image->walker, sample, copy_generated, &copy);
	else if (copy_bytes(&copy, native_space_code(image->space)))
		name_targets(&copy);
	else
		code_piece_clear(out);
	return out->bytes.count;
}
