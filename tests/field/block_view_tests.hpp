// Views of single blocks on the host, as the threads of a parallel loop take them.
#pragma once

#include <complex>
#include <future>

#include "support.hpp"

namespace {

class BlockViews : public Warm {
 protected:
  /// More blocks than one call sets flags for.
  static constexpr int blocks = 2500;

  /// Blocks of 4 that count up from 0, of which only the device has the values.
  [[nodiscard]] nd::Field only_on_device() const {
    nd::Field field{device(), nd::Kind::i32, {blocks, 4}, nd::row_major, {.pinned = true}};
    nd::copy(field.write(nd::on_device), nd::view(counting(4 * blocks, 0)).reshape({blocks, 4}));
    return field;
  }

  static int* data_of(nd::Field& field, nd::Intent intent, int block) {
    return static_cast<int*>(field.block_view(intent, block).data());
  }
};
RUN_ON(BlockViews, ALL_DEVICES);

TEST_P(BlockViews, AreThoseOfAnAccessToTheBlock) {
  std::vector<std::complex<float>> values(60);
  const nd::View array = nd::view(values.data(), {3, 4, 5}).flip(1).conjugated();
  nd::Field field = nd::Field::wrap(device(), array, {.block_axis = 1});
  nd::Field indexed = field.member(2, 3);
  nd::Field ranged = field.member(0, nd::range(1, 3));
  for (nd::Field* viewed : {&field, &indexed, &ranged}) {
    for (int block = 0; block < 4; ++block) {
      const nd::View view = viewed->block_view(nd::Intent::read, block);
      const nd::View accessed = viewed->access_unheld(nd::on_host, nd::Intent::read, block);
      EXPECT_TRUE(view.data() == accessed.data() && view.size() == accessed.size());
      EXPECT_TRUE(view.extents() == accessed.extents());
      EXPECT_TRUE(view.byte_strides() == accessed.byte_strides());
      EXPECT_TRUE(view.is_conjugated() && view.device() == nd::Device{});
    }
  }
  EXPECT_FAILS(out_of_bounds, "no block 4", field.block_view(nd::Intent::read, 4));
  EXPECT_FAILS(out_of_bounds, "no block -1", field.block_view(nd::Intent::read, -1));
  nd::Field empty{device(), nd::Kind::i32, {3, 0}};
  EXPECT_EQ(empty.block_view(nd::Intent::read_write, 2).size(), 0);
  nd::Field scalar{device(), nd::Kind::i32, {}};
  scalar.fill(8);
  EXPECT_EQ(*data_of(scalar, nd::Intent::read, 0), 8);
}

TEST_P(BlockViews, ThreadsFetchAStaleFieldInOneTransferAndTheirWritesGoUpInOne) {
  nd::Field field = only_on_device();
  for (int step = 1; step <= 3; ++step) {
    const auto add = [&](int first) {
      for (int block = first; block < blocks; block += 4) {
        int* const data = data_of(field, nd::Intent::read_write, block);
        for (int k = 0; k < 4; ++k) data[k] += 100'000;
      }
    };
    std::vector<std::future<void>> threads(4);
    for (int k = 0; k < 4; ++k) threads[k] = std::async(std::launch::async, add, k);
    for (std::future<void>& thread : threads) thread.get();
    EXPECT_EQ(values_of(field.read_write(nd::on_device).view()),
              counting(4 * blocks, step * 100'000));
    EXPECT_EQ(counts_of(field), Counts(step, step));
  }
}

TEST_P(BlockViews, OnlyBlocksThatAreWrittenBecomeStaleOnTheDevice) {
  nd::Field field = only_on_device();
  for (int block = 0; block < blocks; ++block) {
    ASSERT_EQ(data_of(field, nd::Intent::read, block)[1], 4 * block + 1);
  }
  EXPECT_TRUE(field.is_fresh(nd::on_device));
  std::vector<int> wanted = counting(4 * blocks, 0);
  const long allocated = allocations_of([&] {
    for (const int block : {7, 8, 9, 2000}) {
      wanted[4 * block] = *data_of(field, nd::Intent::read_write, block) = -block;
    }
  });
  EXPECT_EQ(allocated, 0);
  EXPECT_TRUE(field.is_fresh(nd::on_device, nd::range(10, 2000)));
  EXPECT_FALSE(field.is_fresh(nd::on_device, 9));
  EXPECT_EQ(values_of(field.read(nd::on_device).view()), wanted);
  EXPECT_EQ(field.statistics().to_device.bytes, 4 * 16);
  EXPECT_EQ(counts_of(field), Counts(2, 1));
}

TEST_P(BlockViews, FetchNothingToOverwriteAndNoBlockPastAFreshOrClaimedOne) {
  nd::Field field = only_on_device();
  std::fill_n(data_of(field, nd::Intent::write, 100), 4, -1);
  EXPECT_EQ(counts_of(field), Counts(0, 0));
  const nd::WriteAccess live = field.read_write(nd::on_device, nd::range(10, 20));
  EXPECT_EQ(*data_of(field, nd::Intent::read, 50), 200);
  EXPECT_EQ(field.statistics().to_host.bytes, 80 * 16);
  EXPECT_TRUE(field.is_fresh(nd::on_host, nd::range(20, 101)));
  EXPECT_FAILS(access_conflict, "blocks [10, 20)", field.block_view(nd::Intent::read, 19));
}

TEST_P(BlockViews, GoOnWithTheStaleRangeAfterWaitingForAPartOfIt) {
  nd::Field field{device(), nd::Kind::i32, {4, 2}};
  field.fill(5);
  const nd::Stream stream{device()};
  nd::fill_async(field.write(nd::on_device, stream, 3), 6, stream);
  EXPECT_EQ(*data_of(field, nd::Intent::read, 0), 5);
  EXPECT_TRUE(field.is_fresh(nd::on_host));
}

TEST_P(BlockViews, GoOnWithTheStaleRangeThoughAnotherThreadAllowsTheirBlockMeanwhile) {
  nd::Field field{device(), nd::Kind::i32, {3, 2}};
  field.fill(5);
  field.read(nd::on_host, 0).release();
  const nd::Stream stream{device()};
  Shutter shutter{stream};
  nd::fill_async(field.write(nd::on_device, stream, 2), 6, stream);
  // The view of block 1 fills that block and then waits for block 2. The view of block 0 finds
  // block 1 fresh, and so allows views of it too.
  const std::jthread neighbour{[&] {
    while (!field.is_fresh(nd::on_host, 1)) std::this_thread::yield();
    EXPECT_EQ(*data_of(field, nd::Intent::read, 0), 5);
    shutter.open();
  }};
  EXPECT_EQ(*data_of(field, nd::Intent::read, 1), 5);
  EXPECT_TRUE(field.is_fresh(nd::on_host));
  EXPECT_EQ(*data_of(field, nd::Intent::read, 2), 6);
}

TEST_P(BlockViews, AreRefusedByALiveAccessAndAfterClosingEvenOnceAllowed) {
  nd::Field field = only_on_device();
  std::ignore = field.block_view(nd::Intent::read_write, 0);
  nd::ReadAccess live = field.read(nd::on_device, nd::range(3, 5));
  for (const int block : {2, 5}) std::ignore = field.block_view(nd::Intent::read_write, block);
  EXPECT_EQ(*data_of(field, nd::Intent::read, 3), 12);
  EXPECT_FAILS(access_conflict, "cannot write", field.block_view(nd::Intent::read_write, 3));
  EXPECT_FAILS(access_conflict, "cannot write", field.block_view(nd::Intent::write, 4));
  live.release();
  field.fill(6);
  EXPECT_EQ(*data_of(field, nd::Intent::read, 2), 6);
  field.close();
  EXPECT_FAILS(invalid_argument, "is closed", field.block_view(nd::Intent::read, 2));
}

TEST_P(BlockViews, WaitForQueuedWorkOnTheirOwnBlock) {
  nd::Field field = only_on_device();
  field.read_write(nd::on_host).release();
  const nd::Stream stream{device()};
  {
    Shutter shutter{stream};
    field.prefetch(nd::on_device, stream, 5);
    *data_of(field, nd::Intent::read_write, 4) = -4;
    EXPECT_EQ(*data_of(field, nd::Intent::read, 5), 20);
    EXPECT_TRUE(shutter.is_shut());
    shutter.open_soon();
    *data_of(field, nd::Intent::read_write, 5) = -5;
    EXPECT_FALSE(shutter.is_shut());
  }
  nd::fill(field.write(nd::on_device, 7), 77);
  Shutter shutter{stream};
  field.prefetch(nd::on_host, stream, 7);
  EXPECT_EQ(*data_of(field, nd::Intent::read, 6), 24);
  shutter.open_soon();
  EXPECT_EQ(*data_of(field, nd::Intent::read, 7), 77);
}

}  // namespace
