#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

#include "devices.hpp"
#include "model.hpp"
#include "picks.hpp"
#include "random_rounds.hpp"
#include "shutter.hpp"

namespace {

using nd::Kind;
using nd::Memory;
using workload::Dice;
using workload::Workload;

class Gathers : public RandomRounds {
 protected:
  /// A random copy, with indices on one or both sides of a random axis.
  void check(Dice& dice, const std::vector<Place>& places, int64_t max_elements) const override {
    Workload w;
    while (w.shape.empty())
      w = (dice.one_in(2) ? random_combination : random_workload)(dice, max_elements);
    const int axis = static_cast<int>(dice.between(0, std::ssize(w.shape) - 1));
    const int64_t limit = w.shape[axis];
    const int64_t sort = dice.between(0, 2);
    const bool repeats = w.beta != 0.0 && !dice.one_in(4);
    const int64_t count =
        dice.one_in(2) ? limit : dice.between(1, sort == 2 && repeats ? 3 * limit : limit);

    Model model;
    const Place to = dice.pick(places);
    const bool same_heap = dice.one_in(8);
    const Place from = same_heap ? to : dice.pick(places);
    const int64_t bytes = std::max(w.end(w.dst), w.end(w.src));
    const Spot dst{&model.add_heap(to, bytes), 256};
    const Spot src{same_heap ? dst.heap : &model.add_heap(from, bytes), 256};
    const auto indices_place = [&] {
      if (to.memory != Memory::device && from.memory != Memory::device)
        return dice.pick<Place>({{device(), Memory::device}, to});
      return dice.pick<Place>({to, from, {{}, Memory::pageable}});
    };
    const bool padded = dice.one_in(4);
    const Picks dst_picks{dice, indices_place(), count, limit, !repeats, padded};
    const Picks src_picks{dice, indices_place(), count, limit, false, padded};

    const std::vector<std::byte> source = Model::snapshot(*src.heap);
    for (int64_t i = 0; i < count; ++i) {
      model.apply_at(w, axis, sort == 0 ? i : dst_picks.values[i],
                     sort == 1 ? i : src_picks.values[i], dst, src, source);
    }

    std::vector<nd::Slice> first(axis + 1);
    first[axis] = nd::range(0, count);
    const nd::View target = w.view(w.dst, dst.heap->data(dst.offset));
    const nd::View origin = w.view(w.src, src.heap->data(src.offset));
    const nd::Options options =
        w.options({.dma_only = dice.one_in(4),
                   .max_sms = dice.one_in(4) ? 2 : 0,
                   .threads = static_cast<int>(dice.between(0, 3)),
                   .chunk_bytes = dice.one_in(2) ? 256 + bytes / dice.between(1, 40) : 0,
                   .skip_negative = padded});
    // Oclgrind, which runs those within one place, cannot hold a queue for a host stream.
    const nd::Stream stream{dice.pick<nd::Device>({nd::device_of(target), nd::device_of(origin),
                                                   places.size() > 1 ? nd::Device{} : device()})};
    const bool async = dice.one_in(2);
    const nd::View& to_picks = dst_picks.view;
    const nd::View& from_picks = src_picks.view;
    if (sort == 0) {
      async ? nd::gather_async(target.slice(first), origin, from_picks, axis, stream, options)
            : nd::gather(target.slice(first), origin, from_picks, axis, options);
    } else if (sort == 1) {
      async ? nd::scatter_async(target, origin.slice(first), to_picks, axis, stream, options)
            : nd::scatter(target, origin.slice(first), to_picks, axis, stream, options);
    } else {
      async ? nd::copy_indexed_async(target, origin, to_picks, from_picks, axis, stream, options)
            : nd::copy_indexed(target, origin, to_picks, from_picks, axis, options);
    }
    stream.synchronize();
    ASSERT_EQ(model.fault(), "") << w.describe() << "\nsort " << sort << ", axis " << axis << ", "
                                 << count << " indices, " << nd::device_of(origin).name() << " to "
                                 << nd::device_of(target).name();
  }
};

TEST_P(Gathers, SmallRandomOnesMatchTheReference) {
  check_rounds(4 * setting("NDCOPY_TEST_ROUNDS", 100), places(), 3000);
}

TEST_P(Gathers, RandomOnesWithinTheDeviceMatchTheReference) {
  check_rounds(4 * setting("NDCOPY_TEST_ROUNDS", 10), {{device(), Memory::device}}, 3000);
}

TEST_P(Gathers, LargeRandomOnesMatchTheReference) { check_rounds(30, places(), 400'000); }

TEST_P(Gathers, BetweenTwoDevicesTheyMatchTheReference) {
  check_rounds(100,
               {{device().is_host() ? nd::Device{"emulator:0"} : device(), Memory::device},
                {nd::Device{"emulator:1"}, Memory::device}},
               6000);
}

TEST_P(Gathers, RowsOfEveryLengthAndWidthArriveWhole) {
  const std::vector picks{2, 0};
  for (const int64_t width : {1, 2, 4, 8}) {
    for (int64_t length = 29 * width; length <= 40 * width; length += width) {
      const int64_t pitch = length + 3 * width;
      const std::vector<uint8_t> source = counting<uint8_t>(3 * pitch);
      std::vector<uint8_t> expected(2 * pitch + width, 255);
      nd::Buffer<uint8_t> dst = buffer_with(device(), expected);
      for (const int i : {0, 1})
        std::copy_n(&source[picks[i] * pitch], length, &expected[width + i * pitch]);
      nd::gather(nd::view(dst.data() + width, {2, length}, {pitch, 1}),
                 buffer_with(device(), source).view({3, length}, {pitch, 1}), picks);
      ASSERT_EQ(contents(dst), expected) << length << " bytes in words of " << width;
    }
  }
}

// Most places are picked, so the whole source crosses the link and the device picks.
TEST_P(Gathers, ScalarsFromAStridedHostArrayArriveConverted) {
  constexpr int count = 60'000;
  std::vector<int> picks(count);
  std::vector<double> expected(count);
  for (int i = 0; i < count; ++i) {
    picks[i] = i * 7919 % count;
    expected[i] = -2.0 * picks[i];
  }
  const nd::Stream stream{device()};
  for (const Memory memory : {Memory::pinned, Memory::pageable}) {
    const nd::Buffer<int> numbers = buffer_with(device(), counting<int>(size_t{2} * count), memory);
    const nd::ConstView evens = numbers.view({count}, {2}).negated();
    nd::Buffer<double> first{device(), count};
    nd::Buffer<double> second{device(), count};
    const nd::Buffer<int> on_device = buffer_with(device(), picks);
    nd::gather(first, evens, on_device, 0, {.threads = 1});
    nd::gather_async(second, evens, picks, 0, stream, {.threads = 1});
    stream.synchronize();
    EXPECT_EQ(contents(first), expected);
    EXPECT_EQ(contents(second), expected);
  }
}

TEST_P(Gathers, PaddingIsOnlyWhatIsNegativeInItsOwnType) {
  nd::Buffer<int> dst = buffer_with(device(), counting<int>(3, 50));
  const nd::Buffer<int> src = buffer_with(device(), counting<int>(5));
  const nd::Options padded{.skip_negative = true};
  for (const nd::Device place : {nd::Device{}, device()}) {
    const auto gather = [&](const auto& indices) {
      nd::gather(dst, src, buffer_with(place, indices), 0, padded);
    };
    EXPECT_REFUSED(ok, gather(std::vector<int8_t>{-1, 4, -128}));
    EXPECT_REFUSED(out_of_bounds, gather(std::vector{-1, 5, -1}));
    EXPECT_REFUSED(out_of_bounds, gather(std::vector<uint64_t>{~0ULL, 4, ~0ULL}));
  }
  nd::gather(dst, src.subview(0, 0), std::vector{-1, -1, -1}, 0, padded);
  EXPECT_EQ(contents(dst), (std::vector{50, 4, 52}));
}

TEST_P(Gathers, WithoutBetaARepeatedIndexGetsOneOfItsValues) {
  nd::Buffer<int> dst = buffer_with(device(), std::vector{-1, -2, -3});
  nd::scatter(dst, buffer_with(device(), std::vector{10, 11, 12}), std::vector{2, 0, 2});
  EXPECT_THAT(contents(dst), testing::ElementsAre(11, -2, testing::AnyOf(10, 12)));
}

TEST_P(Gathers, IndicesAreReadThroughTheirFlags) {
  const nd::Buffer<int> src = buffer_with(device(), counting<int>(3, 10));
  const nd::Buffer<int> picks = buffer_with(device(), std::vector{2 << 24, 1 << 24, -1, -2});
  nd::Buffer<int> dst{device(), 4};
  nd::gather(dst.subview(0, 2), src, picks.subview(0, 2).byte_swapped());
  nd::gather(dst.subview(2, 2), src, picks.subview(2, 2).negated());
  EXPECT_EQ(contents(dst), (std::vector{12, 11, 11, 12}));
}

TEST_P(Gathers, AHostIndexOutOfRangeIsRefusedAtTheCall) {
  nd::Buffer<int> dst = buffer_with(device(), counting<int>(3, 50));
  const nd::Buffer<int> src = buffer_with(device(), counting<int>(5));
  const nd::Stream stream{device()};
  EXPECT_REFUSED(out_of_bounds, nd::gather_async(dst, src, std::vector{0, 1, 5}, 0, stream));
  EXPECT_REFUSED(out_of_bounds, nd::gather(dst, src, std::vector{0, -1, 2}));
  EXPECT_REFUSED(out_of_bounds, nd::gather(dst, src, std::vector<uint64_t>{0, 1, ~0ULL}));
  EXPECT_REFUSED(out_of_bounds, nd::scatter(dst, src, std::vector{0, 1, 2, 0, 3}));
  EXPECT_REFUSED(out_of_bounds,
                 nd::gather(dst, src.subview(0, 0), buffer_with(device(), std::vector{0, 0, 0})));
  stream.synchronize();
  EXPECT_EQ(contents(dst), counting<int>(3, 50));
}

TEST_P(Gathers, ADeviceIndexOutOfRangeIsSkippedAndReportedToItsStream) {
  if (device().is_host()) GTEST_SKIP() << "the host's indices are checked at the call";
  const nd::Stream stream{device()};
  const nd::Stream other{device()};
  const nd::Buffer<int64_t> picks = buffer_with<int64_t>(device(), {3, 4, 1, -(int64_t{1} << 40)});
  for (const Memory to : {Memory::device, Memory::pinned, Memory::pageable}) {
    for (const Memory from : {Memory::device, Memory::pinned, Memory::pageable}) {
      nd::Buffer<int> dst = buffer_with(device(), counting<int>(6, 50), to);
      const nd::Buffer<int> src = buffer_with(device(), counting<int>(5), from);
      nd::gather_async(dst.subview(1, 4), src.subview(0, 4), picks, 0, stream);
      const nd::Event event = stream.record();
      while (!event.ready()) other.synchronize();
      other.synchronize();
      EXPECT_REFUSED(out_of_bounds, to == from ? event.wait() : stream.synchronize());
      stream.synchronize();
      EXPECT_EQ(contents(dst), (std::vector{50, 3, 52, 1, 54, 55}));

      EXPECT_REFUSED(out_of_bounds,
                     nd::scatter(dst.subview(1, 4), src.subview(1, 4), picks, 0, {.beta = 1}));
      EXPECT_EQ(contents(dst), (std::vector{50, 3, 55, 1, 55, 55}));
    }
  }
}

TEST_P(Gathers, ALargeDownloadOfBytesLeavesThePlaceOfABadIndex) {
  if (device().is_host()) GTEST_SKIP() << "the host's indices are checked at the call";
  constexpr int64_t rows = 12600;
  constexpr int64_t columns = 251;
  const std::vector<uint8_t> values = counting<uint8_t>(rows * columns);
  const nd::Buffer<uint8_t> src = buffer_with(device(), values);
  for (const int last : {7, 251}) {
    std::vector<int> picks(columns, last);
    for (int i = 0; i + 1 < columns; ++i) picks[i] = i * 3 % columns;
    std::vector<uint8_t> expected = counting<uint8_t>(rows * columns, 50);
    nd::Buffer<uint8_t> dst = buffer_with(device(), expected, Memory::pinned);
    for (int64_t i = 0; i < rows * columns; ++i) {
      if (const int pick = picks[i % columns]; pick < columns)
        expected[i] = values[i - i % columns + pick];
    }
    const auto gather = [&] {
      nd::gather(dst.view({rows, columns}), src.view({rows, columns}), buffer_with(device(), picks),
                 1);
    };
    if (last < columns) {
      gather();
    } else {
      EXPECT_REFUSED(out_of_bounds, gather());
    }
    EXPECT_TRUE(contents(dst) == expected) << last;
  }
}

TEST_P(Gathers, AHostStreamReportsADeviceIndexOutOfRangeOnce) {
  if (device().is_host()) GTEST_SKIP() << "the host's indices are checked at the call";
  const nd::Stream stream{nd::Device{}};
  const nd::Buffer<int> picks = buffer_with(device(), std::vector{2, 3});
  const nd::Buffer<int> src = buffer_with(device(), counting<int>(3));
  std::vector dst{50, 51};
  nd::gather_async(dst, src, picks, 0, stream);
  EXPECT_REFUSED(out_of_bounds, stream.synchronize());
  stream.synchronize();
  EXPECT_EQ(dst, (std::vector{2, 51}));
}

TEST_P(Gathers, ALaterBlockingCallDoesAllItsWorkAndThenReportsBadIndicesOnce) {
  if (device().is_host()) GTEST_SKIP() << "the host's indices are checked at the call";
  constexpr size_t count = 1 << 19;
  const nd::Stream stream{device()};
  const nd::Buffer<int> picks = buffer_with(device(), std::vector{-3});
  const nd::Buffer<int> source = buffer_with(device(), counting<int>(count));
  nd::Buffer<int> dst = buffer_with(device(), std::vector{7, 8, 9});
  const auto spoil = [&] {
    for (int i = 0; i < 3; ++i) nd::gather_async(dst.subview(0, 1), source, picks, 0, stream);
  };
  const int five = 5;
  spoil();
  EXPECT_REFUSED(out_of_bounds, nd::copy_batch({{dst.subview(1, 1), source.subview(4, 1)},
                                                {dst.subview(2, 1), nd::view(&five, {1})}},
                                               stream));
  stream.synchronize();
  EXPECT_EQ(contents(dst), (std::vector{7, 4, 5}));
  std::vector<int> back(count);
  spoil();
  EXPECT_REFUSED(out_of_bounds, nd::copy(back, source, stream, {.route = nd::Route::packed}));
  stream.synchronize();
  EXPECT_TRUE(back == counting<int>(count));
}

TEST_P(Gathers, IndicesAndTablesLeaveTheCapOnScratchToChunks) {
  if (device().is_host()) GTEST_SKIP() << "the host has no pool";
  constexpr size_t count = 1 << 18;
  const nd::Buffer<int> numbers = buffer_with(device(), counting<int>(count));
  nd::Buffer<int> far{nd::Device{"emulator:1"}, count};
  std::vector<int> back(count);
  nd::configure_scratch(device(), {.max_pinned_bytes = 4 << 20, .max_device_bytes = 64 << 10});
  nd::Batch rows;
  for (size_t at = 0; at < count; at += 512)
    rows.add(far.subview(at, 512), numbers.subview(at, 512));
  const nd::BatchPlan plan{rows};
  EXPECT_EQ(error_of([&] { plan.run(); }), "ok");
  nd::configure_scratch(device(), {.max_pinned_bytes = 1 << 20, .max_device_bytes = 64 << 10});
  EXPECT_EQ(error_of([&] { nd::gather(back, numbers, numbers.view().flip(0)); }), "ok");
  nd::configure_scratch(device(), {});
  const std::vector<int> in_order = counting<int>(count);
  EXPECT_TRUE(contents(far) == in_order);
  EXPECT_TRUE(std::ranges::equal(back, std::views::reverse(in_order)));
}

TEST_P(Gathers, BadArgumentsAreRefused) {
  nd::Buffer<int> a = buffer_with(device(), counting<int>(12));
  const nd::View dst = a.subview(0, 6).reshape({2, 3});
  const nd::View src = a.subview(6, 6).reshape({2, 3});
  const std::vector two{1, 0};
  const bool mask[] = {true, false};
  EXPECT_REFUSED(invalid_argument, nd::gather(dst, src, two, 2));
  EXPECT_REFUSED(invalid_argument, nd::gather(dst, src, two, -1));
  EXPECT_REFUSED(shape_mismatch, nd::gather(dst, src, two, 1));
  EXPECT_REFUSED(shape_mismatch, nd::gather(dst, src.slice(0), two));
  EXPECT_REFUSED(shape_mismatch, nd::copy_indexed(dst, src, two, std::vector{0}));
  EXPECT_REFUSED(invalid_argument, nd::gather(dst, src, std::vector{1.0, 0.0}));
  EXPECT_REFUSED(invalid_argument, nd::gather(dst, src, mask));
  EXPECT_REFUSED(invalid_argument, nd::gather(dst, src, nd::view(two.data(), {1, 2})));
  EXPECT_REFUSED(invalid_argument, nd::gather(dst, src, nd::view(static_cast<int*>(nullptr), {2})));
  EXPECT_REFUSED(destination_overlaps_itself,
                 nd::scatter(dst.slice(0).broadcast({2, 3}), src, two));
  EXPECT_REFUSED(route_unavailable, nd::gather(dst, src, two, 0, {.route = nd::Route::rows}));
  if (!device().is_host()) {
    EXPECT_REFUSED(invalid_argument, nd::gather(dst, src, a.subview(0, 2)));
    EXPECT_REFUSED(wrong_device, nd::gather(dst, src, buffer_with(nd::Device{"emulator:1"}, two)));
  }
  constexpr int64_t vast = int64_t{1} << 40;
  const auto hollow = [&](const nd::Indices& extents) { return nd::view(a.data(), extents); };
  const nd::ConstView endless = nd::view(two.data(), {1}).broadcast({vast << 16});
  nd::gather(hollow({0, vast, vast}), hollow({0, vast, vast}), std::vector<int>{});
  nd::gather(hollow({vast << 16, 0}), hollow({2, 0}), endless);
  EXPECT_REFUSED(out_of_memory, nd::copy_indexed(dst, src, endless, endless));
  nd::gather(dst.slice(nd::range(0, 0)), src, std::vector<int>{});
  EXPECT_EQ(contents(a), counting<int>(12));
}

TEST_P(Gathers, AMaskBecomesIndicesOnItsDevice) {
  const nd::Buffer<float> mask = buffer_with(device(), std::vector<float>{0, 2, -0.0F, 0.25, 1});
  const nd::Buffer<int64_t> indices = nd::indices_of(mask);
  EXPECT_EQ(indices.device(), device());
  EXPECT_EQ(contents(indices), (std::vector<int64_t>{1, 3, 4}));
  EXPECT_EQ(contents(nd::indices_of(mask.view().flip(0), nd::Stream{device()})),
            (std::vector<int64_t>{0, 1, 3}));
  EXPECT_EQ(nd::indices_of(mask.subview(0, 1)).size(), 0);
  EXPECT_REFUSED(invalid_argument, nd::indices_of(mask.view({2, 2})));
}

TEST_P(Gathers, HostIndicesAreReadAtTheCallAndAllElseInStreamOrder) {
  std::vector<int> source(4);
  std::vector<int> back(4);
  std::vector<int> host_picks{3, 2, 1, 0};
  std::vector<int> later{0, 1, 2, 3};
  nd::Buffer<int> picks{device(), 4};
  nd::Buffer<int> middle{device(), 4};
  const nd::Stream stream{device()};
  const auto queue_all = [&] {
    nd::gather_async(middle, source, host_picks, 0, stream);
    nd::copy_async(picks, later, stream);
    if (!device().is_host()) nd::scatter_async(back, middle, picks, 0, stream);
  };
  queue_all();
  stream.synchronize();
  Shutter shutter{stream};
  queue_all();
  std::ranges::copy(std::array{10, 11, 12, 13}, source.begin());
  std::ranges::copy(std::array{1, 2, 3, 0}, later.begin());
  std::ranges::fill(host_picks, 99);
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  stream.synchronize();
  EXPECT_EQ(contents(middle), (std::vector{13, 12, 11, 10}));
  if (!device().is_host()) {
    EXPECT_EQ(back, (std::vector{10, 13, 12, 11}));
  }
}

TEST_P(Gathers, ABlockingCallSeesIndicesThatItsStreamHasYetToWrite) {
  const nd::Stream stream{device()};
  const nd::Stream slow{nd::Device{}};
  nd::Buffer<int> dst{device(), 2};
  const nd::Buffer<int> src = buffer_with(device(), counting<int>(3, 10));
  std::vector picks{0, 0};
  Shutter shutter{slow};
  slow.submit([&] { picks[0] = 2; });
  stream.wait(slow.record());
  shutter.open_soon();
  nd::gather(dst, src, picks, 0, stream);
  EXPECT_EQ(contents(dst), (std::vector{12, 10}));
}

TEST_P(Gathers, ACallWithoutAStreamSeesIndicesThatTheDefaultOneHasYetToWrite) {
  if (device().is_host()) GTEST_SKIP() << "the host's default stream does its work in each call";
  nd::Buffer<int> dst{device(), 2};
  const nd::Buffer<int> src = buffer_with(device(), counting<int>(3, 10));
  std::vector picks{0, 0};
  const nd::Stream stream = nd::Stream::default_of(device());
  Shutter shutter{stream};
  nd::fill_async(nd::view(picks.data(), {1}), 2, stream);
  shutter.open_soon();
  nd::gather(dst, src, picks);
  EXPECT_EQ(contents(dst), (std::vector{12, 10}));
}

RUN_ON(Gathers, ALL_DEVICES);

}  // namespace
