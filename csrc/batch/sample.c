#include "batch/sample.h"

#include "batch/rix.h"
#include "image/pair.h"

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
    struct output rest;
    if (sample->is_past_lead && output == pipeline_first_output(sample->pipeline)) {
        rest = *output;
        rest.first_step = sample->pipeline->lead_steps;
        output = &rest;
    }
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

enum status target_take(struct target *target, struct size size, struct failure *failure)
{
    fail_with(failure, STATUS_OK, size.width, size.height);
    if (target->may_be_smaller && (size.width > target->size.width || size.height > target->size.height))
        return STATUS_ABOVE_BOUND;
    if (!target->may_be_smaller && (size.width != target->size.width || size.height != target->size.height))
        return STATUS_WRONG_SIZE;
    target->size = size;
    if (target->placement)
        target->placement->size = size;
    return STATUS_OK;
}

static void note_geometry(const struct trace *trace, struct placement *placement)
{
    if (!placement)
        return;
    placement->original = trace->original;
    for (int at = 0; at < 6; at++)
        placement->matrix[at / 3][at % 3] = (float)trace->matrix[at / 3][at % 3];
}

static int most_reduction(const struct sample *sample, const struct picture *picture, const struct plan *plan)
{
    return sample->pipeline->decoding.drafts && picture->reduce ? plan_most_reduction(plan) : 1;
}

static enum status reduce(struct sample *sample, struct picture *picture, int scale)
{
    TRY(picture->reduce(picture, scale));
    sample->counters->draft_hits++;
    return STATUS_OK;
}

static enum status draw(struct sample *sample, const struct output *output, struct picture *picture,
                        struct plan *plan, struct target *target)
{
    struct scratch *scratch = &sample->workspace->scratch;
    if (!target->pixels) {
        target->size = (struct size){plan->width, plan->height};
        const size_t bytes = pixel_format_bytes(&output->format, plan->width, plan->height);
        if (target->bytes && bytes > target->bytes)
            return STATUS_ABOVE_BOUND;
        target->bytes = bytes;
        scratch_reserve(scratch, target->bytes);
        if (!(target->pixels = malloc(target->bytes + ROW_SLACK)))
            return STATUS_NO_MEMORY;
    }
    TRY(target_take(target, (struct size){plan->width, plan->height}, &sample->failure));
    note_geometry(&plan->trace, target->placement);
    if (target->erasures)
        memcpy(target->erasures, plan->trace.erasures, sizeof plan->trace.erasures);
    sample->may_be_reduced = picture->reduce && plan->pass_count == 1 && !plan->passes->resizes;
    const struct axis x = plan->passes->x, y = plan->passes->y; /* which labels still need */
    const int scale = most_reduction(sample, picture, plan);
    if (scale > 1) {
        TRY(reduce(sample, picture, scale));
        plan_reduce_source(plan, scale);
    }
    enum status status = output_draw(output, picture, plan, scratch, target->pixels);
    plan->passes->x = x;
    plan->passes->y = y;
    count_drawing_time(sample, picture);
    return status;
}

static enum status check_map_size(struct sample *sample, const struct picture *picture)
{
    const struct picture *map = sample->annotation.picture;
    const bool fits = map->width == picture->width && map->height == picture->height;
    return fail_with(&sample->failure, fits ? STATUS_OK : STATUS_MAP_SIZE, picture->width, picture->height);
}

static enum status draw_map(struct sample *sample, struct plan *plan)
{
    struct annotation *annotation = &sample->annotation;
    enum status status = id_map_draw(annotation->picture, plan, annotation->fill, &sample->workspace->scratch,
                                     &annotation->drawn);
    count_drawing_time(sample, annotation->picture);
    return status == STATUS_OK || status == STATUS_NO_MEMORY ? status : STATUS_BAD_MAP;
}

static enum status draw_pair_from(struct sample *sample, struct picture *pair, const struct plan *plan)
{
    const int planes = sample->pipeline->paired.format.channels;
    enum status status = pair_draw(pair, plan, planes ? planes : pair->planes, &sample->workspace->scratch,
                                   &sample->annotation.drawn, &sample->annotation.is_resampled);
    count_drawing_time(sample, pair);
    return status;
}

/* The image has been drawn, so the second picture can have its decoder. It is stored the same way up. */
static enum status decode_pair(struct sample *sample, const struct plan *plan)
{
    struct image_record *image = &sample->record.image;
    image->body = sample->record.footer.pair;
    image->body_size = sample->record.footer.pair_size;
    struct opened opened;
    enum status status =
        codec_open(sample->workspace, image->body, image->body_size, &sample->pipeline->decoding, &opened);
    if (status == STATUS_OK) {
        opened.picture->orientation = sample->annotation.orientation;
        status = draw_pair_from(sample, opened.picture, plan);
    }
    if (status != STATUS_DECLINED)
        return status;
    TRY(sample->python->decode(sample, &opened.picture));
    sample_lap(sample, &sample->counters->decode_nanoseconds);
    opened.picture->orientation = sample->annotation.orientation;
    return draw_pair_from(sample, opened.picture, plan);
}

static enum status draw_pair(struct sample *sample, const struct plan *plan)
{
    struct picture *pair = sample->annotation.picture;
    const enum status status = pair ? draw_pair_from(sample, pair, plan) : decode_pair(sample, plan);
    const bool is_its_own_fault = status != STATUS_OK && status != STATUS_NO_MEMORY &&
                                  status != STATUS_PAIR_SIZE && status != STATUS_TOO_MANY_PIXELS;
    return fail_with(&sample->failure, is_its_own_fault ? STATUS_BAD_PAIR : status, plan->source.width,
                     plan->source.height);
}

/* It uses the plan up, so the image comes first. */
static enum status draw_label(struct sample *sample, int route, struct plan *plan)
{
    const int kind = annotation_on(sample, route);
    if (kind != ANNOTATION_MAP && kind != ANNOTATION_PAIR)
        return STATUS_OK;
    TRY(kind == ANNOTATION_MAP ? draw_map(sample, plan) : draw_pair(sample, plan));
    sample->annotation.picture = &sample->annotation.drawn.picture;
    return STATUS_OK;
}

enum status sample_store_pair(struct sample *sample, struct target *target)
{
    struct picture *pair = &sample->annotation.drawn.picture;
    struct plan plan;
    plan_begin(&plan, pair->width, pair->height, 1);
    const enum status status = draw(sample, &sample->pipeline->paired, pair, &plan, target);
    return status == STATUS_WRONG_SIZE || status == STATUS_ABOVE_BOUND ? STATUS_PAIR_SCALE : status;
}

/* `plan` is that of the route's first part, and ends as that of its last. */
static enum status follow_route(struct sample *sample, int index, struct picture *picture, struct plan *plan,
                                struct target *target)
{
    const struct route *route = route_at(sample, index);
    if (route->python_stage == NO_PYTHON_STAGE) {
        TRY(draw(sample, &route->output, picture, plan, target));
        return draw_label(sample, index, plan);
    }

    struct target head = {0};
    enum status status = draw(sample, &route->head, picture, plan, &head);
    if (status != STATUS_OK || (status = draw_label(sample, index, plan)) != STATUS_OK) {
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
    const bool fills_all = route->python_stage == PYTHON_FINISHES && sample->pipeline->route_count == 1;
    for (int output = 0; output < (fills_all ? sample->pipeline->output_count : 1); output++)
        note_geometry(&plan->trace, target[output].placement);
    if (status != STATUS_OK || route->python_stage != PYTHON_TRANSFORMS)
        return status;
    const struct trace of_head = plan->trace;
    if (annotation_on(sample, index) == ANNOTATION_MAP)
        TRY(check_map_size(sample, picture));
    TRY(plan_output(sample, index, &route->output, picture, &of_head, plan));
    TRY(draw(sample, &route->output, picture, plan, target));
    return draw_label(sample, index, plan);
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
    int scale = 8;
    for (int index = 0; index < pipeline->route_count; index++) {
        sample->random.state = index ? random_key(key, (uint64_t)index) : key;
        TRY(plan_output(sample, index, first_of(&pipeline->routes[index]), picture, earlier,
                        &views[index].plan));
        views[index].random = sample->random;
        scale = MIN(scale, most_reduction(sample, picture, &views[index].plan));
    }
    TRY(scale > 1 ? reduce(sample, picture, scale) : STATUS_OK);
    struct rect needed = {0};
    for (int index = 0; index < pipeline->route_count; index++) {
        if (scale > 1)
            plan_reduce_source(&views[index].plan, scale);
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

static enum status make_shared_and_outputs(struct sample *sample, struct picture *picture,
                                           const struct trace *earlier)
{
    const struct pipeline *pipeline = sample->pipeline;
    if (!pipeline->has_shared && pipeline->route_count > 1 && sample->annotation.kind >= ANNOTATION_MAP) {
        struct plan upright;
        plan_begin(&upright, picture->width, picture->height, picture->orientation);
        TRY(make_outputs(sample, picture, earlier));
        return draw_label(sample, SHARED_ROUTE, &upright);
    }
    if (!pipeline->has_shared)
        return make_outputs(sample, picture, earlier);

    struct target shared = {0};
    enum status status = make_one(sample, SHARED_ROUTE, picture, earlier, &shared);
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
    annotation->orientation = picture->orientation;
    if (annotation->picture)
        annotation->picture->orientation = picture->orientation;
    if (annotation->kind == ANNOTATION_MAP)
        return check_map_size(sample, picture);
    const size_t bytes = (size_t)annotation->boxes.count * annotation->boxes.object_values * sizeof(float);
    if (bytes && !(annotation->boxes.values = scratch_alloc(&sample->workspace->scratch, bytes)))
        return STATUS_NO_MEMORY;
    if (bytes)
        memcpy(annotation->boxes.values, sample->stored.boxes.values, bytes);
    return STATUS_OK;
}

static enum status make_all(struct sample *sample, struct picture *picture, const struct trace *earlier)
{
    TRY(make_shared_and_outputs(sample, picture, earlier));
    if (sample->annotation.kind == ANNOTATION_BOXES)
        boxes_catch_up(&sample->annotation.boxes, &sample->trace);
    return STATUS_OK;
}

enum status sample_make_from(struct sample *sample, struct picture *picture)
{
    if (!sample->pipeline->decoding.applies_exif)
        picture->orientation = 1;
    TRY(begin_annotation(sample, picture));
    return make_all(sample, picture, NULL);
}

/* The lead is planned again, which costs little, and leaves the boxes and the draws as they would be. */
static __attribute__((noinline)) enum status retrace_lead(struct sample *sample, struct size stored,
                                                          int orientation)
{
    struct output lead = *pipeline_first_output(sample->pipeline);
    lead.step_count = sample->pipeline->lead_steps;
    struct plan plan;
    TRY(plan_output(sample, SHARED_ROUTE, &lead,
                    &(struct picture){stored.width, stored.height, 0, orientation}, NULL, &plan));
    sample->trace = plan.trace;
    return STATUS_OK;
}

enum status sample_make_after_lead(struct sample *sample, struct picture *picture, struct size stored,
                                   int orientation)
{
    TRY(begin_annotation(sample, picture));
    TRY(retrace_lead(sample, stored, orientation));
    sample->is_past_lead = true;
    const struct trace of_lead = sample->trace;
    return make_all(sample, picture, &of_lead);
}

/* Checks the record against its entry, whatever its codec, and gives the hints if they are to be trusted. */
static struct bytes checked_hints(struct sample *sample)
{
    const struct record *record = &sample->record;
    struct bytes entry = record->fetched.companion, hints;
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
