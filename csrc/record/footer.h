/* The footer behind a record's image (docs/formats.md). recio/_recordio/footer.py writes it. */
#ifndef RECIO_RECORD_FOOTER_H
#define RECIO_RECORD_FOOTER_H

#include "base/common.h"
#include "base/status.h"

/* The parts of a record's body. One that is absent has no size. */
struct footer {
    enum status status; /* whether it is intact, or there is none, and of a known version */
    size_t image_size;  /* all of the body, without an intact footer */
    const uint8_t *map, *meta, *pair;
    size_t map_size, meta_size, pair_size;
    bool has_checksum; /* unlike the parts that a table has gathered */
};

/* A decoder must not see a footer, or it could take it for the missing end of an image. */
struct footer footer_find(const uint8_t *body, size_t size);

#endif
