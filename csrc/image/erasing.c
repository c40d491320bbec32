#include "image/erasing.h"

#include <math.h>

#include "image/rows.h"

/* Close to a standard normal: the sum of a hash's eight bytes. */
static float noise(uint64_t key, size_t index)
{
    uint64_t bits = random_scramble(key + index * RANDOM_INCREMENT);
    bits = (bits & 0x00FF00FF00FF00FFu) + ((bits >> 8) & 0x00FF00FF00FF00FFu);
    return (float)((int)((bits * 0x0001000100010001u) >> 48) - 1020) * 0.0047842f;
}

void erase_output(const struct canvas *canvas, const struct erasure *erasure)
{
    const struct pixel_format *format = canvas->format;
    const struct rect *area = &erasure->area;
    const size_t width = (size_t)canvas->width, plane = width * canvas->height;
    for (int channel = 0; channel < format->channels; channel++) {
        for (int y = area->y; y < area->y + area->height; y++) {
            for (size_t pixel = y * width + area->x, end = pixel + area->width; pixel < end; pixel++) {
                size_t planar = channel * plane + pixel;
                float value =
                    isnan(erasure->values[0]) ? noise(erasure->noise_key, planar) : erasure->values[channel];
                store_float(canvas->pixels, format->interleaved ? pixel * format->channels + channel : planar,
                            format->element_type, value);
            }
        }
    }
}
