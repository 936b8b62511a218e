// What the tests of the C interface share. A failed check ends the program.
#ifndef NDCOPY_TESTS_CHECK_H
#define NDCOPY_TESTS_CHECK_H

#include <ndcopy/ndcopy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check_at(bool holds, const char* what, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: failed: %s\nLatest message: %s\n", file, line, what,
          ndcopy_error_message());
  abort();
}

#define CHECK(...) check_at(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_OK(...) CHECK((__VA_ARGS__) == NDCOPY_OK)
/// The call fails with `status` and a message that contains `words`.
#define CHECK_REFUSED(status, words, ...) \
  (CHECK((__VA_ARGS__) == (status)), CHECK(strstr(ndcopy_error_message(), words) != NULL))
#define CHECK_INVALID(words, ...) CHECK_REFUSED(NDCOPY_INVALID_ARGUMENT, words, __VA_ARGS__)

/// The exit status of a test that cannot run.
enum { skipped = 77 };

/// Gives false if the device is CUDA's, and missing where the tests may do without it.
static inline bool open_unless_skipped(const ndcopy_device** device, const char* name) {
  const ndcopy_status status = ndcopy_device_open(device, name);
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (status != NDCOPY_OK && strcmp(name, "cuda") == 0 && !getenv("NDCOPY_TEST_NEEDS_GPU")) {
    printf("Skipped: %s\n", ndcopy_error_message());
    return false;
  }
  CHECK_OK(status);
  return true;
}

#endif
