/* Where finished rows go: flipped, reordered, converted and laid out in one visit. */
#ifndef RECIO_IMAGE_CANVAS_H
#define RECIO_IMAGE_CANVAS_H

#include "base/scratch.h"
#include "base/status.h"
#include "kernels.h"

/* Mirrored in recio/_transforms/pipeline.py. */
enum element_type { UINT8, FLOAT32, FLOAT16, BFLOAT16, ELEMENT_TYPES };

struct pixel_format {
    int channels; /* 1 or 3 */
    int reversed; /* BGR */
    int interleaved;
    int element_type;
    struct affine planar[MAX_PLANES], packed;
};

struct canvas {
    const struct pixel_format *format;
    uint8_t *pixels;
    int width, height;
    bool flip_x, flip_y;
    uint8_t *temporary; /* two rows of pixels */
};

/* `scale` and `bias` are by output channel. */
void pixel_format_set_affine(struct pixel_format *format, const float scale[], const float bias[]);
size_t pixel_format_bytes(const struct pixel_format *format, int width, int height);

enum status canvas_prepare(struct canvas *canvas, struct scratch *scratch);
/* One plane is repeated into every channel. */
void canvas_write(const struct canvas *canvas, int y, const uint8_t *const rows[], int planes);

#endif
