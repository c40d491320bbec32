/* The footer behind a record's image (docs/formats.md). recio/_recordio/footer.py reads what it holds. */
#ifndef RECIO_RECORD_FOOTER_H
#define RECIO_RECORD_FOOTER_H

#include "base/common.h"

/* All of `size` without an intact footer. A decoder must not see one, or it could take it for the missing end
 * of an image. */
size_t size_before_footer(const uint8_t *body, size_t size);

#endif
