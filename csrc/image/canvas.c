#include "image/canvas.h"

static const uint8_t ELEMENT_BYTES[ELEMENT_TYPES] = {
    [UINT8] = 1, [FLOAT32] = 4, [FLOAT16] = 2, [BFLOAT16] = 2};

void pixel_format_set_affine(struct pixel_format *format, const float scale[], const float bias[])
{
    for (int at = 0; at < AFFINE_PERIOD; at++) {
        format->packed.scale[at] = scale[at % format->channels];
        format->packed.bias[at] = bias[at % format->channels];
        for (int channel = 0; channel < format->channels; channel++) {
            format->planar[channel].scale[at] = scale[channel];
            format->planar[channel].bias[at] = bias[channel];
        }
    }
}

size_t pixel_format_bytes(const struct pixel_format *format, int width, int height)
{
    return (size_t)width * height * format->channels * ELEMENT_BYTES[format->element_type];
}

enum status canvas_prepare(struct canvas *canvas, struct scratch *scratch)
{
    canvas->temporary = scratch_alloc(scratch, (size_t)canvas->width * 2 * MAX_PLANES);
    return canvas->temporary ? STATUS_OK : STATUS_NO_MEMORY;
}

static convert_kernel *converter(const struct pixel_format *format)
{
    return format->element_type == FLOAT32   ? kernels.to_float32
           : format->element_type == FLOAT16 ? kernels.to_float16
                                             : kernels.to_bfloat16;
}

void canvas_write(const struct canvas *canvas, int y, const uint8_t *const rows[], int planes)
{
    const struct pixel_format *format = canvas->format;
    const int width = canvas->width, channels = format->channels;
    const size_t row_bytes = (size_t)width * ELEMENT_BYTES[format->element_type];
    const bool interleaves = format->interleaved && channels > 1, converts = format->element_type != UINT8;
    if (canvas->flip_y)
        y = canvas->height - 1 - y;

    const uint8_t *ordered[MAX_PLANES];
    for (int channel = 0; channel < channels; channel++) {
        const uint8_t *row = rows[planes == 1 ? 0 : format->reversed ? 2 - channel : channel];
        uint8_t *out = canvas->pixels + ((size_t)channel * canvas->height + y) * row_bytes;
        if (!interleaves && !converts) {
            if (canvas->flip_x)
                kernels.reverse(out, row, width);
            else
                memcpy(out, row, (size_t)width);
            continue;
        }
        if (canvas->flip_x) {
            uint8_t *flipped = canvas->temporary + (size_t)channel * width;
            kernels.reverse(flipped, row, width);
            row = flipped;
        }
        ordered[channel] = row;
        if (!interleaves)
            converter(format)(out, row, width, &format->planar[channel]);
    }
    if (interleaves) {
        uint8_t *out = canvas->pixels + (size_t)y * row_bytes * channels;
        uint8_t *packed = converts ? canvas->temporary + (size_t)MAX_PLANES * width : out;
        kernels.interleave(packed, ordered, width);
        if (converts)
            converter(format)(out, packed, width * channels, &format->packed);
    }
}
