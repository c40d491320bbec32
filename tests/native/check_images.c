/* Decodes JPEG and PNG files, and damaged copies of them, through random transforms. Undamaged ones must
 * agree between the scalar and the vector kernels, with and without seek points. Built with sanitizers or for
 * another CPU, this covers what the Python tests cannot.
 *
 *   check_images FILE...
 */
#include "render.h"

enum { CLEAN_ROUNDS = 4, DAMAGED_ROUNDS = 12, LONGEST_SIDE = 150 };

static struct random generator;
static struct workspace *workspace;
static struct kernels scalar, vector;

static bool check_clean(const uint8_t *data, size_t size, const struct entry *entry)
{
    const struct output *output = random_output(&(struct random_output){0}, &generator, LONGEST_SIDE);
    kernels = scalar;
    struct drawing expected = render(workspace, output, data, size, NULL);
    kernels = vector;
    return are_same(expected,
                    render(workspace, output, data, size, between(&generator, 0, 1) ? entry : NULL));
}

static uint8_t *damaged_copy(const uint8_t *data, size_t size)
{
    uint8_t *copy = memcpy(malloc(size), data, size);
    int reach = (int)(between(&generator, 0, 1) ? size : MIN(size, 700)); /* half of the time, the tables */
    for (int count = between(&generator, 0, 4); count; count--)
        copy[between(&generator, 0, reach - 1)] = (uint8_t)between(&generator, 0, 255);
    return copy;
}

/* Any result is allowed, but no crash or hang, even with seek points that lie. */
static void check_damaged(const uint8_t *data, size_t size, const struct entry *entry)
{
    const struct output *output = random_output(&(struct random_output){0}, &generator, LONGEST_SIDE);
    size_t kept = between(&generator, 0, 3) ? size : (size_t)between(&generator, 1, (int)size);
    uint8_t *image = damaged_copy(data, kept);
    struct entry damaged = {damaged_copy(entry->bytes, entry->size), entry->size};
    free(render(workspace, output, image, kept, between(&generator, 0, 1) ? &damaged : NULL).pixels);
    free(image);
    free(damaged.bytes);
}

static bool check_file(const char *path)
{
    static uint8_t data[MAX_FILE_BYTES];
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    struct entry entry = make_entry(workspace, data, size);
    bool passed = true;
    for (int round = 0; round < CLEAN_ROUNDS; round++)
        passed &= check_clean(data, size, &entry);
    for (int round = 0; round < DAMAGED_ROUNDS; round++)
        check_damaged(data, size, &entry);
    free(entry.bytes);
    return passed;
}

int main(int count, char **paths)
{
    kernels_init(&scalar, SCALAR_ONLY);
    kernels_init(&vector, ALL_SIMD);
    kernels = vector;
    if (count < 2 || !(workspace = workspace_new(NULL)))
        return 2;
    int failed = 0;
    for (int index = 1; index < count; index++) {
        if (!check_file(paths[index])) {
            printf("FAILED %s\n", paths[index]);
            failed++;
        }
    }
    workspace_free(workspace);
    printf("%s: %d passed, %d failed\n", vector.name, count - 1 - failed, failed);
    return failed != 0;
}
