#include "batch/sample.h"

#include "batch/codecs.h"

static enum status draw_output(struct sample *sample, const struct output *output, struct picture *picture,
                               const struct trace *earlier, struct target *target, struct plan *plan)
{
    struct scratch *scratch = &sample->workspace->scratch;
    TRY(output_plan(output, picture, earlier, &sample->random, plan));
    if (!target->pixels) {
        target->size = (struct size){plan->width, plan->height};
        target->bytes = pixel_format_bytes(&output->format, plan->width, plan->height);
        scratch_reserve(scratch, target->bytes);
        if (!(target->pixels = malloc(target->bytes)))
            return STATUS_NO_MEMORY;
    }
    if (plan->width != target->size.width || plan->height != target->size.height)
        return STATUS_WRONG_SIZE;
    if (target->erasures)
        memcpy(target->erasures, plan->trace.erasures, sizeof plan->trace.erasures);
    return output_draw(output, picture, plan, scratch, target->pixels);
}

/* The JPEG decoder works while its rows are drawn, and keeps its own time. */
static void count_drawing_time(struct sample *sample)
{
    int64_t *decoding = &sample->workspace->jpeg.nanoseconds;
    sample->counters->decode_nanoseconds += *decoding;
    sample->counters->resample_nanoseconds -= *decoding;
    *decoding = 0;
    sample_lap(sample, &sample->counters->resample_nanoseconds);
}

static enum status draw_outputs(struct sample *sample, const struct output *outputs, int count,
                                struct picture *picture, const struct trace *earlier, struct target *targets)
{
    struct plan plan;
    plan.width = picture->width;
    plan.height = picture->height;
    enum status status = STATUS_OK;
    struct planar_picture decoded;
    if (count > 1) { /* a codec gives one region, once */
        status = planar_picture_copy(&decoded, picture, &sample->workspace->scratch);
        picture = &decoded.picture;
    }
    for (int index = 0; status == STATUS_OK && index < count; index++) {
        struct scratch_mark mark = scratch_mark(&sample->workspace->scratch);
        status = draw_output(sample, &outputs[index], picture, earlier, &targets[index], &plan);
        if (index == 0)
            sample->trace = plan.trace;
        if (index + 1 < count)
            scratch_rewind(&sample->workspace->scratch, mark);
    }
    count_drawing_time(sample);
    return fail_with(&sample->failure, status, plan.width, plan.height);
}

enum status sample_make_from(struct sample *sample, struct picture *picture)
{
    const struct pipeline *pipeline = sample->pipeline;
    if (!pipeline->applies_exif)
        picture->orientation = 1;
    if (pipeline->python_stage == NO_PYTHON_STAGE)
        return draw_outputs(sample, pipeline->outputs, pipeline->output_count, picture, NULL,
                            sample->targets);

    struct target head = {0};
    enum status status = draw_outputs(sample, &pipeline->head, 1, picture, NULL, &head);
    if (status != STATUS_OK) {
        free(head.pixels);
        return status;
    }
    bool finishes = pipeline->python_stage == PYTHON_FINISHES;
    status =
        finishes ? sample->python->finish(sample, head) : sample->python->transform(sample, head, &picture);
    sample_lap(sample, &sample->counters->callable_nanoseconds);
    if (status != STATUS_OK || finishes)
        return status;
    const struct trace of_head = sample->trace;
    return draw_outputs(sample, pipeline->outputs, pipeline->output_count, picture, &of_head,
                        sample->targets);
}

enum status sample_make(struct sample *sample)
{
    const struct image_record *image = &sample->record.image;
    if (!image->body_size)
        return STATUS_EMPTY_IMAGE;
    const struct random random = sample->random;
    enum status status = STATUS_DECLINED;
    /* A codec may decline as late as its last row, and the next one then starts over. */
    for (const struct codec *codec = NULL; status == STATUS_DECLINED;) {
        codec = codec_for(image->body, image->body_size, codec);
        sample->random = random;
        struct picture *picture;
        if ((status = codec->open(sample, &picture)) == STATUS_OK)
            status = sample_make_from(sample, picture);
    }
    return status;
}
