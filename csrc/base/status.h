/* Why work on a record stopped. recio/_errors.py holds the message for each name. */
#ifndef RECIO_BASE_STATUS_H
#define RECIO_BASE_STATUS_H

#define STATUS_NAMES(X)                                                                                      \
    X(OK)                                                                                                    \
    X(DECLINED) /* not an image for this codec: the next one gets it */                                      \
    X(NO_MEMORY)                                                                                             \
    X(NO_DESCRIPTORS)                                                                                        \
    X(CANNOT_OPEN)                                                                                           \
    X(CANNOT_REOPEN)                                                                                         \
    X(NOT_A_FILE)                                                                                            \
    X(READ_FAILED)                                                                                           \
    X(FETCH_FAILED) /* Python's exception is still set on the thread */                                      \
    X(FILE_CHANGED)                                                                                          \
    X(FILE_ENDS)                                                                                             \
    X(NO_RECORD)                                                                                             \
    X(BROKEN_PIECES)                                                                                         \
    X(BAD_HEADER)                                                                                            \
    X(BAD_FOOTER)                                                                                            \
    X(NEWER_FOOTER)                                                                                          \
    X(IMAGE_UNREADABLE)                                                                                      \
    X(EMPTY_IMAGE)                                                                                           \
    X(TOO_MANY_PIXELS)                                                                                       \
    X(JPEG_CUT_SHORT)                                                                                        \
    X(PNG_CUT_SHORT)                                                                                         \
    X(PNG_TOO_LONG)                                                                                          \
    X(UNDECODABLE)                                                                                           \
    X(CALLABLE_FAILED)                                                                                       \
    X(WRONG_SIZE)                                                                                            \
    X(ABOVE_BOUND)                                                                                           \
    X(CROP_TOO_LARGE)                                                                                        \
    X(NO_MAP)                                                                                                \
    X(BAD_MAP)                                                                                               \
    X(MAP_SIZE)                                                                                              \
    X(NO_PAIR)                                                                                               \
    X(BAD_PAIR)                                                                                              \
    X(PAIR_SIZE)                                                                                             \
    X(PAIR_SCALE)                                                                                            \
    X(NOT_A_CLASS)                                                                                           \
    X(TOO_MANY_VALUES)                                                                                       \
    X(BAD_BOX)                                                                                               \
    X(NOT_BOXES)                                                                                             \
    X(TOO_MANY_OBJECTS)                                                                                      \
    X(OBJECTS_DIFFER)

enum status {
#define AS_ENUMERATOR(name) STATUS_##name,
    STATUS_NAMES(AS_ENUMERATOR)
#undef AS_ENUMERATOR
};

/* A status with what its message needs. */
struct failure {
    enum status status;
    int details[2];    /* errno, or two sizes */
    void *explanation; /* a text or an exception from Python, which the bindings own */
};

static inline enum status fail_with(struct failure *failure, enum status status, int first, int second)
{
    failure->details[0] = first;
    failure->details[1] = second;
    return status;
}

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        enum status tried_ = (call);                                                                         \
        if (tried_ != STATUS_OK)                                                                             \
            return tried_;                                                                                   \
    } while (0)

#endif
