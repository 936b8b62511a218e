// Fields through the C interface, on the device that the argument names.
#include <ndcopy/field.h>

#include "../c/check.h"

enum { blocks = 6, width = 5, pitch = 8, guard = -9 };

static const ndcopy_device* device;
static const int64_t extents[] = {blocks, width};

static ndcopy_view dense(const int* values, int64_t rows) {
  ndcopy_view view;
  CHECK_OK(
      ndcopy_view_dense(&view, values, NDCOPY_I32, 2, (int64_t[]){rows, width}, NDCOPY_ROW_MAJOR));
  return view;
}

static ndcopy_field_counts counts_of(const ndcopy_field* field) {
  ndcopy_field_counts counts;
  CHECK_OK(ndcopy_field_statistics(&counts, field));
  return counts;
}

/// Wraps the first `width` of each row, which count up from 100.
static ndcopy_field* wrap(int rows[blocks][pitch]) {
  for (int k = 0; k < blocks * pitch; ++k) {
    rows[k / pitch][k % pitch] = k % pitch < width ? 100 + k / pitch * width + k % pitch : guard;
  }
  ndcopy_view array;
  CHECK_OK(ndcopy_view_strided(&array, rows, NDCOPY_I32, 2, extents, (int64_t[]){pitch * 4, 4}));
  const ndcopy_field_options options = {.struct_size = sizeof options,
                                        .mirror_axes = (int64_t[]){1, 0}};
  ndcopy_field* field = NULL;
  CHECK_OK(ndcopy_field_wrap(&field, device, &array, &options));
  return field;
}

static void a_wrapper_moves_only_the_blocks_that_are_used(void) {
  int rows[blocks][pitch];
  ndcopy_field* const field = wrap(rows);
  ndcopy_stream* stream = NULL;
  CHECK_OK(ndcopy_stream_create(&stream, device));
  const ndcopy_blocks some = {2, 4};
  CHECK_OK(ndcopy_field_prefetch(field, NDCOPY_ON_DEVICE, stream, &some));

  ndcopy_access* access = NULL;
  ndcopy_view view;
  CHECK_OK(ndcopy_field_access(&access, &view, field, NDCOPY_ON_DEVICE, NDCOPY_READ_WRITE, stream,
                               &some));
  CHECK(view.device == device && view.extents[0] == 2 && view.byte_strides[1] == blocks * 4);
  CHECK(ndcopy_access_native(access) != NULL && ndcopy_access_native_offset(access) == 8);
  ndcopy_view flipped = view;
  CHECK_OK(ndcopy_view_flip(&flipped, 0));
  CHECK_OK(ndcopy_copy_async(&view, &flipped, stream, NULL));
  CHECK_REFUSED(NDCOPY_ACCESS_CONFLICT, "is live", ndcopy_field_close(field));
  CHECK_OK(ndcopy_access_release(access));

  bool fresh = true;
  CHECK_OK(ndcopy_field_is_fresh(&fresh, field, NDCOPY_ON_HOST, NULL));
  CHECK(!fresh);
  CHECK_OK(ndcopy_field_close(field));
  for (int k = 0; k < blocks * pitch; ++k) {
    const int row = k / pitch;
    const int source = row == 2 || row == 3 ? 5 - row : row;
    CHECK(rows[row][k % pitch] == (k % pitch < width ? 100 + source * width + k % pitch : guard));
  }
  const ndcopy_field_counts counts = counts_of(field);
  CHECK(counts.transfers_to_device == 1 && counts.transfers_to_host == 1);
  CHECK(counts.bytes_to_device == 2 * width * 4 && counts.seconds_to_host > 0);
  ndcopy_field_destroy(field);
  ndcopy_stream_destroy(stream);
}

/// Copies the first field to the second, and fails at block 4.
static ndcopy_status kernel(const ndcopy_chunk* chunk, ndcopy_blocks range,
                            const ndcopy_stream* stream, void* user) {
  ndcopy_field* const* const fields = (ndcopy_field* const*)user;
  if (range.start == 4) return NDCOPY_OVERFLOW;
  ndcopy_view from;
  ndcopy_view to;
  void* native = NULL;
  CHECK_OK(ndcopy_chunk_view(&from, chunk, fields[0]));
  CHECK_OK(ndcopy_chunk_view(&to, chunk, fields[1]));
  CHECK_OK(ndcopy_chunk_native(&native, chunk, fields[1]));
  CHECK(native != NULL && to.extents[0] == range.stop - range.start);
  return ndcopy_copy_async(&to, &from, stream, NULL);
}

static void loops_and_groups_work(void) {
  int rows[blocks][pitch];
  ndcopy_field* fields[2] = {wrap(rows), NULL};
  const ndcopy_field_options pooled = {.struct_size = sizeof pooled, .pinned = 1, .pooled = 1};
  CHECK_OK(
      ndcopy_field_create(&fields[1], device, NDCOPY_I32, 2, extents, NDCOPY_ROW_MAJOR, &pooled));
  CHECK_OK(ndcopy_field_fill(fields[1], &(double){7}, NDCOPY_F64));

  ndcopy_chunk_loop* loop = NULL;
  const ndcopy_chunk_options options = {.struct_size = sizeof options, .blocks = 2};
  CHECK_OK(ndcopy_chunk_loop_create(&loop, 2, fields, (ndcopy_intent[]){NDCOPY_READ, NDCOPY_WRITE},
                                    &options));
  CHECK_REFUSED(NDCOPY_INVALID_ARGUMENT, "'stream'",
                ndcopy_chunk_loop_run_async(loop, kernel, (void*)fields, NULL));
  CHECK_REFUSED(NDCOPY_OVERFLOW, "block 4",
                ndcopy_chunk_loop_run(loop, kernel, (void*)fields, NULL));
  ndcopy_chunk_loop_destroy(loop);

  ndcopy_field_group* group = NULL;
  CHECK_OK(ndcopy_field_group_create(&group, 2, fields));
  CHECK_OK(ndcopy_field_group_fetch(group, NDCOPY_ON_DEVICE, NULL));
  ndcopy_field_group_destroy(group);
  const int64_t uploads = counts_of(fields[1]).transfers_to_device;
  ndcopy_view view;
  CHECK_OK(ndcopy_field_access(NULL, &view, fields[1], NDCOPY_ON_DEVICE, NDCOPY_READ, NULL, NULL));
  CHECK(uploads == 1 && counts_of(fields[1]).transfers_to_device == 1);
  int seen[blocks * width];
  const ndcopy_view to = dense(seen, blocks);
  CHECK_OK(ndcopy_copy(&to, &view, NULL, NULL));
  for (int k = 0; k < blocks * width; ++k) CHECK(seen[k] == (k < 4 * width ? 100 + k : 7));

  CHECK_OK(ndcopy_field_drop_mirror(fields[1]));
  CHECK(counts_of(fields[1]).device_bytes == 0);
  for (int k = 0; k < 2; ++k) ndcopy_field_destroy(fields[k]);
  CHECK(ndcopy_release_field_pool() == sizeof seen);
}

static void a_refused_write_loses_nothing(void) {
  int rows[blocks][pitch];
  ndcopy_field* const field = wrap(rows);
  ndcopy_stream* stream = NULL;
  CHECK_OK(ndcopy_stream_default_of(&stream, device));
  ndcopy_view view;
  CHECK_REFUSED(NDCOPY_INVALID_ARGUMENT, "'view'",
                ndcopy_field_access(NULL, NULL, field, NDCOPY_ON_DEVICE, NDCOPY_WRITE, NULL, NULL));
  CHECK_REFUSED(
      NDCOPY_INVALID_ARGUMENT, "'access'",
      ndcopy_field_access(NULL, &view, field, NDCOPY_ON_DEVICE, NDCOPY_WRITE, stream, NULL));
  CHECK_REFUSED(NDCOPY_INVALID_ARGUMENT, "the intent is 3",
                ndcopy_field_access(NULL, &view, field, NDCOPY_ON_DEVICE, 3, NULL, NULL));
  CHECK_REFUSED(NDCOPY_INVALID_ARGUMENT, "the location is 2",
                ndcopy_field_access(NULL, &view, field, 2, NDCOPY_WRITE, NULL, NULL));
  CHECK_REFUSED(NDCOPY_OUT_OF_BOUNDS, "6 blocks",
                ndcopy_field_access(NULL, &view, field, NDCOPY_ON_DEVICE, NDCOPY_WRITE, NULL,
                                    &(ndcopy_blocks){0, 7}));
  CHECK_REFUSED(NDCOPY_INVALID_ARGUMENT, "'field'", ndcopy_field_close(NULL));
  CHECK_OK(ndcopy_field_access(NULL, &view, field, NDCOPY_ON_HOST, NDCOPY_READ, NULL, NULL));
  CHECK(view.data == rows && rows[5][4] == 129 && counts_of(field).transfers_to_host == 0);
  ndcopy_field_destroy(field);
  ndcopy_stream_destroy(stream);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (ndcopy_device_open(&device, argv[1]) != NDCOPY_OK) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    CHECK(strcmp(argv[1], "cuda") == 0 && getenv("NDCOPY_TEST_NEEDS_GPU") == NULL);
    printf("Skipped: %s\n", ndcopy_error_message());
    return 77;
  }
  a_wrapper_moves_only_the_blocks_that_are_used();
  loops_and_groups_work();
  a_refused_write_loses_nothing();
  printf("Passed on %s\n", ndcopy_device_name(device));
  return 0;
}
