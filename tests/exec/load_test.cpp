// Many threads at once, and things that end while their work is in flight. NDCOPY_TEST_COPIES sets
// how many copies the threads make together.
#include <malloc.h>
#include <sched.h>

#include <array>
#include <future>
#include <thread>

#include "devices.hpp"
#include "random_copies.hpp"
#include "shutter.hpp"

#if defined(NDCOPY_WITH_ASAN) || defined(__SANITIZE_THREAD__)
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace {

using nd::Memory;

int64_t live_heap_bytes() {
#if defined(NDCOPY_WITH_ASAN) || defined(__SANITIZE_THREAD__)
  return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes());
#else
  return static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
#endif
}

/// One thread's memory, through which it sends squares: up, turned around, and down.
class Lane {
 public:
  static constexpr int64_t small = 23;
  static constexpr int64_t large = 421;  // Enough for tiles, chunks and the worker pool.
  static constexpr int copies_per_trip = 3;

  Lane(nd::Device device, int number)
      : dice_(number),
        in_(device, large * large, number % 2 == 0 ? Memory::pinned : Memory::pageable),
        out_(device, large * large, number % 4 < 2 ? Memory::pinned : Memory::pageable),
        first_(device, large * large),
        second_(device, large * large),
        backwards_(device, small),
        rows_(flipped_rows()) {
    nd::copy(backwards_.view().flip(0), counting<int>(small));
  }

  [[nodiscard]] nd::Plan upload_plan() {
    return {first_.view({small, small}), in_.view({small, small}).transpose()};
  }

  /// Returns whether every value came back right.
  bool trip(const nd::Stream& stream, const nd::Plan& shared) {
    const int64_t n = dice_.one_in(200) ? large : small;
    const int start = static_cast<int>(dice_.between(0, 1 << 29));
    for (int i = 0; i < n * n; ++i) in_.data()[i] = start + i;
    const nd::View in = in_.view({n, n}).transpose();
    const nd::View first = first_.view({n, n});
    const nd::View second = second_.view({n, n});
    n == small ? shared.run_async(first, in, stream) : nd::copy(first, in, stream);
    const int64_t how = dice_.between(0, n == small ? 4 : 1);
    if (how <= 1) nd::copy_async(second, first.flip(0), stream, {.alpha = how == 0 ? 1 : -1});
    if (how == 2) nd::gather_async(second, first, backwards_, 0, stream);
    if (how == 3) nd::copy_batch_async(flipped_rows(), stream);
    if (how == 4) rows_.run_async(stream);
    if (dice_.one_in(2)) {
      nd::copy(out_.view({n, n}).transpose(), second, stream);
    } else {
      nd::copy_async(out_.view({n, n}).transpose(), second, stream);
      stream.record().wait();
    }
    for (int64_t i = 0; i < n * n; ++i) {
      if (out_.data()[i] != (how == 1 ? -1 : 1) * (start + i / n * n + n - 1 - i % n)) return false;
    }
    return true;
  }

 private:
  nd::Batch flipped_rows() {
    nd::Batch batch;
    for (size_t i = 0; i < small; ++i)
      batch.add(second_.subview(i * small, small), first_.subview((small - 1 - i) * small, small));
    return batch;
  }

  workload::Dice dice_;
  nd::Buffer<int> in_;
  nd::Buffer<int> out_;
  nd::Buffer<int> first_;
  nd::Buffer<int> second_;
  nd::Buffer<int> backwards_;
  nd::BatchPlan rows_;
};

class Load : public OnDevice {
 protected:
  static constexpr int threads = 16;

  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    lanes.reserve(threads);
    for (int i = 0; i < threads; ++i) lanes.emplace_back(device(), i);
  }

  /// Each thread makes `trips` calls with its own number. Returns how many were false.
  static int64_t count_wrong(int64_t trips, const std::function<bool(int)>& trip) {
    std::atomic<int64_t> wrong{0};
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (int i = 0; i < threads; ++i) {
      running.emplace_back([&, i] {
        for (int64_t k = 0; k < trips; ++k) wrong += trip(i) ? 0 : 1;
      });
    }
    running.clear();
    return wrong;
  }

  std::vector<Lane> lanes;
};

TEST_P(Load, SixteenThreadsGetEveryCopyRightInFlatMemory) {
  const int64_t trips =
      setting("NDCOPY_TEST_COPIES", 12'000) / (2 * threads * Lane::copies_per_trip) + 1;
  // Two are host streams. The last two are shared by four threads each.
  std::vector<nd::Stream> streams;
  streams.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    streams.push_back(i < 10 ? nd::Stream{i == 7 || i == 9 ? nd::Device{} : device()}
                             : streams[8 + i % 2]);
  }
  const nd::Plan shared = lanes[0].upload_plan();

  const auto half = [&] {
    EXPECT_EQ(count_wrong(trips, [&](int i) { return lanes[i].trip(streams[i], shared); }), 0);
    // The emulator's scratch is on the heap. It grows with how many large trips happen to meet, and
    // has its own limit below.
    const nd::ScratchUsage pool = nd::scratch_usage(device());
    const size_t scratch = GetParam() == "emulator" ? pool.pinned_bytes + pool.device_bytes : 0;
    return live_heap_bytes() - static_cast<int64_t>(scratch);
  };
  const int64_t before = half();
  const int64_t after = half();
  EXPECT_LE(after - before, 256 * 1024);
  // No thread needs more than a few blocks of the largest square's size.
  const nd::ScratchUsage usage = nd::scratch_usage(device());
  EXPECT_LE(usage.peak_pinned_bytes, threads * 4 << 20);
  EXPECT_LE(usage.peak_device_bytes, threads * 4 << 20);
}

TEST_P(Load, SixteenThreadsGoOnPastAShutStream) {
  nd::warm_up(device());
  const nd::Plan shared = lanes[0].upload_plan();
  Lane held{device(), threads + 1};
  // Few, as CUDA streams share eight hardware queues.
  const nd::Stream shut{device()};
  const std::array streams{nd::Stream{device()}, nd::Stream{device()}, nd::Stream{device()}};
  Shutter shutter{shut};
  std::future<bool> behind =
      std::async(std::launch::async, [&] { return held.trip(shut, shared); });
  EXPECT_EQ(count_wrong(8, [&](int i) { return lanes[i].trip(streams[i % 3], shared); }), 0);
  EXPECT_EQ(behind.wait_for(std::chrono::seconds{0}), std::future_status::timeout);
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  EXPECT_TRUE(behind.get());
}

TEST_P(Load, SixteenThreadsEndStreamsPlansAndTrackedBuffersWithWorkInFlight) {
  constexpr int64_t n = 40;
  std::atomic<int> next{0};
  const auto trip = [&](int i) {
    const std::vector<int> source = counting<int>(n, n * next++);
    std::vector<int> back(n);
    {
      nd::Tracked<int> between{device(), n};
      const nd::Stream up{i % 4 == 0 ? nd::Device{} : device()};
      const nd::Stream down{i % 3 == 0 ? nd::Device{} : device()};
      nd::copy_async(between.write(up), source, up);
      const nd::ReadAccess read = between.read(down);
      nd::Plan{back, read.view().flip(0)}.run_async(back, read.view().flip(0), down);
    }
    return back == std::vector(source.rbegin(), source.rend());
  };
  EXPECT_EQ(count_wrong(10, trip), 0);
}

TEST_P(Load, StreamsAndPlansMayEndWithWorkInFlight) {
  constexpr int64_t n = 300;
  const std::vector<int> source = counting<int>(n * n);
  std::vector<int> back(n * n);
  nd::Buffer<int> on_device{device(), n * n};
  const auto queue = [&](const nd::Stream& stream) {
    const nd::View turned = on_device.view({n, n}).transpose();
    nd::Plan{turned, nd::view(source.data(), {n, n})}.run_async(
        turned, nd::view(source.data(), {n, n}), stream);
    nd::BatchPlan{{{nd::view(back.data(), {n, n}), turned}}}.run_async(stream);
    return stream.record();
  };
  std::optional<nd::Stream> stream{device()};
  queue(*stream).wait();
  std::ranges::fill(back, -1);
  Shutter shutter{*stream};
  const nd::Event done = queue(*stream);
  // The last owner of a host stream waits for its work.
  if (!device().is_host()) stream.reset();
  EXPECT_FALSE(done.ready());
  shutter.open();
  stream.reset();
  done.wait();
  EXPECT_EQ(back, source);
}

RUN_ON(Load, "host", "emulator", "cuda", "hip");

using Fresh = InNewProcess;

TEST_P(Fresh, OneCoreIsEnough) {
  const auto travel = [&] {
    alarm(120);
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof(one), &one) != 0 || nd::host_threads() != 1) _exit(2);
    Lane lane{device(), 3};
    const nd::Stream stream{device()};
    const nd::Plan plan = lane.upload_plan();
    for (int trip = 0; trip < 200; ++trip) {
      if (!lane.trip(stream, plan)) _exit(1);
    }
    _exit(0);
  };
  EXPECT_EXIT(travel(), testing::ExitedWithCode(0), "");
}

RUN_ON(Fresh, "host", "emulator", "cuda", "hip");

}  // namespace
