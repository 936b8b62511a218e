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

#endif
