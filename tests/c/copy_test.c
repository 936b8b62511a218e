// Copies through the C interface on the device that the argument names. Exits with 77 if that is
// CUDA and missing.
#include <semaphore.h>

#include "check.h"

enum { rows = 37, columns = 53, count = rows * columns, guard = 64, whole = count + 2 * guard };

static const int64_t upright[] = {rows, columns};
static const int64_t turned[] = {columns, rows};
static const float untouched = -1;

static const ndcopy_device* device;
static const ndcopy_device* host;

/// Distinct doubles on the host, and floats between guards on the device.
typedef struct {
  double values[count];
  float seen[whole];
  ndcopy_buffer* buffer;
  ndcopy_view all;
  ndcopy_view dst;  ///< Between the guards, `columns` by `rows`.
  ndcopy_view src;  ///< The transpose of `values`.
} Arrays;

static ndcopy_view flat(const void* data, ndcopy_dtype dtype, int64_t extent) {
  ndcopy_view view;
  CHECK_OK(ndcopy_view_dense(&view, data, dtype, 1, &extent, NDCOPY_ROW_MAJOR));
  return view;
}

static void set_up(Arrays* arrays, ndcopy_memory memory) {
  for (int i = 0; i < count; ++i) arrays->values[i] = i + 0.5;
  for (int i = 0; i < whole; ++i) arrays->seen[i] = untouched;
  CHECK_OK(ndcopy_buffer_create(&arrays->buffer, device, sizeof arrays->seen, memory));
  CHECK_OK(ndcopy_buffer_view(&arrays->all, arrays->buffer, NDCOPY_F32, 1, (int64_t[]){whole},
                              NDCOPY_ROW_MAJOR));
  const ndcopy_view guards = flat(arrays->seen, NDCOPY_F32, whole);
  CHECK_OK(ndcopy_copy(&arrays->all, &guards, NULL, NULL));
  arrays->dst = arrays->all;
  CHECK_OK(ndcopy_view_slice(&arrays->dst, 0, guard, guard + count, 1));
  CHECK_OK(ndcopy_view_reshape(&arrays->dst, 2, turned, NDCOPY_ROW_MAJOR));
  CHECK_OK(
      ndcopy_view_dense(&arrays->src, arrays->values, NDCOPY_F64, 2, upright, NDCOPY_ROW_MAJOR));
  CHECK_OK(ndcopy_view_transpose(&arrays->src));
}

static float transposed(int i) {
  const int from = i % rows * columns + i / rows;
  return (float)from + 0.5F;
}
static float unwritten(int i) { return (void)i, untouched; }
static float striped(int i) { return i % rows % 3 == 1 ? 7 : untouched; }

/// Checks the destination and its guards, and frees them.
static void expect(Arrays* arrays, float (*element)(int)) {
  const ndcopy_view seen = flat(arrays->seen, NDCOPY_F32, whole);
  memset(arrays->seen, 0, sizeof arrays->seen);
  CHECK_OK(ndcopy_copy(&seen, &arrays->all, NULL, NULL));
  for (int i = -guard; i < count + guard; ++i) {
    CHECK(arrays->seen[guard + i] == (i >= 0 && i < count ? element(i) : untouched));
  }
  ndcopy_buffer_destroy(arrays->buffer);
}

static void copies_to_each_kind_of_memory(void) {
  for (ndcopy_memory memory = NDCOPY_MEMORY_PAGEABLE; memory <= NDCOPY_MEMORY_DEVICE; ++memory) {
    Arrays arrays;
    set_up(&arrays, memory);
    CHECK(ndcopy_buffer_size(arrays.buffer) == sizeof arrays.seen);
    CHECK(ndcopy_buffer_data(arrays.buffer) == arrays.all.data);
    CHECK(ndcopy_buffer_memory(arrays.buffer) ==
          (device == host ? NDCOPY_MEMORY_PAGEABLE : memory));
    CHECK(ndcopy_buffer_device(arrays.buffer) == (memory == NDCOPY_MEMORY_DEVICE ? device : host));
    CHECK(arrays.dst.device == ndcopy_buffer_device(arrays.buffer));
    arrays.dst.device = NULL;  // As for memory of the caller's own.
    CHECK_OK(ndcopy_copy(&arrays.dst, &arrays.src, NULL, NULL));
    expect(&arrays, transposed);
  }
}

static void checks_and_refusals_write_nothing(void) {
  Arrays arrays;
  set_up(&arrays, NDCOPY_MEMORY_DEVICE);
  CHECK_OK(ndcopy_check(&arrays.dst, &arrays.src, NULL, NULL));
  ndcopy_view other = arrays.src;
  other.extents[1] = 5;
  CHECK_REFUSED(NDCOPY_SHAPE_MISMATCH, "[53, 5]", ndcopy_check(&arrays.dst, &other, NULL, NULL));
  other.extents[1] = 6;
  CHECK_REFUSED(NDCOPY_SHAPE_MISMATCH, "[53, 6]", ndcopy_copy(&arrays.dst, &other, NULL, NULL));
  other = arrays.dst;
  other.byte_strides[0] = 0;
  CHECK_REFUSED(NDCOPY_DESTINATION_OVERLAPS_ITSELF, "share bytes",
                ndcopy_copy(&other, &arrays.src, NULL, NULL));
  CHECK_REFUSED(NDCOPY_INVALID_ARGUMENT, "'stream' is null",
                ndcopy_copy_async(&arrays.dst, &arrays.src, NULL, NULL));
  ndcopy_options options = {.struct_size = sizeof options, .route = NDCOPY_ROUTE_DENSE};
  CHECK(ndcopy_copy(&arrays.dst, &arrays.src, NULL, &options) == NDCOPY_ROUTE_UNAVAILABLE);
  options = (ndcopy_options){.struct_size = sizeof options, .threads = -3, .chunk_bytes = -4};
  CHECK_REFUSED(NDCOPY_INVALID_ARGUMENT, "threads is -3, chunk_bytes -4",
                ndcopy_copy(&arrays.dst, &arrays.src, NULL, &options));
  CHECK_REFUSED(
      NDCOPY_OUT_OF_BOUNDS, "allocate more",
      ndcopy_buffer_view(&other, arrays.buffer, NDCOPY_F64, 2, upright, NDCOPY_ROW_MAJOR));
  expect(&arrays, unwritten);
}

static void fills_a_section_with_a_converted_value(void) {
  ndcopy_stream* stream = NULL;
  CHECK_OK(ndcopy_stream_create(&stream, device));
  for (int way = 0; way < 3; ++way) {
    Arrays arrays;
    set_up(&arrays, NDCOPY_MEMORY_DEVICE);
    CHECK_OK(ndcopy_view_slice(&arrays.dst, 1, 1, rows, 3));
    int16_t value = 7;
    CHECK_OK((way == 2 ? ndcopy_fill_async : ndcopy_fill)(&arrays.dst, &value, NDCOPY_I16,
                                                          way == 0 ? NULL : stream, NULL));
    value = 0;
    if (way == 2) CHECK_OK(ndcopy_stream_synchronize(stream));
    expect(&arrays, striped);
  }
  ndcopy_stream_destroy(stream);
}

static void wait_for_post(void* semaphore) { CHECK(sem_wait(semaphore) == 0); }

static void an_async_copy_reads_in_the_order_of_a_borrowed_stream(void) {
  ndcopy_stream* owned = NULL;
  ndcopy_stream* borrowed = NULL;
  ndcopy_stream* holder = NULL;
  CHECK_OK(ndcopy_warm_up(device));
  CHECK_OK(ndcopy_stream_create(&owned, device));
  CHECK_OK(ndcopy_stream_borrow(&borrowed, device, ndcopy_stream_native(owned)));
  CHECK_OK(ndcopy_stream_create(&holder, host));
  CHECK(ndcopy_stream_device(borrowed) == device);
  CHECK(ndcopy_stream_native(borrowed) == ndcopy_stream_native(owned));
  const ndcopy_stream* stream = device == host ? owned : borrowed;  // The host has none to lend.
  Arrays arrays;
  set_up(&arrays, NDCOPY_MEMORY_DEVICE);

  sem_t opening;
  ndcopy_event* opened = NULL;
  CHECK(sem_init(&opening, 0, 0) == 0);
  CHECK_OK(ndcopy_stream_submit(holder, wait_for_post, &opening));
  CHECK_OK(ndcopy_stream_record(&opened, holder, false));
  CHECK_OK(ndcopy_stream_wait(stream, opened));
  ndcopy_event_destroy(opened);

  ndcopy_event* landed = NULL;
  bool ready = true;
  arrays.values[0] = 99;
  CHECK_OK(ndcopy_check(&arrays.dst, &arrays.src, stream, NULL));
  CHECK_OK(ndcopy_copy_async(&arrays.dst, &arrays.src, stream, NULL));
  CHECK_OK(ndcopy_stream_record(&landed, stream, false));
  CHECK_OK(ndcopy_event_ready(&ready, landed));
  CHECK(!ready);
  arrays.values[0] = 0.5;
  CHECK(sem_post(&opening) == 0);
  CHECK_OK(ndcopy_event_wait(landed));
  CHECK_OK(ndcopy_event_ready(&ready, landed));
  CHECK(ready);
  expect(&arrays, transposed);

  ndcopy_event_destroy(landed);
  ndcopy_stream_destroy(borrowed);
  CHECK_OK(ndcopy_stream_synchronize(owned));
  ndcopy_stream_destroy(owned);
  ndcopy_stream_destroy(holder);
}

static void events_and_timers_measure_a_copy(void) {
  for (int way = 0; way < 2; ++way) {
    ndcopy_stream* stream = NULL;
    ndcopy_event* before = NULL;
    ndcopy_event* after = NULL;
    ndcopy_options options = {.struct_size = sizeof options};
    double inner = -1;
    double outer = -1;
    Arrays arrays;
    set_up(&arrays, NDCOPY_MEMORY_DEVICE);
    CHECK_OK((way == 0 ? ndcopy_stream_default_of : ndcopy_stream_per_thread)(&stream, device));
    CHECK_OK(ndcopy_timer_create(&options.timer));
    CHECK(ndcopy_timer_seconds(&inner, options.timer) == NDCOPY_INVALID_ARGUMENT && inner == -1);
    CHECK_OK(ndcopy_stream_record(&before, stream, true));
    CHECK_OK(ndcopy_copy(&arrays.dst, &arrays.src, stream, &options));
    CHECK_OK(ndcopy_stream_record(&after, stream, true));
    CHECK_OK(ndcopy_timer_seconds(&inner, options.timer));
    CHECK_OK(ndcopy_event_seconds_since(&outer, after, before));
    CHECK(inner > 0 && inner <= outer);
    expect(&arrays, transposed);
    ndcopy_timer_destroy(options.timer);
    ndcopy_event_destroy(before);
    ndcopy_event_destroy(after);
    ndcopy_stream_destroy(stream);
  }
}

static void a_plan_runs_on_other_memory_and_explains_itself(void) {
  Arrays first;
  Arrays second;
  ndcopy_plan* plan = NULL;
  ndcopy_stream* stream = NULL;
  set_up(&first, NDCOPY_MEMORY_DEVICE);
  set_up(&second, NDCOPY_MEMORY_DEVICE);
  CHECK_OK(ndcopy_stream_create(&stream, device));
  CHECK_OK(ndcopy_plan_create(&plan, &first.dst, &first.src, NULL));

  ndcopy_explanation explanation;
  CHECK_OK(ndcopy_plan_explain(&explanation, plan));
  CHECK(explanation.route > NDCOPY_ROUTE_DENSE);
  CHECK(strstr(explanation.text, ndcopy_route_name(explanation.route)) != NULL);
  CHECK(explanation.reason[0] != 0 && strstr(explanation.text, explanation.reason) != NULL);
  CHECK(explanation.layout[0] != 0 && strstr(explanation.text, explanation.layout) != NULL);
  CHECK((explanation.driver_copies + explanation.kernel_launches == 0) == (device == host));

  CHECK_REFUSED(NDCOPY_PLAN_MISMATCH, "another plan",
                ndcopy_plan_run(plan, &first.all, &first.src, NULL));
  CHECK_OK(ndcopy_plan_run(plan, &first.dst, &first.src, NULL));
  CHECK_OK(ndcopy_plan_run_async(plan, &second.dst, &second.src, stream));
  ndcopy_plan_destroy(plan);
  CHECK_OK(ndcopy_stream_synchronize(stream));
  ndcopy_stream_destroy(stream);
  expect(&first, transposed);
  expect(&second, transposed);
}

/// An allocator of scratch that hands out buffers.
typedef struct {
  ndcopy_buffer* buffers[8];
  int made;
  int freed;
} Lender;

static void* lend(size_t bytes, ndcopy_memory memory, void* user) {
  Lender* lender = user;
  CHECK(lender->made < 8);
  CHECK_OK(ndcopy_buffer_create(&lender->buffers[lender->made], device, bytes, memory));
  return ndcopy_buffer_data(lender->buffers[lender->made++]);
}

static void take_back(void* data, size_t bytes, ndcopy_memory memory, void* user) {
  Lender* lender = user;
  for (int i = 0; i < lender->made; ++i) {
    ndcopy_buffer* buffer = lender->buffers[i];
    if (ndcopy_buffer_data(buffer) != data) continue;
    CHECK(ndcopy_buffer_size(buffer) == bytes && ndcopy_buffer_memory(buffer) == memory);
    ndcopy_buffer_destroy(buffer);
    lender->buffers[i] = NULL;
    ++lender->freed;
  }
}

static void scratch_can_be_capped_supplied_and_released(void) {
  const ndcopy_options packed = {.struct_size = sizeof packed, .route = NDCOPY_ROUTE_PACKED};
  Arrays arrays;
  set_up(&arrays, NDCOPY_MEMORY_DEVICE);
  ndcopy_scratch_settings settings = {.struct_size = sizeof settings, .max_pinned_bytes = 1};
  CHECK_OK(ndcopy_configure_scratch(device, &settings));
  CHECK(ndcopy_copy(&arrays.dst, &arrays.src, NULL, &packed) == NDCOPY_OUT_OF_MEMORY);

  // A fill with a long record keeps its pattern in device scratch.
  const char record[20] = "pattern";
  ndcopy_buffer* records = NULL;
  ndcopy_view filled;
  CHECK_OK(ndcopy_buffer_create(&records, device, 3 * sizeof record, NDCOPY_MEMORY_DEVICE));
  CHECK_OK(ndcopy_buffer_view(&filled, records, NDCOPY_RECORD(sizeof record), 1, (int64_t[]){3},
                              NDCOPY_ROW_MAJOR));
  settings.max_device_bytes = 1;
  CHECK_OK(ndcopy_configure_scratch(device, &settings));
  CHECK_REFUSED(NDCOPY_OUT_OF_MEMORY, "device scratch",
                ndcopy_fill(&filled, record, filled.dtype, NULL, NULL));
  settings.max_device_bytes = 1 << 20;
  CHECK_OK(ndcopy_configure_scratch(device, &settings));
  CHECK_OK(ndcopy_fill(&filled, record, filled.dtype, NULL, NULL));
  ndcopy_buffer_destroy(records);

  Lender lender = {.made = 0};
  settings = (ndcopy_scratch_settings){.struct_size = sizeof settings, .allocate = lend};
  CHECK(ndcopy_configure_scratch(device, &settings) == NDCOPY_INVALID_ARGUMENT);
  settings.deallocate = take_back;
  settings.user = &lender;
  CHECK_OK(ndcopy_configure_scratch(device, &settings));
  CHECK_OK(ndcopy_copy(&arrays.dst, &arrays.src, NULL, &packed));
  ndcopy_usage usage;
  CHECK_OK(ndcopy_scratch_usage(&usage, device));
  CHECK(lender.made > 0 && usage.pinned_bytes > 0 && usage.peak_pinned_bytes >= usage.pinned_bytes);
  CHECK_OK(ndcopy_release_scratch(device));
  CHECK_OK(ndcopy_scratch_usage(&usage, device));
  CHECK(lender.freed == lender.made && usage.pinned_bytes == 0 && usage.device_bytes == 0);
  CHECK_OK(ndcopy_configure_scratch(device, NULL));
  expect(&arrays, transposed);
}

static void options_for_the_link_reach_the_planner(void) {
  Arrays arrays;
  set_up(&arrays, NDCOPY_MEMORY_DEVICE);
  ndcopy_options options = {
      .struct_size = sizeof options, .dma_only = true, .route = NDCOPY_ROUTE_MAPPED};
  CHECK_REFUSED(NDCOPY_ROUTE_UNAVAILABLE, "kernels may not touch host memory",
                ndcopy_copy(&arrays.dst, &arrays.src, NULL, &options));
  options = (ndcopy_options){.struct_size = sizeof options, .threads = -3, .chunk_bytes = -4};
  CHECK_INVALID("threads is -3, chunk_bytes -4",
                ndcopy_copy(&arrays.dst, &arrays.src, NULL, &options));
  expect(&arrays, unwritten);
}

static void a_context_gives_the_same_device(const char* backend) {
  const ndcopy_device* same = NULL;
  CHECK_OK(ndcopy_device_from_context(&same, backend, ndcopy_device_native_context(device)));
  CHECK(same == device && !ndcopy_device_is_host(same));
  CHECK(strncmp(ndcopy_device_name(same), backend, strlen(backend)) == 0);
}

static void a_borrowed_buffer_shares_the_memory_of_a_resized_one(void) {
  const int32_t values[] = {3, 5, 7};
  int32_t seen[] = {0, 0, 0};
  const ndcopy_view from = flat(values, NDCOPY_I32, 3);
  const ndcopy_view to = flat(seen, NDCOPY_I32, 3);
  ndcopy_buffer* owner = NULL;
  ndcopy_buffer* borrowed = NULL;
  ndcopy_stream* stream = NULL;
  ndcopy_view view;
  CHECK_OK(ndcopy_stream_create_with_priority(&stream, device, 9));
  CHECK_OK(ndcopy_buffer_create(&owner, device, sizeof values, NDCOPY_MEMORY_DEVICE));
  CHECK_OK(ndcopy_buffer_view(&view, owner, NDCOPY_I32, 1, (int64_t[]){3}, NDCOPY_ROW_MAJOR));
  CHECK_OK(ndcopy_copy(&view, &from, stream, NULL));
  CHECK_OK(ndcopy_buffer_resize(owner, 4096));
  CHECK(ndcopy_buffer_size(owner) == 4096);
  CHECK_OK(ndcopy_buffer_borrow(&borrowed, device, ndcopy_buffer_native(owner), sizeof values));
  CHECK_REFUSED(NDCOPY_INVALID_ARGUMENT, "borrowed", ndcopy_buffer_resize(borrowed, 99));
  CHECK_OK(ndcopy_buffer_view(&view, borrowed, NDCOPY_I32, 1, (int64_t[]){3}, NDCOPY_ROW_MAJOR));
  CHECK_OK(ndcopy_copy(&to, &view, stream, NULL));
  CHECK(memcmp(seen, values, sizeof values) == 0);
  ndcopy_buffer_destroy(borrowed);
  ndcopy_buffer_destroy(owner);
  ndcopy_stream_destroy(stream);
}

static void a_pooled_buffer_gets_the_block_that_its_stream_freed(void) {
  const int32_t values[] = {3, 5, 7};
  int32_t seen[] = {0, 0, 0};
  const ndcopy_view from = flat(values, NDCOPY_I32, 3);
  const ndcopy_view to = flat(seen, NDCOPY_I32, 3);
  ndcopy_buffer* buffer = NULL;
  ndcopy_stream* stream = NULL;
  ndcopy_view view;
  CHECK_OK(ndcopy_stream_create(&stream, device));
  CHECK_OK(ndcopy_buffer_create_from_pool(&buffer, device, 12, NDCOPY_MEMORY_DEVICE, NULL));
  const void* const block = ndcopy_buffer_data(buffer);
  CHECK_OK(ndcopy_buffer_note_use(buffer, stream));
  ndcopy_buffer_destroy(buffer);
  CHECK_OK(ndcopy_buffer_create_from_pool(&buffer, device, 12, NDCOPY_MEMORY_DEVICE, stream));
  CHECK(ndcopy_buffer_data(buffer) == block);
  CHECK_OK(ndcopy_buffer_view(&view, buffer, NDCOPY_I32, 1, (int64_t[]){3}, NDCOPY_ROW_MAJOR));
  CHECK_OK(ndcopy_copy(&view, &from, stream, NULL));
  CHECK_OK(ndcopy_copy(&to, &view, stream, NULL));
  CHECK(memcmp(seen, values, sizeof values) == 0);
  ndcopy_buffer_destroy(buffer);
  CHECK_OK(ndcopy_buffer_create(&buffer, device, 12, NDCOPY_MEMORY_DEVICE));
  CHECK_INVALID("not from a pool", ndcopy_buffer_note_use(buffer, stream));
  ndcopy_buffer_destroy(buffer);
  ndcopy_stream_destroy(stream);
  CHECK_OK(ndcopy_release_scratch(device));
}

static void memory_is_pinned_while_its_pin_lives(void) {
  static float values[count];
  const ndcopy_view view = flat(values, NDCOPY_F32, count);
  ndcopy_pin* pin = NULL;
  bool pinned = false;
  CHECK_OK(ndcopy_pin_create(&pin, device, &view));
  CHECK_OK(ndcopy_is_pinned(&pinned, device, &view));
  CHECK(pinned);
  ndcopy_pin_destroy(pin);
  CHECK_OK(ndcopy_is_pinned(&pinned, device, &view));
  CHECK(!pinned);
}

static void a_conjugated_record_is_refused_unless_that_cancels(void) {
  const uint16_t pairs[] = {1, 2, 3, 4};
  uint16_t seen[] = {9, 9, 9, 9, 9, 9};
  const ndcopy_options conjugate = {.struct_size = sizeof conjugate, .conjugate = 1};
  const ndcopy_view src = flat(pairs, NDCOPY_RECORD(4), 2), dst = flat(seen + 1, src.dtype, 2);
  ndcopy_view flagged_src = src, flagged_dst = dst;
  flagged_src.flags = flagged_dst.flags = NDCOPY_CONJUGATED;
  const ndcopy_status refusal = NDCOPY_UNSUPPORTED_CONVERSION;
  CHECK_REFUSED(refusal, "conjugated", ndcopy_copy(&dst, &flagged_src, NULL, NULL));
  CHECK_REFUSED(refusal, "conjugated", ndcopy_copy(&flagged_dst, &src, NULL, NULL));
  CHECK_REFUSED(refusal, "conjugated", ndcopy_copy(&flagged_dst, &flagged_src, NULL, &conjugate));
  CHECK_REFUSED(refusal, "conjugated", ndcopy_fill(&flagged_dst, pairs, src.dtype, NULL, NULL));
  for (int i = 0; i < 6; ++i) CHECK(seen[i] == 9);

  // Two conjugations cancel, and a record without the flag counts as real.
  for (int way = 0; way < 3; ++way) {
    memset(seen + 1, 0, sizeof pairs);
    CHECK_OK(ndcopy_copy(way == 0 ? &flagged_dst : &dst, way == 2 ? &src : &flagged_src, NULL,
                         way == 0 ? NULL : &conjugate));
    CHECK(memcmp(seen + 1, pairs, sizeof pairs) == 0 && seen[0] == 9 && seen[5] == 9);
  }
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (!open_unless_skipped(&device, argv[1])) return skipped;
  CHECK_OK(ndcopy_device_open(&host, "host"));

  copies_to_each_kind_of_memory();
  checks_and_refusals_write_nothing();
  a_conjugated_record_is_refused_unless_that_cancels();
  fills_a_section_with_a_converted_value();
  an_async_copy_reads_in_the_order_of_a_borrowed_stream();
  events_and_timers_measure_a_copy();
  a_plan_runs_on_other_memory_and_explains_itself();
  a_borrowed_buffer_shares_the_memory_of_a_resized_one();
  if (device != host) {
    a_pooled_buffer_gets_the_block_that_its_stream_freed();
    memory_is_pinned_while_its_pin_lives();
    scratch_can_be_capped_supplied_and_released();
    options_for_the_link_reach_the_planner();
    a_context_gives_the_same_device(argv[1]);
  }
  printf("Passed on %s\n", ndcopy_device_description(device));
  return 0;
}
