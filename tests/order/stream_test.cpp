// Stream order, shown with streams that are held shut.
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "devices.hpp"
#include "shutter.hpp"

namespace {

constexpr int64_t side = 300;
constexpr size_t area = side * side;
constexpr nd::Options many_chunks{.chunk_bytes = 16384};

std::vector<int> transposed(const std::vector<int>& values) {
  std::vector<int> result(area);
  for (size_t i = 0; i < area; ++i) result[i] = values[i % side * side + i / side];
  return result;
}

nd::View square(std::vector<int>& values) { return nd::view(values.data(), {side, side}); }

class Streams : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    nd::warm_up(device());
    on_device = {device(), area};
    nd::fill(on_device, -1);
  }

  nd::Buffer<int> on_device;
  std::vector<int> source = counting<int>(area);
  std::vector<int> target = std::vector<int>(area, -1);
};

TEST_P(Streams, AsyncCopiesReturnAtOnceAndWaitForTheStream) {
  const nd::Stream stream{device()};
  Shutter shutter{stream};
  nd::copy_async(on_device.view({side, side}), square(source).transpose(), stream, many_chunks);
  nd::copy_async(target, on_device, stream, many_chunks);
  const nd::Event done = stream.record();
  let_open_work_pass(device());
  EXPECT_TRUE(shutter.is_shut());
  EXPECT_FALSE(done.ready());
  EXPECT_EQ(std::ranges::count(target, -1), area);

  std::ranges::reverse(source);  // The copy has not read it yet.
  shutter.open();
  done.wait();
  EXPECT_EQ(target, transposed(source));
}

TEST_P(Streams, PageableSourceWrittenByEarlierWorkIsReadAfterIt) {
  nd::copy(on_device, source);
  std::vector<int> between(area, -2);
  nd::Buffer<int> second{device(), area};
  const nd::Stream stream{device()};
  Shutter shutter{stream};
  nd::copy_async(between, on_device, stream);
  nd::copy_async(square(target), square(between).transpose(), stream);
  nd::copy_async(second, target, stream);
  nd::fill_async(target, 7, stream);
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  stream.synchronize();
  EXPECT_EQ(contents(second), transposed(source));
  EXPECT_EQ(std::ranges::count(target, 7), area);
}

TEST_P(Streams, OtherStreamsGoOnPastAShutOne) {
  nd::Buffer<int> other{device(), area};
  const nd::Stream shut{device()};
  const nd::Stream open{device()};
  Shutter shutter{shut};
  nd::copy_async(on_device, source, shut, many_chunks);
  nd::copy_async(other, source, open, many_chunks);
  nd::copy(target, other, open, many_chunks);
  EXPECT_TRUE(shutter.is_shut());
  EXPECT_EQ(target, source);
  shutter.open();
  shut.synchronize();
  EXPECT_EQ(contents(on_device), source);
}

TEST_P(Streams, KernelsOfOtherStreamsGoOnPastAShutOne) {
  if (is_under_compute_sanitizer()) GTEST_SKIP() << "the tool lets no work pass a shut stream";
  nd::Buffer<int> other{device(), area};
  const nd::Stream shut{device()};
  const nd::Stream open{device()};
  Shutter shutter{shut};
  nd::copy_async(on_device.view({side, side}), square(source).transpose(), shut, many_chunks);
  nd::copy_async(other.view({side, side}), square(source).transpose(), open, many_chunks);
  nd::copy(target, other, open, many_chunks);
  EXPECT_TRUE(shutter.is_shut());
  EXPECT_EQ(target, transposed(source));
  shutter.open();
  shut.synchronize();
  EXPECT_EQ(contents(on_device), transposed(source));
}

// The driver takes the small one, and threads pack the large one.
TEST_P(Streams, BlockingCopyFollowsTheStreamThatItIsGiven) {
  const nd::Stream stream{device()};
  for (const size_t count : {size_t{64}, area}) {
    std::vector<int> values(count, -1);
    Shutter shutter{stream};
    nd::fill_async(values, 5, stream);
    shutter.open_soon();
    nd::copy(on_device.view({count}), values, stream, {.threads = 2});
    EXPECT_EQ(std::ranges::count(contents(on_device), 5), count);
  }
}

TEST_P(Streams, EitherSidesStreamWillDoAndEventsJoinThem) {
  const nd::Stream on_host{nd::Device{}};
  const nd::Stream stream{device()};
  Shutter shutter{on_host};
  nd::copy_async(on_device, source, on_host);
  stream.wait(on_host.record());
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  nd::copy_async(target, on_device, stream);
  on_host.wait(stream.record());
  on_host.synchronize();
  EXPECT_EQ(target, source);
}

// On CUDA, so many streams share every hardware queue, and freeing waits for the whole device.
// Either would block a host stream's thread for ever if that called the driver.
TEST_P(Streams, MayWaitForAHostStreamThatHasYetToUseTheirDevice) {
  const auto finish = [&](int waiters, bool copies) {
    const nd::Stream on_host{nd::Device{}};
    const nd::Stream earlier{device()};
    std::vector<nd::Stream> streams(waiters, earlier);
    for (nd::Stream& stream : streams) stream = nd::Stream{device()};
    nd::Buffer<int> freed{device(), 1 << 22};
    std::ranges::reverse(source);

    Shutter shutter{on_host};
    nd::copy_async(on_device.view({side, side}), square(source).transpose(),
                   copies ? on_host : earlier);
    if (!copies) on_host.wait(earlier.record());
    const nd::Event passed = on_host.record();
    for (const nd::Stream& stream : streams) stream.wait(passed);
    nd::copy_async(target, on_device, streams.back());
    shutter.open_soon();
    if (waiters == 1) freed = {};
    for (const nd::Stream& stream : streams) stream.synchronize();
    EXPECT_EQ(target, transposed(source));
  };
  alarm(60);
  for (const int waiters : {40, 1}) {
    for (const bool copies : {true, false}) finish(waiters, copies);
  }
  alarm(0);
}

TEST_P(Streams, HostStreamKeepsItsOrderAroundADevicesWorkAndSharesScratch) {
  const nd::Stream on_host{nd::Device{}};
  const nd::Stream other{device()};
  std::vector<int> seen;
  const auto queue_round_trip = [&] {
    on_host.submit([&] { std::ranges::reverse(source); });
    nd::copy_async(on_device, source, on_host);
    nd::copy_async(square(target), on_device.view({side, side}).transpose(), on_host);
    on_host.submit([&] { seen.push_back(target[1]); });
  };
  queue_round_trip();
  on_host.synchronize();
  const nd::ScratchUsage scratch = nd::scratch_usage(device());

  Shutter shutter{other};
  on_host.wait(other.record());
  for (int round = 0; round < 4; ++round) queue_round_trip();
  let_open_work_pass(device());
  EXPECT_EQ(seen.size(), 1);
  EXPECT_EQ(nd::scratch_usage(device()).pinned_bytes, scratch.pinned_bytes);
  EXPECT_EQ(nd::scratch_usage(device()).device_bytes, scratch.device_bytes);
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  on_host.synchronize();
  constexpr int mirrored = area - 1 - side;
  EXPECT_THAT(seen, testing::ElementsAre(mirrored, side, mirrored, side, mirrored));
}

TEST_P(Streams, DefaultStreamsOrderCopiesToo) {
  for (const nd::Stream& stream :
       {nd::Stream::default_of(device()), nd::Stream::per_thread(device())}) {
    std::ranges::reverse(source);
    nd::copy_async(on_device, source, stream);
    nd::copy_async(target, on_device, stream);
    stream.synchronize();
    EXPECT_EQ(target, source);
  }
}

TEST_P(Streams, PlanMayBeDestroyedWithWorkInFlight) {
  const nd::Stream stream{device()};
  Shutter shutter{stream};
  nd::Plan{on_device.view({side, side}), square(target).transpose(), many_chunks}.run_async(
      on_device.view({side, side}), square(source).transpose(), stream);
  shutter.open();
  stream.synchronize();
  EXPECT_EQ(contents(on_device), transposed(source));
}

TEST_P(Streams, TimerLeavesOutTheWaitForTheStream) {
  using Clock = std::chrono::steady_clock;
  nd::Timer timer;
  EXPECT_REFUSED(invalid_argument, timer.seconds());
  const nd::Stream stream{device()};
  Shutter shutter{stream};
  nd::copy_async(on_device, source, stream, {.timer = &timer});
  // This is the wait that the timer must leave out.
  std::this_thread::sleep_for(std::chrono::milliseconds{100});
  const Clock::time_point opened = Clock::now();
  shutter.open();
  const double seconds = timer.seconds();
  EXPECT_GT(seconds, 0);
  EXPECT_LE(seconds, std::chrono::duration<double>(Clock::now() - opened).count());

  nd::copy(target, on_device, {.timer = &timer});
  EXPECT_GT(timer.seconds(), 0);
  EXPECT_REFUSED(invalid_argument, stream.record().seconds_since(stream.record()));
}

TEST_P(Streams, ManyThreadsCopyAtOnce) {
  std::array<std::jthread, 6> threads;
  for (int id = 0; id < std::ssize(threads); ++id) {
    threads[id] = std::jthread([&, id] {
      nd::Buffer<int> mine{device(), area};
      std::vector<int> back(area);
      const nd::Stream stream{device()};
      for (int round = 0; round < 8; ++round) {
        std::vector<int> values = counting<int>(area, 1000 * id + round);
        nd::copy_async(mine.view({side, side}), square(values).transpose(), stream, many_chunks);
        nd::copy(back, mine, stream);
        EXPECT_EQ(back, transposed(values));
      }
    });
  }
}

TEST_P(Streams, ThreadsMayShareAPlanThatHasATimer) {
  nd::Timer timer;
  const nd::Plan plan{on_device.view({16}), nd::view(source.data(), {16}), {.timer = &timer}};
  std::array<std::jthread, 4> threads;
  for (int id = 0; id < std::ssize(threads); ++id) {
    threads[id] = std::jthread([&, id] {
      for (int round = 0; round < 200; ++round) {
        plan.run(on_device.subview(16 * id, 16), nd::view(source.data() + 16 * id, {16}));
        EXPECT_GE(timer.seconds(), 0);
      }
    });
  }
  for (std::jthread& thread : threads) thread.join();
  EXPECT_THAT(std::span(contents(on_device).data(), 64),
              testing::ElementsAreArray(source.data(), 64));
}

TEST_P(Streams, EventRecordedAnewBelongsToItsLatestStream) {
  const std::array streams{nd::Stream{device()}, nd::Stream{nd::Device{}}};
  nd::Event event;
  for (const int k : {1, 0, 1, 0}) {
    Shutter shutter{streams[k]};
    streams[k].record(event);
    streams[1 - k].wait(event);
    const nd::Event later = streams[1 - k].record();
    let_open_work_pass(device());
    EXPECT_FALSE(event.ready());
    EXPECT_FALSE(later.ready());
    shutter.open();
    later.wait();
    EXPECT_TRUE(event.ready());
  }
}

TEST_P(Streams, RecordingAnEventAnewLeavesItsCopiesAsTheyWere) {
  const nd::Stream stream{device()};
  nd::Event shared = stream.record();
  nd::Event alone = stream.record();
  const nd::Event copy = shared;
  stream.synchronize();
  Shutter shutter{stream};
  stream.record(shared);
  stream.record(alone);
  EXPECT_TRUE(copy.ready());
  EXPECT_FALSE(shared.ready());
  EXPECT_FALSE(alone.ready());
  shutter.open();
  alone.wait();
  EXPECT_TRUE(shared.ready());
}

RUN_ON(Streams, ALL_DEVICES);

TEST(HostStreams, WorkMayUseAndOutliveItsOwnStream) {
  const std::vector<int> source = counting<int>(8);
  std::vector<int> target(8);
  std::promise<void> released;
  nd::Event done;
  {
    const nd::Stream stream{nd::Device{}};
    stream.submit([&, stream, opened = released.get_future().share()] {
      opened.wait();
      nd::copy(target, source, stream);
    });
    done = stream.record();
  }
  released.set_value();
  done.wait();
  EXPECT_EQ(target, source);
}

TEST(HostStreams, FailureIsThrownOnceAndLaterWorkGoesOn) {
  const nd::Stream stream{nd::Device{}};
  std::vector<int> target(2);
  stream.submit([&] { nd::copy(target, counting<int>(3)); });
  nd::fill_async(target, 4, stream);
  EXPECT_REFUSED(invalid_argument, stream.submit(nullptr));
  EXPECT_REFUSED(shape_mismatch, stream.synchronize());
  EXPECT_REFUSED(ok, stream.synchronize());
  EXPECT_EQ(target, std::vector<int>(2, 4));
}

}  // namespace
