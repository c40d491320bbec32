/* Pictures that show another picture differently. */
#ifndef RECIO_IMAGE_VIEWS_H
#define RECIO_IMAGE_VIEWS_H

#include "image/picture.h"
#include "image/plan.h"

struct gray_view {
    struct picture picture, *source;
    struct scratch *scratch;
    uint8_t *row;
    int row_width;
};

/* The source as its EXIF orientation says it should be seen. */
struct upright_view {
    struct picture picture, *source;
    struct scratch *scratch;
    struct planar_picture turned; /* the selected region alone */
};

struct padded_view {
    struct picture picture;
    const struct planar_picture *source;
    struct padding padding;
    struct scratch *scratch;
    struct rect region;
    uint8_t *row;
};

struct picture *view_as_gray(struct gray_view *view, struct picture *source, struct scratch *scratch);
struct picture *view_upright(struct upright_view *view, struct picture *source, struct scratch *scratch);
/* With `planes` above the source's, its gray is repeated, so that the fill can have a colour. */
struct picture *view_padded(struct padded_view *view, const struct planar_picture *source,
                            struct padding padding, int planes, struct scratch *scratch);

/* The source pixel that padding shows at `at`, or -1 for the fill. */
int padding_source(int at, int size, int mode);

#endif
