#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "devices.hpp"
#include "model.hpp"
#include "shutter.hpp"

namespace {

using nd::Memory;
using workload::Dice;
using workload::Workload;

class Batches : public OnDevice {
 protected:
  struct Draw {
    std::vector<Place> places;
    int64_t entries;
    int64_t max_elements;
    int64_t heap_bytes;
  };

  [[nodiscard]] std::vector<Place> all_places() const {
    return {{device(), Memory::device},
            {device(), Memory::device},
            {device(), Memory::pinned},
            {device(), Memory::pageable}};
  }

  /// One batch of random entries among the places, run in one of the four ways.
  void check(Dice& dice, const Draw& draw) const {
    Model model;
    std::vector<Heap*> heaps;
    heaps.reserve(draw.places.size());
    for (const Place& place : draw.places) heaps.push_back(&model.add_heap(place, draw.heap_bytes));
    const bool combines = dice.one_in(4);
    nd::Options options{.conjugate = dice.one_in(3),
                        .dma_only = dice.one_in(4),
                        .max_sms = dice.one_in(4) ? 2 : 0,
                        .threads = static_cast<int>(dice.between(0, 3)),
                        .chunk_bytes = dice.one_in(3) ? dice.between(2000, 20000) : 0,
                        .saturate = dice.one_in(8)};
    options.alpha = combines ? 3 : 1;
    options.beta = combines ? static_cast<double>(dice.between(-1, 1)) : 0;

    nd::Batch batch;
    std::vector<std::tuple<Workload, Spot, Spot>> entries;
    for (int64_t i = 0; i < draw.entries; ++i) {
      Workload w = (combines ? random_combination : random_workload)(dice, draw.max_elements);
      w.conjugate = options.conjugate;
      w.alpha = options.alpha;
      w.beta = options.beta;
      w.saturate = options.saturate;
      Heap* const to = dice.pick(heaps);
      Heap* const from = dice.pick(heaps);
      if (w.end(w.dst) + w.end(w.src) + 64 > std::min(to->room(), from->room())) continue;
      const Spot dst{to, to->take(w.end(w.dst))};
      const Spot src{from, from->take(w.end(w.src))};
      if (!w.shape.empty() && dice.one_in(20)) w.shape[0] = 0;
      batch.add(w.view(w.dst, to->data(dst.offset)), w.view(w.src, from->data(src.offset)));
      entries.emplace_back(w, dst, src);
    }
    // A stream of the device is refused only if all entries are on another.
    const bool on_host =
        (dice.one_in(4) && draw.places.size() > 1) || draw.places[0].device != device();
    const nd::Stream stream{on_host ? nd::Device{} : device()};
    const int64_t how = dice.between(0, 3);
    if (how == 0) nd::copy_batch(batch, options);
    if (how == 1) nd::copy_batch_async(batch, stream, options);
    if (how >= 2) {
      const nd::BatchPlan plan{batch, options};
      plan.run(stream);
      how == 2 ? plan.run() : plan.run_async(stream);
      // The first run's effect is checked only through the second's.
      for (const auto& [w, dst, src] : entries) model.apply(w, dst, src);
    }
    stream.synchronize();
    for (const auto& [w, dst, src] : entries) model.apply(w, dst, src);
    ASSERT_EQ(model.fault(), "") << "way " << how << '\n'
                                 << nd::BatchPlan(batch, options).explain();
  }

  void check_rounds(int64_t rounds, const Draw& draw) const {
    const int64_t seed = setting("NDCOPY_TEST_SEED", 1);
    Dice dice{static_cast<std::uint64_t>(seed)};
    for (int64_t round = 0; round < rounds && !HasFailure(); ++round) {
      SCOPED_TRACE(testing::Message{} << "seed " << seed << ", round " << round);
      check(dice, draw);
    }
  }
};

TEST_P(Batches, SmallRandomEntriesInEveryDirectionMatchTheReference) {
  check_rounds(setting("NDCOPY_TEST_ROUNDS", 60), {all_places(), 30, 900, 200'000});
}

// Oclgrind runs these. It cannot hold a queue for the host, so one place gets no host stream.
TEST_P(Batches, RandomEntriesWithinTheDeviceMatchTheReference) {
  check_rounds(setting("NDCOPY_TEST_ROUNDS", 10), {{{device(), Memory::device}}, 20, 900, 100'000});
}

TEST_P(Batches, EntriesFromOneElementToMegabytesMatchTheReference) {
  check_rounds(5, {all_places(), 24, 600'000, 12'000'000});
}

TEST_P(Batches, EntriesAmongThreeDevicesMatchTheReference) {
  std::vector<Place> places = all_places();
  if (device().is_host()) places.clear();
  for (const char* name : {"emulator:0", "emulator:1"}) {
    places.push_back({nd::Device{name}, Memory::device});
    places.push_back({nd::Device{name}, Memory::pinned});
  }
  check_rounds(16, {places, 80, 900, 200'000});
}

TEST_P(Batches, AHundredThousandEntriesTakeAFewLaunches) {
  constexpr int64_t count = 100'000;
  constexpr int64_t pitch = 12;
  const std::vector<size_t> order = Dice{5}.permutation(count);
  const std::vector<int> values = counting<int>(count * pitch);
  for (const Memory memory : {Memory::device, Memory::pageable}) {
    nd::Buffer<int> src{device(), values.size(), memory};
    nd::Buffer<int> dst{device(), values.size()};
    nd::copy(src, values);
    nd::fill(dst, -1);
    std::vector<int> expected(values.size(), -1);
    nd::Batch batch;
    for (size_t i = 0; i < count; ++i) {
      const size_t length = i % pitch;
      batch.add(dst.subview(order[i] * pitch, length), src.subview(i * pitch, length));
      std::copy_n(&values[i * pitch], length, &expected[order[i] * pitch]);
    }
    const nd::BatchPlan plan{batch};
    plan.run();
    EXPECT_TRUE(contents(dst) == expected);
    EXPECT_LE(plan.explain().kernel_launches, memory == Memory::device ? 1 : 10);
    EXPECT_LE(plan.explain().driver_copies, 10);
  }
}

TEST_P(Batches, TheTableOfNarrowEntriesStaysSmall) {
  constexpr size_t length = 200'001;
  nd::Buffer<char> memory{device(), 1001 * length};
  nd::Batch batch;
  for (size_t i = 1; i <= 1000; ++i)
    batch.add(memory.subview(i * length, length), memory.subview(0, length));
  EXPECT_LE(nd::BatchPlan{batch}.explain().device_scratch_bytes, 9 << 20);
}

TEST_P(Batches, GhostRegionsOfBoxesInOneArrayTakeOneLaunch) {
  constexpr int64_t boxes = 3;
  constexpr int64_t n = 8;  // Two ghost cells, four of its own, two ghost cells.
  nd::Buffer<double> cells{device(), boxes * n * n * n};
  const std::vector<double> before = counting<double>(cells.size());
  nd::copy(cells, before);
  const nd::View all = cells.view({boxes, n, n, n});
  const nd::Slice ghosts[] = {nd::range(0, 2), nd::range(2, 6), nd::range(6, 8)};
  const nd::Slice sources[] = {nd::range(4, 6), nd::range(2, 6), nd::range(2, 4)};
  nd::Batch batch;
  for (int box = 0; box < boxes; ++box) {
    for (int k = 0; k < 27; ++k) {
      if (k == 13) continue;
      batch.add(all.slice(box, ghosts[k / 9], ghosts[k / 3 % 3], ghosts[k % 3]),
                all.slice((box + 1) % boxes, sources[k / 9], sources[k / 3 % 3], sources[k % 3]));
    }
  }
  const nd::BatchPlan plan{batch};
  plan.run();
  EXPECT_EQ(plan.explain().kernel_launches, device().is_host() ? 0 : 1);
  const std::vector<double> after = contents(cells);
  const auto inside = [](int64_t i) { return (i + 2) % 4 + 2; };
  for (int64_t i = 0; i < std::ssize(after); ++i) {
    const int64_t own = (inside(i / 64 % n) * n + inside(i / n % n)) * n + inside(i % n);
    ASSERT_EQ(after[i], own == i % 512 ? before[i] : before[(i / 512 + 1) % boxes * 512 + own])
        << i;
  }
}

TEST_P(Batches, EmptyBatchesAndEntriesTouchNothing) {
  const nd::Stream stream{device()};
  nd::Batch batch;
  nd::copy_batch(batch);
  batch.add(nd::view(static_cast<float*>(nullptr), {0, 3}),
            nd::view(static_cast<int*>(nullptr), {0, 3}));
  nd::Timer timer;
  nd::copy_batch_async(batch, stream, {.timer = &timer});
  EXPECT_GE(timer.seconds(), 0);
  EXPECT_EQ(nd::BatchPlan{batch}.explain().route, nd::Route::nothing);
  EXPECT_EQ(batch.src(0).extents(), (nd::Indices{0, 3}));
  EXPECT_REFUSED(out_of_bounds, batch.dst(1));
}

TEST_P(Batches, ARefusalNamesItsEntriesAndWritesNothing) {
  nd::Buffer<int> a{device(), 40};
  nd::copy(a, counting<int>(40));
  const auto refusal = [&](const nd::Batch& batch, const nd::Options& options = {}) -> std::string {
    try {
      nd::copy_batch(batch, options);
    } catch (const nd::Error& error) {
      return std::string{to_string(error.code())} + ": " + error.what();
    }
    return "none";
  };
  const auto part = [&](size_t first, size_t count = 5) { return a.subview(first, count); };
  using testing::StartsWith;
  EXPECT_THAT(refusal({{part(0), part(10)}, {part(20, 0), part(0, 0)}, {part(30), part(4)}}),
              StartsWith("entries_conflict: entry 0 writes bytes that entry 2 reads"));
  EXPECT_THAT(refusal({{part(0), part(10)}, {part(4), part(10)}}),
              testing::HasSubstr("writes too"));
  EXPECT_THAT(refusal({{part(0), part(10)}, {part(20), part(30, 4)}}),
              StartsWith("shape_mismatch: entry 1: "));
  EXPECT_THAT(refusal({{part(0), part(10)}}, {.route = nd::Route::tiles}),
              StartsWith("route_unavailable"));
  EXPECT_THAT(refusal({{part(0), part(10)}}, {.max_sms = -1}), StartsWith("invalid_argument"));
  if (!device().is_host()) {
    EXPECT_REFUSED(wrong_device,
                   nd::copy_batch({{part(0), part(10)}}, nd::Stream{nd::Device{"emulator:1"}}));
  }
  EXPECT_EQ(contents(a), counting<int>(40));
}

TEST_P(Batches, AnEntryThatOverlapsItselfReadsItsSourceFirst) {
  nd::Buffer<int> a{device(), 10};
  nd::copy(a, counting<int>(10));
  nd::copy_batch({{a.subview(1, 5), a.subview(0, 5)}, {a.subview(7, 3).flip(0), a.subview(7, 3)}});
  EXPECT_EQ(contents(a), (std::vector{0, 0, 1, 2, 3, 4, 6, 9, 8, 7}));
}

TEST_P(Batches, RunInStreamOrderAndOutliveTheirPlan) {
  constexpr size_t count = 3000;
  std::vector<int> source(count);
  std::vector<int> beside(count);
  std::vector<int> back(count);
  nd::Buffer<int> on_device{device(), count};
  const nd::Stream stream{device()};
  nd::Batch up{{nd::view(beside), nd::view(source)}};
  nd::Batch down;
  for (size_t first = 0; first < count; first += 100) {
    up.add(on_device.subview(first, 100), nd::view(&source[first], {100}).flip(0));
    down.add(nd::view(&back[count - 100 - first], {100}), on_device.subview(first, 100));
  }
  // Growing scratch may wait for the device, so it is grown beforehand.
  const auto queue_both = [&](const nd::BatchPlan& plan) {
    plan.run_async(stream);
    nd::copy_batch_async(down, stream);
  };
  std::optional<nd::BatchPlan> plan{up};
  queue_both(*plan);
  stream.synchronize();
  nd::Batch other{{on_device.subview(0, 1), on_device.subview(1, 1)}};
  static_cast<void>(std::pair{nd::BatchPlan{other}, nd::BatchPlan{other}});

  Shutter shutter{stream};
  queue_both(*plan);
  plan.reset();
  // This must not get the table of the plan that has gone.
  const nd::BatchPlan successor{other};
  std::ranges::copy(counting<int>(count, 1), source.begin());
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  stream.synchronize();
  EXPECT_EQ(beside, source);
  EXPECT_TRUE(std::ranges::equal(back, std::views::reverse(source)));
}

TEST_P(Batches, EntriesThatDifferOnlyInTheirFlagsKeepThemApart) {
  const std::vector<int> values{1, 2};
  nd::Buffer<int64_t> dst{device(), 6};
  nd::copy_batch({{dst.subview(0, 2), nd::view(values)},
                  {dst.subview(2, 2), nd::view(values).negated()},
                  {dst.subview(4, 2), nd::view(values).byte_swapped()}});
  EXPECT_EQ(contents(dst), (std::vector<int64_t>{1, 2, -1, -2, 1 << 24, 2 << 24}));
}

// Kernels walk the first in the destination's order, and the second in the source's.
TEST_P(Batches, OneLayoutServesADeviceSourceAndAPinnedOne) {
  nd::Buffer<int> dst{device(), 16};
  nd::Buffer<int> near{device(), 9};
  nd::Buffer<int> pinned{device(), 9, Memory::pinned};
  nd::copy(dst, counting<int>(16));
  nd::copy(near, counting<int>(9, 100));
  nd::copy(pinned, counting<int>(9, 200));
  nd::copy_batch({{dst.subview(3, 3), near.subview(3, 3).flip(0)},
                  {dst.subview(10, 3), pinned.subview(3, 3).flip(0)}});
  EXPECT_EQ(contents(dst),
            (std::vector{0, 1, 2, 105, 104, 103, 6, 7, 8, 9, 205, 204, 203, 13, 14, 15}));
}

TEST_P(Batches, EntriesOfNarrowAlignmentNeedNoLongerTableThanAlignedOnes) {
  if (device().is_host()) GTEST_SKIP() << "the host has no table";
  constexpr size_t length = 256 << 10;
  nd::Buffer<uint16_t> memory{device(), 64 * length + 1};
  const auto table_bytes = [&](size_t shift) {
    nd::Batch batch;
    for (size_t at = 0; at < 32 * length; at += length)
      batch.add(memory.subview(at, length), memory.subview(32 * length + at + shift, length));
    return nd::BatchPlan{batch}.explain().device_scratch_bytes;
  };
  EXPECT_LT(table_bytes(1), table_bytes(0) + 1024);
}

TEST_P(Batches, APlansTableIsNotFreedWhileARunIsQueued) {
  if (device().is_host()) GTEST_SKIP() << "the host has no table";
  constexpr int entries = 100;  // The table of a few would travel in the launch's arguments.
  nd::Buffer<int> a{device(), 2 * entries};
  nd::copy(a, counting<int>(2 * entries));
  const nd::Stream stream{device()};
  ASSERT_TRUE(release_all_scratch(device()));
  nd::Batch batch;
  for (int i = 0; i < entries; ++i) batch.add(a.subview(i, 1), a.subview(entries + i, 1));
  std::optional<nd::BatchPlan> plan{batch};
  plan->run(stream);
  nd::release_scratch(device());
  const size_t with_table = nd::scratch_usage(device()).device_bytes;
  EXPECT_GT(with_table, 0);

  Shutter shutter{stream};
  plan->run_async(stream);
  plan.reset();
  nd::release_scratch(device());
  EXPECT_EQ(nd::scratch_usage(device()).device_bytes, with_table);
  shutter.open();
  stream.synchronize();
  EXPECT_TRUE(release_all_scratch(device()));
  const std::vector<int> values = contents(a);
  EXPECT_EQ(std::vector(values.begin(), values.begin() + entries), counting<int>(entries, entries));
}

TEST_P(Batches, WithoutAStreamTheyFollowTheDefaultOneOfEachDevice) {
  const nd::Device other{"emulator:1"};
  const std::vector<int> values = counting<int>(4, 10);
  nd::Buffer<int> first{device(), 4};
  nd::Buffer<int> second{other, 4};
  nd::clear(second);
  std::vector<int> back(4);
  const nd::Batch batch{{first.view(), nd::view(values)}, {nd::view(back), second.view()}};
  nd::copy_batch(batch);  // So that the next is quick.
  const nd::Stream stream = nd::Stream::default_of(other);
  Shutter shutter{stream};
  nd::copy_async(second, values, stream);
  shutter.open_soon();
  nd::copy_batch(batch);
  EXPECT_EQ(back, values);
  stream.synchronize();
}

RUN_ON(Batches, ALL_DEVICES);

std::set<int64_t> bytes_of(const nd::ConstView& view, const std::byte* base) {
  std::set<int64_t> bytes;
  for (int64_t i = 0; i < view.size() * view.dtype().size(); ++i) {
    int64_t offset = static_cast<const std::byte*>(view.data()) - base + i % view.dtype().size();
    int64_t rest = i / view.dtype().size();
    for (int k = 0; k < view.rank(); rest /= view.extents()[k++])
      offset += rest % view.extents()[k] * view.byte_strides()[k];
    bytes.insert(offset);
  }
  return bytes;
}

// Enough bytes for the host to prefetch, in entries that are too small to be tiled.
TEST(HostBatches, MoveRowsThatLieFarApartAndLeaveTheGaps) {
  for (const int64_t row : {24, 200, 1000}) {
    for (const int64_t inner : {3, 50}) {
      const int64_t pitch = 8 * row + 100;
      const int64_t entries = 600'000 / (row * inner * 4) + 1;
      const int64_t rows = entries * 4 * inner;
      std::vector<uint8_t> src(rows * pitch);
      for (size_t i = 0; i < src.size(); ++i) src[i] = i % 251 + 1;
      std::vector<uint8_t> dst(src.size());
      std::vector<uint8_t> expected(src.size());
      for (int64_t i = 0; i < rows; ++i) {
        const int64_t mirrored = i - i % inner + (inner - 1 - i % inner);
        std::copy_n(&src[mirrored * pitch], row, &expected[i * pitch]);
      }
      const nd::Indices extents{entries, 4, inner, row};
      const nd::View to =
          nd::view(dst.data(), extents, {4 * inner * pitch, inner * pitch, pitch, 1});
      const nd::View from = nd::view(&src[(inner - 1) * pitch], extents,
                                     {4 * inner * pitch, inner * pitch, -pitch, 1});
      nd::Batch batch;
      for (int64_t i = 0; i < entries; ++i) batch.add(to.slice(i), from.slice(i));
      nd::copy_batch(batch);
      EXPECT_TRUE(dst == expected) << "rows of " << row << " B, " << inner << " at a time";
    }
  }
}

TEST(Conflicts, AreFoundExactlyAmongSlicesOfOneArray) {
  Dice dice{3};
  std::vector<std::byte> memory(4000);
  int refused = 0;
  constexpr int rounds = 1500;
  for (int round = 0; round < rounds; ++round) {
    const auto slice = [&](const nd::Indices& extents) {
      std::vector<nd::Slice> slices;
      for (const int64_t extent : extents) {
        const int64_t step = dice.one_in(4) ? 2 : 1;
        const int64_t start = dice.between(0, 11 - (extent - 1) * step);
        slices.push_back(nd::range(start, start + (extent - 1) * step + 1, step));
      }
      const int64_t shift = round % 2 == 0 ? 14 : dice.between(0, 30);
      const nd::View part = nd::View{&memory[shift], nd::Kind::u16, {12, 12, 12}}.slice(slices);
      return dice.one_in(4) ? part.flip(1) : part;
    };
    nd::Batch batch;
    std::vector<std::pair<std::set<int64_t>, std::set<int64_t>>> touched;
    for (int64_t i = dice.between(2, 12); i > 0; --i) {
      const nd::Indices extents{dice.between(1, 4), dice.between(1, 2), dice.between(1, 3)};
      const nd::View dst = slice(extents);
      const nd::View src = slice(extents);
      batch.add(dst, src);
      touched.emplace_back(bytes_of(dst, memory.data()), bytes_of(src, memory.data()));
    }
    bool conflict = false;
    for (const auto& a : touched) {
      for (const auto& b : touched) {
        conflict |= &a != &b && std::ranges::any_of(a.first, [&](int64_t at) {
          return b.first.contains(at) || b.second.contains(at);
        });
      }
    }
    refused += conflict ? 1 : 0;
    ASSERT_EQ(error_of([&] { nd::BatchPlan{batch}; }), conflict ? "entries_conflict" : "ok")
        << round;
  }
  EXPECT_GT(refused, rounds / 5);
  EXPECT_LT(refused, rounds * 4 / 5);
}

// Compared in pairs, each of these would pass the limit on work.
TEST(Conflicts, ColumnsAndBlocksOfOneMatrixAreToldApartQuickly) {
  constexpr int64_t n = 30'000;
  std::vector<char> memory(8 * n);
  const nd::View matrix = nd::view(memory.data() + 5, {3, 2 * n});
  nd::Batch columns;
  nd::Batch blocks;
  for (int64_t i = 0; i < n; ++i) {
    columns.add(matrix.slice(nd::all, 2 * i), matrix.slice(nd::all, 1));
    blocks.add(matrix.slice(nd::range(0, 2), nd::range(2 * i, 2 * i + 2)),
               matrix.slice(2, nd::range(0, 4)).reshape({2, 2}));
  }
  EXPECT_EQ(nd::BatchPlan{columns}.explain().route, nd::Route::batched);
  EXPECT_EQ(nd::BatchPlan{blocks}.explain().route, nd::Route::batched);
  columns.add(matrix.slice(2, n), matrix.slice(0, 3));
  EXPECT_REFUSED(entries_conflict, nd::BatchPlan{columns});
}

TEST(Conflicts, TrianglesAndScatteredBoxesAreToldApartQuickly) {
  constexpr int64_t n = 5000;
  nd::Buffer<char> memory{nd::Device{}, n * n};
  const nd::View matrix = memory.view({n, n});
  nd::Batch mirror;
  for (int64_t i = 0; i < n; ++i)
    mirror.add(matrix.slice(i, nd::range(i + 1, n)), matrix.slice(nd::range(i + 1, n), i));
  EXPECT_EQ(error_of([&] { nd::BatchPlan{mirror}; }), "ok");
  mirror.add(matrix.slice(4000, 17), matrix.slice(0, 0));
  EXPECT_REFUSED(entries_conflict, nd::BatchPlan{mirror});

  // Each box lies anywhere in a cell of its own, and the cells are sheared, so no plane is free.
  Dice dice{6};
  const nd::View cube = memory.view({200, 200, 200});
  const std::vector<char> source(8);
  nd::Batch boxes;
  for (int64_t i = 0; i < int64_t{32} * 32 * 32; ++i) {
    const auto along = [&](int64_t cell, int64_t shear) {
      const int64_t first = cell * 4 + shear + dice.between(0, 2);
      return nd::range(first, first + 2);
    };
    boxes.add(
        cube.slice(along(i / 1024, 0), along(i / 32 % 32, i / 1024), along(i % 32, i / 32 % 32)),
        nd::view(source.data(), {2, 2, 2}));
  }
  EXPECT_EQ(error_of([&] { nd::BatchPlan{boxes}; }), "ok");
  boxes.add(boxes.dst(20'000).slice(1, 1, 1), nd::view(source).slice(0));
  EXPECT_REFUSED(entries_conflict, nd::BatchPlan{boxes});
}

/// Too many and too tangled for gaps to part them, with one conflict at most.
TEST(Conflicts, OneIsFoundAmongManyTangledBoxes) {
  Dice dice{7};
  constexpr int64_t n = 40;
  std::vector<char> memory(n * n * n + n);
  const char nothing = 0;
  for (int round = 0; round < 40; ++round) {
    const nd::View cube = nd::view(&memory[round], {n, n, n});
    std::vector<bool> taken(n * n * n);
    const bool conflict = round % 4 != 0;
    nd::Batch batch;
    for (bool done = false; !done;) {
      nd::Indices extents{dice.between(1, 3), dice.between(1, 3), dice.between(1, 3)};
      extents[static_cast<int>(dice.between(0, 2))] = dice.between(1, 14);
      const auto along = [&](int k) {
        const int64_t first = dice.between(0, n - extents[k]);
        return nd::range(first, first + extents[k]);
      };
      const nd::View box = cube.slice(along(0), along(1), along(2));
      const std::set<int64_t> cells = bytes_of(box, static_cast<const std::byte*>(cube.data()));
      const auto shared = std::ranges::count_if(cells, [&](int64_t at) { return taken[at]; });
      done = batch.size() >= 700 && shared == (conflict ? 1 : 0);
      if (shared != 0 && !done) continue;
      for (const int64_t at : cells) taken[at] = true;
      batch.add(box, nd::view(&nothing, {}).broadcast(extents));
    }
    ASSERT_EQ(error_of([&] { nd::BatchPlan{batch}; }), conflict ? "entries_conflict" : "ok")
        << round;
  }
}

}  // namespace
