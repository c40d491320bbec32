/* Changes to the pixels of a whole image, with the arithmetic of Pillow or OpenCV. */
#ifndef RECIO_IMAGE_EFFECTS_H
#define RECIO_IMAGE_EFFECTS_H

#include "image/picture.h"
#include "image/plan.h"

/* Without `has_color`, a gray image stays gray even where a fill or a light has a colour. */
enum status effects_apply(struct picture_pair *pair, const struct effect *effects, int count, bool has_color,
                          struct scratch *scratch);

bool effect_brings_color(const struct effect *effect);

/* tones.c. Tone changes map each level to another. The first says how many effects from the start are such,
 * and can be done in one visit. */
int tones_in_a_row(const struct effect *effects, int count);
enum status tones_apply(struct planar_picture *image, const struct effect *effects, int count,
                        struct scratch *scratch);

/* blurs.c */
enum status gaussian_blur(const struct planar_picture *result, const struct planar_picture *source,
                          struct size kernel, double sigma, struct scratch *scratch);
/* It uses the source up. */
enum status box_blur(const struct planar_picture *result, const struct planar_picture *source, float sigma,
                     struct scratch *scratch);
enum status sharpen(struct planar_picture *image, float factor, struct scratch *scratch);

/* noise.c */
void add_noise(const struct planar_picture *image, const struct effect *effect);
void cut_holes(const struct planar_picture *image, const struct effect *effect);

/* warp.c and warp_opencv.c */
enum status warp_apply(const struct planar_picture *result, const struct planar_picture *source,
                       const struct warp *warp, struct scratch *scratch);
enum status warp_as_opencv(const struct planar_picture *result, const struct planar_picture *source,
                           const struct warp *warp, struct scratch *scratch);

#endif
