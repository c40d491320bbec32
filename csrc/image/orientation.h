#ifndef RECIO_IMAGE_ORIENTATION_H
#define RECIO_IMAGE_ORIENTATION_H

#include <stdbool.h>

/* How to see an image upright: which of its stored axes run backwards, and whether they then swap. */
struct turn {
    bool back_x, back_y, transposes;
};

static inline struct turn turn_of(int exif)
{
    return (struct turn){exif == 2 || exif == 3 || exif == 7 || exif == 8,
                         exif == 3 || exif == 4 || exif == 6 || exif == 7, exif >= 5};
}

#endif
