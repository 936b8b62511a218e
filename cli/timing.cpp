#include "timing.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include "workload/random.hpp"

namespace cli {
namespace {

using std::int64_t;

constexpr size_t min_runs = 5;
constexpr size_t max_runs = 200;
constexpr double time_per_median = 0.03;  // Seconds.
/// Less than this a thread is not worth having, for the ceiling either.
constexpr int64_t min_bytes_per_thread = 1 << 18;

}  // namespace

double median_seconds(const std::function<void()>& call) {
  using Clock = std::chrono::steady_clock;
  call();
  std::vector<double> times;
  double total = 0;
  while (times.size() < min_runs || (total < time_per_median && times.size() < max_runs)) {
    const Clock::time_point start = Clock::now();
    call();
    total += times.emplace_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

Timing median_round(int rounds, const std::function<Timing()>& round) {
  std::vector<Timing> timings(rounds);
  std::ranges::generate(timings, round);
  std::ranges::sort(timings, {}, &Timing::fraction);
  return timings[timings.size() / 2];
}

/// The values are not zeros, which some hardware moves faster.
nd::View Ceiling::filled(int side, nd::Memory memory, int64_t bytes) {
  nd::Buffer<std::byte>& buffer = buffers_[side][static_cast<int>(memory)];
  if (std::ssize(buffer) < bytes) {
    std::vector<std::uint8_t> noise(65536);
    workload::Dice dice{1};
    for (std::uint8_t& byte : noise) byte = static_cast<std::uint8_t>(dice.between(0, 255));
    const int64_t rows = bytes / std::ssize(noise) + 1;
    buffer = {};
    buffer = {device_, rows * noise.size(), memory};
    nd::copy(nd::View{buffer.data(), nd::Kind::u8, {rows, noise.size()}},
             nd::view(noise).broadcast({rows, noise.size()}));
  }
  return buffer.view({bytes});
}

double Ceiling::memcpy_seconds(std::byte* dst, const std::byte* src, int64_t bytes) const {
  const auto threads = std::clamp<int64_t>(bytes / min_bytes_per_thread, 1, threads_);
  const auto copy_part = [=](int64_t part) {
    const int64_t first = bytes / threads / 64 * 64 * part;
    const int64_t last = part + 1 == threads ? bytes : first + bytes / threads / 64 * 64;
    std::memcpy(dst + first, src + first, last - first);
  };
  std::atomic<int64_t> round{0};
  std::atomic<int64_t> finished{0};
  std::vector<std::jthread> helpers;
  for (int64_t part = 1; part < threads; ++part) {
    helpers.emplace_back([&, part](const std::stop_token& stop) {
      for (int64_t done = 0; !stop.stop_requested(); std::this_thread::yield()) {
        if (round == done) continue;
        copy_part(part);
        ++done;
        ++finished;
      }
    });
  }
  return median_seconds([&] {
    const int64_t goal = ++round * (threads - 1);
    copy_part(0);
    while (finished < goal) std::this_thread::yield();
  });
}

double Ceiling::seconds(nd::Memory dst, nd::Memory src, int64_t bytes) {
  const bool on_host = dst != nd::Memory::device && src != nd::Memory::device;
  const nd::Memory host_memory = on_host ? nd::Memory::pageable : nd::Memory::pinned;
  const nd::View to = filled(0, dst == nd::Memory::device ? dst : host_memory, bytes);
  const nd::View from = filled(1, src == nd::Memory::device ? src : host_memory, bytes);
  if (on_host)
    return memcpy_seconds(static_cast<std::byte*>(to.data()), static_cast<std::byte*>(from.data()),
                          bytes);

  // Either route is one call of the driver's dense copy.
  const nd::Plan plan{to, from, {.route = dst == src ? nd::Route::dense : nd::Route::dma}};
  return median_seconds([&] {
    if (stream_ == nullptr) return plan.run(to, from);
    plan.run_async(to, from, *stream_);
    stream_->synchronize();
  });
}

}  // namespace cli
