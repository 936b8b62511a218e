// The C interface of ndcopy, which copies any N-dimensional strided array to any other, across host
// and GPU memory. It is C99, and uses the names of the C++ interface. Batches are in batch.h,
// copies by indices in gather.h, and fields in field.h. The guide is `docs/c.md`, which is
// installed under share/doc/ndcopy.
//
// - The destination, or the result, is the first argument.
// - A call that can fail returns a status, and leaves its results unchanged if it fails. A call is
//   *refused* if it fails before it has written or queued anything.
// - A struct that starts with `struct_size` may gain fields at its end, and zero is the default of
//   each. The library accepts a shorter struct, and a longer one whose extra bytes are all zero.
// - A function that ends in `_sized` is for bindings to other languages. C programs call the inline
//   function without that suffix, which passes the size of the struct to fill.
// - Every call is thread-safe. Each `_destroy` accepts NULL.
#ifndef NDCOPY_NDCOPY_H
#define NDCOPY_NDCOPY_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C, whoever includes it
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ndcopy/export.hpp"

// Without this attribute, GCC warns when a program makes a view of an uninitialised array.
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__)
#define NDCOPY_DOES_NOT_READ(argument) __attribute__((access(none, argument)))
#else
#define NDCOPY_DOES_NOT_READ(argument)
#endif

#ifdef __cplusplus
extern "C" {
#endif

// Errors ------------------------------------------------------------------------------------------

/// The result of a call. `docs/library.md` explains each code. Later versions may add codes.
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

/// Returns the name of a status, such as "shape_mismatch".
NDCOPY_API const char* ndcopy_status_name(ndcopy_status status);

/// Describes the calling thread's latest failure: the offending values, and how to correct the
/// call. The text is "" before the first failure, and the thread's next failure overwrites it.
NDCOPY_API const char* ndcopy_error_message(void);

// Devices -----------------------------------------------------------------------------------------

/// Names the host, or one GPU together with its context. It is valid for the life of the process,
/// and equal devices have equal pointers.
typedef struct ndcopy_device ndcopy_device;

/// Opens "host", "cuda:0" or "cuda" (the same), "hip:0", "opencl:1" or "sycl:0", in the device's
/// primary context.
NDCOPY_API ndcopy_status ndcopy_device_open(const ndcopy_device** device, const char* name);
/// The device of a context that the caller owns and keeps alive: a `CUcontext` for "cuda", a
/// `cl_context` for "opencl" or a `sycl::context*` for "sycl".
NDCOPY_API ndcopy_status ndcopy_device_from_context(const ndcopy_device** device,
                                                    const char* backend, void* context);
/// Opens the first GPU that the library's kernels can run on, or gives the host if there is none.
NDCOPY_API ndcopy_status ndcopy_best_device(const ndcopy_device** device);

/// This and the next three return false, "" or NULL for a NULL device. Their texts last as long as
/// the process.
NDCOPY_API bool ndcopy_device_is_host(const ndcopy_device* device);
NDCOPY_API const char* ndcopy_device_name(const ndcopy_device* device);
NDCOPY_API const char* ndcopy_device_description(const ndcopy_device* device);
NDCOPY_API void* ndcopy_device_native_context(const ndcopy_device* device);

/// Describes one device, or one back end that has no device.
typedef struct ndcopy_device_listing {
  size_t struct_size;
  const char* backend;
  const char* name;             ///< The name for `ndcopy_device_open`; "" without a device.
  const char* description;      ///< Describes the hardware, for people to read.
  const char* why_unavailable;  ///< Says why there is no device; "" if there is one.
} ndcopy_device_listing;

/// Loads every back end and calls `visit` for each listing, the host first. Creates no context.
/// A listing and its texts are valid during that call only.
NDCOPY_API ndcopy_status ndcopy_backends(void (*visit)(const ndcopy_device_listing* listing,
                                                       void* user),
                                         void* user);

/// Gives the number of threads that a large host copy uses by default.
NDCOPY_API ndcopy_status ndcopy_host_threads(int* threads);

/// Loads the device's kernels and allocates scratch for one stream, so that later copies pause for
/// neither. May wait for the whole device.
NDCOPY_API ndcopy_status ndcopy_warm_up(const ndcopy_device* device);

// Element types -----------------------------------------------------------------------------------

/// An element type: one of the numbers below, or `NDCOPY_RECORD(bytes)`. Zero is not a type.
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

/// Names a type whose elements are copied bit for bit and never converted, as in
/// `NDCOPY_RECORD(sizeof(struct particle))`.
#define NDCOPY_RECORD(bytes) (-(ndcopy_dtype)(bytes))

/// Parses "bool", "i8" to "u64", "f8e4m3fn", "f8e5m2", "f16", "bf16", "f32", "f64", "c64", "c128",
/// or "b12" for a record of 12 bytes.
NDCOPY_API ndcopy_status ndcopy_dtype_parse(ndcopy_dtype* dtype, const char* name);
/// Returns the size of an element in bytes, or 0 if `dtype` is not a type.
NDCOPY_API int64_t ndcopy_dtype_size(ndcopy_dtype dtype);

// Views -------------------------------------------------------------------------------------------

#define NDCOPY_MAX_RANK 32

/// Says which axis of a dense array is contiguous: the last, as in C, or the first, as in Fortran.
typedef int32_t ndcopy_order;
enum { NDCOPY_ROW_MAJOR = 0, NDCOPY_COLUMN_MAJOR = 1 };

/// The flags of a view. Each says that the memory holds the view's values conjugated, negated, or
/// in the other byte order. They apply to a source and to a destination.
enum { NDCOPY_CONJUGATED = 1, NDCOPY_NEGATED = 2, NDCOPY_BYTE_SWAPPED = 4 };

/// Describes a strided array, and neither owns its memory nor keeps it alive. You may copy the
/// struct and change its fields. Entries past `rank` are ignored.
typedef struct ndcopy_view {
  size_t struct_size;  ///< `sizeof(ndcopy_view)`.
  /// The address of the element whose indices are all 0. A destination is written through it.
  const void* data;
  ndcopy_dtype dtype;
  int64_t rank;
  int64_t extents[NDCOPY_MAX_RANK];
  int64_t byte_strides[NDCOPY_MAX_RANK];
  // `struct_size` may end the struct before any of the remaining fields.
  /// The device that holds the memory, which each copy checks. If it is NULL, each copy asks the
  /// drivers that are already initialised.
  const ndcopy_device* device;
  /// Any of `NDCOPY_CONJUGATED`, `NDCOPY_NEGATED` and `NDCOPY_BYTE_SWAPPED`.
  uint64_t flags;
} ndcopy_view;

/// Implements `ndcopy_view_dense` for a struct of `struct_size` bytes.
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

/// Sets every field of `view` to describe an array with signed strides in bytes.
NDCOPY_DOES_NOT_READ(2)
static inline ndcopy_status ndcopy_view_strided(ndcopy_view* view, const void* data,
                                                ndcopy_dtype dtype, int rank,
                                                const int64_t* extents,
                                                const int64_t* byte_strides) {
  return ndcopy_view_strided_sized(view, sizeof *view, data, dtype, rank, extents, byte_strides);
}

// The next seven functions change a view in place. Axes and indices count from 0.

/// Keeps the indices `start`, `start + step`, ... of one axis, and stops before `stop`. A negative
/// step counts down. Negative indices do not wrap around, and bounds are not clamped.
NDCOPY_API ndcopy_status ndcopy_view_slice(ndcopy_view* view, int axis, int64_t start, int64_t stop,
                                           int64_t step);
/// Keeps one index of an axis, and drops the axis.
NDCOPY_API ndcopy_status ndcopy_view_index(ndcopy_view* view, int axis, int64_t index);
/// Reorders the axes: the new axis `i` is the old axis `axes[i]`. `rank` is the length of `axes`.
NDCOPY_API ndcopy_status ndcopy_view_permute(ndcopy_view* view, int rank, const int64_t* axes);
/// Reverses the order of the axes.
NDCOPY_API ndcopy_status ndcopy_view_transpose(ndcopy_view* view);
/// Reverses the elements along one axis.
NDCOPY_API ndcopy_status ndcopy_view_flip(ndcopy_view* view, int axis);
/// Repeats axes of extent 1 and adds leading axes, by NumPy's rules.
NDCOPY_API ndcopy_status ndcopy_view_broadcast(ndcopy_view* view, int rank, const int64_t* extents);
/// Gives the same elements, enumerated in `order`, other extents. One extent may be -1, and is then
/// inferred. Returns `NDCOPY_SHAPE_MISMATCH` if strides cannot express the result.
NDCOPY_API ndcopy_status ndcopy_view_reshape(ndcopy_view* view, int rank, const int64_t* extents,
                                             ndcopy_order order);

// Buffers -----------------------------------------------------------------------------------------

/// The kinds of memory. Pinned memory is page-locked host memory, which a GPU can reach directly.
typedef int32_t ndcopy_memory;
enum { NDCOPY_MEMORY_PAGEABLE = 0, NDCOPY_MEMORY_PINNED = 1, NDCOPY_MEMORY_DEVICE = 2 };

/// Owns uninitialised memory. Keep a buffer until the copies that use it are complete.
typedef struct ndcopy_buffer ndcopy_buffer;

/// Allocates memory on `device`, or host memory that is pageable or pinned for it. If `device` is
/// the host, the memory is always pageable.
NDCOPY_API ndcopy_status ndcopy_buffer_create(ndcopy_buffer** buffer, const ndcopy_device* device,
                                              size_t bytes, ndcopy_memory memory);
/// Wraps the first `bytes` bytes of existing memory on `device`. `native` is a pointer, which the
/// caller keeps valid. On OpenCL it is a `cl_mem`, which the buffer retains and checks against
/// `bytes`.
NDCOPY_API ndcopy_status ndcopy_buffer_borrow(ndcopy_buffer** buffer, const ndcopy_device* device,
                                              void* native, size_t bytes);
/// Sets the size and keeps the contents. The allocation never shrinks. Growing it moves the
/// contents with a blocking copy.
NDCOPY_API ndcopy_status ndcopy_buffer_resize(ndcopy_buffer* buffer, size_t bytes);
/// Frees the buffer. For pinned or device memory that is not pooled, this may wait for the whole
/// device.
NDCOPY_API void ndcopy_buffer_destroy(ndcopy_buffer* buffer);

/// Returns the handle that `ndcopy_buffer_borrow` takes. This and the next four return NULL or 0
/// for a NULL buffer.
NDCOPY_API void* ndcopy_buffer_native(const ndcopy_buffer* buffer);
/// Returns the address of the memory. On OpenCL that is a placeholder, which must not be
/// dereferenced; ndcopy accepts it with any offset.
NDCOPY_API void* ndcopy_buffer_data(const ndcopy_buffer* buffer);
/// Returns the size in bytes.
NDCOPY_API size_t ndcopy_buffer_size(const ndcopy_buffer* buffer);
NDCOPY_API ndcopy_memory ndcopy_buffer_memory(const ndcopy_buffer* buffer);
/// Returns the device that holds the memory. For pinned memory that is the host.
NDCOPY_API const ndcopy_device* ndcopy_buffer_device(const ndcopy_buffer* buffer);

NDCOPY_API ndcopy_status ndcopy_buffer_view_sized(ndcopy_view* view, size_t struct_size,
                                                  const ndcopy_buffer* buffer, ndcopy_dtype dtype,
                                                  int rank, const int64_t* extents,
                                                  ndcopy_order order);

/// Views the start of the buffer as a dense array, and sets the view's `device`. Returns
/// `NDCOPY_OUT_OF_BOUNDS` if the buffer is too short.
static inline ndcopy_status ndcopy_buffer_view(ndcopy_view* view, const ndcopy_buffer* buffer,
                                               ndcopy_dtype dtype, int rank, const int64_t* extents,
                                               ndcopy_order order) {
  return ndcopy_buffer_view_sized(view, sizeof *view, buffer, dtype, rank, extents, order);
}

/// Keeps existing host memory pinned. The caller keeps that memory alive, and waits for the copies
/// that use it before destroying the pin.
typedef struct ndcopy_pin ndcopy_pin;

/// Pins the range from the array's lowest byte to its highest, unless all of it is pinned already.
NDCOPY_API ndcopy_status ndcopy_pin_create(ndcopy_pin** pin, const ndcopy_device* device,
                                           const ndcopy_view* array);
NDCOPY_API void ndcopy_pin_destroy(ndcopy_pin* pin);
/// Tells whether a single pinned buffer or pin of the device's back end covers the whole array.
NDCOPY_API ndcopy_status ndcopy_is_pinned(bool* pinned, const ndcopy_device* device,
                                          const ndcopy_view* array);

// Streams, events and timers ----------------------------------------------------------------------

/// A queue of work that runs in order.
typedef struct ndcopy_stream ndcopy_stream;
/// Marks a point in a stream. The event is complete when the work queued before it is.
typedef struct ndcopy_event ndcopy_event;
/// Receives the duration of a copy through `ndcopy_options`. If several threads use one timer, it
/// holds the time of the latest copy.
typedef struct ndcopy_timer ndcopy_timer;

/// Creates a stream that does not synchronise with the default one.
NDCOPY_API ndcopy_status ndcopy_stream_create(ndcopy_stream** stream, const ndcopy_device* device);
/// Creates such a stream with a priority, which is a hint: positive for urgent work, and negative
/// for work that can wait.
NDCOPY_API ndcopy_status ndcopy_stream_create_with_priority(ndcopy_stream** stream,
                                                            const ndcopy_device* device,
                                                            int priority);
/// Wraps a `cudaStream_t` or `hipStream_t`, or an in-order `cl_command_queue` or `sycl::queue*`, of
/// `device`. The library uses it only during calls that are given it, and never destroys it.
NDCOPY_API ndcopy_status ndcopy_stream_borrow(ndcopy_stream** stream, const ndcopy_device* device,
                                              void* native);
/// Gives CUDA's legacy default stream, or a queue that the library keeps for the device. The host's
/// default stream does its work inside each call.
NDCOPY_API ndcopy_status ndcopy_stream_default_of(ndcopy_stream** stream,
                                                  const ndcopy_device* device);
/// Gives CUDA's per-thread default stream, which is that of whichever thread makes a call. Other
/// back ends give their default stream.
NDCOPY_API ndcopy_status ndcopy_stream_per_thread(ndcopy_stream** stream,
                                                  const ndcopy_device* device);
/// Frees a handle from any of the five functions above. It waits for the work of a host stream, but
/// not for that of a GPU's.
NDCOPY_API void ndcopy_stream_destroy(ndcopy_stream* stream);

/// Takes a buffer from the process's pool for this device and memory. Destroying it waits for
/// nothing. The buffer is allocated and freed in the order of `stream`; if that is borrowed, the
/// native stream must outlive the buffer. If `stream` is NULL, the call gives memory that no queued
/// work uses. `ndcopy_release_scratch` frees the pool's idle blocks.
NDCOPY_API ndcopy_status ndcopy_buffer_create_from_pool(ndcopy_buffer** buffer,
                                                        const ndcopy_device* device, size_t bytes,
                                                        ndcopy_memory memory,
                                                        const ndcopy_stream* stream);
/// Tells the pool that the work queued so far on `stream` may use a pooled buffer. The pool then
/// does not give its memory to other streams until that work is complete.
NDCOPY_API ndcopy_status ndcopy_buffer_note_use(const ndcopy_buffer* buffer,
                                                const ndcopy_stream* stream);

/// This and the next function return NULL for a NULL stream.
NDCOPY_API const ndcopy_device* ndcopy_stream_device(const ndcopy_stream* stream);
NDCOPY_API void* ndcopy_stream_native(const ndcopy_stream* stream);

/// Blocks until the work queued so far is done, and fails if any of it failed.
NDCOPY_API ndcopy_status ndcopy_stream_synchronize(const ndcopy_stream* stream);
/// Makes a new event that marks the end of the work queued so far.
NDCOPY_API ndcopy_status ndcopy_stream_record(ndcopy_event** event, const ndcopy_stream* stream,
                                              bool timing);
/// Makes later work wait for `event`, of any device, without blocking the caller.
NDCOPY_API ndcopy_status ndcopy_stream_wait(const ndcopy_stream* stream, const ndcopy_event* event);
/// Queues `work(user)` on a host stream; the caller keeps `user` alive until it has run. On a GPU
/// stream, the call returns `NDCOPY_WRONG_DEVICE`.
NDCOPY_API ndcopy_status ndcopy_stream_submit(const ndcopy_stream* stream, void (*work)(void* user),
                                              void* user);

/// Tells whether the event is complete. Does not wait.
NDCOPY_API ndcopy_status ndcopy_event_ready(bool* ready, const ndcopy_event* event);
/// Blocks until the event is complete. Returns the first unreported failure of the work before it.
NDCOPY_API ndcopy_status ndcopy_event_wait(const ndcopy_event* event);
/// Waits for both events, and gives the device's time between them. Both must have been recorded on
/// one device, with `timing`.
NDCOPY_API ndcopy_status ndcopy_event_seconds_since(double* seconds, const ndcopy_event* event,
                                                    const ndcopy_event* earlier);
/// Frees the event without waiting. Streams that wait for the event still do so.
NDCOPY_API void ndcopy_event_destroy(ndcopy_event* event);

NDCOPY_API ndcopy_status ndcopy_timer_create(ndcopy_timer** timer);
/// Waits for the timed copy, and gives the time from its start in the stream to its completion.
NDCOPY_API ndcopy_status ndcopy_timer_seconds(double* seconds, const ndcopy_timer* timer);
NDCOPY_API void ndcopy_timer_destroy(ndcopy_timer* timer);

// Copies ------------------------------------------------------------------------------------------

/// The strategies by which a copy can be done. `docs/architecture.md` says when each is chosen.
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

/// Returns the name of a route, such as "tiles".
NDCOPY_API const char* ndcopy_route_name(ndcopy_route route);

/// The value of `alpha` or `beta`, as in `.alpha = &(ndcopy_factor){.real = 2}`.
typedef struct ndcopy_factor {
  double real;
  double imag;
} ndcopy_factor;

/// The options of a copy. Write `{.struct_size = sizeof(ndcopy_options), .threads = 4}`, or pass
/// NULL for the defaults.
typedef struct ndcopy_options {
  size_t struct_size;
  int32_t conjugate;    ///< If nonzero, conjugate complex values as they are copied.
  int32_t dma_only;     ///< If nonzero, let no kernel touch host memory.
  int32_t threads;      ///< The most host threads to use; 0 means `ndcopy_host_threads`.
  ndcopy_route route;   ///< Forces a route, for tests and measurements.
  int64_t chunk_bytes;  ///< The most bytes in one chunk of a transfer; 0 lets the planner choose.
  ndcopy_timer* timer;  ///< Receives the copy's duration.
  /// The copy computes `dst = alpha * src + beta * dst`; with a `beta` of 0 it does not read `dst`.
  /// Both are read during the call. `docs/batches.md` says in which type it computes, and how it
  /// rounds.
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
  /// The copy computes `dst = src * scale + bias`. Each of the two is NULL, or an array of real
  /// numbers that broadcasts to the destination's extents. Keep their memory alive as long as the
  /// source's. `docs/conversions.md` says how the result rounds.
  const ndcopy_view* scale;
  const ndcopy_view* bias;
} ndcopy_options;

/// Copies each element of `src` to the element of `dst` with the same index, converts it to the
/// type of `dst`, and writes no other byte. If the views overlap, the result is as if all of `src`
/// had been read first.
///
/// The copy runs after the work already queued on `stream`, or on the device's default stream if
/// that is NULL. The call returns when the copy is complete. A refused copy has written nothing; a
/// later failure leaves the elements of `dst` unspecified.
NDCOPY_API ndcopy_status ndcopy_copy(const ndcopy_view* dst, const ndcopy_view* src,
                                     const ndcopy_stream* stream, const ndcopy_options* options);

/// Queues a copy on `stream`, which may belong to the device of either array and must not be NULL.
/// Both arrays are read and written in stream order, even in pageable memory, so the caller keeps
/// them alive until the copy is complete. The structs are read only during the call. The next wait
/// for the stream reports a failure of the queued work.
NDCOPY_API ndcopy_status ndcopy_copy_async(const ndcopy_view* dst, const ndcopy_view* src,
                                           const ndcopy_stream* stream,
                                           const ndcopy_options* options);

/// Returns the status with which `ndcopy_copy_async` would refuse these arguments, or `NDCOPY_OK`.
/// If `stream` is NULL, it answers for `ndcopy_copy`. Touches no element.
NDCOPY_API ndcopy_status ndcopy_check(const ndcopy_view* dst, const ndcopy_view* src,
                                      const ndcopy_stream* stream, const ndcopy_options* options);

/// Gives the device on which a copy would find the array: the one that its view states, or else the
/// one whose driver knows its address. The result is the host for pinned memory, and for an empty
/// array that states no device.
NDCOPY_API ndcopy_status ndcopy_device_of(const ndcopy_device** device, const ndcopy_view* array);

/// Sets every element of `dst` to `*value`, which is one element of `dtype` in host memory and is
/// read during the call. It converts and waits as `ndcopy_copy` does, but takes no `alpha`, `beta`,
/// `scale` or `bias`.
NDCOPY_API ndcopy_status ndcopy_fill(const ndcopy_view* dst, const void* value, ndcopy_dtype dtype,
                                     const ndcopy_stream* stream, const ndcopy_options* options);
/// Queues an `ndcopy_fill`, as `ndcopy_copy_async` queues a copy.
NDCOPY_API ndcopy_status ndcopy_fill_async(const ndcopy_view* dst, const void* value,
                                           ndcopy_dtype dtype, const ndcopy_stream* stream,
                                           const ndcopy_options* options);

// Plans -------------------------------------------------------------------------------------------

/// A copy that is checked and simplified once, to run on any arrays with the same extents, strides,
/// types, flags and devices. Threads may share it, and it may be destroyed while its work is still
/// running.
typedef struct ndcopy_plan ndcopy_plan;

/// Plans a copy without touching an element, and refuses what `ndcopy_copy` would refuse. The timer
/// in `options` must outlive the runs, and so must the memory of a scale and a bias.
NDCOPY_API ndcopy_status ndcopy_plan_create(ndcopy_plan** plan, const ndcopy_view* dst,
                                            const ndcopy_view* src, const ndcopy_options* options);
/// Copies and waits as `ndcopy_copy` does. Views of another layout give `NDCOPY_PLAN_MISMATCH`.
NDCOPY_API ndcopy_status ndcopy_plan_run(const ndcopy_plan* plan, const ndcopy_view* dst,
                                         const ndcopy_view* src, const ndcopy_stream* stream);
/// Queues the copy, as `ndcopy_copy_async` does.
NDCOPY_API ndcopy_status ndcopy_plan_run_async(const ndcopy_plan* plan, const ndcopy_view* dst,
                                               const ndcopy_view* src, const ndcopy_stream* stream);
NDCOPY_API void ndcopy_plan_destroy(ndcopy_plan* plan);

/// Describes how a blocking copy is done. The texts live as long as the plan, and their wording is
/// not stable.
typedef struct ndcopy_explanation {
  size_t struct_size;
  const char* text;    ///< The whole explanation, as a few lines to print.
  const char* reason;  ///< Why this route was chosen.
  const char* layout;  ///< The axes and strides after simplification.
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

/// Describes the copy between the arrays that the plan was made with.
static inline ndcopy_status ndcopy_plan_explain(ndcopy_explanation* explanation,
                                                const ndcopy_plan* plan) {
  return ndcopy_plan_explain_sized(explanation, sizeof *explanation, plan);
}

// Scratch -----------------------------------------------------------------------------------------

/// The settings of one device's scratch: the pinned and device memory that the library keeps for
/// staging transfers. Set both functions or neither. Any thread that copies may call them.
typedef struct ndcopy_scratch_settings {
  size_t struct_size;
  size_t max_pinned_bytes;  ///< 0 means the default of 1 GiB; 1 forbids such scratch.
  size_t max_device_bytes;  ///< The same limit for device memory.
  /// Returns memory aligned to 256 bytes that every stream may use, or NULL if there is none.
  void* (*allocate)(size_t bytes, ndcopy_memory memory, void* user);
  /// Frees the memory, which no work uses any longer.
  void (*deallocate)(void* data, size_t bytes, ndcopy_memory memory, void* user);
  void* user;
} ndcopy_scratch_settings;

/// Releases idle scratch, then applies `settings`, or the defaults if NULL, to later allocations.
NDCOPY_API ndcopy_status ndcopy_configure_scratch(const ndcopy_device* device,
                                                  const ndcopy_scratch_settings* settings);
/// Frees the scratch that no running copy uses, and the idle blocks of the device's memory pools.
/// The driver may wait for the whole device.
NDCOPY_API ndcopy_status ndcopy_release_scratch(const ndcopy_device* device);

/// The bytes that a scratch pool holds, idle or in use, and their peaks since the last release.
typedef struct ndcopy_usage {
  size_t struct_size;
  size_t pinned_bytes;
  size_t device_bytes;
  size_t peak_pinned_bytes;
  size_t peak_device_bytes;
} ndcopy_usage;

NDCOPY_API ndcopy_status ndcopy_scratch_usage_sized(ndcopy_usage* usage, size_t struct_size,
                                                    const ndcopy_device* device);

/// Tells how much scratch the library holds for the device.
static inline ndcopy_status ndcopy_scratch_usage(ndcopy_usage* usage, const ndcopy_device* device) {
  return ndcopy_scratch_usage_sized(usage, sizeof *usage, device);
}

#ifdef __cplusplus
}
#endif
#undef NDCOPY_DOES_NOT_READ
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
