/* The table of codecs. A codec turns a record's bytes into a picture, and is chosen by their content. */
#ifndef RECIO_BATCH_CODECS_H
#define RECIO_BATCH_CODECS_H

#include "batch/sample.h"

struct codec {
    const char *signature; /* how its files begin */
    size_t signature_size;
    /* Reads the header. Both this and the picture may answer STATUS_DECLINED. */
    enum status (*open)(struct sample *sample, struct picture **picture);
};

/* The first codec for these bytes behind the one that `declined` them, if any did. The last one calls into
 * Python, takes everything and never declines. */
const struct codec *codec_for(const uint8_t *data, size_t size, const struct codec *declined);

#endif
