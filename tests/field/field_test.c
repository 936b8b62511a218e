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

static void members_and_their_control_work(void) {
  int rows[blocks][pitch];
  ndcopy_field* const field = wrap(rows);
  ndcopy_field* column = NULL;
  ndcopy_field* pair = NULL;
  CHECK_OK(ndcopy_field_member(&column, field, 1, 4));
  CHECK_OK(ndcopy_field_member_range(&pair, field, 1, 1, 3));
  ndcopy_field_shape shape;
  CHECK_OK(ndcopy_field_shape_of(&shape, pair));
  CHECK(shape.rank == 2 && shape.block_axis == 0 && shape.extents[0] == 6 && shape.extents[1] == 2);
  CHECK_OK(ndcopy_field_fill(column, &(int){-1}, NDCOPY_I32));

  ndcopy_view view;
  CHECK_OK(ndcopy_field_access(NULL, &view, pair, NDCOPY_ON_DEVICE, NDCOPY_WRITE, NULL, NULL));
  CHECK_OK(ndcopy_fill(&view, &(int){-2}, NDCOPY_I32, NULL, NULL));
  CHECK_OK(ndcopy_field_discard(field, NDCOPY_ON_DEVICE, &(ndcopy_blocks){4, 6}));
  CHECK_OK(ndcopy_field_block_view(&view, pair, NDCOPY_READ, 2));
  CHECK(view.data == &rows[2][1] && view.rank == 1 && view.extents[0] == 2);
  CHECK(rows[3][2] == -2 && rows[4][2] == 122 && rows[4][4] == -1 && rows[4][5] == guard);
  CHECK_OK(ndcopy_field_force(field, NDCOPY_ON_HOST, NULL, &(ndcopy_blocks){5, 6}));
  CHECK(rows[5][2] == -2 && rows[4][2] == 122 && counts_of(field).transfers_to_host == 2);

  ndcopy_field* clone = NULL;
  CHECK_OK(ndcopy_field_clone(&clone, pair, NDCOPY_ON_HOST));
  CHECK_OK(ndcopy_field_block_view(&view, clone, NDCOPY_READ, 4));
  CHECK(((const int*)view.data)[1] == 122);
  ndcopy_field_total_counts sums;
  CHECK_OK(ndcopy_field_totals(&sums));
  CHECK(sums.fields == 2 && sums.host_bytes == 48 && sums.device_bytes == 120);
  CHECK_OK(ndcopy_field_resize(clone, 2, (int64_t[]){3, 9}));
  CHECK_OK(ndcopy_field_shape_of(&shape, clone));
  CHECK(shape.extents[0] == 3 && shape.extents[1] == 9);

  CHECK_OK(ndcopy_field_fill(field, &(int){0}, NDCOPY_I32));
  CHECK_OK(ndcopy_field_close_discarding(field));
  CHECK(rows[0][0] == 100);
  ndcopy_field_destroy(field);
  CHECK_INVALID("parent has been closed", ndcopy_field_block_view(&view, pair, NDCOPY_READ, 2));
  ndcopy_field_destroy(clone);
  ndcopy_field_destroy(pair);
  ndcopy_field_destroy(column);
}

static void a_compaction_gathers_and_scatters(void) {
  int rows[blocks][pitch];
  bool truths[blocks][width] = {{false, true}, {false}, {true, false, false, false, true}};
  truths[5][4] = true;
  ndcopy_field* const full = wrap(rows);
  ndcopy_view view;
  CHECK_OK(ndcopy_view_dense(&view, truths, NDCOPY_BOOL, 2, extents, NDCOPY_ROW_MAJOR));
  ndcopy_field* mask = NULL;
  CHECK_OK(ndcopy_field_wrap(&mask, device, &view, NULL));
  const ndcopy_compaction_options options = {
      .struct_size = sizeof options, .columns_per_block = 2, .columns = &(int64_t){29}};
  ndcopy_compaction* compaction = NULL;
  CHECK_OK(ndcopy_compaction_create(&compaction, mask, &options));
  CHECK(ndcopy_compaction_count(compaction) == 3 && ndcopy_compaction_blocks(compaction) == 2);
  CHECK(ndcopy_compaction_columns_per_block(compaction) == 2 && ndcopy_compaction_count(NULL) == 0);

  ndcopy_field* packed = NULL;
  CHECK_OK(ndcopy_compaction_make_dense(&packed, compaction, full));
  CHECK_OK(ndcopy_compaction_gather(compaction, 1, &packed, &full, NDCOPY_ON_DEVICE));
  CHECK_OK(ndcopy_field_access(NULL, &view, packed, NDCOPY_ON_HOST, NDCOPY_READ_WRITE, NULL, NULL));
  CHECK(memcmp(view.data, (int[]){101, 110, 114, 114}, 4 * sizeof(int)) == 0);
  memcpy((void*)view.data, (int[]){1, 2, 3, 4}, 4 * sizeof(int));
  ndcopy_stream* stream = NULL;
  CHECK_OK(ndcopy_stream_create(&stream, device));
  CHECK_INVALID("'stream'", ndcopy_compaction_gather_async(compaction, 1, &packed, &full, 0, NULL));
  CHECK_INVALID("'fields'", ndcopy_compaction_scatter(compaction, 1, &full, NULL, 0));
  CHECK_OK(
      ndcopy_compaction_scatter_async(compaction, 1, &full, &packed, NDCOPY_ON_DEVICE, stream));
  ndcopy_field_destroy(full);
  CHECK(rows[0][1] == 1 && rows[2][0] == 2 && rows[2][4] == 3 && rows[2][3] == 113);
  CHECK(rows[5][4] == 129 && rows[2][5] == guard);
  ndcopy_compaction_destroy(compaction);
  ndcopy_field_destroy(packed);
  ndcopy_field_destroy(mask);
  ndcopy_stream_destroy(stream);
}

/// This program links no runtime of OpenACC.
static void a_mapping_needs_its_runtime(void) {
  ndcopy_field_options options = {.struct_size = sizeof options, .mapping = NDCOPY_MAPPING_OPENACC};
  ndcopy_field* field = NULL;
  CHECK_INVALID("link a shared OpenACC runtime",
                ndcopy_field_create(&field, device, NDCOPY_I32, 2, extents, 0, &options));
  options.mapping = 256;
  CHECK_INVALID("the mapping is 256",
                ndcopy_field_create(&field, device, NDCOPY_I32, 2, extents, 0, &options));
  CHECK(field == NULL);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (ndcopy_device_open(&device, argv[1]) != NDCOPY_OK) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    CHECK(strcmp(argv[1], "cuda") == 0 && getenv("NDCOPY_TEST_NEEDS_GPU") == NULL);
    printf("Skipped: %s\n", ndcopy_error_message());
    return 77;
  }
  // A driver may load an OpenACC runtime of its own.
  if (strcmp(argv[1], "host") == 0) a_mapping_needs_its_runtime();
  members_and_their_control_work();
  a_compaction_gathers_and_scatters();
  a_wrapper_moves_only_the_blocks_that_are_used();
  loops_and_groups_work();
  a_refused_write_loses_nothing();
  printf("Passed on %s\n", ndcopy_device_name(device));
  return 0;
}
