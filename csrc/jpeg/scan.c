#include "jpeg/scan.h"

#include "kernels.h"

enum status jpeg_unstuff_scan(const struct jpeg_header *header, uint8_t **out, struct scratch *scratch,
                              struct jpeg_scan *scan)
{
    const uint8_t *at = header->scan_data, *end = header->end;
    int expected = CEIL_DIV(header->scan.mcus_across * header->scan.mcus_down, header->scan.restart_interval);
    /* A marker takes two bytes, so a header's claim alone cannot make this large. */
    size_t possible = MIN((size_t)expected, (size_t)(end - at) / 2 + 1);
    uint32_t *starts = scratch_alloc(scratch, (possible + 1) * sizeof *starts);
    if (!starts)
        return STATUS_NO_MEMORY;

    *scan = (struct jpeg_scan){.data = *out, .interval_starts = starts};
    for (;;) {
        starts[scan->interval_count++] = 8 * (uint32_t)(*out - scan->data);
        at = kernels.unstuff(out, at, end);
        while (at < end && *at == 0xFF)
            at++;
        if (at == end || (*at & ~7) != MARKER_RST0)
            break;
        if (scan->interval_count == expected || *at++ != MARKER_RST0 + (scan->interval_count - 1) % 8)
            return STATUS_DECLINED;
    }
    scan->next_marker = at == end ? NULL : at - 1;
    starts[scan->interval_count] = 8 * (uint32_t)(*out - scan->data);
    memset(*out, 0xFF, SCAN_PADDING_BYTES);
    *out += SCAN_PADDING_BYTES;
    if (scan->interval_count < expected)
        return scan->next_marker ? STATUS_DECLINED : STATUS_JPEG_CUT_SHORT;
    return STATUS_OK;
}
