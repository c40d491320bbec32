#include "batch/codecs.h"

#include "jpeg/exif.h"
#include "png/orientation.h"

enum { STEP_BYTES = EMPTY_HINTS_BYTES, MIN_STEP = 4 };
/* Other hints than a baseline JPEG's have a step of 0, which is all that the first release looks at, and then
 * this. */
enum { IS_CHECKED = 1, CHECKED_BYTES = STEP_BYTES + 1 };

static enum status allocate_hints(struct workspace *workspace, uint32_t step, size_t size,
                                  struct bytes *hints)
{
    *hints = (struct bytes){scratch_alloc(&workspace->scratch, size), size};
    if (!hints->data)
        return STATUS_NO_MEMORY;
    memcpy(hints->data, &step, sizeof step);
    hints->data[STEP_BYTES] = IS_CHECKED;
    return STATUS_OK;
}

static bool says_checked(struct bytes hints)
{
    return hints.size >= CHECKED_BYTES && !load_le32(hints.data) && hints.data[STEP_BYTES] == IS_CHECKED;
}

/* What both kinds of JPEG do with the choices. OpenCV does not look at XMP. */
static void apply_to_jpeg(const struct decoding *decoding, const struct jpeg_header *header,
                          struct picture *picture)
{
    int orientation = decoding->applies_exif ? header->orientation : 1;
    if (!orientation && decoding->convention == AS_PILLOW)
        orientation = xmp_orientation(header->xmp, header->xmp_size);
    picture->orientation = MAX(orientation, 1);
    if (decoding->convention == AS_OPENCV_GRAY)
        picture->planes = 1;
}

static enum status open_baseline(struct workspace *workspace, const uint8_t *data, size_t size,
                                 const struct decoding *decoding, struct picture **picture)
{
    *picture = &workspace->jpeg.picture;
    TRY(jpeg_open(&workspace->jpeg, data, size, &workspace->scratch));
    apply_to_jpeg(decoding, &workspace->jpeg.header, *picture);
    return STATUS_OK;
}

/* As many points as the budget allows, but always one for each row. */
static enum status make_baseline_hints(struct workspace *workspace, int64_t budget, struct bytes *hints)
{
    const struct jpeg_header *header = &workspace->jpeg.header;
    const int64_t per_row =
        MAX((budget - STEP_BYTES) / (int64_t)sizeof(struct seek_point) / header->mcus_down, 1);
    const int step = (int)MIN(MAX(CEIL_DIV(header->mcus_across, per_row), MIN_STEP), header->mcus_across);
    const size_t count = (size_t)header->mcus_down * CEIL_DIV(header->mcus_across, step);
    TRY(allocate_hints(workspace, (uint32_t)step, STEP_BYTES + count * sizeof(struct seek_point), hints));
    return jpeg_find_seek_points(&workspace->jpeg, step, (void *)(hints->data + STEP_BYTES));
}

static bool use_baseline_hints(struct workspace *workspace, struct bytes hints)
{
    return jpeg_use_seek_points(&workspace->jpeg, (void *)(hints.data + STEP_BYTES),
                                (hints.size - STEP_BYTES) / sizeof(struct seek_point), load_le32(hints.data));
}

static const char *baseline_kind(const struct workspace *workspace UNUSED)
{
    return "JPEG";
}

static enum status open_multiscan(struct workspace *workspace, const uint8_t *data, size_t size,
                                  const struct decoding *decoding, struct picture **picture)
{
    *picture = &workspace->multiscan.picture;
    TRY(multiscan_open(&workspace->multiscan, data, size, &workspace->scratch));
    apply_to_jpeg(decoding, &workspace->multiscan.header, *picture);
    const int color = workspace->multiscan.header.color, convention = decoding->convention;
    const bool differs =
        convention == AS_OPENCV ? color >= JPEG_CMYK : convention == AS_OPENCV_GRAY && color > JPEG_YCC;
    return differs ? STATUS_DECLINED : STATUS_OK;
}

/* There is no choice in the number of points, so an image that is small for its scans gets none. */
static enum status make_multiscan_hints(struct workspace *workspace, int64_t budget, struct bytes *hints)
{
    const size_t size = multiscan_points_bytes(&workspace->multiscan);
    const bool is_worth_it = (int64_t)size <= 3 * budget;
    TRY(allocate_hints(workspace, 0, CHECKED_BYTES + is_worth_it * size, hints));
    return multiscan_find_points(&workspace->multiscan, is_worth_it ? hints->data + CHECKED_BYTES : NULL);
}

static bool use_multiscan_hints(struct workspace *workspace, struct bytes hints)
{
    const bool has_points = hints.size == CHECKED_BYTES + multiscan_points_bytes(&workspace->multiscan);
    if (!says_checked(hints))
        return false;
    workspace->multiscan.points = has_points ? hints.data + CHECKED_BYTES : NULL;
    return has_points || hints.size == CHECKED_BYTES;
}

static const char *multiscan_kind(const struct workspace *workspace)
{
    const struct jpeg_header *header = &workspace->multiscan.header;
    return header->color >= JPEG_CMYK ? "CMYK JPEG"
           : header->is_progressive   ? "progressive JPEG"
                                      : "unusual JPEG";
}

static enum status open_png(struct workspace *workspace, const uint8_t *data, size_t size,
                            const struct decoding *decoding, struct picture **picture)
{
    *picture = &workspace->png.picture;
    TRY(png_open(&workspace->png, data, size, decoding, &workspace->scratch));
    if (decoding->applies_exif)
        TRY(png_orientation(data, size, decoding->convention == AS_PILLOW, &(*picture)->orientation));
    return decoding->convention == AS_OPENCV_GRAY && (*picture)->planes > 1 ? STATUS_DECLINED : STATUS_OK;
}

static enum status make_png_hints(struct workspace *workspace, int64_t budget UNUSED, struct bytes *hints)
{
    TRY(allocate_hints(workspace, 0, CHECKED_BYTES, hints));
    return png_check(&workspace->png);
}

static bool use_png_hints(struct workspace *workspace, struct bytes hints)
{
    return workspace->png.is_vouched_for = says_checked(hints);
}

static const char *png_kind(const struct workspace *workspace UNUSED)
{
    return "PNG";
}

static const struct codec CODECS[] = {
    {"\xFF\xD8", 2, open_baseline, make_baseline_hints, use_baseline_hints, baseline_kind},
    {"\xFF\xD8", 2, open_multiscan, make_multiscan_hints, use_multiscan_hints, multiscan_kind},
    {PNG_SIGNATURE, sizeof PNG_SIGNATURE - 1, open_png, make_png_hints, use_png_hints, png_kind},
};

enum status codec_open(struct workspace *workspace, const uint8_t *data, size_t size,
                       const struct decoding *decoding, struct opened *opened)
{
    enum status status = STATUS_DECLINED;
    for (const struct codec *codec = CODECS; status == STATUS_DECLINED && codec < CODECS + COUNT_OF(CODECS);
         codec++)
        if (size >= codec->signature_size && !memcmp(data, codec->signature, codec->signature_size))
            status = (opened->codec = codec)->open(workspace, data, size, decoding, &opened->picture);
    return status;
}
