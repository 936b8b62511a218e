#include <random>
#include <thread>

#include "devices.hpp"
#include "shutter.hpp"

namespace {

using nd::Memory;

/// This is a size class, so a block of it has no more bytes.
constexpr std::size_t block_ints = 16384;
constexpr std::size_t block_bytes = block_ints * sizeof(int);

class Pools : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    // A first launch, and a first gate, may wait for the device.
    nd::warm_up(device());
    pool_.emplace(device());
    source_ = {device(), block_ints};
    nd::copy(source_, counting<int>(block_ints));
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): `SetUp` has made it
  const nd::MemoryPool& pool() { return *pool_; }
  /// Holds 0, 1, 2 and so on.
  const nd::Buffer<int>& source() { return source_; }

  /// Queues a write to a new buffer, frees that, and returns its address.
  const int* use_and_free(const nd::MemoryPool& from, const nd::Stream& stream) {
    nd::Buffer<int> buffer = from.allocate<int>(block_ints, stream);
    nd::copy_async(buffer, source_, stream);
    return buffer.data();
  }

 private:
  std::optional<nd::MemoryPool> pool_;
  nd::Buffer<int> source_;
};

TEST_P(Pools, BufferIsLikeAnyOther) {
  for (const Memory memory : {Memory::device, Memory::pinned, Memory::pageable}) {
    const nd::MemoryPool own{device(), memory};
    const nd::Buffer<int> plain{device(), 1000, memory};
    nd::Buffer<int> buffer = own.allocate<int>(1000);
    EXPECT_EQ(buffer.memory(), plain.memory());
    EXPECT_EQ(buffer.device(), plain.device());
    EXPECT_EQ(buffer.native() == buffer.data(), plain.native() == plain.data());
    nd::copy(buffer, counting<int>(1000));
    EXPECT_EQ(contents(nd::Buffer<int>::borrow(buffer.device(), buffer.native(), 1000)),
              counting<int>(1000));
    EXPECT_EQ(own.statistics().used_bytes, 4096) << "the borrower must not free the block";
    buffer.resize(5000);
    buffer.resize(1000);
    EXPECT_EQ(contents(buffer), counting<int>(1000));
    EXPECT_EQ(own.statistics().used_bytes, 0);
  }
}

TEST_P(Pools, FreedBlockGoesAtOnceToItsOwnStream) {
  const nd::Stream stream{device()};
  std::vector<nd::Buffer<int>> results(3);
  for (nd::Buffer<int>& result : results) result = {device(), block_ints - 2};
  Shutter shutter{stream};
  for (std::size_t i = 0; i < results.size(); ++i) {
    nd::Buffer<int> temporary = pool().allocate<int>(block_ints - 2, stream);
    nd::copy_async(temporary, source().subview(i, block_ints - 2), stream);
    nd::copy_async(results[i], temporary, stream);
  }
  EXPECT_TRUE(shutter.is_shut());
  EXPECT_EQ(pool().statistics().allocations, 3);
  EXPECT_EQ(pool().statistics().driver_allocations, 1);
  shutter.open();
  stream.synchronize();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(contents(results[i]), counting<int>(block_ints - 2, i));
}

TEST_P(Pools, OtherStreamsAndTheHostGetABlockOnlyWhenItsStreamHasPassed) {
  for (const Memory memory : {Memory::device, Memory::pinned}) {
    const nd::MemoryPool own{device(), memory};
    const nd::Stream stream{device()};
    const nd::Stream other{device()};
    Shutter shutter{stream};
    const int* const busy = use_and_free(own, stream);
    const nd::Buffer<int> for_other = own.allocate<int>(block_ints, other);
    const nd::Buffer<int> for_host = own.allocate<int>(block_ints);
    EXPECT_NE(for_other.data(), busy);
    EXPECT_NE(for_host.data(), busy);
    EXPECT_EQ(own.release(), 0);
    EXPECT_TRUE(shutter.is_shut());
    shutter.open();
    stream.synchronize();
    EXPECT_EQ(own.allocate<int>(block_ints).data(), busy);
  }
}

TEST_P(Pools, NotedStreamOfAnyDeviceHoldsTheBlock) {
  for (const nd::Device& owner : {device(), nd::Device{}, nd::Device{"emulator:1"}}) {
    const nd::MemoryPool own{device()};
    const nd::Stream stream{device()};
    const nd::Stream reader{owner};
    Shutter shutter{reader};
    nd::Buffer<int> buffer = own.allocate<int>(block_ints, stream);
    const int* const busy = buffer.data();
    nd::note_use(buffer, reader);
    buffer = {};
    stream.synchronize();
    const nd::Buffer<int> meanwhile = own.allocate<int>(block_ints, stream);
    EXPECT_NE(meanwhile.data(), busy) << owner.name();
    EXPECT_EQ(own.allocate<int>(block_ints, reader).data(), busy) << owner.name();
    EXPECT_TRUE(shutter.is_shut());
    shutter.open();
    reader.synchronize();
    EXPECT_EQ(own.allocate<int>(block_ints, stream).data(), busy) << owner.name();
  }
}

TEST_P(Pools, DetachedStreamHoldsTheBlockOnlyForItsEarlierWork) {
  const nd::Stream stream{device()};
  nd::Buffer<int> buffer = pool().allocate<int>(block_ints, stream);
  const int* const block = buffer.data();
  nd::detach_stream(buffer);
  stream.synchronize();
  const Shutter shutter{stream};
  buffer = {};
  EXPECT_EQ(pool().allocate<int>(block_ints).data(), block);
}

TEST_P(Pools, BufferMayOutliveItsPoolAndItsStream) {
  nd::Buffer<int> result{device(), block_ints};
  std::optional<nd::Stream> stream{device()};
  nd::release_scratch(device());  // Freeing idle memory later could wait for the device.
  Shutter shutter{*stream};
  nd::Buffer<int> buffer = nd::MemoryPool{device()}.allocate<int>(block_ints, *stream);
  nd::copy_async(buffer, source(), *stream);
  nd::copy_async(result, buffer, *stream);
  const nd::Event done = stream->record();
  if (!device().is_host()) stream.reset();  // A host stream's last owner waits for it.
  buffer = {};
  nd::release_scratch(device());
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  done.wait();
  EXPECT_EQ(contents(result), counting<int>(block_ints));
}

TEST_P(Pools, LentBlockWaitsForAllTheDevicesWork) {
  if (GetParam() != "emulator" && GetParam() != "cuda") GTEST_SKIP() << "the driver cannot tell";
  const nd::Stream stream{device()};
  const nd::Stream unknown{device()};
  nd::Buffer<int> buffer = pool().allocate<int>(block_ints, stream);
  const int* const lent = buffer.data();
  nd::mark_lent(buffer);
  Shutter shutter{unknown};
  buffer = {};
  stream.synchronize();
  const nd::Buffer<int> meanwhile = pool().allocate<int>(block_ints, stream);
  EXPECT_NE(meanwhile.data(), lent);
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  pool().configure({.max_bytes = 2 * block_bytes});
  EXPECT_EQ(pool().allocate<int>(block_ints).data(), lent);
  EXPECT_EQ(pool().statistics().driver_allocations, 2);
}

TEST_P(Pools, LentBlocksAreReusedAfterAFewHaveGathered) {
  if (GetParam() != "emulator" && GetParam() != "cuda") GTEST_SKIP() << "the driver cannot tell";
  for (int i = 0; i < 200; ++i) {
    nd::mark_lent(pool().allocate<int>(block_ints));
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
  EXPECT_LE(pool().statistics().driver_allocations, 100);
}

TEST_P(Pools, LentBlockThatIsNotReusedGoesBackToTheDriver) {
  if (device().is_host()) GTEST_SKIP() << "the host has no unknown streams";
  const bool can_reuse = GetParam() == "emulator" || GetParam() == "cuda";
  pool().configure({.reuses_lent_blocks = !can_reuse});
  for (int i = 0; i < 5; ++i) nd::mark_lent(pool().allocate<int>(block_ints));
  EXPECT_EQ(pool().statistics().driver_allocations, 5);
  EXPECT_EQ(pool().statistics().peak_held_bytes, block_bytes);
}

TEST_P(Pools, CapIsAnErrorUnlessWaitingHelps) {
  const nd::Stream stream{device()};
  pool().configure({.max_bytes = block_bytes, .may_wait = false});
  Shutter shutter{stream};
  const int* const busy = use_and_free(pool(), stream);
  EXPECT_REFUSED(out_of_memory, pool().allocate<int>(block_ints));
  pool().configure({.max_bytes = block_bytes});
  EXPECT_REFUSED(out_of_memory, pool().allocate<int>(block_ints + 1));
  EXPECT_TRUE(shutter.is_shut());
  shutter.open_soon();
  const nd::Buffer<int> buffer = pool().allocate<int>(block_ints);
  EXPECT_EQ(buffer.data(), busy);
  EXPECT_EQ(contents(buffer), counting<int>(block_ints));
  EXPECT_REFUSED(out_of_memory, pool().allocate<int>(1));
  EXPECT_EQ(pool().statistics().peak_held_bytes, block_bytes);
}

TEST_P(Pools, IdleBlocksMakeRoomUnderTheCap) {
  // The cap is not a size class, so only a block of the exact size fits.
  pool().configure({.max_bytes = 3 * block_bytes + 256});
  static_cast<void>(pool().allocate<int>(block_ints));
  EXPECT_EQ(pool().allocate<std::byte>(3 * block_bytes + 256).size(), 3 * block_bytes + 256);
}

TEST_P(Pools, HostThatRunsAheadIsHeldBack) {
  const nd::Stream stream{device()};
  pool().configure({.max_cached_bytes = 0});
  Shutter shutter{stream};
  for (int i = 0; i < 12; ++i) {
    if (i == 4) shutter.open_soon();
    nd::note_use(pool().allocate<int>(block_ints), stream);
  }
  EXPECT_EQ(pool().statistics().peak_held_bytes, 4 * block_bytes);
}

TEST_P(Pools, StatisticsAndReleaseCountWholeBlocks) {
  nd::Buffer<int> first = pool().allocate<int>(block_ints - 1);
  const nd::Buffer<int> second = pool().allocate<int>(1);
  first = {};
  EXPECT_EQ(pool().statistics().held_bytes, block_bytes + 256);
  EXPECT_EQ(pool().statistics().used_bytes, 256);
  EXPECT_EQ(pool().statistics().peak_used_bytes, block_bytes + 256);
  EXPECT_EQ(pool().release(), block_bytes);
  EXPECT_EQ(pool().statistics().peak_held_bytes, 256);

  static_cast<void>(nd::MemoryPool::default_of(device()).allocate<int>(block_ints));
  EXPECT_EQ(nd::MemoryPool::default_of(device()).statistics().held_bytes, block_bytes);
  nd::release_scratch(device());
  EXPECT_EQ(nd::MemoryPool::default_of(device()).statistics().held_bytes, 0);
}

TEST_P(Pools, BadRequestsAreRefused) {
  struct alignas(512) Wide {};
  const nd::Stream stream{device()};
  EXPECT_REFUSED(overflow, pool().allocate<int>(SIZE_MAX / 2, stream));
  EXPECT_REFUSED(out_of_memory, pool().allocate<int>(std::size_t{1} << 58, stream));
  EXPECT_REFUSED(invalid_argument, pool().allocate<Wide>(1));
  EXPECT_REFUSED(invalid_argument, nd::note_use(source(), stream));
  EXPECT_REFUSED(ok, nd::note_use(pool().allocate<int>(0), stream));
  EXPECT_EQ(pool().statistics().held_bytes, 0);
}

TEST_P(Pools, MemoryStaysFlatOverChangingSizes) {
  // The other back ends take far longer for each event.
  const int rounds = GetParam() == "host" || GetParam() == "cuda" ? 1'000'000 : 20'000;
  const nd::Stream stream{device()};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): the test must repeat
  std::vector<nd::Buffer<std::byte>> live(8);
  for (int i = 0; i < rounds; ++i) {
    const std::size_t bytes = 1 + random() % (std::size_t{2} << random() % 20);
    live[random() % live.size()] = pool().allocate<std::byte>(bytes, stream);
  }
  // The buffers together can have 8 MiB.
  EXPECT_LT(pool().statistics().peak_held_bytes, 32 << 20);
  EXPECT_LT(pool().statistics().driver_allocations, 400);
}

TEST_P(Pools, ThreadsNeverShareABlock) {
  std::vector<std::jthread> threads(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads[thread] = std::jthread{[&, thread] {
      const nd::Stream stream{device()};
      nd::Buffer<int> results{device(), std::size_t{50} * 64};
      for (int i = 0; i < 50; ++i) {
        nd::Buffer<int> temporary = pool().allocate<int>(64, stream);
        nd::copy_async(temporary, source().subview(thread * 3200 + i * 64, 64), stream);
        nd::copy_async(results.subview(std::size_t{64} * i, 64), temporary, stream);
        if (i % 8 == thread) pool().release();
      }
      stream.synchronize();
      EXPECT_EQ(contents(results), counting<int>(3200, thread * 3200));
    }};
  }
}

TEST_P(Pools, TrackedBufferIsFreedWithoutAWait) {
  nd::Buffer<int> result{device(), block_ints};
  const nd::Stream stream{device()};
  const nd::Stream reader{device()};
  Shutter shutter{reader};
  const void* busy = nullptr;
  {
    nd::Tracked<int> tracked{pool(), block_ints, stream};
    nd::copy_async(tracked.write(stream), source(), stream);
    const nd::ReadAccess access = tracked.read(reader);
    busy = access.view().data();
    nd::copy_async(result, access, reader);
  }
  EXPECT_TRUE(shutter.is_shut());
  stream.synchronize();
  nd::Buffer<int> next = pool().allocate<int>(block_ints, stream);
  EXPECT_NE(next.data(), busy);
  shutter.open();
  reader.synchronize();
  EXPECT_EQ(contents(result), counting<int>(block_ints));
  EXPECT_EQ(pool().allocate<int>(block_ints).data(), busy);
}

TEST_P(Pools, TrackedBufferFollowsTheEarlierUseOfItsBlock) {
  const nd::Stream stream{device()};
  Shutter shutter{stream};
  use_and_free(pool(), stream);
  nd::Tracked<int> tracked{pool(), block_ints, stream};
  EXPECT_EQ(pool().statistics().driver_allocations, 1);
  shutter.open_soon();
  const nd::WriteAccess access = tracked.write();
  EXPECT_FALSE(shutter.is_shut());
}

TEST_P(Pools, FieldsShareAMirror) {
  for (int round = 0; round < 3; ++round) {
    std::vector<int> values = counting<int>(block_ints, round);
    const nd::Field field = nd::Field::wrap(device(), values, {.mirror_pool = &pool()});
    std::vector<int> mirrored(block_ints);
    nd::copy(mirrored, field.read(nd::on_device));
    EXPECT_EQ(mirrored, values);
    EXPECT_EQ(pool().statistics().used_bytes, block_bytes);
  }
  EXPECT_EQ(pool().statistics().driver_allocations, 1);
  const nd::MemoryPool other{nd::Device{"emulator:1"}};
  EXPECT_REFUSED(wrong_device,
                 nd::Field{device(), nd::Kind::i32, {4}, nd::row_major, {.mirror_pool = &other}});
}

RUN_ON(Pools, ALL_DEVICES);

}  // namespace
