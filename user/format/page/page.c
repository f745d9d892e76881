#include "format/page/page.h"

#include <resolv.h>
#include <zlib.h>

#include "format/page/annotations.h"
#include "format/page/data.h"
#include "format/page/findings.h"

/* Past this, zlib's better levels cost several times the time for a few percent. */
#define COMPRESSION_LEVEL 4

static const unsigned char page[] = {
#include "viewer_page.inc"
};

/* As base64, no name can end the element or mean anything to the browser's parser. */
static int write_block(FILE *out, const char *id, const void *bytes, size_t size, struct error *err)
{
	uLongf packed_size = compressBound(size);
	cleanup(freep) uint8_t *packed = xmalloc(packed_size);

	if (compress2(packed, &packed_size, bytes, size, COMPRESSION_LEVEL) != Z_OK)
		return error_set(err, -ENOMEM, "out of memory for compressing the profile");

	size_t text_size = 4 * (packed_size / 3 + 2);
	cleanup(freep) char *text = xmalloc(text_size);

	b64_ntop(packed, packed_size, text, text_size);
	fprintf(out, "<script type=\"text/plain\" id=\"%s\">%s</script>\n", id, text);
	return 0;
}

int page_write(FILE *out, const struct output_request *request, struct error *err)
{
	struct view_options options = *request->options;

	options.keeps_history = !request->base;

	cleanup(flame_finish) struct flame flame =
		flame_start(&(struct output_request){ request->profile, request->base, &options });
	cleanup(json_decrefp) json_t *annotations = NULL;
	int rc = page_annotations(&flame, request->profile, &annotations, err);

	if (rc < 0)
		return rc;

	cleanup(json_decrefp) json_t *findings = page_findings(request);
	cleanup(page_data_free) struct page_data data =
		page_data_encode(&flame, request->profile, annotations, findings);

	if (!data.description)
		return error_set(err, -ENOMEM, "out of memory for the profile's names");
	fwrite(page, 1, sizeof(page), out);
	rc = write_block(out, "description", data.description, strlen(data.description), err);
	/* The page reads the history last, but must find out at once if the file was cut short. */
	if (rc == 0 && data.history.count)
		rc = write_block(out, "history", data.history.items, data.history.count, err);
	if (rc == 0)
		rc = write_block(out, "numbers", data.numbers.items, data.numbers.count, err);
	fputs("</body>\n</html>\n", out);
	return rc;
}
