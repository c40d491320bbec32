/* The table of native codecs. A codec turns an image's bytes into a picture, and is chosen by their content.
 * What none of them takes, or one gives up on, goes to Python. */
#ifndef RECIO_BATCH_CODECS_H
#define RECIO_BATCH_CODECS_H

#include "batch/workspace.h"

/* Hints are the part of a .rix entry behind its checksum (docs/formats.md). */
struct codec {
    const char *signature; /* how its files begin */
    size_t signature_size;
    /* Reads the header. Both this and the picture may answer STATUS_DECLINED. It sets `picture` in any case.
     */
    enum status (*open)(struct workspace *workspace, const uint8_t *data, size_t size,
                        const struct decoding *decoding, struct picture **picture);
    /* Checks all of the open image, and makes its hints in scratch memory: about `budget` bytes, if it can
     * choose. */
    enum status (*make_hints)(struct workspace *workspace, int64_t budget, struct bytes *hints);
    /* False if they cannot be the open image's. They must outlive the picture. */
    bool (*use_hints)(struct workspace *workspace, struct bytes hints);
    /* What the open image is, for people. Mirrored in recio/_tools/survey.py. */
    const char *(*kind)(const struct workspace *workspace);
};

/* Those of an image that no codec could check. */
enum { EMPTY_HINTS_BYTES = 4 };

struct opened {
    const struct codec *codec;
    struct picture *picture;
};

/* With the first codec that does not decline. */
enum status codec_open(struct workspace *workspace, const uint8_t *data, size_t size,
                       const struct decoding *decoding, struct opened *opened);

#endif
