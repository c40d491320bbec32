/* A PNG as a picture. */
#ifndef RECIO_PNG_DECODER_H
#define RECIO_PNG_DECODER_H

#include "image/decoding.h"
#include "image/picture.h"
#include "png/stream.h"

struct png_decoder {
    struct picture picture;
    struct png_header header;
    struct scratch *scratch;
    /* Its bytes are known to be sound, so nothing below the region is inflated. Otherwise the region's last
     * row checks all of it. */
    bool is_vouched_for;
    bool gives_ids;
    struct decoding decoding;
    bool blends; /* with the background */
    /* Of a 16-bit image: the high bytes that have occurred, and how many more would show that it is not flat.
     */
    bool has_level[256];
    int levels_wanted;

    struct png_stream stream;
    struct rect region;
    int next_row;
    uint8_t *row, *row_above, *planes, *alphas;
    uint32_t colors[256]; /* of a palette or of few grays: red, green and blue from the low byte */
    struct planar_picture deinterlaced; /* the region */
};

/* Reads the chunks and sets up `decoder->picture`. `data` must outlive it. */
enum status png_open(struct png_decoder *decoder, const uint8_t *data, size_t size,
                     const struct decoding *decoding, struct scratch *scratch);

/* The same for a segmentation map, whose picture is as in image/id_map.h. Palette indices and grays are the
 * ids, and any other kind is declined. */
enum status png_open_ids(struct png_decoder *decoder, const uint8_t *data, size_t size,
                         struct scratch *scratch);

/* Whether all of the image decodes. */
enum status png_check(struct png_decoder *decoder);

#endif
