/* From an object of recio/_transforms/core.py to a `struct step`. Its class says the kind, and each
 * field is checked against the range that the planner relies on. */
#include "python/bindings.h"

enum field_type {
    LENGTH = 1, /* an int from 1 */
    COUNT,      /* an int from 0 */
    FLAG,
    NUMBER,
    RANGE,
    POSITIVE_RANGE,
    COLOR,
    POINT,
    CHANNEL_VALUES,
    OVERLAPS,
    AMOUNT,
    ADJUSTMENT,
    INTERPOLATION,
    WARP_INTERPOLATION,
    PADDING_MODE,
    HOLE_FILLING,
    MATRIX,
    LABEL_RULES,
};

struct field {
    const char *name;
    enum field_type type;
    size_t offset;
};

/* clang-format off */
#define AT(member) offsetof(struct step, member)
#define SIZE(size) {"width", LENGTH, AT(size.width)}, {"height", LENGTH, AT(size.height)}
#define RESAMPLING(of) {"interpolation", INTERPOLATION, AT(of.resampling.interpolation)}, \
                       {"antialias", FLAG, AT(of.resampling.antialias)}
#define RESIZE(resize) SIZE(resize.size), RESAMPLING(resize)
#define SHAPE(of) {"scale", RANGE, AT(of.shape.scale)}, {"ratio", POSITIVE_RANGE, AT(of.shape.ratio)}
#define BORDER(padding) {"mode", PADDING_MODE, AT(padding.mode)}, {"fill", COLOR, AT(padding.fill)}
#define FRAME SIZE(frame.size), BORDER(frame.padding)
#define WARPING(of) {"interpolation", WARP_INTERPOLATION, AT(of.warping.interpolation)}, \
                    {"fill", COLOR, AT(of.warping.fill)}, {"center", POINT, AT(of.warping.center)}
#define MOTION WARPING(motion), {"amount", AMOUNT, AT(motion.amount)}
#define OPENCV_WARPING(of) BORDER(of.warping), {"fraction_bits", COUNT, AT(of.warping.fraction_bits)}
#define ALONG_BOTH(name, type, of) {name "_x", type, AT(of[0])}, {name "_y", type, AT(of[1])}
#define AXIS {"is_vertical", FLAG, AT(motion.is_vertical)}
#define MXNET_CROP RESIZE(mxnet_crop.resize), {"at_random", FLAG, AT(mxnet_crop.at_random)}
#define JITTER {"brightness", RANGE, AT(jitter[BRIGHTNESS])}, {"contrast", RANGE, AT(jitter[CONTRAST])}, \
               {"saturation", RANGE, AT(jitter[SATURATION])}, {"hue", RANGE, AT(jitter[HUE])}

static const struct {
    const char *name;
    struct field fields[14]; /* up to the first without a name */
} KINDS[STEP_KINDS] = {
    [STEP_RESIZE] = {"Resize", {RESIZE(resize)}},
    [STEP_RESIZE_SHORTER] = {"ResizeShorter", {{"shorter", COUNT, AT(resize_shorter.shorter)},
                                               {"longest", COUNT, AT(resize_shorter.longest)},
                                               RESAMPLING(resize_shorter)}},
    [STEP_RESIZE_KEEP_RATIO] = {"ResizeKeepRatio", {RESIZE(keep_ratio.resize),
                                {"longest", NUMBER, AT(keep_ratio.longest)},
                                {"scale_probability", NUMBER, AT(keep_ratio.scale_probability)},
                                {"scale", POSITIVE_RANGE, AT(keep_ratio.scale)},
                                {"scales_area", FLAG, AT(keep_ratio.scales_area)},
                                {"aspect_probability", NUMBER, AT(keep_ratio.aspect_probability)},
                                {"aspect", POSITIVE_RANGE, AT(keep_ratio.aspect)}}},
    [STEP_RESIZE_TO_FIT] = {"ResizeToFit", {{"width", COUNT, AT(to_fit.resize.size.width)},
                            {"height", COUNT, AT(to_fit.resize.size.height)}, RESAMPLING(to_fit.resize),
                            {"factor", RANGE, AT(to_fit.factor)}, {"truncates", FLAG, AT(to_fit.truncates)},
                            {"floors", FLAG, AT(to_fit.floors)}, {"covers", FLAG, AT(to_fit.covers)},
                            {"longest", COUNT, AT(to_fit.longest)}}},
    [STEP_PAD_TO] = {"PadTo", {SIZE(pad_to.size), {"multiple_x", LENGTH, AT(pad_to.multiple.width)},
                               {"multiple_y", LENGTH, AT(pad_to.multiple.height)}, {"place", POINT, AT(pad_to.place)},
                               {"rounds_up", FLAG, AT(pad_to.rounds_up)}, BORDER(pad_to.padding)}},
    [STEP_CENTER_CUT] = {"CenterCut", {SIZE(cut_size)}},
    [STEP_TRANSPOSE] = {"Transpose"},
    [STEP_CENTER_CROP] = {"CenterCrop", {FRAME}},
    [STEP_RANDOM_CROP_OR_PAD] = {"RandomCropOrPad", {FRAME}},
    [STEP_TRIM] = {"Trim", {{"border", COUNT, AT(trimmed_border)}}},
    [STEP_RANDOM_CROP] = {"RandomCrop", {SIZE(random_crop.size), {"shrinks", FLAG, AT(random_crop.shrinks)}}},
    [STEP_RANDOM_RESIZED_CROP] = {"RandomResizedCrop", {RESIZE(resized_crop.resize), SHAPE(resized_crop)}},
    [STEP_FLIP_HORIZONTAL] = {"FlipHorizontal"},
    [STEP_FLIP_VERTICAL] = {"FlipVertical"},
    [STEP_PAD] = {"Pad", {{"left", COUNT, AT(pad.left)}, {"top", COUNT, AT(pad.top)},
                          {"right", COUNT, AT(pad.right)}, {"bottom", COUNT, AT(pad.bottom)}, BORDER(pad)}},
    [STEP_PAD_IF_NEEDED] = {"PadIfNeeded", {FRAME}},
    [STEP_ZOOM_OUT] = {"ZoomOut", {{"factor", RANGE, AT(zoom_out.factor)}, {"fill", COLOR, AT(zoom_out.fill)}}},
    [STEP_IOU_CROP] = {"IouCrop", {SHAPE(iou_crop), {"overlaps", OVERLAPS, AT(iou_crop.overlaps)},
                                   {"trials", COUNT, AT(iou_crop.trials)}}},
    [STEP_DROP_SMALL_BOXES] = {"DropSmallBoxes", {{"side", NUMBER, AT(least_box.side)},
                                                  {"area", NUMBER, AT(least_box.area)},
                                                  {"width", NUMBER, AT(least_box.width)},
                                                  {"height", NUMBER, AT(least_box.height)},
                                                  {"ratio", NUMBER, AT(least_box.ratio)}}},
    [STEP_MXNET_CROP] = {"MxnetCrop", {MXNET_CROP}},
    [STEP_MXNET_SQUARE_CROP] = {"MxnetSquareCrop", {MXNET_CROP, {"side", POSITIVE_RANGE, AT(mxnet_crop.side)}}},
    [STEP_MXNET_RESIZED_CROP] = {"MxnetResizedCrop", {RESIZE(resized_crop.resize), SHAPE(resized_crop)}},
    [STEP_CROP] = {"Crop", {{"x", COUNT, AT(crop.x)}, {"y", COUNT, AT(crop.y)}, SIZE(crop)}},
    [STEP_ROTATE] = {"Rotate", {MOTION, {"expands", FLAG, AT(motion.expands)}}},
    [STEP_SHEAR] = {"Shear", {MOTION, AXIS}},
    [STEP_TRANSLATE] = {"Translate", {MOTION, AXIS, {"is_relative", FLAG, AT(motion.is_relative)},
                                      {"is_whole", FLAG, AT(motion.is_whole)}}},
    [STEP_AFFINE] = {"Affine", {WARPING(affine), {"degrees", RANGE, AT(affine.degrees)},
                                {"translate", POINT, AT(affine.translate)},
                                {"scale", POSITIVE_RANGE, AT(affine.scale)},
                                {"shear_x", RANGE, AT(affine.shear_x)}, {"shear_y", RANGE, AT(affine.shear_y)}}},
    [STEP_OPENCV_AFFINE] = {"OpencvAffine", {OPENCV_WARPING(opencv_affine),
                            {"degrees", RANGE, AT(opencv_affine.degrees)},
                            ALONG_BOTH("scale", POSITIVE_RANGE, opencv_affine.scale),
                            ALONG_BOTH("shear", RANGE, opencv_affine.shear),
                            ALONG_BOTH("translate", RANGE, opencv_affine.translate),
                            {"keeps_ratio", FLAG, AT(opencv_affine.keeps_ratio)},
                            {"is_balanced", FLAG, AT(opencv_affine.is_balanced)},
                            {"is_relative", FLAG, AT(opencv_affine.is_relative)}}},
    [STEP_OPENCV_WARP] = {"OpencvWarp", {OPENCV_WARPING(opencv_warp), SIZE(opencv_warp.size),
                                         {"matrix", MATRIX, AT(opencv_warp.matrix)},
                                         {"first_column", COUNT, AT(opencv_warp.first_column)}}},
    [STEP_APPLY] = {"Apply", {{"count", COUNT, AT(applied_steps)}}},
    [STEP_CHOOSE] = {"Choose", {{"count", COUNT, AT(choice.count)}, {"draws", COUNT, AT(choice.draws)},
                                {"distinct", FLAG, AT(choice.distinct)},
                                {"keeps_order", FLAG, AT(choice.keeps_order)},
                                {"by_shape", FLAG, AT(choice.by_shape)}}},
    [STEP_ADJUST] = {"Adjust", {{"adjustment", ADJUSTMENT, AT(adjust.adjustment)},
                                {"amount", AMOUNT, AT(adjust.amount)}}},
    [STEP_COLOR_JITTER] = {"ColorJitter", {JITTER}},
    [STEP_MXNET_JITTER] = {"MxnetJitter", {JITTER}},
    [STEP_OPENCV_JITTER] = {"OpencvJitter", {JITTER}},
    [STEP_BRIGHTNESS_CONTRAST] = {"BrightnessContrast", {{"gain", RANGE, AT(brightness_contrast.gain)},
                                                         {"offset", RANGE, AT(brightness_contrast.offset)},
                                                         {"by_mean", FLAG, AT(brightness_contrast.by_mean)}}},
    [STEP_SHIFT_HSV] = {"ShiftHsv", {{"hue", RANGE, AT(hsv[0])}, {"saturation", RANGE, AT(hsv[1])},
                                     {"value", RANGE, AT(hsv[2])}}},
    [STEP_SHUFFLE_CHANNELS] = {"ShuffleChannels"},
    [STEP_NOISE] = {"Noise", {{"mean", RANGE, AT(noise.mean)}, {"deviation", RANGE, AT(noise.deviation)},
                              {"is_shared", FLAG, AT(noise.is_shared)}}},
    [STEP_HOLES] = {"Holes", {{"count", RANGE, AT(holes.count)}, {"width", RANGE, AT(holes.width)},
                              {"height", RANGE, AT(holes.height)}, {"is_relative", FLAG, AT(holes.is_relative)},
                              {"filling", HOLE_FILLING, AT(holes.filling)}, {"fill", COLOR, AT(holes.fill)}}},
    [STEP_LIGHTING] = {"Lighting", {{"deviation", NUMBER, AT(lighting_deviation)}}},
    [STEP_GRAYSCALE] = {"Grayscale"},
    [STEP_BLUR] = {"Blur", {SIZE(blur.kernel), {"sigma", POSITIVE_RANGE, AT(blur.sigma)},
                            {"reach", NUMBER, AT(blur.reach)}}},
    [STEP_ERASE] = {"Erase", {SHAPE(erase), {"fill", COLOR, AT(erase.fill)}}},
    [STEP_ERASE_OUTPUT] = {"EraseOutput", {SHAPE(erase), {"values", CHANNEL_VALUES, AT(erase.values)},
                                           {"random_color", FLAG, AT(erase.random_color)}}},
};
/* clang-format on */

static const struct field PROBABILITY = {"probability", NUMBER, AT(probability)},
                          RULES = {"rules", LABEL_RULES, AT(rules)};
static const char *const INTERPOLATION_NAMES[INTERPOLATIONS] = {
    "nearest",        "bilinear",        "bicubic",        "lanczos",
    "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area"};
static const char *const ADJUSTMENT_NAMES[ADJUSTMENTS] = {
    "brightness",   "contrast", "saturation", "hue",          "sharpness", "posterize", "solarize",
    "solarize-add", "gamma",    "invert",     "autocontrast", "equalize",  "box-blur"};
static const char *const PADDING_MODE_NAMES[PADDING_MODES] = {"constant", "edge", "reflect", "symmetric",
                                                              "wrap"};
static const char *const HOLE_FILLING_NAMES[HOLE_FILLINGS] = {"fill", "noise", "color"};

static bool parse_choice(PyObject *value, const char *const names[], int count, int *choice)
{
    for (*choice = 0; PyUnicode_Check(value) && *choice < count; ++*choice)
        if (!PyUnicode_CompareWithASCIIString(value, names[*choice]))
            return true;
    return false;
}

static bool parse_amount(PyObject *value, struct amount *amount)
{
    return PyArg_ParseTuple(value, "((dd)d(dd)dppd(dd))", &amount->level.low, &amount->level.high,
                            &amount->deviation, &amount->level_limits.low, &amount->level_limits.high,
                            &amount->slope, &amount->truncates, &amount->is_signed, &amount->base,
                            &amount->limits.low, &amount->limits.high);
}

static bool parse_overlaps(PyObject *tuple, struct overlaps *overlaps)
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    for (overlaps->count = 0; overlaps->count < MIN(count, MAX_OVERLAPS); overlaps->count++)
        overlaps->values[overlaps->count] = PyFloat_AsDouble(PyTuple_GetItem(tuple, overlaps->count));
    return count >= 1 && count <= MAX_OVERLAPS && !PyErr_Occurred();
}

/* `value` is in a tuple of its own. */
static bool parse_value(PyObject *value, enum field_type type, void *into)
{
    int *whole = into;
    double *numbers = into;
    uint8_t *color = into;
    struct label_rules *rules = into;
    switch (type) {
    case LENGTH:
    case COUNT:
        return PyArg_ParseTuple(value, "i", whole) && *whole >= (type == LENGTH) && *whole <= MAX_SIDE;
    case FLAG:
        return PyArg_ParseTuple(value, "p", whole);
    case NUMBER:
        return PyArg_ParseTuple(value, "d", numbers);
    case POINT:
    case RANGE:
    case POSITIVE_RANGE:
        return PyArg_ParseTuple(value, "(dd)", &numbers[0], &numbers[1]) &&
               (type != POSITIVE_RANGE || (numbers[0] > 0 && numbers[1] > 0));
    case COLOR:
        return PyArg_ParseTuple(value, "(bbb)", &color[0], &color[1], &color[2]);
    case CHANNEL_VALUES:
        return PyArg_ParseTuple(value, "(ddd)", &numbers[0], &numbers[1], &numbers[2]);
    case MATRIX:
        return PyArg_ParseTuple(value, "((ddd)(ddd))", &numbers[0], &numbers[1], &numbers[2], &numbers[3],
                                &numbers[4], &numbers[5]);
    case LABEL_RULES:
        return PyArg_ParseTuple(value, "(pipd)", &rules->fills_map, &rules->map_fill, &rules->map_floors,
                                &rules->least_visible);
    case HOLE_FILLING:
        return parse_choice(PyTuple_GetItem(value, 0), HOLE_FILLING_NAMES, HOLE_FILLINGS, whole);
    case OVERLAPS:
        return parse_overlaps(PyTuple_GetItem(value, 0), into);
    case AMOUNT:
        return parse_amount(value, into);
    case ADJUSTMENT:
        return parse_choice(PyTuple_GetItem(value, 0), ADJUSTMENT_NAMES, ADJUSTMENTS, whole);
    case WARP_INTERPOLATION:
        return parse_choice(PyTuple_GetItem(value, 0), INTERPOLATION_NAMES, BICUBIC + 1, whole);
    case INTERPOLATION:
        return parse_choice(PyTuple_GetItem(value, 0), INTERPOLATION_NAMES, INTERPOLATIONS, whole);
    default:
        return parse_choice(PyTuple_GetItem(value, 0), PADDING_MODE_NAMES, PADDING_MODES, whole);
    }
}

static bool parse_field(PyObject *object, const struct field *field, struct step *step)
{
    PyObject *value = Py_BuildValue("(N)", PyObject_GetAttrString(object, field->name));
    bool parsed = value && parse_value(value, field->type, (char *)step + field->offset);
    Py_XDECREF(value);
    if (!parsed && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "the %s of %R is out of range", field->name, object);
    return parsed;
}

bool parse_step(PyObject *object, struct step *step)
{
    PyObject *name = PyType_GetName(Py_TYPE(object));
    if (!name)
        return false;
    *step = (struct step){0};
    while (step->kind < STEP_KINDS && PyUnicode_CompareWithASCIIString(name, KINDS[step->kind].name))
        step->kind++;
    Py_DECREF(name);
    if (step->kind == STEP_KINDS)
        return misuse("this is no native step");
    for (const struct field *field = KINDS[step->kind].fields; field->name; field++)
        if (!parse_field(object, field, step))
            return false;
    return parse_field(object, &PROBABILITY, step) && parse_field(object, &RULES, step);
}
