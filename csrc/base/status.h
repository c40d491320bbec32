/* Why work on a record stopped. recio/_errors.py holds the message for each name. */
#ifndef RECIO_BASE_STATUS_H
#define RECIO_BASE_STATUS_H

#define STATUS_NAMES(X)                                                                                      \
    X(OK)                                                                                                    \
    X(DECLINED) /* not an image for the native decoder: Pillow gets it */                                    \
    X(NO_MEMORY)                                                                                             \
    X(READ_FAILED)                                                                                           \
    X(NO_RECORD)                                                                                             \
    X(FILE_ENDS)                                                                                             \
    X(BROKEN_PIECES)                                                                                         \
    X(BAD_HEADER)                                                                                            \
    X(EMPTY_IMAGE)                                                                                           \
    X(TOO_MANY_PIXELS)                                                                                       \
    X(JPEG_CUT_SHORT)                                                                                        \
    X(UNDECODABLE)                                                                                           \
    X(CALLABLE_FAILED)                                                                                       \
    X(WRONG_SIZE)                                                                                            \
    X(CROP_TOO_LARGE)

enum status {
#define AS_ENUMERATOR(name) STATUS_##name,
    STATUS_NAMES(AS_ENUMERATOR)
#undef AS_ENUMERATOR
};

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        enum status tried_ = (call);                                                                         \
        if (tried_ != STATUS_OK)                                                                             \
            return tried_;                                                                                   \
    } while (0)

#endif
