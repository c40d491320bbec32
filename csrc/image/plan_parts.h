/* What the files of the planner share. plan.c keeps the passes, plan_steps.c goes through a list, and each
 * other file plans one family of steps. Calls go one way: plan_steps.c, the families, plan.c, plan_boxes.c.
 */
#ifndef RECIO_IMAGE_PLAN_PARTS_H
#define RECIO_IMAGE_PLAN_PARTS_H

#include "image/draws.h"
#include "image/plan.h"

enum { CROP_ATTEMPTS = 10 };

/* plan.c */
enum status plan_crop(struct plan *plan, struct rect window);
enum status plan_resize(struct plan *plan, int64_t width, int64_t height, struct resampling resampling);
enum status plan_pad(struct plan *plan, struct padding padding);
void plan_flip(struct plan *plan, bool is_vertical);
void plan_effect(struct plan *plan, struct effect effect);

/* plan_geometry.c */
enum status plan_geometry(struct plan *plan, const struct step *step, struct random *random);
enum status plan_random_crop(struct plan *plan, int width, int height, struct random *random);
enum status plan_resize_to(struct plan *plan, const struct resize *resize);
struct rect area_to_erase(const struct plan *plan, const struct random_shape *shape, struct random *random);

/* plan_warps.c */
enum status plan_warp(struct plan *plan, const struct step *step, struct random *random);

/* plan_boxes.c. The first is called while the plan still has the size from before the warp. */
void plan_warp_boxes(struct plan *plan, const struct warp *warp);
/* The whole image, if none suits. Boxes whose centres lie outside it are dropped. */
struct rect choose_iou_crop(struct plan *plan, const struct iou_crop *step, struct random *random);
void plan_drop_small_boxes(struct plan *plan, struct least_box least);
void plan_drop_hidden_boxes(struct plan *plan);

/* plan_opencv.c */
enum status plan_opencv_warp(struct plan *plan, const struct step *step, struct random *random);
void plan_opencv_effect(struct plan *plan, const struct step *step, struct random *random);

/* plan_mxnet.c */
enum status plan_mxnet_crop(struct plan *plan, const struct step *step, struct random *random);
void plan_lighting(struct plan *plan, double deviation, struct random *random);

#endif
