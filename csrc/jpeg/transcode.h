/* Rewriting a JPEG's coefficients as one baseline scan, which changes no pixel. */
#ifndef RECIO_JPEG_TRANSCODE_H
#define RECIO_JPEG_TRANSCODE_H

#include "jpeg/multiscan.h"

/* `decoder` has just opened `source`. The result is in its scratch memory, and keeps the metadata. Declines
 * what baseline cannot hold, or would not load faster as. */
enum status jpeg_transcode(struct multiscan_decoder *decoder, const uint8_t *source, struct bytes *result);

#endif
