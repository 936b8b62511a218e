// A back end that writes down the calls that it gets, and copies nothing.
//
// Each call ends its work before it returns, so the same copy always gives the same calls. Devices
// 0 and 1 are like CUDA GPUs without peer access. Device 2 is like an OpenCL device: its kernels
// cannot reach host memory, and it takes the pinned memory of the others for pageable.
#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <thread>

#include "backends/common/ranges.hpp"
#include "backends/table.hpp"
#include "recorder/log.hpp"

namespace recorder {
namespace {

using namespace ndcopy::detail;  // NOLINT(google-build-using-namespace)

struct Device {
  int index;
};
constexpr int isolated_device = 2;

struct Block {
  Device* device;
  bool pinned;
};

struct State {
  Log log;
  std::array<Device, 3> devices{{{0}, {1}, {isolated_device}}};
  Ranges<Block> blocks;
  std::uintptr_t streams_made = 0;
};

State& state() {
  static State& instance = *new State;
  return instance;
}

int index_of(ContextHandle context) { return static_cast<Device*>(context)->index; }

/// Names a block by its kind and size, which stay the same if blocks are made in another order.
std::string name_of(std::uint64_t address) {
  const auto* const block = state().blocks.holding(address);
  if (block == nullptr) return fmt::format("pageable+{}", address - state().log.pageable_origin);
  return fmt::format("{}{}[{}]+{}", block->value.pinned ? "pinned" : "device",
                     block->value.device->index, block->end - block->begin, address - block->begin);
}

template <class... Args>
Result note(ContextHandle context, fmt::format_string<Args...> format, Args&&... args) {
  state().log.lines += fmt::format("  {}: {}\n", index_of(context),
                                   fmt::format(format, std::forward<Args>(args)...));
  return Result::ok;
}

std::string describe_axes(const WalkAxis* axes, int rank) {
  std::string text;
  for (int k = 0; k < rank; ++k) {
    text += fmt::format(" {}:{}:{}", axes[k].extent.divisor, axes[k].dst, axes[k].src);
  }
  return text;
}

std::string describe_tiles(const TileParams& p) {
  std::string text = fmt::format(
      "{} from {}, readable {} {}, interior {} {}, runs {}x{} {}x{}, slots {} {}, pieces {}, "
      "words {}, wide {}, phases {}",
      name_of(p.dst), name_of(p.src), p.src - p.readable.begin, p.readable.end - p.src,
      p.interior.begin - p.src, p.interior.end - p.src, p.src_runs, p.src_run_bytes, p.dst_runs,
      p.dst_run_length, p.vectors_per_run.divisor, p.slots_per_run.divisor, p.ragged_pieces,
      p.as_words, p.fetches_widely, p.phases.count);
  for (int k = 0; k < p.grid_rank; ++k) {
    text += fmt::format(" {}x{}", p.grid[k].tiles.divisor, p.grid[k].step);
  }
  return text;
}

std::string describe_indices(const IndexArray& indices) {
  if (indices.width == 0) return "none";
  return fmt::format("{} by {}", name_of(indices.first), indices.stride);
}

std::string describe_parameters(const KernelLaunch& launch) {
  const KernelLaunch::Params& p = launch.params;
  switch (launch.id.family) {
    case Family::elements:
    case Family::vectors:
      return fmt::format("{} from {},{}", name_of(p.elements.dst), name_of(p.elements.src),
                         describe_axes(p.elements.axes, p.elements.rank));
    case Family::rows:
      return fmt::format("{} from {}, readable {} {}, {} slots,{}", name_of(p.rows.dst),
                         name_of(p.rows.src), p.rows.src - p.rows.readable.begin,
                         p.rows.readable.end - p.rows.src, p.rows.slots,
                         describe_axes(p.rows.axes, p.rows.rank));
    case Family::converting_rows: {
      const RowParams& rows = p.converting_rows.rows;
      return fmt::format("{} from {}, {} slots,{}", name_of(rows.dst), name_of(rows.src),
                         rows.slots, describe_axes(rows.axes, rows.rank));
    }
    case Family::tiles: return describe_tiles(p.tiles);
    case Family::batch_moves:
    case Family::batch_generic:
      return fmt::format("{} warps on tasks at {}, origins {} {}", p.batch.count,
                         name_of(p.batch.tasks), p.batch.dst_origin, p.batch.src_origin);
    case Family::small_batch_moves:
    case Family::small_batch_generic:
      return fmt::format("{} warps, origins {} {}", p.small_batch.batch.count,
                         p.small_batch.batch.dst_origin, p.small_batch.batch.src_origin);
    case Family::indexed_moves:
    case Family::indexed_sums:
    case Family::indexed_updates:
    case Family::indexed_generic:
      return fmt::format("{} at {} from {} at {}, width {}, in order {},{}", name_of(p.indexed.dst),
                         describe_indices(p.indexed.dst_indices), name_of(p.indexed.src),
                         describe_indices(p.indexed.src_indices), p.indexed.width,
                         p.indexed.in_order, describe_axes(p.indexed.axes, p.indexed.rank));
    case Family::sort:
      return fmt::format("{} keys of {}, {} {} {} {}", p.sort.count,
                         describe_indices(p.sort.indices), p.sort.first_size, p.sort.last_size,
                         p.sort.farthest, p.sort.nearest);
    case Family::scaled_generic:
    case Family::scaled_packs:
      return fmt::format("{} from {}, {} units of {} packs", name_of(p.scaled.first.dst),
                         name_of(p.scaled.first.src), p.scaled.count, launch.id.packs);
    case Family::store: return fmt::format("{} B at {}", p.store.count, name_of(p.store.dst));
    case Family::fill:
      return fmt::format("{} slots at {},{}", p.fill.rows.slots, name_of(p.fill.rows.dst),
                         describe_axes(p.fill.rows.axes, p.fill.rows.rank));
  }
  return "unknown";
}

Result launch(ContextHandle context, StreamHandle /*stream*/, const KernelLaunch* kernel) {
  ++state().log.kernel_launches;
  return note(context, "launch {}.{}, {} blocks{}, {} B shared: {}",
              static_cast<int>(kernel->id.family), static_cast<int>(kernel->id.op), kernel->blocks,
              kernel->crowded ? " crowded" : "", kernel->shared_bytes,
              describe_parameters(*kernel));
}

Result copy_box(ContextHandle context, StreamHandle /*stream*/, Direction /*direction*/,
                const Box* box) {
  ++state().log.driver_copies;
  const auto side = [](const BoxSide& of) {
    return fmt::format("{} ({}, {})", name_of(of.address), of.row_pitch, of.plane_pitch);
  };
  return note(context, "copy {}x{}x{} to {} from {}", box->row_bytes, box->rows, box->planes,
              side(box->dst), side(box->src));
}

Result classify(ContextHandle context, const void* pointer, PointerInfo* info) {
  const auto address = reinterpret_cast<std::uint64_t>(pointer);
  *info = {};
  const auto* const block = state().blocks.holding(address);
  if (block == nullptr) return Result::ok;
  const auto [owner, pinned] = block->value;
  const bool is_shared = pinned && context != nullptr && index_of(context) != isolated_device &&
                         owner->index != isolated_device;
  *info = {.place = pinned ? PointerInfo::Place::pinned : PointerInfo::Place::device,
           .index = owner->index,
           .context = owner,
           .read_only = false,
           .device_address = context == owner || is_shared ? address : 0,
           .begin = block->begin,
           .end = block->end,
           .is_read_early = false};
  return Result::ok;
}

Result allocate(ContextHandle context, bool pinned, std::size_t bytes, void** data) {
  *data = mmap(nullptr, bytes, pinned ? PROT_READ | PROT_WRITE : PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (*data == MAP_FAILED) return Result::out_of_memory;
  if (pinned) madvise(*data, bytes, MADV_HUGEPAGE);
  const auto begin = reinterpret_cast<std::uint64_t>(*data);
  state().blocks.add({begin, begin + bytes, {static_cast<Device*>(context), pinned}});
  return note(context, "allocate {}", name_of(begin));
}

Result release(ContextHandle /*context*/, bool /*pinned*/, void* data) {
  const auto* const block = state().blocks.holding(reinterpret_cast<std::uint64_t>(data));
  munmap(data, block->end - block->begin);
  state().blocks.remove(*block);
  return Result::ok;
}

std::atomic<std::uint32_t>& counter_at(std::uint64_t address) {
  return *reinterpret_cast<std::atomic<std::uint32_t>*>(address);
}

template <class... Args>
Result succeed(Args... /*args*/) {
  return Result::ok;
}

void add_devices_and_memory(BackendTable& table) {
  table.count_devices = [](int* count) {
    *count = static_cast<int>(state().devices.size());
    return Result::ok;
  };
  table.describe_device = succeed;
  table.open_primary = [](int index, ContextHandle* context) {
    *context = &state().devices.at(index);
    return Result::ok;
  };
  table.inspect_context = [](ContextHandle context, ContextInfo* info) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    const bool has_wide_waves = std::getenv("NDCOPY_TEST_WIDE_WAVES") != nullptr;
    *info = {.index = index_of(context),
             .max_pitch = INT32_MAX,
             .max_allocation = std::uint64_t{1} << 40,
             .maps_host_memory = index_of(context) != isolated_device,
             .copies_device_boxes = index_of(context) != isolated_device,
             .knows_all_memory = true,
             .allocates_in_stream = true,
             .reaches_pageable_memory = false,
             .runs_cpp_kernels = index_of(context) != isolated_device,
             .has_kernels_for_all_types = index_of(context) != isolated_device,
             .warp_threads = has_wide_waves ? 64 : 32};
    return Result::ok;
  };
  table.load_kernels = succeed;
  table.classify = classify;
  table.allocate = allocate;
  table.release = release;
  table.allocate_in_stream = [](ContextHandle context, StreamHandle, std::size_t bytes,
                                void** data) { return allocate(context, false, bytes, data); };
  table.release_in_stream = [](ContextHandle context, StreamHandle, void* data) {
    return release(context, false, data);
  };
}

void add_streams_and_events(BackendTable& table) {
  table.create_stream = [](ContextHandle, int, StreamHandle* stream) {
    *stream = reinterpret_cast<StreamHandle>(++state().streams_made);
    return Result::ok;
  };
  table.destroy_stream = succeed;
  table.inspect_stream = [](ContextHandle, StreamHandle stream, StreamInfo* info) {
    *info = {reinterpret_cast<std::uint64_t>(stream), false, 0};
    return Result::ok;
  };
  table.synchronize = [](ContextHandle context, StreamHandle) { return note(context, "wait"); };
  table.events_cross_contexts = true;
  table.create_event = succeed;
  table.destroy_event = succeed;
  table.record_event = [](ContextHandle context, StreamHandle, EventHandle) {
    return note(context, "record");
  };
  table.query_event = [](ContextHandle, EventHandle, bool* passed) {
    *passed = true;
    return Result::ok;
  };
  table.wait_event = succeed;
  table.follow_event = [](ContextHandle context, StreamHandle, EventHandle) {
    return note(context, "follow");
  };
  table.await_counter = [](ContextHandle context, StreamHandle, std::uint64_t at,
                           std::uint32_t value) {
    while (counter_at(at) < value) std::this_thread::yield();
    return note(context, "await {}", value);
  };
  table.set_counter = [](ContextHandle context, StreamHandle, std::uint64_t at,
                         std::uint32_t value) {
    counter_at(at) = value;
    return note(context, "signal {}", value);
  };
}

BackendTable make_table() {
  BackendTable table{};
  table.version = backend_version;
  table.last_error = [] { return "the process has no more addresses"; };
  add_devices_and_memory(table);
  add_streams_and_events(table);
  table.copy_box = copy_box;
  table.launch = launch;
  return table;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const BackendTable* ndcopy_backend_table(
    std::uint32_t version) {
  static const BackendTable table = make_table();
  return version == backend_version ? &table : nullptr;
}

}  // namespace recorder

[[gnu::visibility("default")]] recorder::Log* ndcopy_recorder_log() {
  return &recorder::state().log;
}
