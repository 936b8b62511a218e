// A C program for what is new in release 0.2.0. It must keep working, so never change it.
// Usage: program DEVICE...
#include <ndcopy/device_choice.h>
#include <ndcopy/field.h>
#include <ndcopy/gather.h>
#include <ndcopy/indexed_plan.h>
#include <ndcopy/ndcopy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__))
#define OK(call) CHECK((call) == NDCOPY_OK)
#define LIST(...) ((int64_t[]){__VA_ARGS__})
#define HOLDS(view, ...) CHECK(holds(view, LIST(__VA_ARGS__), sizeof LIST(__VA_ARGS__)))
// Declares a struct that the library fills, and bytes behind it that a newer library must not
// write.
#define GUARDED(type, name) \
  struct {                  \
    type value;             \
    char guard[8];          \
  } name = {.guard = "guarded"}
#define IS_INTACT(name) (strcmp(name.guard, "guarded") == 0)

static const ndcopy_device* device;
static ndcopy_stream* stream;

static void fail(int line) {
  fprintf(stderr, "The check in line %d failed. %s\n", line, ndcopy_error_message());
  abort();
}

static ndcopy_view vector(const void* data, ndcopy_dtype dtype, int64_t count) {
  GUARDED(ndcopy_view, view);
  OK(ndcopy_view_dense(&view.value, data, dtype, 1, &count, NDCOPY_ROW_MAJOR));
  CHECK(IS_INTACT(view) && view.value.struct_size == sizeof view.value);
  return view.value;
}

// Returns whether the view has these elements, in row-major order.
static bool holds(const ndcopy_view* view, const int64_t* expected, size_t bytes) {
  int64_t found[12] = {0};
  ndcopy_view dst;
  OK(ndcopy_view_dense(&dst, found, NDCOPY_I64, (int)view->rank, view->extents, NDCOPY_ROW_MAJOR));
  OK(ndcopy_copy(&dst, view, stream, NULL));
  return memcmp(found, expected, bytes) == 0;
}

static ndcopy_field* wrap(int32_t* array) {
  ndcopy_view view;
  ndcopy_field* field = NULL;
  const ndcopy_field_options options = {sizeof options, .mapping = NDCOPY_MAPPING_NONE};
  OK(ndcopy_view_dense(&view, array, NDCOPY_I32, 2, LIST(4, 3), NDCOPY_ROW_MAJOR));
  OK(ndcopy_field_wrap(&field, device, &view, &options));
  return field;
}

// Returns a view of one side of the field. It is valid until the next call.
static const ndcopy_view* side(ndcopy_field* field, ndcopy_location location,
                               ndcopy_intent intent) {
  static ndcopy_view view;
  OK(ndcopy_field_access(NULL, &view, field, location, intent, NULL, NULL));
  return &view;
}

static void pools_and_conversions(void) {
  ndcopy_buffer *there = NULL, *pinned = NULL;
  ndcopy_view narrow, wide;
  OK(ndcopy_buffer_create_from_pool(&there, device, 3, NDCOPY_MEMORY_DEVICE, stream));
  OK(ndcopy_buffer_create_from_pool(&pinned, device, 3, NDCOPY_MEMORY_PINNED, NULL));
  OK(ndcopy_buffer_view(&narrow, there, NDCOPY_F8E4M3FN, 1, LIST(3), NDCOPY_ROW_MAJOR));
  OK(ndcopy_buffer_view(&wide, pinned, NDCOPY_F8E5M2, 1, LIST(3), NDCOPY_ROW_MAJOR));
  const ndcopy_view values = vector((int16_t[]){7, 9, 300}, NDCOPY_I16, 3);
  const ndcopy_view scale = vector((float[]){2, 3, -4}, NDCOPY_F32, 3);
  const ndcopy_view bias = vector((float[]){5}, NDCOPY_F32, 1);
  const ndcopy_options options = {sizeof options, .saturate = 1, .scale = &scale, .bias = &bias};
  OK(ndcopy_copy_async(&narrow, &values, stream, &options));
  OK(ndcopy_copy_async(&wide, &narrow, stream, NULL));
  OK(ndcopy_buffer_note_use(pinned, stream));
  HOLDS(&narrow, 20, 32, -448);
  CHECK(memcmp(ndcopy_buffer_data(pinned), "\x4d\x50\xdf", 3) == 0);
  ndcopy_buffer_destroy(there);
  ndcopy_buffer_destroy(pinned);
}

static void indexed_plans(void) {
  ndcopy_buffer* buffer = NULL;
  ndcopy_view cache;
  OK(ndcopy_buffer_create(&buffer, device, 24, NDCOPY_MEMORY_DEVICE));
  OK(ndcopy_buffer_view(&cache, buffer, NDCOPY_I32, 1, LIST(6), NDCOPY_ROW_MAJOR));
  OK(ndcopy_fill(&cache, &(int32_t){-1}, NDCOPY_I32, NULL, NULL));
  const int32_t saved[] = {10, 11, 20, 21};
  ndcopy_batch* pairs = NULL;
  OK(ndcopy_batch_create(&pairs));
  for (int layer = 0; layer < 2; ++layer) {
    const ndcopy_view src = vector(saved + 2 * layer, NDCOPY_I32, 2);
    ndcopy_view dst = cache;
    OK(ndcopy_view_slice(&dst, 0, 3 * layer, 3 * layer + 3, 1));
    OK(ndcopy_batch_add(pairs, &dst, &src));
  }
  ndcopy_indexed_plan *plan = NULL, *part = NULL;
  const ndcopy_options skip = {sizeof skip, .skip_negative = 1};
  OK(ndcopy_indexed_plan_create(&plan, pairs, 0, &skip));
  ndcopy_batch_destroy(pairs);
  OK(ndcopy_indexed_plan_slice(&part, plan, 1, 2));
  CHECK(ndcopy_indexed_plan_size(plan) == 2 && ndcopy_indexed_plan_size(part) == 1);
  const ndcopy_view padded = vector(LIST(2, -1), NDCOPY_I64, 2);
  const ndcopy_view zero = vector(LIST(0), NDCOPY_I64, 1), one = vector(LIST(1), NDCOPY_I64, 1);
  OK(ndcopy_indexed_plan_run(plan, &padded, NULL, NULL));
  ndcopy_indexed_plan_destroy(plan);
  OK(ndcopy_indexed_plan_run_async(part, &zero, &one, stream));
  ndcopy_indexed_plan_destroy(part);
  HOLDS(&cache, -1, -1, 10, 21, -1, 20);

  const ndcopy_view terms = vector(saved, NDCOPY_I32, 4);
  const ndcopy_view bins = vector(LIST(1, 4, 1, 5), NDCOPY_I64, 4);
  const ndcopy_options sum = {sizeof sum, .beta = &(ndcopy_factor){.real = 1}, .any_order = 1};
  OK(ndcopy_scatter(&cache, &terms, &bins, 0, stream, &sum));
  HOLDS(&cache, -1, 29, 10, 21, 10, 41);
  ndcopy_buffer_destroy(buffer);
  CHECK(ndcopy_buffer_resize(buffer, 8) == NDCOPY_INVALID_ARGUMENT);
}

static void members_and_blocks(void) {
  int32_t array[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  ndcopy_field_total_counts before;
  OK(ndcopy_field_totals(&before));
  ndcopy_field *parent = wrap(array), *last = NULL, *rest = NULL, *clone = NULL;
  OK(ndcopy_field_member(&last, parent, 1, 2));
  OK(ndcopy_field_member_range(&rest, parent, 1, 0, 2));
  GUARDED(ndcopy_field_shape, shape);
  OK(ndcopy_field_shape_of(&shape.value, rest));
  CHECK(IS_INTACT(shape) && shape.value.rank == 2 && shape.value.block_axis == 0);
  CHECK(shape.value.extents[0] == 4 && shape.value.extents[1] == 2);
  const ndcopy_view column = vector(LIST(20, 50, 80, 110), NDCOPY_I64, 4);
  OK(ndcopy_copy(side(last, NDCOPY_ON_DEVICE, NDCOPY_READ_WRITE), &column, NULL, NULL));
  GUARDED(ndcopy_view, block);
  OK(ndcopy_field_block_view(&block.value, parent, NDCOPY_READ, 1));
  CHECK(IS_INTACT(block));
  HOLDS(&block.value, 3, 4, 50);

  GUARDED(ndcopy_field_total_counts, totals);
  OK(ndcopy_field_totals(&totals.value));
  const ndcopy_field_total_counts now = totals.value;
  CHECK(IS_INTACT(totals) && now.fields == 1 && now.peak_fields >= 1);
  CHECK(now.host_bytes == 0 && now.peak_host_bytes >= before.peak_host_bytes);
  CHECK(now.device_bytes >= 48 && now.peak_device_bytes >= now.device_bytes);
  CHECK(now.transfers_to_device == before.transfers_to_device + 1);
  CHECK(now.transfers_to_host == before.transfers_to_host + 1);
  CHECK(now.bytes_to_device == before.bytes_to_device + 48);
  CHECK(now.bytes_to_host == before.bytes_to_host + 48);

  // These writes bypass the field, so only `ndcopy_field_force` takes them to the mirror.
  array[2] = -20;
  array[5] = -50;
  OK(ndcopy_field_force(parent, NDCOPY_ON_DEVICE, stream, &(ndcopy_blocks){1, 2}));
  OK(ndcopy_field_clone(&clone, last, NDCOPY_ON_DEVICE));
  HOLDS(side(clone, NDCOPY_ON_HOST, NDCOPY_READ), 20, -50, 80, 110);
  OK(ndcopy_fill(side(parent, NDCOPY_ON_DEVICE, NDCOPY_WRITE), LIST(9), NDCOPY_I64, NULL, NULL));
  OK(ndcopy_field_discard(parent, NDCOPY_ON_DEVICE, &(ndcopy_blocks){0, 1}));
  HOLDS(side(last, NDCOPY_ON_DEVICE, NDCOPY_READ), -20, 9, 9, 9);
  OK(ndcopy_field_close_discarding(parent));
  CHECK(array[11] == 110);
  OK(ndcopy_field_fill(clone, LIST(6), NDCOPY_I64));
  OK(ndcopy_field_resize(clone, 1, LIST(5)));
  HOLDS(side(clone, NDCOPY_ON_HOST, NDCOPY_READ), 6, 6, 6, 6, 6);
  // A mapping needs a runtime, so this call only has to compile and link.
  if (shape.value.rank == 0) OK(ndcopy_field_mapped_view(&block.value, clone, NULL));
  ndcopy_field* const all[] = {last, rest, parent, clone};
  for (int i = 0; i < 4; ++i) ndcopy_field_destroy(all[i]);
}

static void compaction(void) {
  int32_t array[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  int32_t flags[] = {1, 1, 1, 1, 0, 1, 0, 1, 0, 1, 1, 1};
  ndcopy_field *full = wrap(array), *mask = wrap(flags), *dense = NULL;
  ndcopy_compaction* chosen = NULL;
  const ndcopy_compaction_options options = {.struct_size = sizeof options,
                                             .columns_per_block = 2,
                                             .columns = LIST(11),
                                             .blocks = &(ndcopy_blocks){1, 4},
                                             .has_column_axis = 1,
                                             .column_axis = 1};
  OK(ndcopy_compaction_create(&chosen, mask, &options));
  CHECK(ndcopy_compaction_count(chosen) == 5 && ndcopy_compaction_blocks(chosen) == 3);
  CHECK(ndcopy_compaction_columns_per_block(chosen) == 2);
  OK(ndcopy_compaction_make_dense(&dense, chosen, full));
  OK(ndcopy_compaction_gather_async(chosen, 1, &dense, &full, NDCOPY_ON_DEVICE, stream));
  const ndcopy_view* const columns = side(dense, NDCOPY_ON_HOST, NDCOPY_READ_WRITE);
  HOLDS(columns, 3, 5, 7, 9, 10, 10);
  const ndcopy_options tenfold = {sizeof tenfold, .alpha = &(ndcopy_factor){.real = 10}};
  OK(ndcopy_copy(columns, columns, NULL, &tenfold));
  OK(ndcopy_compaction_scatter(chosen, 1, &full, &dense, NDCOPY_ON_DEVICE));
  HOLDS(side(full, NDCOPY_ON_HOST, NDCOPY_READ), 0, 1, 2, 30, 4, 50, 6, 70, 8, 90, 100, 11);
  ndcopy_compaction_destroy(chosen);
  ndcopy_field* const all[] = {full, mask, dense};
  for (int i = 0; i < 3; ++i) ndcopy_field_destroy(all[i]);
}

int main(int argc, char** argv) {
  const ndcopy_device* found = NULL;
  OK(ndcopy_current_device(&found));
  CHECK(argc > 1 && ndcopy_device_is_host(found));
  for (int i = 1; i < argc; ++i) {
    OK(ndcopy_device_open(&device, argv[i]));
    if (!ndcopy_device_is_host(device)) {
      OK(ndcopy_device_for_rank(&found, 0, argv[i]));
      CHECK(found == device);
    }
    OK(ndcopy_stream_create(&stream, device));
    pools_and_conversions();
    indexed_plans();
    members_and_blocks();
    compaction();
    ndcopy_stream_destroy(stream);
  }
  return 0;
}
