/* A segmentation map as a picture, so that it goes through the same crops, borders and warps as its image.
 *
 * An id has 24 bits and a sign. The first plane holds its low byte, and the others hold the other two, each
 * XORed with the low one. So ids from 0 to 255 are grays, and a map of only those needs one plane. */
#ifndef RECIO_IMAGE_ID_MAP_H
#define RECIO_IMAGE_ID_MAP_H

#include "image/picture.h"
#include "image/plan.h"

enum { ID_LIMIT = 1 << 23 }; /* ids lie from its negative to just below it */

/* Draws the map through the geometry of a plan, by nearest neighbour, and with `fill` or the step's own where
 * the image has a fill. It uses the plan up. `map` may be the picture of `result`. */
enum status id_map_draw(struct picture *map, struct plan *plan, int32_t fill, struct scratch *scratch,
                        struct planar_picture *result);

enum status id_map_from_ids(struct planar_picture *map, const int32_t *ids, struct size size,
                            struct scratch *scratch);
/* As int32 or int64. */
void id_map_to_ids(const struct planar_picture *map, void *ids, size_t id_bytes);

#endif
