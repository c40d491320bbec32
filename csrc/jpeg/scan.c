#include "jpeg/scan.h"

#include "kernels.h"

enum status jpeg_unstuff_scan(const struct jpeg_header *header, struct scratch *scratch,
                              struct jpeg_scan *scan)
{
    const uint8_t *at = header->scan, *end = header->end;
    size_t size = (size_t)(end - at);
    int expected = CEIL_DIV(header->mcus_across * header->mcus_down, header->restart_interval);
    /* A marker takes two bytes, so a header's claim alone cannot make this large. */
    size_t possible = MIN((size_t)expected, size / 2 + 1);
    uint8_t *data = scratch_alloc(scratch, size + SCAN_PADDING_BYTES), *out = data;
    uint32_t *starts = scratch_alloc(scratch, (possible + 1) * sizeof *starts);
    if (!data || !starts)
        return STATUS_NO_MEMORY;

    *scan = (struct jpeg_scan){.data = data, .interval_starts = starts};
    for (;;) {
        starts[scan->interval_count++] = 8 * (uint32_t)(out - data);
        at = kernels.unstuff(&out, at, end);
        while (at < end && *at == 0xFF)
            at++;
        scan->has_end_marker = at < end && *at == MARKER_EOI;
        if (at == end || scan->has_end_marker)
            break;
        if (scan->interval_count == expected || *at++ != MARKER_RST0 + (scan->interval_count - 1) % 8)
            return STATUS_DECLINED;
    }
    starts[scan->interval_count] = 8 * (uint32_t)(out - data);
    memset(out, 0xFF, SCAN_PADDING_BYTES);
    if (scan->interval_count < expected)
        return scan->has_end_marker ? STATUS_DECLINED : STATUS_JPEG_CUT_SHORT;
    return STATUS_OK;
}
