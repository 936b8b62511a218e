// Takes 90 levels of one variable out of a weather model's field, turns and narrows them, and
// uploads them, all in one copy.
#include <ndcopy/ndcopy.h>
#include <stdio.h>
#include <stdlib.h>

enum { blocks = 16 };
static double field[blocks][12][137][32];

static void check(ndcopy_status status) {
  if (status == NDCOPY_OK) return;
  fprintf(stderr, "%s: %s\n", ndcopy_status_name(status), ndcopy_error_message());
  abort();
}

int main(void) {
  for (int level = 0; level < 137; ++level) field[2][3][level][5] = level;

  const ndcopy_device* gpu;
  ndcopy_buffer* buffer;
  ndcopy_stream* stream;
  check(ndcopy_best_device(&gpu));  // The host, if there is no GPU.
  check(ndcopy_buffer_create(&buffer, gpu, sizeof(float) * blocks * 32 * 90, NDCOPY_MEMORY_DEVICE));
  check(ndcopy_stream_create(&stream, gpu));

  ndcopy_view levels, out;
  const int64_t extents[] = {blocks, 12, 137, 32};
  check(ndcopy_view_dense(&levels, field, NDCOPY_F64, 4, extents, NDCOPY_ROW_MAJOR));
  check(ndcopy_view_index(&levels, 1, 3));           // Variable 3.
  check(ndcopy_view_slice(&levels, 1, 20, 110, 1));  // Levels 20 to 109.
  check(ndcopy_view_permute(&levels, 3, (int64_t[]){0, 2, 1}));
  check(ndcopy_buffer_view(&out, buffer, NDCOPY_F32, 3, levels.extents, NDCOPY_ROW_MAJOR));
  check(ndcopy_copy_async(&out, &levels, stream, NULL));

  double values[90];
  ndcopy_view column;
  check(ndcopy_view_dense(&column, values, NDCOPY_F64, 1, (int64_t[]){90}, NDCOPY_ROW_MAJOR));
  check(ndcopy_view_index(&out, 0, 2));
  check(ndcopy_view_index(&out, 0, 5));
  const ndcopy_options options = {.struct_size = sizeof options, .threads = 1};
  check(ndcopy_copy(&column, &out, stream, &options));  // Follows the upload, and waits.
  printf("On %s, the column has levels %g to %g\n", ndcopy_device_name(gpu), values[0], values[89]);

  ndcopy_stream_destroy(stream);
  ndcopy_buffer_destroy(buffer);
  return values[0] == 20 && values[89] == 109 ? 0 : 1;
}
