#include "batch/pixel_cache.h"

#include "image/orientation.h"

enum { NO_ENTRY = -1, ENTRY_ALIGNMENT = 8 };

/* Behind it lie the labels, the meta, the image's planes, and those of any map or second picture. */
struct cached {
    uint64_t id;
    struct size stored;
    struct pixel_shape image, label;
    uint32_t label_count, meta_size;
    uint8_t orientation;
    bool may_be_reduced; /* by a resize after the lead, which would then decode other pixels */
};

static size_t bytes_of(struct pixel_shape shape)
{
    return (size_t)shape.width * shape.height * shape.planes;
}

static size_t entry_bytes(const struct cached *entry)
{
    return ROUND_UP(sizeof *entry + entry->label_count * sizeof(float) + entry->meta_size +
                        bytes_of(entry->image) + bytes_of(entry->label) + ROW_SLACK,
                    ENTRY_ALIGNMENT);
}

static int64_t first_place(const struct pixel_cache *cache)
{
    return (int64_t)sizeof *cache->index + cache->positions * (int64_t)sizeof *cache->index->places;
}

bool pixel_cache_init(struct pixel_cache *cache, const struct pipeline *pipeline)
{
    if (!(cache->lead = calloc(1, sizeof *cache->lead + sizeof(struct route))))
        return false;
    const struct output *first = pipeline_first_output(pipeline);
    *cache->lead = (struct pipeline){pipeline->decoding, .paired = pipeline->paired, 1, 1};
    cache->lead->routes->output = (struct output){
        first->steps, pipeline->lead_steps, {first->starts_gray ? 1 : MAX_PLANES}, first->starts_gray};
    return true;
}

const struct cached *pixel_cache_find(const struct pixel_cache *cache, int64_t position)
{
    const int64_t place =
        (uint64_t)position < (uint64_t)cache->positions ? cache->index->places[position] : 0;
    return place > 0 ? (const struct cached *)((uint8_t *)cache->index + place) : NULL;
}

/* A gray image needs one plane, whatever it was drawn with. */
static struct pixel_shape shape_of(const uint8_t *pixels, struct size size, int planes)
{
    const size_t plane = (size_t)size.width * size.height;
    return (struct pixel_shape){size.width, size.height,
                                planes > 1 && memcmp(pixels, pixels + plane, 2 * plane) ? planes : 1};
}

static uint8_t *append(uint8_t *end, const void *data, size_t size)
{
    return size ? (uint8_t *)memcpy(end, data, size) + size : end;
}

static const struct cached *store(const struct pixel_cache *cache, int64_t position,
                                  const struct sample *lead, bool keeps_meta)
{
    const struct image_record *record = &lead->record.image;
    const struct planar_picture *label = &lead->annotation.drawn;
    const struct size upright = lead->trace.original;
    const struct cached entry = {
        record->id,
        turn_of(lead->annotation.orientation).transposes ? (struct size){upright.height, upright.width}
                                                         : upright,
        shape_of(lead->targets->pixels, lead->targets->size, cache->lead->routes->output.format.channels),
        shape_of(label->pixels, (struct size){label->picture.width, label->picture.height},
                 label->picture.planes),
        record->label_count,
        keeps_meta ? (uint32_t)lead->record.footer.meta_size : 0,
        (uint8_t)lead->annotation.orientation,
        lead->may_be_reduced,
    };
    const int64_t bytes = (int64_t)entry_bytes(&entry);
    int64_t used = cache->index->entry_bytes;
    do {
        if (first_place(cache) + used + bytes > cache->bytes)
            return NULL;
    } while (!atomic_compare_exchange_weak(&cache->index->entry_bytes, &used, used + bytes));

    uint8_t *end = append((uint8_t *)cache->index + first_place(cache) + used, &entry, sizeof entry);
    end = append(end, record->labels, entry.label_count * sizeof(float));
    end = append(end, lead->record.footer.meta, entry.meta_size);
    append(append(end, lead->targets->pixels, bytes_of(entry.image)), label->pixels, bytes_of(entry.label));
    cache->index->entry_count++;
    cache->index->places[position] = first_place(cache) + used;
    return pixel_cache_find(cache, position);
}

enum status pixel_cache_add(const struct pixel_cache *cache, int64_t position,
                            const struct label_format *labels, struct sample *sample,
                            const struct cached **added)
{
    if ((uint64_t)position >= (uint64_t)cache->positions || sample->record.footer.status != STATUS_OK ||
        !atomic_compare_exchange_strong(&cache->index->places[position], &(int64_t){0}, NO_ENTRY))
        return STATUS_OK;
    struct scratch *scratch = &sample->workspace->scratch;
    const struct scratch_mark mark = scratch_mark(scratch);
    /* What would not fit is given up before it is decoded. */
    struct target target = {
        .bytes = (size_t)MAX(cache->bytes - first_place(cache) - cache->index->entry_bytes, 1)};
    struct sample lead = *sample;
    lead.pipeline = cache->lead;
    lead.targets = &target;
    enum status status = labels->kind == LABELS_BOXES
                             ? STATUS_OK
                             : labels_find_annotation(labels, &sample->record.footer, &lead);
    status = status == STATUS_OK ? sample_make(&lead) : status;
    if (status == STATUS_OK && !lead.rix_mismatch && !lead.annotation.is_resampled)
        *added = store(cache, position, &lead, labels->keeps_meta);
    free(target.pixels);
    sample->python->end_sample(sample->python);
    scratch_rewind(scratch, mark);
    sample->lap_start = lead.lap_start;
    sample_lap(sample, &sample->counters->resample_nanoseconds);
    if (!lead.failure.explanation)
        return STATUS_OK;
    sample->failure = lead.failure;
    return status;
}

static enum status decline_to_reduce(struct picture *picture UNUSED, int scale UNUSED)
{
    return STATUS_DECLINED;
}

enum status pixel_cache_make(const struct cached *cached, const struct label_format *labels,
                             struct sample *sample)
{
    uint8_t *const values = (uint8_t *)(cached + 1), *const meta =
                                                         values + cached->label_count * sizeof(float);
    uint8_t *const pixels = meta + cached->meta_size;
    sample->record = (struct record){{values, cached->label_count, cached->id},
                                     {.meta = meta, .meta_size = cached->meta_size}};
    struct planar_picture image, label;
    planar_picture_init(&image, pixels, cached->image.width, cached->image.height, cached->image.planes);
    planar_picture_init(&label, pixels + bytes_of(cached->image), cached->label.width, cached->label.height,
                        cached->label.planes);
    image.picture.reduce = cached->may_be_reduced ? decline_to_reduce : NULL;
    if (labels->kind >= LABELS_SEGMENTATION)
        sample->stored = (struct annotation){labels->kind == LABELS_PAIRED ? ANNOTATION_PAIR : ANNOTATION_MAP,
                                             (int32_t)labels->fill, .picture = &label.picture};
    else
        TRY(labels_find_annotation(labels, &sample->record.footer, sample));
    return sample_make_after_lead(sample, &image.picture, cached->stored, cached->orientation);
}
