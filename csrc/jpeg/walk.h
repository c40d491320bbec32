/* Finding seek points: the places from which a row of MCUs can be decoded without what came before. */
#ifndef RECIO_JPEG_WALK_H
#define RECIO_JPEG_WALK_H

#include "jpeg/scan.h"
#include "jpeg/walk_tables.h"

/* As a .rix stores it. */
struct __attribute__((packed)) seek_point {
    uint32_t position;
    int16_t dc[MAX_PLANES];
};

/* In rows `first_row` to `end_row`, a point every `step` MCUs from `first_column` on. */
struct seek_grid {
    int first_row, end_row, first_column, step;
};

static inline int seek_grid_columns(const struct seek_grid *grid, const struct jpeg_header *header)
{
    return CEIL_DIV(header->mcus_across - grid->first_column, grid->step);
}

/* Checks the scan up to MCU `end_mcu`, which must lie past the grid's last point, and fills `points` row by
 * row. Declines a damaged scan. */
enum status jpeg_walk(const struct jpeg_header *header, const struct jpeg_scan *scan,
                      const struct walk_tables *tables, const struct seek_grid *grid, int end_mcu,
                      struct scratch *scratch, struct seek_point *points);

#endif
