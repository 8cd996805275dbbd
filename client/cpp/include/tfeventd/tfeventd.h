/* The C interface, for C99 and later and for any language that can call C. It is also the way in
   for a C++ program on the old string ABI.

   A call that returns int gives 0 on success and -1 on failure, after which the writer is still
   usable. Text is UTF-8 and ends with a zero. No call keeps a pointer after it has returned. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using): C has no `using`. */

/* Logs to one run. Any number of threads may call it, until tfeventd_close(). */
typedef struct tfeventd_writer tfeventd_writer;

/* NOLINTEND(modernize-use-using) */

/* The type of an array's elements. */
enum {
  TFEVENTD_FLOAT32 = 1,
  TFEVENTD_FLOAT64 = 2,
  TFEVENTD_UINT8 = 3,
  TFEVENTD_INT32 = 4,
  TFEVENTD_INT64 = 5
};

/* Any folder of the user's, or a run under the daemon's log directory. Null on failure. */
tfeventd_writer* tfeventd_open_directory(const char* path);
tfeventd_writer* tfeventd_open_run(const char* name);

/* One point, stored as a float32. */
int tfeventd_scalar(tfeventd_writer* writer, const char* tag, double value, int64_t step);

/* `count` values, in TensorFlow's buckets. */
int tfeventd_histogram(tfeventd_writer* writer, const char* tag, const void* values, int type,
                       size_t count, int64_t step);

/* Pixels row by row, each with 1, 3 or 4 channels: 0 to 255 as TFEVENTD_UINT8, else 0 to 1. */
int tfeventd_image(tfeventd_writer* writer, const char* tag, const void* pixels, int type,
                   int height, int width, int channels, int64_t step);

/* Markdown. */
int tfeventd_text(tfeventd_writer* writer, const char* tag, const char* text, int64_t step);

/* A serialized tensorflow.Summary. If the daemon refuses it, the next of the calls below fails. */
int tfeventd_summary(tfeventd_writer* writer, const void* bytes, size_t size, int64_t step);

/* Waits until all that was logged is in the file. */
int tfeventd_flush(tfeventd_writer* writer);

/* Waits until it would survive a power cut. */
int tfeventd_sync(tfeventd_writer* writer);

/* Logs that the job has failed, and why. The writer stays open. */
int tfeventd_fail(tfeventd_writer* writer, const char* cause);

/* Flushes, and frees the writer even if that fails. Null is fine. */
int tfeventd_close(tfeventd_writer* writer);

/* Why this thread's latest failed call did, or "". It holds until the thread's next failure. */
const char* tfeventd_last_error(void);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
