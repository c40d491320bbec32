/* Decodes one window of a JPEG with libjpeg-turbo, for turbo_crop.py.
 *
 * Pillow's wheel has the library but not its headers, so the part of the libjpeg 6b ABI that is needed is declared
 * here, for 64-bit systems. The library itself refuses another ABI version or structure size. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>

enum { ABI_VERSION = 62, STATE_BYTES = 632, COLOR_SPACE_RGB = 2, ROWS_AT_ONCE = 16 };

typedef struct Decoder Decoder;

typedef struct {
    void (*fail)(Decoder *);
    void (*warn)(Decoder *, int level);
    char unused[256]; /* more than the rest of jpeg_error_mgr */
} Errors;

struct Decoder {
    union { /* jpeg_decompress_struct */
        struct {
            Errors *errors;
            char unused_1[40];
            unsigned width, height;
            char unused_2[8];
            int output_color_space;
            unsigned scale_numerator, scale_denominator;
        };
        char state[STATE_BYTES];
    };
    Errors handlers;
    jmp_buf escape;
};

Errors *jpeg_std_error(Errors *);
void jpeg_CreateDecompress(Decoder *, int version, size_t size);
void jpeg_mem_src(Decoder *, const uint8_t *, unsigned long size);
int jpeg_read_header(Decoder *, int require_image);
int jpeg_start_decompress(Decoder *);
void jpeg_crop_scanline(Decoder *, unsigned *x, unsigned *width);
unsigned jpeg_skip_scanlines(Decoder *, unsigned count);
unsigned jpeg_read_scanlines(Decoder *, uint8_t **rows, unsigned count);
void jpeg_abort_decompress(Decoder *);
void jpeg_destroy_decompress(Decoder *);

static void escape(Decoder *decoder) { longjmp(decoder->escape, 1); }

static void ignore(Decoder *decoder, int level) { (void)decoder, (void)level; }

/* The file that the dynamic linker took the library's functions from. */
const char *library_path(void)
{
    Dl_info info;
    return dladdr((void *)jpeg_crop_scanline, &info) ? info.dli_fname : NULL;
}

/* NULL if memory is short or the library has another ABI. */
Decoder *decoder_new(void)
{
    Decoder *volatile decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return NULL;
    decoder->errors = jpeg_std_error(&decoder->handlers);
    decoder->handlers.fail = escape;
    decoder->handlers.warn = ignore;
    if (setjmp(decoder->escape)) {
        free(decoder);
        return NULL;
    }
    jpeg_CreateDecompress(decoder, ABI_VERSION, STATE_BYTES);
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    jpeg_destroy_decompress(decoder);
    free(decoder);
}

/* Reads the header. Returns the width times 65,536 plus the height, or 0 on failure. */
unsigned decoder_open(Decoder *decoder, const uint8_t *data, size_t size)
{
    if (setjmp(decoder->escape))
        return 0;
    jpeg_abort_decompress(decoder); /* the last image's rows below its window are never read */
    jpeg_mem_src(decoder, data, size);
    jpeg_read_header(decoder, 1);
    return decoder->width << 16 | decoder->height;
}

/* Decodes a window of the open image, reduced `shrink` times, into rows of `out` that are `stride` bytes apart.
 * The library widens the window leftwards to a block's edge, so a row must have room for x + width pixels.
 * Returns the column of `out` at which the window starts, or -1 on failure. */
int decoder_read(Decoder *decoder, unsigned shrink, unsigned x, unsigned y, unsigned width, unsigned height,
                 uint8_t *out, size_t stride)
{
    if (setjmp(decoder->escape))
        return -1;
    decoder->output_color_space = COLOR_SPACE_RGB;
    decoder->scale_numerator = 1;
    decoder->scale_denominator = shrink;
    jpeg_start_decompress(decoder);
    unsigned left = x, widened = width;
    jpeg_crop_scanline(decoder, &left, &widened);
    if (y)
        jpeg_skip_scanlines(decoder, y);
    for (unsigned done = 0; done < height;) {
        uint8_t *rows[ROWS_AT_ONCE];
        unsigned count = height - done < ROWS_AT_ONCE ? height - done : ROWS_AT_ONCE;
        for (unsigned row = 0; row < count; row++)
            rows[row] = out + (done + row) * stride;
        if (!(count = jpeg_read_scanlines(decoder, rows, count)))
            return -1;
        done += count;
    }
    return (int)(x - left);
}
