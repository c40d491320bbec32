#include "batch/sample.h"

#include "batch/rix.h"

/* What a route draws from its picture. */
static const struct output *first_of(const struct route *route)
{
    return route->python_stage == NO_PYTHON_STAGE ? &route->output : &route->head;
}

/* Views do not move pixels when there is an annotation, so it ends with the steps that they share. */
static int annotation_on(const struct sample *sample, int route)
{
    const struct pipeline *pipeline = sample->pipeline;
    return route == SHARED_ROUTE || (!pipeline->has_shared && pipeline->route_count == 1)
               ? sample->annotation.kind
               : NO_ANNOTATION;
}

static enum status plan_output(struct sample *sample, int route, const struct output *output,
                               const struct picture *picture, const struct trace *earlier, struct plan *plan)
{
    struct boxes *boxes = annotation_on(sample, route) == ANNOTATION_BOXES ? &sample->annotation.boxes : NULL;
    enum status status = output_plan(output, picture, earlier, boxes, &sample->random, plan);
    return fail_with(&sample->failure, status, plan->width, plan->height);
}

/* A codec works while its rows are drawn, and keeps its own time. */
static void count_drawing_time(struct sample *sample, struct picture *picture)
{
    sample->counters->decode_nanoseconds += picture->nanoseconds;
    sample->counters->resample_nanoseconds -= picture->nanoseconds;
    picture->nanoseconds = 0;
    sample_lap(sample, &sample->counters->resample_nanoseconds);
}

static enum status draw(struct sample *sample, const struct output *output, struct picture *picture,
                        const struct plan *plan, struct target *target)
{
    struct scratch *scratch = &sample->workspace->scratch;
    fail_with(&sample->failure, STATUS_OK, plan->width, plan->height);
    if (!target->pixels) {
        target->size = (struct size){plan->width, plan->height};
        target->bytes = pixel_format_bytes(&output->format, plan->width, plan->height);
        scratch_reserve(scratch, target->bytes);
        if (!(target->pixels = malloc(target->bytes + ROW_SLACK)))
            return STATUS_NO_MEMORY;
    }
    if (plan->width != target->size.width || plan->height != target->size.height)
        return STATUS_WRONG_SIZE;
    if (target->erasures)
        memcpy(target->erasures, plan->trace.erasures, sizeof plan->trace.erasures);
    enum status status = output_draw(output, picture, plan, scratch, target->pixels);
    count_drawing_time(sample, picture);
    return status;
}

static enum status check_map_size(struct sample *sample, const struct picture *picture)
{
    const struct picture *map = sample->annotation.map;
    const bool fits = map->width == picture->width && map->height == picture->height;
    return fail_with(&sample->failure, fits ? STATUS_OK : STATUS_MAP_SIZE, picture->width, picture->height);
}

/* It uses the plan up, so the image comes first. */
static enum status draw_map(struct sample *sample, int route, struct plan *plan)
{
    struct annotation *annotation = &sample->annotation;
    if (annotation_on(sample, route) != ANNOTATION_MAP)
        return STATUS_OK;
    enum status status =
        id_map_draw(annotation->map, plan, annotation->fill, &sample->workspace->scratch, &annotation->drawn);
    count_drawing_time(sample, annotation->map);
    annotation->map = &annotation->drawn.picture;
    return status == STATUS_OK || status == STATUS_NO_MEMORY ? status : STATUS_BAD_MAP;
}

/* `plan` is that of the route's first part, and ends as that of its last. */
static enum status follow_route(struct sample *sample, int index, struct picture *picture, struct plan *plan,
                                struct target *target)
{
    const struct route *route = route_at(sample, index);
    if (route->python_stage == NO_PYTHON_STAGE) {
        TRY(draw(sample, &route->output, picture, plan, target));
        return draw_map(sample, index, plan);
    }

    struct target head = {0};
    enum status status = draw(sample, &route->head, picture, plan, &head);
    if (status != STATUS_OK || (status = draw_map(sample, index, plan)) != STATUS_OK) {
        free(head.pixels);
        return status;
    }
    if (plan->boxes)
        boxes_catch_up(plan->boxes, &plan->trace);
    status = route->python_stage == PYTHON_TRANSFORMS
                 ? sample->python->transform(sample, index, head, &picture)
             : route->python_stage == PYTHON_FINISHES ? sample->python->finish(sample, index, head)
                                                      : sample->python->make(sample, head);
    sample_lap(sample, &sample->counters->callable_nanoseconds);
    if (status != STATUS_OK || route->python_stage != PYTHON_TRANSFORMS)
        return status;
    const struct trace of_head = plan->trace;
    if (annotation_on(sample, index) == ANNOTATION_MAP)
        TRY(check_map_size(sample, picture));
    TRY(plan_output(sample, index, &route->output, picture, &of_head, plan));
    TRY(draw(sample, &route->output, picture, plan, target));
    return draw_map(sample, index, plan);
}

static enum status make_one(struct sample *sample, int index, struct picture *picture,
                            const struct trace *earlier, struct target *target)
{
    struct plan plan;
    TRY(plan_output(sample, index, first_of(route_at(sample, index)), picture, earlier, &plan));
    TRY(follow_route(sample, index, picture, &plan, target));
    sample->trace = plan.trace;
    return STATUS_OK;
}

static struct rect around(struct rect one, struct rect other)
{
    const int x = MIN(one.x, other.x), y = MIN(one.y, other.y);
    return (struct rect){x, y, MAX(one.x + one.width, other.x + other.width) - x,
                         MAX(one.y + one.height, other.y + other.height) - y};
}

/* A codec gives one region, once. So all views are planned first, and drawn from a copy of what they need.
 * Each has a random stream of its own, and does not change with the others' steps. */
static enum status make_views(struct sample *sample, struct picture *picture, const struct trace *earlier)
{
    const struct pipeline *pipeline = sample->pipeline;
    struct scratch *scratch = &sample->workspace->scratch;
    struct view {
        struct plan plan;
        struct random random;
    } *views = scratch_alloc(scratch, (size_t)pipeline->route_count * sizeof *views);
    if (!views)
        return STATUS_NO_MEMORY;
    const uint64_t key = sample->random.state;
    struct rect needed = {0};
    for (int index = 0; index < pipeline->route_count; index++) {
        sample->random.state = index ? random_key(key, (uint64_t)index) : key;
        TRY(plan_output(sample, index, first_of(&pipeline->routes[index]), picture, earlier,
                        &views[index].plan));
        views[index].random = sample->random;
        const struct rect region = plan_source_region(&views[index].plan);
        needed = index ? around(needed, region) : region;
    }

    struct prepared_picture prepared;
    struct planar_picture decoded;
    TRY(planar_picture_copy(&decoded, output_prepare(first_of(pipeline->routes), picture, &prepared, scratch),
                            needed, scratch));
    count_drawing_time(sample, picture);
    for (int index = 0; index < pipeline->route_count; index++) {
        const struct scratch_mark mark = scratch_mark(scratch);
        sample->random = views[index].random;
        plan_move_source(&views[index].plan, needed);
        TRY(follow_route(sample, index, &decoded.picture, &views[index].plan, &sample->targets[index]));
        sample->python->end_sample(sample->python); /* its picture counted against what is rewound here */
        scratch_rewind(scratch, mark);
    }
    sample->trace = views->plan.trace;
    return STATUS_OK;
}

static enum status make_outputs(struct sample *sample, struct picture *picture, const struct trace *earlier)
{
    return sample->pipeline->route_count == 1 ? make_one(sample, 0, picture, earlier, sample->targets)
                                              : make_views(sample, picture, earlier);
}

static enum status make_shared_and_outputs(struct sample *sample, struct picture *picture)
{
    const struct pipeline *pipeline = sample->pipeline;
    if (!pipeline->has_shared && pipeline->route_count > 1 && sample->annotation.kind == ANNOTATION_MAP) {
        struct plan upright;
        plan_begin(&upright, picture->width, picture->height, picture->orientation);
        TRY(draw_map(sample, SHARED_ROUTE, &upright));
    }
    if (!pipeline->has_shared)
        return make_outputs(sample, picture, NULL);

    struct target shared = {0};
    enum status status = make_one(sample, SHARED_ROUTE, picture, NULL, &shared);
    if (status == STATUS_OK) {
        const struct trace of_shared = sample->trace;
        struct planar_picture start;
        planar_picture_init(&start, shared.pixels, shared.size.width, shared.size.height,
                            pipeline->shared.output.format.channels);
        /* Callables take no draws from this stream, so the next ones could otherwise get the same key. */
        sample->random.state = random_key(sample->random.state, (uint64_t)SHARED_ROUTE);
        status = make_outputs(sample, &start.picture, &of_shared);
    }
    free(shared.pixels);
    return status;
}

static enum status begin_annotation(struct sample *sample, const struct picture *picture)
{
    struct annotation *annotation = &sample->annotation;
    *annotation = sample->stored;
    if (annotation->kind == ANNOTATION_MAP) {
        annotation->map->orientation = picture->orientation;
        return check_map_size(sample, picture);
    }
    const size_t bytes = (size_t)annotation->boxes.count * annotation->boxes.object_values * sizeof(float);
    if (bytes && !(annotation->boxes.values = scratch_alloc(&sample->workspace->scratch, bytes)))
        return STATUS_NO_MEMORY;
    if (bytes)
        memcpy(annotation->boxes.values, sample->stored.boxes.values, bytes);
    return STATUS_OK;
}

enum status sample_make_from(struct sample *sample, struct picture *picture)
{
    if (!sample->pipeline->decoding.applies_exif)
        picture->orientation = 1;
    TRY(begin_annotation(sample, picture));
    TRY(make_shared_and_outputs(sample, picture));
    if (sample->annotation.kind == ANNOTATION_BOXES)
        boxes_catch_up(&sample->annotation.boxes, &sample->trace);
    return STATUS_OK;
}

/* Checks the record against its entry, whatever its codec, and gives the hints if they are to be trusted. */
static struct bytes checked_hints(struct sample *sample)
{
    const struct record *record = &sample->record;
    struct bytes entry = record->rix_entry, hints;
    if (!record->rix)
        return (struct bytes){0};
    sample->rix_mismatch =
        (!entry.size && !rix_read_entry(record->rix, record->rix_row, &sample->workspace->scratch, &entry)) ||
        !rix_find_hints(entry, record->payload, record->payload_size, &hints);
    return sample->rix_mismatch ? (struct bytes){0} : hints;
}

static enum status make_natively(struct sample *sample)
{
    const struct image_record *image = &sample->record.image;
    struct counters *counters = sample->counters;
    const struct bytes hints = checked_hints(sample);
    struct opened opened;
    enum status status =
        codec_open(sample->workspace, image->body, image->body_size, &sample->pipeline->decoding, &opened);
    if (status == STATUS_DECLINED)
        return status;
    TRY(fail_with(&sample->failure, status, opened.picture->width, opened.picture->height));
    if (hints.size > EMPTY_HINTS_BYTES)
        counters->rix_hits += opened.codec->use_hints(sample->workspace, hints);
    sample_lap(sample, &counters->read_nanoseconds);
    return sample_make_from(sample, opened.picture);
}

enum status sample_make(struct sample *sample)
{
    if (!sample->record.image.body_size)
        return STATUS_EMPTY_IMAGE;
    const struct pixel_shape shape = sample->record.pixels;
    if (shape.planes) {
        struct packed_picture pixels;
        packed_picture_init(&pixels, sample->record.image.body, shape.width, shape.height, shape.planes, 1,
                            &sample->workspace->scratch);
        return sample_make_from(sample, &pixels.picture);
    }
    const struct random random = sample->random;
    enum status status = make_natively(sample);
    if (status != STATUS_DECLINED)
        return status;
    sample->random = random; /* a codec may decline as late as its last row */
    struct picture *picture;
    status = sample->python->decode(sample, &picture);
    sample->counters->pillow_fallbacks += status == STATUS_OK;
    sample_lap(sample, &sample->counters->decode_nanoseconds);
    return status == STATUS_OK ? sample_make_from(sample, picture) : status;
}
