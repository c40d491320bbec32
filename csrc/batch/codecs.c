#include "batch/codecs.h"

static enum status open_jpeg(struct sample *sample, struct picture **picture)
{
    const struct record *record = &sample->record;
    struct workspace *workspace = sample->workspace;
    struct jpeg_decoder *jpeg = &workspace->jpeg;
    enum status status = jpeg_open(jpeg, record->image.body, record->image.body_size, &workspace->scratch);
    if (sample->pipeline->takes_luma)
        jpeg->picture.planes = 1;
    if (status == STATUS_OK && record->rix) {
        sample->rix_mismatch =
            !rix_apply_entry(workspace, record->rix, record->rix_row, record->payload, record->payload_size);
        sample->counters->rix_hits += jpeg->points != NULL;
    }
    sample_lap(sample, &sample->counters->read_nanoseconds);
    *picture = &jpeg->picture;
    return fail_with(&sample->failure, status, jpeg->header.width, jpeg->header.height);
}

static enum status open_in_python(struct sample *sample, struct picture **picture)
{
    enum status status = sample->python->decode(sample, picture);
    sample->counters->pillow_fallbacks += status == STATUS_OK;
    sample_lap(sample, &sample->counters->decode_nanoseconds);
    return status;
}

static const struct codec CODECS[] = {
    {"\xFF\xD8", 2, open_jpeg},
    {"", 0, open_in_python},
};

const struct codec *codec_for(const uint8_t *data, size_t size, const struct codec *declined)
{
    const struct codec *codec = declined ? declined + 1 : CODECS;
    while (size < codec->signature_size || memcmp(data, codec->signature, codec->signature_size))
        codec++;
    return codec;
}
