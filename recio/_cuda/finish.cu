// From a uint8 batch to the user's: normalises, erases and converts, one element a thread. The workers have
// already laid the batch out, so reads and writes are both contiguous. It gives the same bytes as the CPU
// path. It includes no header, and is compiled without fused multiply-add.

enum { FLOAT32 = 1, FLOAT16, BFLOAT16 };
enum { MAX_ERASURES = 4 };

// Mirrored by SETTINGS in kernel.py.
struct Settings {
    int width, height, channels, interleaved, element_type, erasure_count;
    float scale[3], bias[3];
};

struct Erasure {
    int x, y, width, height;
    unsigned long long noise_key;
    float values[3]; // NaN: noise
};

// To nearest, ties to even.
__device__ unsigned shift_rounding(unsigned value, int shift)
{
    return (value + (1u << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

__device__ unsigned float16_from_bits(unsigned bits)
{
    unsigned sign = (bits >> 16) & 0x8000, magnitude = bits & 0x7FFFFFFF;
    int exponent = (int)(magnitude >> 23) - 112;
    if (exponent > 0)
        return sign | min(shift_rounding(magnitude - (112 << 23), 13), 0x7C00u);
    return sign | shift_rounding((magnitude & 0x7FFFFF) | 0x800000, min(14 - exponent, 31));
}

// As in csrc/image/erasing.c.
__device__ float noise(unsigned long long key, unsigned index)
{
    unsigned long long bits = key + index * 0x9E3779B97F4A7C15ull;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
    bits ^= bits >> 31;
    bits = (bits & 0x00FF00FF00FF00FFull) + ((bits >> 8) & 0x00FF00FF00FF00FFull);
    return (float)((int)((bits * 0x0001000100010001ull) >> 48) - 1020) * 0.0047842f;
}

// The grid's x covers one image, and its y strides over the rows of the batch.
extern "C" __global__ void recio_finish(void *out, const unsigned char *in, const Erasure *erasures, int rows,
                                        const Settings settings)
{
    const unsigned plane = settings.width * settings.height, size = plane * settings.channels;
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= size)
        return;
    const unsigned channel = settings.interleaved ? index % settings.channels : index / plane;
    const unsigned pixel = settings.interleaved ? index / settings.channels : index % plane;
    const int x = pixel % settings.width, y = pixel / settings.width;

    for (int row = blockIdx.y; row < rows; row += gridDim.y) {
        const unsigned long long at = (unsigned long long)row * size + index;
        float value = (in[at] + settings.bias[channel]) * settings.scale[channel];
        for (int number = 0; number < settings.erasure_count; number++) {
            const Erasure &area = erasures[row * MAX_ERASURES + number];
            const float erased = area.values[channel];
            if (x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height)
                value = erased == erased ? erased : noise(area.noise_key, channel * plane + pixel);
        }
        const unsigned bits = __float_as_uint(value);
        if (settings.element_type == FLOAT32)
            ((float *)out)[at] = value;
        else
            ((unsigned short *)out)[at] =
                settings.element_type == FLOAT16 ? float16_from_bits(bits) : shift_rounding(bits, 16);
    }
}

// Segmentation maps cross the bus as int32. The grid is as above.
extern "C" __global__ void recio_widen(long long *out, const int *in, unsigned size, int rows)
{
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    for (int row = blockIdx.y; row < rows && index < size; row += gridDim.y)
        out[(unsigned long long)row * size + index] = in[(unsigned long long)row * size + index];
}
