// The interface between the library and a GPU back end. Each back end is a module that exports one
// table of plain data and function pointers, with C linkage.
//
// A module knows memory, streams, events, DMA boxes, kernel launches and counters, and nothing of
// layouts or routes. Each function may be called from any thread, leaves the thread's current
// context as it was, and throws nothing. After a result other than `ok`, `last_error` says what
// went wrong.
//
// The library refers to all memory by address. A back end whose buffers have no addresses gives
// each buffer a range of its own, which is reserved in the process and never mapped.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/params.hpp"

namespace ndcopy::detail {

/// Increase this number with any change to this file or to the kernels' parameters.
inline constexpr std::uint32_t backend_version = 14;
inline constexpr const char* backend_symbol = "ndcopy_backend_table";

/// The outcome of a call. A call that fails has queued nothing that would set a counter or an
/// event. After `context_lost`, no work of the context is running, and none ever will.
enum class Result : int { ok, no_device, out_of_memory, invalid_argument, failure, context_lost };

using ContextHandle = void*;
using StreamHandle = void*;
using EventHandle = void*;

struct DeviceInfo {
  char description[256];
  bool is_gpu;
  bool lacks_kernels;  // Whether the module was built for other GPUs; `description` then says so.
};

struct ContextInfo {
  int index;
  std::int64_t max_pitch;
  std::uint64_t max_allocation;
  bool maps_host_memory;         // Whether kernels can reach pinned memory.
  bool copies_device_boxes;      // Whether `copy_box` takes more than one row within the device.
  bool knows_all_memory;         // Whether `classify` finds all device memory, with its bounds.
  bool allocates_in_stream;      // Whether `allocate_in_stream` works.
  bool reaches_pageable_memory;  // Whether kernels can reach all of the host's memory.
  /// Whether it has all the kernels of kernels/catalog.hpp. If not, a fill is a copy from a pattern
  /// in scratch, and even a small batch has its table uploaded.
  bool runs_cpp_kernels;
  /// Whether the module has the kernels of catalog_of_types.hpp. Without them, the generic kernels
  /// do their work.
  bool has_kernels_for_all_types;
  int warp_threads = 32;  // The threads that run in step, which AMD calls a wave.
  /// The device's address as Linux writes it, such as "0000:1b:00.0". It is empty if it is unknown.
  char pci_address[20] = {};
};

struct PointerInfo {
  enum class Place : int { unknown, pinned, device };

  Place place;
  int index;              // The number of the device that owns the memory.
  ContextHandle context;  // This is null for the device's primary context.
  bool read_only;
  /// The address under which the context sees the pointer. It is 0 if the context cannot reach the
  /// memory, or if no context was given.
  std::uint64_t device_address;
  /// `begin` and `end` bound the allocation, or the range that is pinned.
  std::uint64_t begin;
  std::uint64_t end;
  bool is_read_early;  // Whether a DMA may read this pinned memory before its stream gets there.
};

struct StreamInfo {
  std::uint64_t id;
  bool capturing;
  std::uint64_t capture_id;
};

enum class Direction : int { to_device, to_host, within_device };

/// One side of a DMA copy. `plane_pitch` is a multiple of `row_pitch`. The pitch along an extent of
/// 1 has no meaning.
struct BoxSide {
  std::uint64_t address;
  std::int64_t row_pitch;
  std::int64_t plane_pitch;
};

struct Box {
  BoxSide dst;
  BoxSide src;
  std::int64_t row_bytes;
  std::int64_t rows;
  std::int64_t planes;
};

extern "C" {

struct BackendTable {
  std::uint32_t version;
  const char* (*last_error)();

  Result (*count_devices)(int* count);
  Result (*describe_device)(int index, DeviceInfo* info);
  Result (*open_primary)(int index, ContextHandle* context);
  Result (*inspect_context)(ContextHandle, ContextInfo* info);
  Result (*load_kernels)(ContextHandle);

  /// Finds out where a pointer's memory is, and never initialises the driver, except HIP's, which
  /// any call starts. The context may be null. Returns `no_device` if the driver cannot be asked.
  Result (*classify)(ContextHandle, const void* pointer, PointerInfo* info);
  /// This may be called while any stream is capturing a graph, and so may `release`, `query_event`
  /// and `wait_event`.
  Result (*allocate)(ContextHandle, bool pinned, std::size_t bytes, void** data);
  Result (*release)(ContextHandle, bool pinned, void* data);
  /// These two allocate and free device memory in stream order.
  Result (*allocate_in_stream)(ContextHandle, StreamHandle, std::size_t bytes, void** data);
  Result (*release_in_stream)(ContextHandle, StreamHandle, void* data);

  Result (*pin)(ContextHandle, void* data, std::size_t bytes);
  Result (*unpin)(ContextHandle, void* data);
  /// Gives addresses to a caller's buffer, until `release` is called. This and `native_of` are null
  /// in a back end whose buffers are pointers.
  Result (*adopt)(ContextHandle, void* native, void** data, std::size_t* bytes);
  Result (*native_of)(ContextHandle, const void* data, void** native);
  /// Tries to let this context's kernels and DMA reach the memory at `data`, which belongs to
  /// `peer`. The function may be null.
  Result (*reach_peer)(ContextHandle, ContextHandle peer, const void* data, bool* reachable);

  StreamHandle per_thread_stream;  // The ordinary default stream has the null handle.
  /// `priority` is -1, 0 or 1, where 1 is the most urgent.
  Result (*create_stream)(ContextHandle, int priority, StreamHandle* stream);
  /// Refuses a caller's stream if the context cannot use it. The function may be null.
  Result (*check_stream)(ContextHandle, StreamHandle);
  Result (*destroy_stream)(ContextHandle, StreamHandle);
  Result (*inspect_stream)(ContextHandle, StreamHandle, StreamInfo* info);
  Result (*synchronize)(ContextHandle, StreamHandle);
  /// Calls `done(data)` from any thread once the graph being captured, and its launches, are gone.
  /// After a failure it never calls `done`. If it is null, a capturing stream is refused.
  Result (*tie_to_graph)(ContextHandle, StreamHandle, void (*done)(void*), void* data);

  /// Whether `follow_event` accepts the events of the module's other contexts.
  bool events_cross_contexts;
  Result (*create_event)(ContextHandle, bool timed, EventHandle* event);
  Result (*destroy_event)(ContextHandle, EventHandle);
  Result (*record_event)(ContextHandle, StreamHandle, EventHandle);
  Result (*query_event)(ContextHandle, EventHandle, bool* passed);
  Result (*wait_event)(ContextHandle, EventHandle);
  Result (*follow_event)(ContextHandle, StreamHandle, EventHandle);
  Result (*seconds_between)(ContextHandle, EventHandle start, EventHandle stop, double* seconds);

  Result (*copy_box)(ContextHandle, StreamHandle, Direction, const Box* box);
  Result (*launch)(ContextHandle, StreamHandle, const KernelLaunch* launch);
  /// Sets `count` aligned words of device memory, of 1, 2 or 4 bytes each, to the low bytes of
  /// `value`. It may be null.
  Result (*set_words)(ContextHandle, StreamHandle, std::uint64_t address, std::uint32_t value,
                      int word_bytes, std::size_t count);
  /// Makes the stream wait until the 32-bit counter at `address`, in pinned memory, is at least
  /// `value`. The library builds its gates from this and `set_counter`.
  Result (*await_counter)(ContextHandle, StreamHandle, std::uint64_t address, std::uint32_t value);
  /// Sets the counter once the results of the stream's earlier work are visible to the host.
  Result (*set_counter)(ContextHandle, StreamHandle, std::uint64_t address, std::uint32_t value);
  /// Tells the module that the host has increased a counter. It must not call the driver. It is
  /// null if the device watches counters by itself.
  void (*counters_changed)();
  /// Returns whether the module's own threads have nothing left to do. It is null if the module has
  /// no threads.
  bool (*is_at_rest)();

  /// Gives the handle under which the module keeps a caller's context, which is the same each time.
  /// It is null if the caller's own handle serves.
  Result (*keep_context)(ContextHandle native, ContextHandle* context);
  /// Returns `context_lost` if the context is lost. It is null if the streams of a lost context
  /// still set their counters.
  Result (*probe_context)(ContextHandle);
  /// Gives a number that no other context will ever have. It is null if the module keeps contexts
  /// alive, so that no handle is used twice.
  Result (*identify_context)(ContextHandle, std::uint64_t* id);
  /// The first makes the context current on this thread, and the second restores the earlier one.
  /// Only these two functions change the current context. They are null if the driver has no such
  /// notion.
  Result (*enter_context)(ContextHandle);
  Result (*leave_context)(ContextHandle);
  /// Records an event that passes after all the work that the context's streams have now. It fails
  /// while a stream captures, and may end that capture. It is null if the driver cannot do this.
  Result (*record_context_event)(ContextHandle, EventHandle);
  /// Gives the calling thread's current context, or null, and never initialises the driver. It is
  /// null if the driver has no such notion.
  Result (*current_context)(ContextHandle* context) = nullptr;
};

/// The type of the function that a module exports. It returns null if the module was built for
/// another version.
using BackendEntry = const BackendTable* (*)(std::uint32_t version);
}

}  // namespace ndcopy::detail
