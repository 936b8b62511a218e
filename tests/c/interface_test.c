// The parts of the C interface that need no GPU: names, views, bad arguments and struct versions.
#include <ctype.h>
#include <pthread.h>

#include "check.h"

static ndcopy_view flat(const void* data, ndcopy_dtype dtype, int64_t extent) {
  ndcopy_view view;
  CHECK_OK(
      ndcopy_view_strided(&view, data, dtype, 1, &extent, (int64_t[]){ndcopy_dtype_size(dtype)}));
  return view;
}

/// Whether `constant` is `prefix` and then `name` in capitals.
static bool spells(const char* constant, const char* prefix, const char* name) {
  constant += strlen(prefix);
  while (*name != 0 && *constant == toupper(*name)) ++constant, ++name;
  return *constant == 0 && *name == 0;
}

#define CHECK_STATUS(constant) CHECK(spells(#constant, "NDCOPY_", ndcopy_status_name(constant)))
#define CHECK_ROUTE(constant) CHECK(spells(#constant, "NDCOPY_ROUTE_", ndcopy_route_name(constant)))

static void constants_have_the_numbers_of_their_names(void) {
  CHECK_STATUS(NDCOPY_OK);
  CHECK_STATUS(NDCOPY_SHAPE_MISMATCH);
  CHECK_STATUS(NDCOPY_DESTINATION_OVERLAPS_ITSELF);
  CHECK_STATUS(NDCOPY_OVERLAP_UNDECIDED);
  CHECK_STATUS(NDCOPY_UNSUPPORTED_CONVERSION);
  CHECK_STATUS(NDCOPY_RANK_TOO_HIGH);
  CHECK_STATUS(NDCOPY_OVERFLOW);
  CHECK_STATUS(NDCOPY_OUT_OF_BOUNDS);
  CHECK_STATUS(NDCOPY_INVALID_ARGUMENT);
  CHECK_STATUS(NDCOPY_WRONG_DEVICE);
  CHECK_STATUS(NDCOPY_NO_DEVICE);
  CHECK_STATUS(NDCOPY_OUT_OF_MEMORY);
  CHECK_STATUS(NDCOPY_BACKEND_FAILURE);
  CHECK_STATUS(NDCOPY_NOT_CAPTURABLE);
  CHECK_STATUS(NDCOPY_ROUTE_UNAVAILABLE);
  CHECK_STATUS(NDCOPY_PLAN_MISMATCH);
  CHECK_STATUS(NDCOPY_ENTRIES_CONFLICT);
  CHECK_STATUS(NDCOPY_ACCESS_CONFLICT);
  CHECK(strcmp(ndcopy_status_name(NDCOPY_ACCESS_CONFLICT + 1), "unknown") == 0);
  CHECK_ROUTE(NDCOPY_ROUTE_AUTOMATIC);
  CHECK_ROUTE(NDCOPY_ROUTE_NOTHING);
  CHECK_ROUTE(NDCOPY_ROUTE_DENSE);
  CHECK_ROUTE(NDCOPY_ROUTE_ROWS);
  CHECK_ROUTE(NDCOPY_ROUTE_TILES);
  CHECK_ROUTE(NDCOPY_ROUTE_ELEMENTS);
  CHECK_ROUTE(NDCOPY_ROUTE_DMA);
  CHECK_ROUTE(NDCOPY_ROUTE_STAGED);
  CHECK_ROUTE(NDCOPY_ROUTE_MAPPED);
  CHECK_ROUTE(NDCOPY_ROUTE_PACKED);
  CHECK_ROUTE(NDCOPY_ROUTE_BUFFERED);
  CHECK_ROUTE(NDCOPY_ROUTE_RELAYED);
  CHECK_ROUTE(NDCOPY_ROUTE_BATCHED);
  CHECK(strcmp(ndcopy_route_name(NDCOPY_ROUTE_BATCHED + 1), "unknown") == 0);
  CHECK(strcmp(ndcopy_route_name(256), "unknown") == 0);

  const struct {
    const char* name;
    ndcopy_dtype dtype;
    int size;
  } types[] = {{"bool", NDCOPY_BOOL, 1},     {"i8", NDCOPY_I8, 1},
               {"u8", NDCOPY_U8, 1},         {"i16", NDCOPY_I16, 2},
               {"u16", NDCOPY_U16, 2},       {"i32", NDCOPY_I32, 4},
               {"u32", NDCOPY_U32, 4},       {"i64", NDCOPY_I64, 8},
               {"u64", NDCOPY_U64, 8},       {"f16", NDCOPY_F16, 2},
               {"bf16", NDCOPY_BF16, 2},     {"f32", NDCOPY_F32, 4},
               {"f64", NDCOPY_F64, 8},       {"c64", NDCOPY_C64, 8},
               {"c128", NDCOPY_C128, 16},    {"f8e4m3fn", NDCOPY_F8E4M3FN, 1},
               {"f8e5m2", NDCOPY_F8E5M2, 1}, {"b12", NDCOPY_RECORD(12), 12}};
  for (size_t i = 0; i < sizeof types / sizeof *types; ++i) {
    ndcopy_dtype dtype = 0;
    CHECK_OK(ndcopy_dtype_parse(&dtype, types[i].name));
    CHECK(dtype == types[i].dtype && ndcopy_dtype_size(dtype) == types[i].size);
  }
}

static void views_select_the_elements_that_loops_do(void) {
  int32_t source[4][5][6];
  for (int i = 0; i < 120; ++i) source[i / 30][i / 6 % 5][i % 6] = i;
  ndcopy_view src;
  CHECK_OK(ndcopy_view_dense(&src, source, NDCOPY_I32, 3, (int64_t[]){6, 5, 4},
                             NDCOPY_COLUMN_MAJOR));              // src(k, j, i)
  CHECK_OK(ndcopy_view_permute(&src, 3, (int64_t[]){1, 2, 0}));  // src(j, i, k)
  CHECK_OK(ndcopy_view_index(&src, 0, 3));                       // src(i, k) at j = 3
  CHECK_OK(ndcopy_view_slice(&src, 1, 5, -1, -2));               // k = 5, 3, 1
  CHECK_OK(ndcopy_view_flip(&src, 0));                           // i = 3, 2, 1, 0
  CHECK_OK(ndcopy_view_broadcast(&src, 3, (int64_t[]){2, 4, 3}));

  int64_t result[26] = {-1, [25] = -1};
  ndcopy_view dst = flat(result + 1, NDCOPY_I64, 24);
  CHECK_OK(ndcopy_view_reshape(&dst, 3, (int64_t[]){2, -1, 3}, NDCOPY_COLUMN_MAJOR));
  CHECK_OK(ndcopy_copy(&dst, &src, NULL, NULL));
  for (int n = 0; n < 24; ++n) CHECK(result[1 + n] == source[3 - n / 2 % 4][3][5 - 2 * (n / 8)]);
  CHECK(result[0] == -1 && result[25] == -1);
}

static void flags_and_options_change_values(void) {
  const float z[2] = {1, 2};
  float out[2];  // Viewing it before it has values draws no warning.
  ndcopy_view dst;
  CHECK_OK(ndcopy_view_dense(&dst, out, NDCOPY_C64, 1, (int64_t[]){1}, NDCOPY_ROW_MAJOR));
  ndcopy_view src = flat(z, NDCOPY_C64, 1);
  const ndcopy_options conjugate = {.struct_size = sizeof conjugate, .conjugate = 1};
  CHECK_OK(ndcopy_copy(&dst, &src, NULL, &conjugate));
  CHECK(out[0] == 1 && out[1] == -2);
  src.flags = NDCOPY_CONJUGATED | NDCOPY_NEGATED;
  CHECK_OK(ndcopy_view_flip(&src, 0));  // Keeps the flags.
  CHECK_OK(ndcopy_copy(&dst, &src, NULL, NULL));
  CHECK(out[0] == -1 && out[1] == 2);

  uint32_t word = 0;
  ndcopy_view swapped = flat(&word, NDCOPY_U32, 1);
  swapped.flags = NDCOPY_BYTE_SWAPPED;
  CHECK_OK(ndcopy_fill(&swapped, &(uint32_t){0x01020304}, NDCOPY_U32, NULL, NULL));
  CHECK(word == 0x04030201);

  char text[] = "<......>";
  const ndcopy_view records = flat(text + 1, NDCOPY_RECORD(3), 2);
  CHECK_OK(ndcopy_fill(&records, "abc", NDCOPY_RECORD(3), NULL, NULL));
  CHECK(strcmp(text, "<abcabc>") == 0);
}

static void bad_views_are_refused_and_stay_as_they_were(void) {
  int32_t data[4] = {1, 2, 3, 4};
  const ndcopy_view good = flat(data, NDCOPY_I32, 4);
  const ndcopy_view src = flat((int32_t[]){5, 6, 7, 8}, NDCOPY_I32, 4);
  const int64_t many[33] = {0};
  ndcopy_view view = good;
  CHECK_INVALID("dtype is 0", ndcopy_view_dense(&view, data, 0, 1, many, NDCOPY_ROW_MAJOR));
  CHECK_INVALID("dtype is 99", ndcopy_view_dense(&view, data, 99, 1, many, NDCOPY_ROW_MAJOR));
  CHECK_INVALID("dtype", ndcopy_view_dense(&view, data, INT64_MIN, 1, many, NDCOPY_ROW_MAJOR));
  CHECK_INVALID("order is 2", ndcopy_view_dense(&view, data, NDCOPY_I8, 1, many, 2));
  CHECK_INVALID("rank is -1", ndcopy_view_strided(&view, data, NDCOPY_I8, -1, many, many));
  CHECK_INVALID("'byte_strides'", ndcopy_view_strided(&view, data, NDCOPY_I8, 1, many, NULL));
  CHECK_REFUSED(NDCOPY_RANK_TOO_HIGH, "33", ndcopy_view_broadcast(&view, 33, many));
  CHECK_REFUSED(NDCOPY_OUT_OF_BOUNDS, "no axis 1", ndcopy_view_slice(&view, 1, 0, 1, 1));
  CHECK_REFUSED(NDCOPY_OUT_OF_BOUNDS, "no axis -1", ndcopy_view_index(&view, -1, 0));
  CHECK_REFUSED(NDCOPY_OUT_OF_BOUNDS, "index 4", ndcopy_view_index(&view, 0, 4));
  CHECK(memcmp(&view, &good, sizeof view) == 0);

  view.rank = INT64_MAX;
  CHECK(ndcopy_copy(&view, &src, NULL, NULL) == NDCOPY_RANK_TOO_HIGH);
  view = good;
  view.flags = 8;
  CHECK_INVALID("flags", ndcopy_copy(&view, &src, NULL, NULL));
  view = good;
  view.data = NULL;
  CHECK_INVALID("null pointer", ndcopy_copy(&view, &src, NULL, NULL));
  const ndcopy_options options = {.struct_size = sizeof options, .route = 256};
  CHECK_INVALID("route is 256", ndcopy_copy(&good, &src, NULL, &options));
  CHECK(data[0] == 1 && data[1] == 2 && data[2] == 3 && data[3] == 4);
}

static void null_arguments_are_named(void) {
  const ndcopy_device* host = NULL;
  ndcopy_buffer* buffer = NULL;
  ndcopy_stream* stream = NULL;
  ndcopy_explanation explanation;
  const ndcopy_view view = flat(NULL, NDCOPY_I8, 0);
  CHECK_INVALID("'name'", ndcopy_device_open(&host, NULL));
  CHECK_INVALID("'device'", ndcopy_device_open(NULL, "host"));
  CHECK_REFUSED(NDCOPY_NO_DEVICE, "no back end is named 'nosuch'",
                ndcopy_device_open(&host, "nosuch:0"));
  CHECK(host == NULL);
  CHECK_OK(ndcopy_device_open(&host, "host"));
  CHECK_INVALID("'dst'", ndcopy_copy(NULL, &view, NULL, NULL));
  CHECK_INVALID("'src'", ndcopy_check(&view, NULL, NULL, NULL));
  CHECK_INVALID("'value'", ndcopy_fill(&view, NULL, NDCOPY_I8, NULL, NULL));
  CHECK_INVALID("'stream'", ndcopy_fill_async(&view, "", NDCOPY_I8, NULL, NULL));
  CHECK_INVALID("'view'", ndcopy_view_transpose(NULL));
  CHECK_INVALID("'plan'", ndcopy_plan_run(NULL, &view, &view, NULL));
  CHECK_INVALID("'plan'", ndcopy_plan_explain(&explanation, NULL));
  CHECK_INVALID("'device'", ndcopy_stream_create(&stream, NULL));
  CHECK_INVALID("'event'", ndcopy_event_wait(NULL));
  CHECK_INVALID("'usage'", ndcopy_scratch_usage(NULL, host));
  CHECK_INVALID("'visit'", ndcopy_backends(NULL, NULL));
  CHECK_INVALID("memory is 3", ndcopy_buffer_create(&buffer, host, 1, 3));
  CHECK(ndcopy_buffer_create(&buffer, host, SIZE_MAX, NDCOPY_MEMORY_PAGEABLE) == NDCOPY_OVERFLOW);
  CHECK(buffer == NULL && stream == NULL);
  CHECK(ndcopy_buffer_data(NULL) == NULL && *ndcopy_device_name(NULL) == 0);
  CHECK_OK(ndcopy_copy(&view, &view, NULL, NULL));  // Empty, so its pointer is not looked at.
}

/// The first bytes of a struct, as an older header had it, and junk where later fields are.
static void* shortened(void* object, size_t old_size, size_t size) {
  memset((char*)object + old_size, 0xAB, size - old_size);
  memcpy(object, &old_size, sizeof old_size);
  return object;
}

static bool is_junk(const void* object, size_t from, size_t to) {
  while (from < to && ((const unsigned char*)object)[from] == 0xAB) ++from;
  return from == to;
}

static void older_structs_are_read_and_written_up_to_their_size(void) {
  const float z[4] = {1, 2, 3, 4};
  float out[4] = {0};
  const ndcopy_view dst = flat(out, NDCOPY_C64, 2);
  ndcopy_view src = flat(z, NDCOPY_C64, 2);
  ndcopy_options options = {.conjugate = 1};
  const size_t old_view = offsetof(ndcopy_view, device);
  CHECK_OK(ndcopy_view_flip(shortened(&src, old_view, sizeof src), 0));
  CHECK(src.struct_size == old_view && is_junk(&src, old_view, sizeof src));
  shortened(&options, offsetof(ndcopy_options, threads), sizeof options);
  CHECK_OK(ndcopy_copy(&dst, &src, NULL, &options));
  CHECK(out[0] == 3 && out[1] == -4 && out[2] == 1 && out[3] == -2);

  ndcopy_plan* plan = NULL;
  ndcopy_explanation explanation;
  const size_t old_size = offsetof(ndcopy_explanation, chunks);
  CHECK_OK(ndcopy_plan_create(&plan, &dst, &src, &options));
  shortened(&explanation, old_size, sizeof explanation);
  CHECK_OK(ndcopy_plan_explain_sized(&explanation, old_size, plan));
  CHECK(explanation.host_threads == 1 && is_junk(&explanation, old_size, sizeof explanation));
  ndcopy_plan_destroy(plan);

  src.struct_size = old_view - 8;
  CHECK_INVALID("struct_size of 'src'", ndcopy_copy(&dst, &src, NULL, NULL));
  options.struct_size = 0;
  CHECK_INVALID("struct_size of 'options' is 0", ndcopy_copy(&dst, &dst, NULL, &options));
  options.struct_size = (size_t)1 << 40;
  CHECK_INVALID("struct_size of 'options'", ndcopy_copy(&dst, &dst, NULL, &options));
}

static void newer_structs_work_until_an_unknown_field_is_set(void) {
  struct {
    ndcopy_view known;
    int64_t added;
  } src = {.added = -1};
  struct {
    ndcopy_options known;
    int64_t added;
  } options = {.known = {.struct_size = sizeof options, .conjugate = 1}};
  float z[2] = {1, 2};
  float out[2] = {0};
  const ndcopy_view dst = flat(out, NDCOPY_C64, 1);
  CHECK_OK(ndcopy_view_dense_sized(&src.known, sizeof src, z, NDCOPY_C64, 1, (int64_t[]){1},
                                   NDCOPY_ROW_MAJOR));
  CHECK_OK(ndcopy_view_transpose(&src.known));
  CHECK(src.known.struct_size == sizeof src && src.added == 0);
  CHECK_OK(ndcopy_copy(&dst, &src.known, NULL, &options.known));

  z[0] = 5;
  options.added = INT64_MIN;
  CHECK_INVALID("'options' sets a field", ndcopy_copy(&dst, &src.known, NULL, &options.known));
  src.added = 1;
  CHECK_INVALID("'src' sets a field", ndcopy_copy(&dst, &src.known, NULL, NULL));
  CHECK_INVALID("newer library", ndcopy_view_flip(&src.known, 0));
  CHECK(out[0] == 1 && out[1] == -2 && src.added == 1);
}

static void* fail_on_another_thread(void* unused) {
  CHECK(*ndcopy_error_message() == 0);
  CHECK_INVALID("'timer'", ndcopy_timer_create(NULL));
  return unused;
}

static void each_thread_has_its_own_message(void) {
  pthread_t thread;
  int threads = 0;
  CHECK_INVALID("'threads'", ndcopy_host_threads(NULL));
  CHECK(pthread_create(&thread, NULL, fail_on_another_thread, NULL) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
  CHECK_OK(ndcopy_host_threads(&threads));
  CHECK(threads > 0 && strstr(ndcopy_error_message(), "'threads'") != NULL);
}

static void visit(const ndcopy_device_listing* listing, void* visits) {
  CHECK((++*(int*)visits == 1) == (strcmp(listing->backend, "host") == 0));
  CHECK((*listing->name == 0) != (*listing->why_unavailable == 0));
  if (*listing->name == 0) return;
  const ndcopy_device* device = NULL;
  CHECK_OK(ndcopy_device_open(&device, listing->name));
  CHECK(strcmp(ndcopy_device_name(device), listing->name) == 0);
  CHECK(strcmp(ndcopy_device_description(device), listing->description) == 0);
}

static void each_listed_device_opens(void) {
  int visits = 0;
  CHECK_OK(ndcopy_backends(visit, &visits));
  CHECK(visits >= 2);
}

int main(void) {
  constants_have_the_numbers_of_their_names();
  views_select_the_elements_that_loops_do();
  flags_and_options_change_values();
  bad_views_are_refused_and_stay_as_they_were();
  null_arguments_are_named();
  older_structs_are_read_and_written_up_to_their_size();
  newer_structs_work_until_an_unknown_field_is_set();
  each_thread_has_its_own_message();
  each_listed_device_opens();
  return 0;
}
