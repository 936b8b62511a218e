// Buffers, fills, plans and devices.
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <sstream>

#include "devices.hpp"

namespace {

using nd::Memory;
using nd::Route;
using testing::ElementsAre;
using testing::HasSubstr;

using Copies = OnDevice;

TEST_P(Copies, FrontDoorSlicesTransposesNarrowsAndUploads) {
  constexpr size_t blocks = 5;
  const std::vector<double> doubles = counting<double>(blocks * 32 * 137 * 12);
  nd::Buffer<float> out{device(), blocks * 90 * 32};
  const auto field = nd::view(doubles.data(), {32, 137, 12, blocks}, nd::column_major);
  nd::copy(out.view({blocks, 32, 90}),
           field.slice(nd::all, nd::range(20, 110), 3, nd::all).permute({2, 0, 1}));
  const std::vector<float> result = contents(out);
  for (size_t i = 0; i < result.size(); ++i) {
    ASSERT_EQ(result[i], i / 90 % 32 + 32 * (20 + i % 90 + 137 * (3 + 12 * (i / 90 / 32)))) << i;
  }
}

TEST_P(Copies, BufferChecksItsViewsAndMoves) {
  for (const Memory memory : {Memory::pageable, Memory::pinned, Memory::device}) {
    nd::Buffer<int> buffer{device(), 6, memory};
    EXPECT_EQ(buffer.device(), memory == Memory::device ? device() : nd::Device{});
    EXPECT_REFUSED(out_of_bounds, buffer.view({7}));
    EXPECT_REFUSED(out_of_bounds, buffer.view({2}, {-1}));
    EXPECT_REFUSED(out_of_bounds, buffer.view({2, 2}, {5, 1}));
    nd::copy(buffer, counting<int>(6));
    const nd::Buffer<int> moved = std::move(buffer);
    EXPECT_EQ(contents(moved), counting<int>(6));
  }
  EXPECT_REFUSED(overflow, nd::Buffer<double>(device(), SIZE_MAX / 4));
  EXPECT_REFUSED(out_of_memory, nd::Buffer<char>(device(), size_t{1} << 60));
}

template <size_t Size>
void expect_fill_of_a_window(nd::Device device, int64_t columns) {
  using Record = std::array<std::uint8_t, Size>;
  Record value;
  for (size_t i = 0; i < Size; ++i) value[i] = static_cast<std::uint8_t>(i * 7 + i / 256 + 1);
  const int64_t pitch = columns + 3;
  std::vector<Record> expected(4 * pitch, Record{});
  nd::Buffer<Record> buffer{device, expected.size()};
  nd::copy(buffer, expected);
  nd::fill(buffer.view({4, pitch}).slice(nd::range(1, 3), nd::range(columns, 0, -1)), value);
  for (int64_t row = 1; row < 3; ++row)
    std::fill_n(expected.begin() + row * pitch + 1, columns, value);
  EXPECT_TRUE(contents(buffer) == expected) << columns << " columns of " << Size << " B";
}

TEST_P(Copies, FillWritesOnlyTheElementsOfAnyRecord) {
  for (const int64_t columns : {1, 5, 1025, 20'001}) {
    expect_fill_of_a_window<1>(device(), columns);
    expect_fill_of_a_window<3>(device(), columns);
    expect_fill_of_a_window<16>(device(), columns);
  }
  expect_fill_of_a_window<2500>(device(), 9);
}

TEST_P(Copies, KeptSchedulesServeOnlyTheRunsThatTheyFit) {
  constexpr int64_t side = 200;
  constexpr int64_t area = side * side;
  nd::Buffer<std::int16_t> buffer{device(), 3 * area};
  const auto square = [&](int64_t first) {
    return buffer.subview(first, area).reshape({side, side});
  };
  const nd::Plan plan{square(0), square(2 * area).transpose()};
  // These starts give more alignments than a plan keeps, and the last few make the sides overlap.
  for (int64_t round = 0; round < 48; ++round) {
    const int64_t to = round % 24;
    const int64_t from = round < 40 ? 2 * area - round % 7 : area / 2;
    const std::vector<std::int16_t> before = counting<std::int16_t>(3 * area, round);
    std::vector<std::int16_t> expected = before;
    for (int64_t i = 0; i < area; ++i) expected[to + i] = before[from + i % side * side + i / side];
    for (const bool is_planned : {true, false}) {
      nd::copy(buffer, before);
      is_planned ? plan.run(square(to), square(from).transpose())
                 : nd::copy(square(to), square(from).transpose());
      ASSERT_TRUE(contents(buffer) == expected) << round << (is_planned ? ", planned" : "");
    }
  }
}

TEST(Plans, ASmallOneOnTheHostStillNoticesOverlap) {
  std::vector<int> values = counting<int>(12);
  const auto part = [&](int first) { return nd::view(&values[first], {4}); };
  const nd::Plan reversal{part(0), part(8).flip(0)};
  reversal.run(part(0), part(8).flip(0));
  reversal.run(part(4), part(5).flip(0));
  EXPECT_EQ(values, (std::vector{11, 10, 9, 8, 8, 7, 6, 5, 8, 9, 10, 11}));
}

TEST_P(Copies, FillConvertsItsValue) {
  nd::Buffer<std::int16_t> buffer{device(), 4};
  nd::fill(buffer, 1e9);
  nd::fill(buffer.view({2}, {2}).byte_swapped(), 1);
  EXPECT_THAT(contents(buffer), ElementsAre(256, 32767, 256, 32767));
  EXPECT_REFUSED(unsupported_conversion, nd::fill(buffer, std::complex<float>{}));
  EXPECT_REFUSED(destination_overlaps_itself, nd::fill(buffer.view({2}, {0}), 0));
}

TEST_P(Copies, PlanRechecksAlignmentAndOverlapOnEachRun) {
  constexpr int64_t n = 5000;
  nd::Buffer<short> buffer{device(), 4 * n};
  const auto at = [&](int64_t start) { return buffer.view().slice(nd::range(start, start + n)); };
  const nd::Plan plan{at(0), at(2 * n)};
  for (const int64_t start : {2 * n, 2 * n + 1, int64_t{3}}) {
    std::vector<short> expected = counting<short>(4 * n);
    nd::copy(buffer, expected);
    plan.run(at(start), at(0));
    std::ranges::copy(counting<short>(n), expected.begin() + start);
    EXPECT_EQ(contents(buffer), expected) << start;
  }
  EXPECT_REFUSED(plan_mismatch, plan.run(at(0).flip(0), at(n)));
  EXPECT_REFUSED(plan_mismatch, plan.run(at(0), at(n).negated()));
  EXPECT_REFUSED(plan_mismatch, plan.run(buffer.view({3}), buffer.view({3})));
}

TEST_P(Copies, OnlyViewsThatShareBytesAreBuffered) {
  nd::Buffer<float> buffer{device(), 10'000};
  const nd::View grid = buffer.view({100, 100});
  EXPECT_NE(nd::Plan(grid.slice(nd::all, 0), grid.slice(nd::all, 98)).explain().route,
            Route::buffered);
  EXPECT_EQ(nd::Plan(grid, grid).explain().route, Route::nothing);
  std::ostringstream text;
  text << nd::Plan{grid, grid.transpose()}.explain();
  EXPECT_THAT(text.str(), testing::AllOf(HasSubstr("buffered"), HasSubstr("share bytes"),
                                         HasSubstr("40000 B")));
}

TEST_P(Copies, AShiftByAnyDistanceReadsItsSourceFirst) {
  constexpr int64_t rows = 9;
  constexpr int64_t pitch = 150;
  const std::vector<short> before = counting<short>((rows + 4) * pitch);
  nd::Buffer<short> buffer{device(), before.size()};
  for (const auto& [length, step] : {std::pair{pitch, 1}, {140, 1}, {20, 1}, {3, 1}, {70, 2}}) {
    for (const int64_t distance : {-301, -150, -19, -2, -1, 1, 2, 19, 150, 299}) {
      const int64_t from = 2 * pitch + 1;
      std::vector<short> expected = before;
      for (int64_t i = 0; i < rows * length; ++i) {
        const int64_t place = from + i / length * pitch + i % length * step;
        expected[place + distance] = before[place];
      }
      nd::copy(buffer, before);
      const nd::View dst = nd::view(buffer.data() + from + distance, {rows, length}, {pitch, step});
      const nd::View src = nd::view(buffer.data() + from, {rows, length}, {pitch, step});
      nd::copy(dst, src);
      ASSERT_EQ(contents(buffer), expected) << length << " elements by " << distance;
      EXPECT_EQ(nd::Plan(dst, src).explain().pageable_scratch_bytes, 0);
    }
  }
}

TEST_P(Copies, OverlapLargerThanScratchIsStillRight) {
  const size_t n = 17 << 20;
  std::vector<int> values = counting<int>(n);
  nd::Buffer<int> buffer{device(), n};
  nd::copy(buffer, values);
  nd::copy(buffer, buffer.view().flip(0));
  std::ranges::reverse(values);
  EXPECT_TRUE(contents(buffer) == values);
}

RUN_ON(Copies, ALL_DEVICES);

using Transfers = OnDevice;

TEST_P(Transfers, PlanRechecksPinningAndDevices) {
  const size_t n = 1 << 18;
  nd::Buffer<int> on_device{device(), n};
  nd::Buffer<int> pinned{device(), n, Memory::pinned};
  const std::vector<int> pageable = counting<int>(n);
  const nd::Plan plan{on_device, pinned};
  EXPECT_EQ(plan.explain().route, Route::dma);
  EXPECT_EQ(nd::Plan(on_device, pageable).explain().route, Route::packed);
  plan.run(on_device, pageable);
  EXPECT_EQ(contents(on_device), pageable);
  EXPECT_REFUSED(plan_mismatch, plan.run(pinned, on_device));
}

TEST_P(Transfers, DeviceMemoryStatedAsHostIsRefused) {
  nd::Buffer<int> a{device(), 4};
  nd::Buffer<int> b{device(), 4};
  EXPECT_REFUSED(wrong_device, nd::copy(a, b.view().on(nd::Device{})));
  EXPECT_REFUSED(wrong_device, nd::Stream{device()}.submit([] {}));
}

TEST_P(Transfers, AKeptDenseScheduleFollowsTheMemoryOfEachCall) {
  constexpr int n = 1000;
  nd::Buffer<int> on_device{device(), n};
  int first = 0;
  for (const Memory memory : {Memory::pinned, Memory::pageable, Memory::pinned}) {
    nd::Buffer<int> up{device(), n, memory};
    nd::Buffer<int> down{device(), n, memory};
    const std::vector<int> values = counting<int>(n, first += n);
    nd::copy(up, values);
    nd::copy(on_device, up);
    nd::copy(down, on_device);
    EXPECT_EQ(contents(down), values);
  }
}

// The ring's chunks have 4 MiB, and a kernel takes up to 9. Groups then end within the one matrix,
// or hold several of the smaller ones.
TEST_P(Transfers, OneKernelTakesAGroupOfTheRingsChunks) {
  for (const auto& [matrices, rows] : {std::pair<int64_t, int64_t>{1, 5003}, {5, 1117}}) {
    constexpr int64_t columns = 1001;
    const std::vector<int> values = counting<int>(matrices * rows * columns);
    std::vector<int> turned(values.size());
    for (const int i : values)
      turned[(i / columns / rows * columns + i % columns) * rows + i / columns % rows] = i;
    nd::Buffer<int> on_device{device(), values.size()};
    const nd::View there = on_device.view({matrices, columns, rows}).permute({0, 2, 1});
    const nd::Options options{.chunk_bytes = 9 << 20};
    const nd::Plan upload{there, nd::view(values).reshape(there.extents()), options};
    EXPECT_LT(upload.explain().kernel_launches, upload.explain().chunks);
    upload.run(there, nd::view(values).reshape(there.extents()));
    EXPECT_TRUE(contents(on_device) == turned);

    std::vector<int> back(values.size());
    const nd::Stream stream{device()};
    nd::copy_async(nd::view(back).reshape(there.extents()), there, stream, options);
    stream.synchronize();
    EXPECT_TRUE(back == values);
  }
}

TEST_P(Transfers, OneThreadSharesShortRowsWithDma) {
  constexpr size_t rows = 3'000'001;
  const nd::Buffer<int> on_device = buffer_with(device(), counting<int>(3 * rows));
  nd::Buffer<int> pinned = buffer_with(device(), std::vector(4 * rows, -1), Memory::pinned);
  std::vector<int> expected(4 * rows, -1);
  for (size_t i = 0; i < 3 * rows; ++i) expected[i / 3 * 4 + i % 3] = static_cast<int>(i);
  const nd::View three_of_four = pinned.view({rows, 3}, {4, 1});
  const nd::Plan plan{three_of_four, on_device.view({rows, 3}), {.threads = 1}};
  plan.run(three_of_four, on_device.view({rows, 3}));
  // SYCL's DMA copies only dense runs, so it cannot take a share of these rows.
  const std::string reason = plan.explain().reason;
  EXPECT_EQ(reason.find("by DMA alone") != std::string::npos, GetParam() != "sycl") << reason;
  EXPECT_TRUE(contents(pinned) == expected);
}

RUN_ON(Transfers, ALL_BUT_THE_HOST);

// The emulator runs the kernels' own bodies, and its pages can be made to fault.
TEST(Kernels, ReadNoPageBetweenTheRowsOfTheSource) {
  const nd::Device gpu{"emulator"};
  const size_t page = sysconf(_SC_PAGESIZE);
  std::vector<std::uint8_t> values(2 * page);
  for (size_t i = 0; i < values.size(); ++i) values[i] = i % 251 + 1;
  nd::Buffer<std::uint8_t> src{gpu, 4 * page};
  nd::Buffer<std::uint8_t> dst{gpu, values.size() + 16};
  std::uint8_t* const first = src.data() + (0 - reinterpret_cast<uintptr_t>(src.data())) % page;
  const nd::View rows = nd::view(first, {2, page}, {2 * page, 1});
  nd::copy(rows, nd::view(values).reshape({2, page}));
  ASSERT_EQ(mprotect(first + page, page, PROT_NONE), 0);
  for (const Route route : {Route::rows, Route::tiles, Route::elements}) {
    for (size_t offset = 0; offset < 16; ++offset) {
      nd::clear(dst);
      const nd::View part = dst.subview(offset, values.size());
      nd::copy(part.reshape({2, page}), rows, {.route = route});
      std::vector<std::uint8_t> seen(values.size());
      nd::copy(seen, part);
      EXPECT_TRUE(seen == values) << to_string(route) << " at " << offset;
    }
  }
  EXPECT_EQ(mprotect(first + page, page, PROT_READ | PROT_WRITE), 0);
}

TEST(Devices, BadNamesAndMissingDevicesAreToldApart) {
  for (const char* name : {"", ":0", "cuda:", "cuda:-1", "cuda:0x", "../x:0", "host:1"})
    EXPECT_REFUSED(invalid_argument, nd::Device{name});
  for (const char* name : {"cuda:999", "abacus:0", "emulator:2"})
    EXPECT_REFUSED(no_device, nd::Device{name});
  EXPECT_EQ(nd::Device{"emulator"}, nd::Device{"emulator:0"});
  EXPECT_EQ(nd::Device{"emulator:1"}.name(), "emulator:1");
  EXPECT_EQ(nd::Device{nd::best_device().name()}, nd::best_device());
  for (const nd::BackendStatus& backend : nd::backends())
    EXPECT_NE(backend.devices.empty(), backend.why_unavailable.empty());
}

TEST(Devices, ASourceIsCheckedWhetherOrNotItSharesTheDestinationsAllocation) {
  const nd::Device device{"emulator:0"};
  nd::Buffer<int> both{device, 8};
  const std::vector<int> values = counting<int>(8);
  nd::copy(both, values);
  const nd::View dst = both.subview(0, 4).on(device);
  EXPECT_REFUSED(out_of_bounds, nd::copy(dst, nd::view(both.data() + 5, {4}).on(device)));
  EXPECT_REFUSED(wrong_device, nd::copy(dst, nd::view(values.data(), {4}).on(device)));
  EXPECT_EQ(contents(both), values);

  nd::Buffer<int> shorter{device, 3};
  EXPECT_REFUSED(out_of_bounds, nd::copy(dst, nd::view(shorter.data(), {4}).on(device)));
  nd::copy(dst, both.subview(4, 4).on(device));
  EXPECT_EQ(contents(both)[0], values[4]);
}

TEST(Devices, StreamOfAThirdDeviceIsRefused) {
  const nd::Device first{"emulator:0"};
  const nd::Device second{"emulator:1"};
  nd::Buffer<int> a{first, 4};
  EXPECT_REFUSED(wrong_device, nd::copy_async(a, counting<int>(4), nd::Stream{second}));
}

}  // namespace
