#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <set>
#include <thread>

#include "backends/common/fork_safe.hpp"
#include "emulator/state.hpp"

namespace ndcopy::detail::emulator {
namespace {

using Event = std::shared_ptr<Mark>;

constexpr std::int64_t max_pitch = (std::int64_t{1} << 31) - 1;
constexpr std::size_t max_allocation = std::size_t{1} << 36;

struct Allocation {
  Region region;
  Context* context;
};

thread_local std::array<char, 256> last_message;
std::array<Context, 2> contexts{{{.index = 0, .started = {}}, {.index = 1, .started = {}}}};
std::atomic<std::uint64_t> streams_made{0};
thread_local std::vector<int> entered_devices;

struct Allocations {
  std::mutex mutex;
  std::map<std::uint64_t, Allocation> by_address;
  std::array<std::set<Stream*>, 2> streams;  // Of each device.
};
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
Allocations& allocations = make_fork_safe<Allocations>();

std::optional<std::pair<std::uint64_t, Allocation>> allocation_at(std::uint64_t address) {
  const std::scoped_lock lock{allocations.mutex};
  const auto after = allocations.by_address.upper_bound(address);
  if (after == allocations.by_address.begin() || std::prev(after)->second.region.end <= address)
    return std::nullopt;
  return *std::prev(after);
}

Stream* make_stream(const Context& context) {
  auto* const stream = new Stream{++streams_made, {}};
  const std::scoped_lock lock{allocations.mutex};
  allocations.streams[context.index].insert(stream);
  return stream;
}

Stream& stream_of(Context& context, StreamHandle handle) {
  if (handle != nullptr) return *static_cast<Stream*>(handle);
  std::call_once(context.started, [&] { context.default_stream = make_stream(context); });
  return *context.default_stream;
}

void synchronize(Context& context, StreamHandle stream) {
  HostQueue& queue = stream_of(context, stream).queue;
  if (queue.wait_for_queued_work()) queue.errors()->raise(DeferredErrors::all_epochs);
}

/// A test sets this variable before it opens a device, to emulate a machine like Grace Hopper.
bool reaches_pageable_memory() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  return std::getenv("NDCOPY_EMULATOR_REACHES_PAGEABLE") != nullptr;
}

/// A test sets this variable before it opens a device, to have AMD's waves of 64 threads.
int warp_threads() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  return std::getenv("NDCOPY_TEST_WIDE_WAVES") != nullptr ? 64 : 32;
}

/// Device 0 has peer access to device 1, but not the other way round.
bool reaches(const Context& context, const Allocation& allocation) {
  return allocation.region.pinned || allocation.context->index >= context.index;
}

void classify(Context& context, const void* pointer, PointerInfo* info) {
  const auto address = reinterpret_cast<std::uint64_t>(pointer);
  *info = {};
  const auto found = allocation_at(address);
  if (!found) return;
  const auto& [begin, allocation] = *found;
  *info = {allocation.region.pinned ? PointerInfo::Place::pinned : PointerInfo::Place::device,
           allocation.context->index,
           allocation.context,
           false,
           reaches(context, allocation) ? address : 0,
           begin,
           allocation.region.end,
           false};
}

void allocate(Context& context, bool pinned, std::size_t bytes, void** data) {
  if (bytes > max_allocation || posix_memalign(data, 256, bytes) != 0) throw std::bad_alloc{};
  const auto address = reinterpret_cast<std::uint64_t>(*data);
  const std::scoped_lock lock{allocations.mutex};
  allocations.by_address[address] = {{address + bytes, pinned}, &context};
}

void release(Context& /*context*/, bool /*pinned*/, void* data) {
  const std::scoped_lock lock{allocations.mutex};
  allocations.by_address.erase(reinterpret_cast<std::uint64_t>(data));
  std::free(data);
}

void record_event(Context& context, StreamHandle stream, EventHandle event) {
  const Event mark = *static_cast<Event*>(event) = std::make_shared<Mark>();
  mark->failures = stream_of(context, stream).queue.errors();
  mark->epoch = mark->failures->end_epoch();
  stream_of(context, stream).queue.submit([mark] {
    mark->time = std::chrono::steady_clock::now();
    mark->passed = true;
    mark->passed.notify_all();
  });
}

void record_context_event(Context& context, EventHandle event) {
  const Event mark = *static_cast<Event*>(event) = std::make_shared<Mark>();
  mark->failures = std::make_shared<DeferredErrors>();
  // Each stream holds a copy until it gets to this point, and the last to let go passes the mark.
  const std::shared_ptr<void> pending{nullptr, [mark](void* /*nothing*/) {
                                        mark->passed = true;
                                        mark->passed.notify_all();
                                      }};
  const std::scoped_lock lock{allocations.mutex};
  for (Stream* const stream : allocations.streams[context.index])
    stream->queue.submit([pending] {});
}

void wait_for(const Event& mark) {
  if (mark) mark->passed.wait(false);
}

void check_reach(const Context& context, const Allocation& allocation) {
  if (!reaches(context, allocation)) throw std::runtime_error{"memory of a device that is no peer"};
}

/// Returns whether the side is pageable.
bool check_side(const Context& context, const Box& box, const BoxSide& side, bool on_device) {
  if (box.rows > 1 && (side.row_pitch < box.row_bytes || side.row_pitch > max_pitch))
    throw std::runtime_error{"invalid pitch"};
  if (box.planes > 1 &&
      (side.plane_pitch % side.row_pitch != 0 || side.plane_pitch < side.row_pitch * box.rows)) {
    throw std::runtime_error{"invalid plane pitch"};
  }
  const auto found = allocation_at(side.address);
  if (on_device != (found && !found->second.region.pinned))
    throw std::runtime_error{"DMA in the wrong direction"};
  const std::uint64_t end = side.address + (box.planes - 1) * side.plane_pitch +
                            (box.rows - 1) * side.row_pitch + box.row_bytes;
  if (found && end > found->second.region.end)
    throw std::runtime_error{"DMA past the end of an allocation"};
  if (found) check_reach(context, found->second);
  return !found;
}

void copy_box(Context& context, StreamHandle stream, Direction direction, const Box* given) {
  const bool pageable_dst =
      check_side(context, *given, given->dst, direction != Direction::to_host);
  const bool pageable_src =
      check_side(context, *given, given->src, direction != Direction::to_device);
  const auto copy = [box = *given] {
    for (std::int64_t plane = 0; plane < box.planes; ++plane) {
      for (std::int64_t row = 0; row < box.rows; ++row) {
        const auto at = [&](const BoxSide& side) {
          return reinterpret_cast<void*>(side.address + plane * side.plane_pitch +
                                         row * side.row_pitch);
        };
        std::memcpy(at(box.dst), at(box.src), box.row_bytes);
      }
    }
  };
  if (pageable_src) return copy();
  stream_of(context, stream).queue.submit(copy);
  if (pageable_dst) synchronize(context, stream);
}

void launch(Context& context, StreamHandle stream, const KernelLaunch* kernel) {
  // In stream order, as a batch's table may not have arrived yet.
  stream_of(context, stream).queue.submit([&context, copy = *kernel] {
    for (const std::uint64_t address : addresses_of(copy)) {
      const auto found = allocation_at(address);
      if (!found && reaches_pageable_memory()) continue;
      if (!found) throw std::runtime_error{"a kernel on pageable memory"};
      check_reach(context, found->second);
    }
    run_kernel(copy);
  });
}

void set_words(Context& context, StreamHandle stream, std::uint64_t address, std::uint32_t value,
               int word_bytes, std::size_t count) {
  if (address % word_bytes != 0) throw std::runtime_error{"misaligned words"};
  const Box run{{address, 0, 0}, {}, static_cast<std::int64_t>(count) * word_bytes, 1, 1};
  check_side(context, run, run.dst, true);
  stream_of(context, stream).queue.submit([=] {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(reinterpret_cast<void*>(address + i * word_bytes), &value, word_bytes);
    }
  });
}

std::atomic<std::uint32_t>& counter_at(std::uint64_t address) {
  return *reinterpret_cast<std::atomic<std::uint32_t>*>(address);
}

Result report(Result result, const char* message) {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return result;
}

template <auto Function, class... Args>
Result guarded(ContextHandle context, Args... args) {
  try {
    Function(context != nullptr ? *static_cast<Context*>(context) : contexts[0], args...);
    return Result::ok;
  } catch (const std::bad_alloc&) {
    return report(Result::out_of_memory, "out of memory; free some");
  } catch (const std::invalid_argument& error) {
    return report(Result::invalid_argument, error.what());
  } catch (const std::exception& error) {
    return report(Result::failure, error.what());
  }
}

void inspect_context(Context& context, ContextInfo* info) {
  *info = {.index = context.index,
           .max_pitch = max_pitch,
           .max_allocation = max_allocation,
           .maps_host_memory = true,
           .copies_device_boxes = true,
           .knows_all_memory = false,
           .allocates_in_stream = true,
           .reaches_pageable_memory = reaches_pageable_memory(),
           .runs_cpp_kernels = true,
           .has_kernels_for_all_types = true,
           .warp_threads = warp_threads(),
           .pci_address = "emulated"};
}
void enter_context(Context& context) { entered_devices.push_back(context.index); }
void leave_context(Context& /*context*/) { entered_devices.pop_back(); }
void load_kernels(Context& /*context*/) {}

void allocate_in_stream(Context& context, StreamHandle /*stream*/, std::size_t bytes, void** data) {
  allocate(context, false, bytes, data);
}

void release_in_stream(Context& context, StreamHandle stream, void* data) {
  stream_of(context, stream).queue.submit([&context, data] { release(context, false, data); });
}

void pin(Context& context, void* data, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uint64_t>(data);
  const std::scoped_lock lock{allocations.mutex};
  const auto after = allocations.by_address.lower_bound(address + bytes);
  if (after != allocations.by_address.begin() && std::prev(after)->second.region.end > address) {
    throw std::invalid_argument{
        "part of the memory is pinned already, or is not host memory; pin the rest alone"};
  }
  allocations.by_address[address] = {{address + bytes, true}, &context};
}

void unpin(Context& /*context*/, void* data) {
  const std::scoped_lock lock{allocations.mutex};
  allocations.by_address.erase(reinterpret_cast<std::uint64_t>(data));
}

void reach_peer(Context& context, ContextHandle /*peer*/, const void* /*data*/, bool* reachable) {
  *reachable = context.index == 0;
}

void create_stream(Context& context, int /*priority*/, StreamHandle* stream) {
  *stream = make_stream(context);
}
void destroy_stream(Context& context, StreamHandle stream) {
  // As with a driver, its work goes on.
  auto* const ended = static_cast<Stream*>(stream);
  ended->queue.submit([&context, ended] {
    std::unique_lock lock{allocations.mutex};
    allocations.streams[context.index].erase(ended);
    lock.unlock();
    delete ended;
  });
}
void inspect_stream(Context& context, StreamHandle stream, StreamInfo* info) {
  *info = {stream_of(context, stream).id, false, 0};
}

void tie_to_graph(Context& /*context*/, StreamHandle /*stream*/, void (* /*done*/)(void*),
                  void* /*data*/) {
  throw std::runtime_error{"the stream is not capturing"};
}

void create_event(Context& /*context*/, bool /*timed*/, EventHandle* event) { *event = new Event; }
void destroy_event(Context& /*context*/, EventHandle event) { delete static_cast<Event*>(event); }

void wait_event(Context& /*context*/, EventHandle event) {
  const Event mark = *static_cast<Event*>(event);
  wait_for(mark);
  if (mark) mark->failures->raise(mark->epoch);
}

void query_event(Context& /*context*/, EventHandle event, bool* passed) {
  const Event& mark = *static_cast<Event*>(event);
  *passed = !mark || mark->passed;
}

void follow_event(Context& context, StreamHandle stream, EventHandle event) {
  stream_of(context, stream).queue.submit([mark = *static_cast<Event*>(event)] { wait_for(mark); });
}

void seconds_between(Context& /*context*/, EventHandle start, EventHandle stop, double* seconds) {
  *seconds = std::chrono::duration<double>((*static_cast<Event*>(stop))->time -
                                           (*static_cast<Event*>(start))->time)
                 .count();
}

void await_counter(Context& context, StreamHandle stream, std::uint64_t address,
                   std::uint32_t value) {
  stream_of(context, stream).queue.submit([=] {
    while (counter_at(address) < value) std::this_thread::sleep_for(std::chrono::microseconds{10});
  });
}

void set_counter(Context& context, StreamHandle stream, std::uint64_t address,
                 std::uint32_t value) {
  stream_of(context, stream).queue.submit([=] { counter_at(address) = value; });
}

const BackendTable table{
    .version = backend_version,
    .last_error = []() -> const char* { return last_message.data(); },
    .count_devices =
        [](int* count) {
          *count = static_cast<int>(contexts.size());
          return Result::ok;
        },
    .describe_device =
        [](int index, DeviceInfo* info) {
          info->is_gpu = true;
          std::snprintf(info->description, sizeof(info->description), "emulated GPU %d", index);
          return Result::ok;
        },
    .open_primary =
        [](int index, ContextHandle* context) {
          *context = &contexts[index];
          return Result::ok;
        },
    .inspect_context = guarded<inspect_context>,
    .load_kernels = guarded<load_kernels>,
    .classify = guarded<classify>,
    .allocate = guarded<allocate>,
    .release = guarded<release>,
    .allocate_in_stream = guarded<allocate_in_stream>,
    .release_in_stream = guarded<release_in_stream>,
    .pin = guarded<pin>,
    .unpin = guarded<unpin>,
    .adopt = nullptr,
    .native_of = nullptr,
    .reach_peer = guarded<reach_peer>,
    .per_thread_stream = nullptr,
    .create_stream = guarded<create_stream>,
    .check_stream = nullptr,
    .destroy_stream = guarded<destroy_stream>,
    .inspect_stream = guarded<inspect_stream>,
    .synchronize = guarded<synchronize>,
    .tie_to_graph = guarded<tie_to_graph>,
    .events_cross_contexts = true,
    .create_event = guarded<create_event>,
    .destroy_event = guarded<destroy_event>,
    .record_event = guarded<record_event>,
    .query_event = guarded<query_event>,
    .wait_event = guarded<wait_event>,
    .follow_event = guarded<follow_event>,
    .seconds_between = guarded<seconds_between>,
    .copy_box = guarded<copy_box>,
    .launch = guarded<launch>,
    .set_words = guarded<set_words>,
    .await_counter = guarded<await_counter>,
    .set_counter = guarded<set_counter>,
    .counters_changed = nullptr,
    .is_at_rest = nullptr,
    .keep_context = nullptr,
    .probe_context = nullptr,
    .identify_context = nullptr,
    .enter_context = guarded<enter_context>,
    .leave_context = guarded<leave_context>,
    .record_context_event = guarded<record_context_event>,
    .current_context =
        [](ContextHandle* context) {
          *context = entered_devices.empty() ? nullptr : &contexts[entered_devices.back()];
          return Result::ok;
        },
};

}  // namespace

/// Returns the index of the calling thread's current device, or -1.
extern "C" [[gnu::visibility("default")]] int ndcopy_emulator_current_device() {
  return entered_devices.empty() ? -1 : entered_devices.back();
}

extern "C" [[gnu::visibility("default")]] const BackendTable* ndcopy_backend_table(
    std::uint32_t version) {
  return version == backend_version ? &table : nullptr;
}

}  // namespace ndcopy::detail::emulator
