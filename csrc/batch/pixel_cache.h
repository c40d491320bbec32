/* Records as they are after the lead: a transform's first steps, which draw nothing. Entries are only ever
 * added, until the memory is full, since an epoch visits every record and evicting would never hit. So a
 * worker needs no lock: it claims a position, takes room from the end, and publishes the place. */
#ifndef RECIO_BATCH_PIXEL_CACHE_H
#define RECIO_BATCH_PIXEL_CACHE_H

#include <stdatomic.h>

#include "batch/labels.h"

/* The start of the cache's memory, which begins as zeros. Mirrored in recio/_engine/pixel_cache.py. */
struct cache_index {
    _Atomic int64_t entry_bytes, entry_count;
    _Atomic int64_t places[]; /* of each position's entry; 0 if it is untried, and negative if it has none */
};

struct pixel_cache {
    struct cache_index *index;
    int64_t positions, bytes; /* the first is 0 without a cache */
    struct pipeline *lead;    /* from malloc */
};

struct cached;

bool pixel_cache_init(struct pixel_cache *cache, const struct pipeline *pipeline);

const struct cached *pixel_cache_find(const struct pixel_cache *cache, int64_t position);
/* Tries to add a record that has been read. An image's fault is left for the ordinary way to find, unless
 * Python has explained it. */
enum status pixel_cache_add(const struct pixel_cache *cache, int64_t position,
                            const struct label_format *labels, struct sample *sample,
                            const struct cached **added);
/* Fills the sample's record, targets and annotation. STATUS_DECLINED if it needs the original after all. */
enum status pixel_cache_make(const struct cached *cached, const struct label_format *labels,
                             struct sample *sample);

#endif
