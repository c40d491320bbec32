/* All that one thread needs to decode. */
#ifndef RECIO_BATCH_WORKSPACE_H
#define RECIO_BATCH_WORKSPACE_H

#include <stdlib.h>

#include "jpeg/decoder.h"
#include "jpeg/multiscan.h"
#include "png/decoder.h"

struct workspace {
    struct jpeg_decoder jpeg;
    struct multiscan_decoder multiscan;
    struct png_decoder png, map;
    struct scratch scratch;
};

static inline struct workspace *workspace_new(struct allowance *allowance)
{
    struct workspace *workspace = calloc(1, sizeof *workspace);
    if (workspace && scratch_init(&workspace->scratch, allowance))
        return workspace;
    free(workspace);
    return NULL;
}

static inline void workspace_free(struct workspace *workspace)
{
    scratch_destroy(&workspace->scratch);
    free(workspace);
}

#endif
