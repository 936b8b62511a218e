// The C interface of ndcopy, which copies any N-dimensional strided array to any other, across host
// and GPU memory. It is C99, and has the names of the C++ interface. Batches are in batch.h,
// copies by indices in gather.h, and fields in field.h.
//
// - The destination, or the result, is the first argument.
// - A call that can fail returns a status, and leaves its results as they were if it does.
// - A struct that starts with `struct_size` may gain fields at its end, and zero is the default of
//   each. The library takes a shorter struct, and a longer one whose extra bytes are all zero.
// - Every call is thread-safe. Each `_destroy` accepts NULL.
#ifndef NDCOPY_NDCOPY_H
#define NDCOPY_NDCOPY_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C, whoever includes it
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ndcopy/export.hpp"

// Or GCC would warn of a view of an array that has no values yet.
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__)
#define NDCOPY_DOES_NOT_READ(argument) __attribute__((access(none, argument)))
#else
#define NDCOPY_DOES_NOT_READ(argument)
#endif

#ifdef __cplusplus
extern "C" {
#endif

// Errors ------------------------------------------------------------------------------------------

typedef int32_t ndcopy_status;
enum {
  NDCOPY_OK = 0,
  NDCOPY_SHAPE_MISMATCH = 1,
  NDCOPY_DESTINATION_OVERLAPS_ITSELF = 2,
  NDCOPY_OVERLAP_UNDECIDED = 3,
  NDCOPY_UNSUPPORTED_CONVERSION = 4,
  NDCOPY_RANK_TOO_HIGH = 5,
  NDCOPY_OVERFLOW = 6,
  NDCOPY_OUT_OF_BOUNDS = 7,
  NDCOPY_INVALID_ARGUMENT = 8,
  NDCOPY_WRONG_DEVICE = 9,
  NDCOPY_NO_DEVICE = 10,
  NDCOPY_OUT_OF_MEMORY = 11,
  NDCOPY_BACKEND_FAILURE = 12,
  NDCOPY_NOT_CAPTURABLE = 13,
  NDCOPY_ROUTE_UNAVAILABLE = 14,
  NDCOPY_PLAN_MISMATCH = 15,
  NDCOPY_ENTRIES_CONFLICT = 16,
  NDCOPY_ACCESS_CONFLICT = 17
};

/// Such as "shape_mismatch".
NDCOPY_API const char* ndcopy_status_name(ndcopy_status status);

/// The offending values and the cure, for the calling thread's latest failure; "" before the first.
/// The text is the thread's own, and its next failure overwrites it.
NDCOPY_API const char* ndcopy_error_message(void);

// Devices -----------------------------------------------------------------------------------------

/// The host, or one GPU together with its context. Valid for the life of the process; equal devices
/// have equal pointers.
typedef struct ndcopy_device ndcopy_device;

/// Opens "host", "cuda:0" or "cuda" (the same), "hip:0", "opencl:1" or "sycl:0", in the device's
/// primary context.
NDCOPY_API ndcopy_status ndcopy_device_open(const ndcopy_device** device, const char* name);
/// The device of a context that the caller owns and keeps alive: a `CUcontext` for "cuda", a
/// `cl_context` for "opencl" or a `sycl::context*` for "sycl".
NDCOPY_API ndcopy_status ndcopy_device_from_context(const ndcopy_device** device,
                                                    const char* backend, void* context);
/// The first GPU of the first back end that has one, or else the host.
NDCOPY_API ndcopy_status ndcopy_best_device(const ndcopy_device** device);

/// These four give false, "" or NULL for a NULL device. The texts live as long as the process.
NDCOPY_API bool ndcopy_device_is_host(const ndcopy_device* device);
NDCOPY_API const char* ndcopy_device_name(const ndcopy_device* device);
NDCOPY_API const char* ndcopy_device_description(const ndcopy_device* device);
NDCOPY_API void* ndcopy_device_native_context(const ndcopy_device* device);

/// One device, or one back end that has none.
typedef struct ndcopy_device_listing {
  size_t struct_size;
  const char* backend;
  const char* name;             ///< What `ndcopy_device_open` takes; "" if there is no device.
  const char* description;      ///< The hardware, in words.
  const char* why_unavailable;  ///< "" if there is a device.
} ndcopy_device_listing;

/// Loads every back end and calls `visit` for each listing, the host first. Creates no context.
/// A listing and its texts are valid during that call only.
NDCOPY_API ndcopy_status ndcopy_backends(void (*visit)(const ndcopy_device_listing* listing,
                                                       void* user),
                                         void* user);

/// How many threads a large host copy uses by default.
NDCOPY_API ndcopy_status ndcopy_host_threads(int* threads);

/// Loads the device's kernels and fills its scratch pool for one stream, so that later copies do
/// not pause for either. May synchronise the device.
NDCOPY_API ndcopy_status ndcopy_warm_up(const ndcopy_device* device);

// Element types -----------------------------------------------------------------------------------

/// A number type, or `NDCOPY_RECORD(bytes)`. Zero is no type.
typedef int64_t ndcopy_dtype;
enum {
  NDCOPY_BOOL = 1,
  NDCOPY_I8 = 2,
  NDCOPY_U8 = 3,
  NDCOPY_I16 = 4,
  NDCOPY_U16 = 5,
  NDCOPY_I32 = 6,
  NDCOPY_U32 = 7,
  NDCOPY_I64 = 8,
  NDCOPY_U64 = 9,
  NDCOPY_F16 = 10,
  NDCOPY_BF16 = 11,
  NDCOPY_F32 = 12,
  NDCOPY_F64 = 13,
  NDCOPY_C64 = 14,
  NDCOPY_C128 = 15,
  NDCOPY_F8E4M3FN = 16,
  NDCOPY_F8E5M2 = 17
};

/// Elements that move bit for bit and do not convert: `NDCOPY_RECORD(sizeof(struct particle))`.
#define NDCOPY_RECORD(bytes) (-(ndcopy_dtype)(bytes))

/// Reads "bool", "i8" to "u64", "f8e4m3fn", "f8e5m2", "f16", "bf16", "f32", "f64", "c64", "c128",
/// or "b12" for a record.
NDCOPY_API ndcopy_status ndcopy_dtype_parse(ndcopy_dtype* dtype, const char* name);
/// In bytes; 0 if `dtype` is no type.
NDCOPY_API int64_t ndcopy_dtype_size(ndcopy_dtype dtype);

// Views -------------------------------------------------------------------------------------------

#define NDCOPY_MAX_RANK 32

/// Which axis of a dense array is the fastest: the last, as in C, or the first, as in Fortran.
typedef int32_t ndcopy_order;
enum { NDCOPY_ROW_MAJOR = 0, NDCOPY_COLUMN_MAJOR = 1 };

/// How the memory differs from the view's values, on either side of a copy.
enum { NDCOPY_CONJUGATED = 1, NDCOPY_NEGATED = 2, NDCOPY_BYTE_SWAPPED = 4 };

/// A strided array in memory that someone else owns. Copy it and change its fields freely. Entries
/// past `rank` are ignored.
typedef struct ndcopy_view {
  size_t struct_size;  ///< `sizeof(ndcopy_view)`.
  const void* data;  ///< The element whose indices are all 0. A destination is written through it.
  ndcopy_dtype dtype;
  int64_t rank;
  int64_t extents[NDCOPY_MAX_RANK];
  int64_t byte_strides[NDCOPY_MAX_RANK];
  // A struct may end before any of these.
  const ndcopy_device* device;  ///< Checked. If NULL, each copy asks the drivers that are running.
  uint64_t flags;               ///< `NDCOPY_CONJUGATED` and the like.
} ndcopy_view;

/// Functions that end in `_sized` are told the size of the struct that they fill. C calls them
/// through the inline function of the same name; they are for bindings to other languages.
NDCOPY_DOES_NOT_READ(3)
NDCOPY_API ndcopy_status ndcopy_view_dense_sized(ndcopy_view* view, size_t struct_size,
                                                 const void* data, ndcopy_dtype dtype, int rank,
                                                 const int64_t* extents, ndcopy_order order);
NDCOPY_DOES_NOT_READ(3)
NDCOPY_API ndcopy_status ndcopy_view_strided_sized(ndcopy_view* view, size_t struct_size,
                                                   const void* data, ndcopy_dtype dtype, int rank,
                                                   const int64_t* extents,
                                                   const int64_t* byte_strides);

/// Sets every field of `view` to describe a dense array. Touches neither the memory nor a driver.
NDCOPY_DOES_NOT_READ(2)
static inline ndcopy_status ndcopy_view_dense(ndcopy_view* view, const void* data,
                                              ndcopy_dtype dtype, int rank, const int64_t* extents,
                                              ndcopy_order order) {
  return ndcopy_view_dense_sized(view, sizeof *view, data, dtype, rank, extents, order);
}

/// As above, with signed strides in bytes.
NDCOPY_DOES_NOT_READ(2)
static inline ndcopy_status ndcopy_view_strided(ndcopy_view* view, const void* data,
                                                ndcopy_dtype dtype, int rank,
                                                const int64_t* extents,
                                                const int64_t* byte_strides) {
  return ndcopy_view_strided_sized(view, sizeof *view, data, dtype, rank, extents, byte_strides);
}

// The next seven change a view in place. Axes and indices count from 0.

/// Keeps the indices `start`, `start + step`, ... of one axis, up to but without `stop`. A negative
/// step counts down. Nothing wraps around and nothing is clamped.
NDCOPY_API ndcopy_status ndcopy_view_slice(ndcopy_view* view, int axis, int64_t start, int64_t stop,
                                           int64_t step);
/// Keeps one index of an axis, and drops the axis.
NDCOPY_API ndcopy_status ndcopy_view_index(ndcopy_view* view, int axis, int64_t index);
/// Axis `i` becomes what axis `axes[i]` was. `rank` is the length of `axes`.
NDCOPY_API ndcopy_status ndcopy_view_permute(ndcopy_view* view, int rank, const int64_t* axes);
/// Reverses the order of the axes.
NDCOPY_API ndcopy_status ndcopy_view_transpose(ndcopy_view* view);
/// Reverses the elements along one axis.
NDCOPY_API ndcopy_status ndcopy_view_flip(ndcopy_view* view, int axis);
/// Repeats axes of extent 1 and adds leading axes, by NumPy's rules.
NDCOPY_API ndcopy_status ndcopy_view_broadcast(ndcopy_view* view, int rank, const int64_t* extents);
/// The same elements, counted in `order`, under other extents; one extent may be -1 for "the rest".
NDCOPY_API ndcopy_status ndcopy_view_reshape(ndcopy_view* view, int rank, const int64_t* extents,
                                             ndcopy_order order);

// Buffers -----------------------------------------------------------------------------------------

/// Where memory lives. Pinned memory is host memory that a GPU can reach directly.
typedef int32_t ndcopy_memory;
enum { NDCOPY_MEMORY_PAGEABLE = 0, NDCOPY_MEMORY_PINNED = 1, NDCOPY_MEMORY_DEVICE = 2 };

/// Owns uninitialised memory. Keep it until the copies that use it have landed.
typedef struct ndcopy_buffer ndcopy_buffer;

/// Memory of `device`, or host memory that is pageable or pinned for it. If `device` is the host,
/// all three are pageable.
NDCOPY_API ndcopy_status ndcopy_buffer_create(ndcopy_buffer** buffer, const ndcopy_device* device,
                                              size_t bytes, ndcopy_memory memory);
/// The first bytes of memory of `device` that the caller owns: a `cl_mem` on OpenCL, which is
/// retained and checked against `bytes`, and a pointer elsewhere.
NDCOPY_API ndcopy_status ndcopy_buffer_borrow(ndcopy_buffer** buffer, const ndcopy_device* device,
                                              void* native, size_t bytes);
/// Sets the size and keeps the contents. The memory only ever grows, by a blocking copy.
NDCOPY_API ndcopy_status ndcopy_buffer_resize(ndcopy_buffer* buffer, size_t bytes);
/// Freeing pinned or device memory may synchronise the device.
NDCOPY_API void ndcopy_buffer_destroy(ndcopy_buffer* buffer);

/// These five give NULL or 0 for a NULL buffer. The size is in bytes. The device of pinned memory
/// is the host. On OpenCL, the address of the data means something only to ndcopy, which accepts it
/// with any offset.
NDCOPY_API void* ndcopy_buffer_native(const ndcopy_buffer* buffer);
NDCOPY_API void* ndcopy_buffer_data(const ndcopy_buffer* buffer);
NDCOPY_API size_t ndcopy_buffer_size(const ndcopy_buffer* buffer);
NDCOPY_API ndcopy_memory ndcopy_buffer_memory(const ndcopy_buffer* buffer);
NDCOPY_API const ndcopy_device* ndcopy_buffer_device(const ndcopy_buffer* buffer);

NDCOPY_API ndcopy_status ndcopy_buffer_view_sized(ndcopy_view* view, size_t struct_size,
                                                  const ndcopy_buffer* buffer, ndcopy_dtype dtype,
                                                  int rank, const int64_t* extents,
                                                  ndcopy_order order);

/// The first elements as a dense array, with its device stated. Refuses a buffer that is too short.
static inline ndcopy_status ndcopy_buffer_view(ndcopy_view* view, const ndcopy_buffer* buffer,
                                               ndcopy_dtype dtype, int rank, const int64_t* extents,
                                               ndcopy_order order) {
  return ndcopy_buffer_view_sized(view, sizeof *view, buffer, dtype, rank, extents, order);
}

/// Keeps existing host memory pinned. Let its copies land before destroying it.
typedef struct ndcopy_pin ndcopy_pin;

/// Pins from the array's lowest byte to its highest, unless all of that is pinned already.
NDCOPY_API ndcopy_status ndcopy_pin_create(ndcopy_pin** pin, const ndcopy_device* device,
                                           const ndcopy_view* array);
NDCOPY_API void ndcopy_pin_destroy(ndcopy_pin* pin);
/// Whether one buffer or pin of the device's back end covers the whole array.
NDCOPY_API ndcopy_status ndcopy_is_pinned(bool* pinned, const ndcopy_device* device,
                                          const ndcopy_view* array);

// Streams, events and timers ----------------------------------------------------------------------

/// A queue of work that runs in order.
typedef struct ndcopy_stream ndcopy_stream;
/// A point in a stream.
typedef struct ndcopy_event ndcopy_event;
/// Receives the duration of a copy through `ndcopy_options`. It serves one thread at a time.
typedef struct ndcopy_timer ndcopy_timer;

/// Creates a stream that does not synchronise with the default one.
NDCOPY_API ndcopy_status ndcopy_stream_create(ndcopy_stream** stream, const ndcopy_device* device);
/// As above. `priority` is a hint: positive for urgent work, negative for work that can wait.
NDCOPY_API ndcopy_status ndcopy_stream_create_with_priority(ndcopy_stream** stream,
                                                            const ndcopy_device* device,
                                                            int priority);
/// Wraps a `cudaStream_t` or `hipStream_t`, or an in-order `cl_command_queue` or `sycl::queue*`, of
/// `device`. The library uses it only during calls that are given it, and never destroys it.
NDCOPY_API ndcopy_status ndcopy_stream_borrow(ndcopy_stream** stream, const ndcopy_device* device,
                                              void* native);
/// CUDA's legacy default stream. The host's default stream does its work inside each call.
NDCOPY_API ndcopy_status ndcopy_stream_default_of(ndcopy_stream** stream,
                                                  const ndcopy_device* device);
/// CUDA's per-thread default stream: that of whichever thread makes a call.
NDCOPY_API ndcopy_status ndcopy_stream_per_thread(ndcopy_stream** stream,
                                                  const ndcopy_device* device);
/// For a handle from any of the five above. Waits for a host stream's work, but not for a GPU's.
NDCOPY_API void ndcopy_stream_destroy(ndcopy_stream* stream);

/// A buffer from the process's pool of that memory, which is destroyed without a wait. It is
/// allocated and freed in the order of `stream`, whose native stream must outlive it if borrowed.
/// With NULL, no work uses the memory. `ndcopy_release_scratch` frees the pool's idle blocks.
NDCOPY_API ndcopy_status ndcopy_buffer_create_pooled(ndcopy_buffer** buffer,
                                                     const ndcopy_device* device, size_t bytes,
                                                     ndcopy_memory memory,
                                                     const ndcopy_stream* stream);
/// Says that the work queued so far on `stream` may use a pooled buffer.
NDCOPY_API ndcopy_status ndcopy_buffer_note_use(const ndcopy_buffer* buffer,
                                                const ndcopy_stream* stream);

/// These two give NULL for a NULL stream.
NDCOPY_API const ndcopy_device* ndcopy_stream_device(const ndcopy_stream* stream);
NDCOPY_API void* ndcopy_stream_native(const ndcopy_stream* stream);

/// Blocks until the work queued so far is done, and fails if any of it failed.
NDCOPY_API ndcopy_status ndcopy_stream_synchronize(const ndcopy_stream* stream);
/// Makes a new event that marks the end of the work queued so far.
NDCOPY_API ndcopy_status ndcopy_stream_record(ndcopy_event** event, const ndcopy_stream* stream,
                                              bool timing);
/// Makes later work wait for `event`, of any device, without blocking the caller.
NDCOPY_API ndcopy_status ndcopy_stream_wait(const ndcopy_stream* stream, const ndcopy_event* event);
/// Queues `work(user)` on a host stream. A GPU stream refuses.
NDCOPY_API ndcopy_status ndcopy_stream_submit(const ndcopy_stream* stream, void (*work)(void* user),
                                              void* user);

/// Whether the stream has passed the event. Does not wait.
NDCOPY_API ndcopy_status ndcopy_event_ready(bool* ready, const ndcopy_event* event);
/// Blocks until the stream has passed the event.
NDCOPY_API ndcopy_status ndcopy_event_wait(const ndcopy_event* event);
/// Waits for both events, which were recorded on one device with `timing`, and gives the device's
/// time between them.
NDCOPY_API ndcopy_status ndcopy_event_seconds_since(double* seconds, const ndcopy_event* event,
                                                    const ndcopy_event* earlier);
/// Does not wait. Streams that wait for the event go on doing so.
NDCOPY_API void ndcopy_event_destroy(ndcopy_event* event);

NDCOPY_API ndcopy_status ndcopy_timer_create(ndcopy_timer** timer);
/// Waits for the copy and gives the time from when its stream reached it until it landed.
NDCOPY_API ndcopy_status ndcopy_timer_seconds(double* seconds, const ndcopy_timer* timer);
NDCOPY_API void ndcopy_timer_destroy(ndcopy_timer* timer);

// Copies ------------------------------------------------------------------------------------------

/// The ways in which a copy can be done. `docs/architecture.md` says when each is chosen.
typedef int32_t ndcopy_route;
enum {
  NDCOPY_ROUTE_AUTOMATIC = 0,
  NDCOPY_ROUTE_NOTHING = 1,
  NDCOPY_ROUTE_DENSE = 2,
  NDCOPY_ROUTE_ROWS = 3,
  NDCOPY_ROUTE_TILES = 4,
  NDCOPY_ROUTE_ELEMENTS = 5,
  NDCOPY_ROUTE_DMA = 6,
  NDCOPY_ROUTE_STAGED = 7,
  NDCOPY_ROUTE_MAPPED = 8,
  NDCOPY_ROUTE_PACKED = 9,
  NDCOPY_ROUTE_BUFFERED = 10,
  NDCOPY_ROUTE_RELAYED = 11,
  NDCOPY_ROUTE_BATCHED = 12
};

/// Such as "tiles".
NDCOPY_API const char* ndcopy_route_name(ndcopy_route route);

/// A number to multiply by: `.alpha = &(ndcopy_factor){.real = 2}`.
typedef struct ndcopy_factor {
  double real;
  double imag;
} ndcopy_factor;

/// Write `{.struct_size = sizeof(ndcopy_options), .threads = 4}`, or pass NULL for the defaults.
typedef struct ndcopy_options {
  size_t struct_size;
  int32_t conjugate;    ///< If nonzero, conjugate complex values on the way.
  int32_t dma_only;     ///< If nonzero, let no kernel touch host memory.
  int32_t threads;      ///< The most host threads to use; 0 means `ndcopy_host_threads`.
  ndcopy_route route;   ///< Insist on a route, for tests and measurements.
  int64_t chunk_bytes;  ///< The most bytes in one chunk of a transfer; 0 lets the planner choose.
  ndcopy_timer* timer;  ///< Receives the copy's duration.
  /// The copy makes `dst = alpha * src + beta * dst`; with a `beta` of 0 it does not read `dst`.
  /// Both are read during the call. `docs/batches.md` says in which type, and how it rounds.
  const ndcopy_factor* alpha;  ///< NULL means 1.
  const ndcopy_factor* beta;   ///< NULL means 0.
  int64_t max_sms;  ///< The most SMs that each kernel may occupy; 0 lets the planner choose.
  /// If nonzero, let a scatter apply the updates of a repeated index in any order.
  int64_t any_order;
  /// If nonzero, take a negative index of a gather or scatter as padding, and copy nothing for it.
  int32_t skip_negative;
  /// If nonzero, give a floating-point destination its largest finite value in place of an infinity
  /// or an overflow.
  int32_t saturate;
  /// The copy makes `dst = src * scale + bias`. Each is NULL, or an array of real numbers that
  /// broadcasts to the destination's extents. `docs/conversions.md` says how the result rounds.
  const ndcopy_view* scale;
  const ndcopy_view* bias;
} ndcopy_options;

/// Makes each element of `dst` the element of `src` with the same index, converted to its type, and
/// writes no other byte. Views that share bytes behave as if `src` were read first.
///
/// Follows the earlier work of `stream`, or of the device's default stream if it is NULL, and
/// returns when the data has landed. A refusal has written nothing; a later failure leaves the
/// elements of `dst` unspecified.
NDCOPY_API ndcopy_status ndcopy_copy(const ndcopy_view* dst, const ndcopy_view* src,
                                     const ndcopy_stream* stream, const ndcopy_options* options);

/// Queues the copy on `stream`, which may belong to either side's device and is not NULL. Both
/// sides are read and written in stream order, pageable memory included, so keep their memory until
/// the stream has passed the copy. The structs are read during the call only.
NDCOPY_API ndcopy_status ndcopy_copy_async(const ndcopy_view* dst, const ndcopy_view* src,
                                           const ndcopy_stream* stream,
                                           const ndcopy_options* options);

/// The refusal, if any, that `ndcopy_copy_async` would give on `stream`, or that `ndcopy_copy`
/// would give if it is NULL. Touches no element.
NDCOPY_API ndcopy_status ndcopy_check(const ndcopy_view* dst, const ndcopy_view* src,
                                      const ndcopy_stream* stream, const ndcopy_options* options);

/// Where a copy takes the array to be: on its stated device, or else on the one whose driver knows
/// its address. Pinned memory is on the host, and so is an empty array that states no device.
NDCOPY_API ndcopy_status ndcopy_device_of(const ndcopy_device** device, const ndcopy_view* array);

/// Sets every element of `dst` to `*value`, which is one `dtype` in host memory and is read during
/// the call. They convert and are ordered as `ndcopy_copy` and `ndcopy_copy_async`, but take no
/// `alpha` or `beta`.
NDCOPY_API ndcopy_status ndcopy_fill(const ndcopy_view* dst, const void* value, ndcopy_dtype dtype,
                                     const ndcopy_stream* stream, const ndcopy_options* options);
NDCOPY_API ndcopy_status ndcopy_fill_async(const ndcopy_view* dst, const void* value,
                                           ndcopy_dtype dtype, const ndcopy_stream* stream,
                                           const ndcopy_options* options);

// Plans -------------------------------------------------------------------------------------------

/// A copy that is checked and simplified once, to run on any memory of the same extents, strides,
/// types, flags and devices. Threads may share it, and it may be destroyed with work in flight.
typedef struct ndcopy_plan ndcopy_plan;

/// Touches no element, and refuses what `ndcopy_copy` would. A timer must outlive the runs.
NDCOPY_API ndcopy_status ndcopy_plan_create(ndcopy_plan** plan, const ndcopy_view* dst,
                                            const ndcopy_view* src, const ndcopy_options* options);
/// As `ndcopy_copy` and `ndcopy_copy_async`. Views of another layout give `NDCOPY_PLAN_MISMATCH`.
NDCOPY_API ndcopy_status ndcopy_plan_run(const ndcopy_plan* plan, const ndcopy_view* dst,
                                         const ndcopy_view* src, const ndcopy_stream* stream);
NDCOPY_API ndcopy_status ndcopy_plan_run_async(const ndcopy_plan* plan, const ndcopy_view* dst,
                                               const ndcopy_view* src, const ndcopy_stream* stream);
NDCOPY_API void ndcopy_plan_destroy(ndcopy_plan* plan);

/// How a blocking copy goes. The texts live as long as the plan, and their wording is not stable.
typedef struct ndcopy_explanation {
  size_t struct_size;
  const char* text;    ///< All of the below, as a few lines to print.
  const char* reason;  ///< Why this route.
  const char* layout;  ///< The copy after simplification.
  ndcopy_route route;
  int32_t host_threads;
  int64_t chunks;
  int64_t driver_copies;
  int64_t kernel_launches;
  int64_t pinned_scratch_bytes;
  int64_t device_scratch_bytes;
  int64_t pageable_scratch_bytes;
} ndcopy_explanation;

NDCOPY_API ndcopy_status ndcopy_plan_explain_sized(ndcopy_explanation* explanation,
                                                   size_t struct_size, const ndcopy_plan* plan);

/// The route for the memory that the plan was made with.
static inline ndcopy_status ndcopy_plan_explain(ndcopy_explanation* explanation,
                                                const ndcopy_plan* plan) {
  return ndcopy_plan_explain_sized(explanation, sizeof *explanation, plan);
}

// Scratch -----------------------------------------------------------------------------------------

/// The settings of one device's scratch pool. Give both functions or neither; any thread that
/// copies may call them, for pinned or device memory.
typedef struct ndcopy_scratch_settings {
  size_t struct_size;
  size_t max_pinned_bytes;  ///< 0 means the default of 1 GiB; 1 forbids such scratch.
  size_t max_device_bytes;  ///< Likewise.
  /// Returns memory aligned to 256 bytes that every stream may use, or NULL if there is none.
  void* (*allocate)(size_t bytes, ndcopy_memory memory, void* user);
  /// Called once no work uses the memory.
  void (*deallocate)(void* data, size_t bytes, ndcopy_memory memory, void* user);
  void* user;
} ndcopy_scratch_settings;

/// Releases idle scratch, then applies `settings`, or the defaults if NULL, to later allocations.
NDCOPY_API ndcopy_status ndcopy_configure_scratch(const ndcopy_device* device,
                                                  const ndcopy_scratch_settings* settings);
/// Frees the scratch that no copy in flight uses. The driver may synchronise the device for that.
NDCOPY_API ndcopy_status ndcopy_release_scratch(const ndcopy_device* device);

/// What a pool holds, idle or leased, and the most it has held since the last release.
typedef struct ndcopy_usage {
  size_t struct_size;
  size_t pinned_bytes;
  size_t device_bytes;
  size_t peak_pinned_bytes;
  size_t peak_device_bytes;
} ndcopy_usage;

NDCOPY_API ndcopy_status ndcopy_scratch_usage_sized(ndcopy_usage* usage, size_t struct_size,
                                                    const ndcopy_device* device);

static inline ndcopy_status ndcopy_scratch_usage(ndcopy_usage* usage, const ndcopy_device* device) {
  return ndcopy_scratch_usage_sized(usage, sizeof *usage, device);
}

#ifdef __cplusplus
}
#endif
#undef NDCOPY_DOES_NOT_READ
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
