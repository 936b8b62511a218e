// Random copies against the reference, on every route. NDCOPY_TEST_SEED picks other copies, and
// NDCOPY_TEST_ROUNDS changes how many of them each test makes.
#include <algorithm>

#include "devices.hpp"
#include "random_copies.hpp"
#include "workload/trial.hpp"

namespace {

using nd::Memory;
using nd::Route;
using workload::Dice;
using workload::Workload;

struct Recipe {
  Memory dst;
  Memory src;
  Route route = Route::automatic;
  int64_t max_elements = 60'000;
  bool same_buffer = false;
  bool tiny_chunks = false;
  bool combines = false;
  int64_t min_bytes = 0;  // Of the destination.
  std::optional<nd::Device> dst_device = {};
  std::optional<nd::Device> src_device = {};
};

class Properties : public OnDevice {
 protected:
  /// Draws until enough copies have really taken the route: a forced one refuses some.
  void check(const Recipe& recipe) {
    const int64_t rounds =
        setting("NDCOPY_TEST_ROUNDS", 150) / (recipe.max_elements > 100'000 ? 5 : 1) + 1;
    const int64_t seed = setting("NDCOPY_TEST_SEED", 1);
    Dice dice{
        static_cast<std::uint64_t>(seed * 1000 + ++checks_ * 16 + static_cast<int>(recipe.route))};
    const nd::Stream stream{device()};
    int64_t taken = 0;
    for (int64_t draw = 0; taken < rounds && draw < 400 * rounds; ++draw) {
      Workload w =
          (recipe.combines ? random_combination : random_workload)(dice, recipe.max_elements);
      if (w.count() * w.dst.dtype.size() < recipe.min_bytes) continue;
      w.dst.memory = recipe.dst;
      w.src.memory = recipe.src;
      w.same_buffer = recipe.same_buffer;
      if (w.same_buffer && w.dst.dtype.size() == w.src.dtype.size() && dice.one_in(2)) {
        w.src.strides = w.dst.strides;
        w.src.offset = w.dst.offset + dice.between(0, 2) * w.dst.dtype.size();
      }
      nd::Options options = w.options({.dma_only = dice.one_in(8),
                                       .max_sms = dice.one_in(6) ? 3 : 0,
                                       .threads = static_cast<int>(dice.between(0, 3)),
                                       .route = recipe.route});
      if (recipe.tiny_chunks)
        options.chunk_bytes =
            dice.between(1, 1 + w.count() * w.dst.dtype.size() / 3) + w.count() / 16;
      const bool async = dice.one_in(2);
      workload::Trial trial{w, recipe.dst_device.value_or(device()),
                            recipe.src_device.value_or(device())};
      const nd::Status status = async ? nd::check(trial.dst(), trial.src(), stream, options)
                                      : nd::check(trial.dst(), trial.src(), options);
      if (status.code() == nd::ErrorCode::route_unavailable && recipe.route != Route::automatic)
        continue;
      ASSERT_TRUE(status.ok()) << status.message() << '\n' << w.describe();
      const nd::Explanation how = nd::Plan{trial.dst(), trial.src(), options}.explain();
      if (recipe.route == Route::automatic || how.route == recipe.route) ++taken;
      trial.prepare(draw);
      ASSERT_EQ(run_and_check(w, trial, async ? &stream : nullptr, options), "")
          << "seed " << seed << ", draw " << draw << (async ? ", async\n" : "\n") << w.describe()
          << '\n'
          << how;
    }
    EXPECT_EQ(taken, rounds);
  }

  void check_one(const Workload& w, const nd::Options& options) {
    workload::Trial trial{w, device()};
    trial.prepare(++checks_);
    EXPECT_EQ(run_and_check(w, trial, nullptr, options), "") << w.describe();
  }

  void check_transpositions(int64_t rounds, Route route, Workload (*draw_one)(Dice&)) {
    const int64_t seed = setting("NDCOPY_TEST_SEED", 1);
    Dice dice{static_cast<std::uint64_t>(seed)};
    for (int64_t draw = 0; draw <= rounds; ++draw) {
      const Workload w = draw_one(dice);
      workload::Trial trial{w, device()};
      trial.prepare(draw);
      const nd::Options options{.threads = static_cast<int>(dice.between(1, 3)), .route = route};
      ASSERT_EQ(run_and_check(w, trial, nullptr, options), "")
          << "seed " << seed << ", draw " << draw << '\n'
          << w.describe();
    }
  }

  void check_within(Route route) { check({Memory::device, Memory::device, route}); }

  void check_both_ways(Memory host, Recipe recipe) {
    for (const bool up : {true, false}) {
      recipe.dst = up ? Memory::device : host;
      recipe.src = up ? host : Memory::device;
      check(recipe);
    }
  }

 private:
  int64_t checks_ = 0;
};

using WithinOneMemory = Properties;

TEST_P(WithinOneMemory, AutomaticRouteMatchesTheReference) { check_within(Route::automatic); }
TEST_P(WithinOneMemory, DenseRouteMatchesTheReference) { check_within(Route::dense); }
TEST_P(WithinOneMemory, RowsMatchTheReference) { check_within(Route::rows); }
TEST_P(WithinOneMemory, ElementsMatchTheReference) { check_within(Route::elements); }
TEST_P(WithinOneMemory, BufferedRouteMatchesTheReference) { check_within(Route::buffered); }

TEST_P(WithinOneMemory, TilesMatchTheReference) {
  for (int repeat = 0; repeat < 5; ++repeat) check_within(Route::tiles);
}

TEST_P(WithinOneMemory, LargeCopiesMatchTheReference) {
  check({Memory::device, Memory::device, Route::automatic, 3'000'000});
}

TEST_P(WithinOneMemory, OverlappingViewsActAsIfTheSourceWereReadFirst) {
  check({.dst = Memory::device, .src = Memory::device, .same_buffer = true});
  check(
      {.dst = Memory::device, .src = Memory::device, .max_elements = 600'000, .same_buffer = true});
}

TEST_P(WithinOneMemory, CombinationsMatchTheReference) {
  for (const Route route :
       {Route::automatic, Route::rows, Route::tiles, Route::tiles, Route::elements}) {
    check({.dst = Memory::device,
           .src = Memory::device,
           .route = route,
           .max_elements = 30'000,
           .combines = true});
  }
}

TEST_P(WithinOneMemory, LargeAndOverlappingCombinationsMatchTheReference) {
  check({.dst = Memory::device, .src = Memory::device, .max_elements = 600'000, .combines = true});
  check({.dst = Memory::device,
         .src = Memory::device,
         .max_elements = 6000,
         .same_buffer = true,
         .combines = true});
}

TEST_P(WithinOneMemory, ConvertedRowsOfEveryShortLengthAndAlignmentMatchTheReference) {
  using enum nd::Kind;
  const bool has_the_kernel = GetParam() != "opencl" && GetParam() != "sycl";
  for (const auto& [to, from] : {std::pair<nd::DType, nd::DType>{i8, f8e5m2},
                                 {u8, f16},
                                 {bf16, i8},
                                 {i16, f32},
                                 {u8, f64},
                                 {f32, i32},
                                 {c64, f32}}) {
    for (int64_t length = 1; length <= 18; ++length) {
      // Nine rows at an odd pitch start at every place in a slot.
      Workload w;
      w.shape = {9, length};
      w.dst = {.dtype = to, .strides = {((length + 1) | 1) * to.size(), to.size()}};
      w.src = {.dtype = from, .strides = {length * from.size(), from.size()}};
      w.dst.memory = w.src.memory = Memory::device;
      w.src.offset = length % 5 * from.size();
      if (length % 3 != 0) w.alpha = 2, w.beta = static_cast<double>(length % 3 - 1);
      check_one(w, w.options({.route = has_the_kernel ? Route::rows : Route::automatic}));
    }
  }
}

RUN_ON(WithinOneMemory, ALL_DEVICES);

using ThroughTheCache = Properties;

TEST_P(ThroughTheCache, BandedTranspositionsMatchTheReference) {
  check_transpositions(setting("NDCOPY_TEST_ROUNDS", 150), Route::tiles, [](Dice& dice) {
    return random_transposition(dice, dice.pick<int64_t>({1, 1, 600 << 10}));
  });
}

TEST_P(ThroughTheCache, MatricesThatEndJustPastABandOrABlockMatchTheReference) {
  for (const std::uint32_t size : {1, 2, 4, 8, 16}) {
    for (const auto& [rows, columns] : {std::pair<int64_t, int64_t>{64 / size, 1024 + 16 / size},
                                        {64 / size - 1, 12'001},
                                        {127, 512},
                                        {257, 513},
                                        {511, 16 / size + 1},
                                        {513, 1023}}) {
      Workload w;
      w.dst.dtype = w.src.dtype = nd::DType::record(size);
      w.shape = {columns, rows};
      w.dst.strides = {(rows + 1) * size, size};
      w.src.strides = {size, columns * size};
      for (const int threads : {1, 3}) check_one(w, {.threads = threads, .route = Route::tiles});
    }
  }
}

TEST_P(ThroughTheCache, SourcesWithoutAnyDenseAxisMatchTheReference) {
  for (const nd::DType dtype : {nd::Kind::u8, nd::Kind::f64, nd::Kind::c128}) {
    for (const int64_t length : {300, 50'000}) {
      Workload w;
      w.shape = {3, length};
      w.dst = {.dtype = dtype, .strides = {(length + 1) * dtype.size(), dtype.size()}};
      w.src = {.dtype = dtype, .strides = {2 * dtype.size(), 7 * dtype.size()}};
      for (const Route route : {Route::automatic, Route::tiles}) check_one(w, {.route = route});
    }
  }
}

TEST_P(ThroughTheCache, ConvertedRowsAroundEachVectorStepMatchTheReference) {
  for (const nd::DType from : nd::all_number_kinds()) {
    for (const nd::DType to : nd::all_number_kinds()) {
      if (from.is_complex() && !to.is_complex()) continue;
      for (const int64_t length : {7, 9, 15, 16, 17, 31, 33, 63, 65, 81, 129, 257}) {
        Workload w;
        w.shape = {length % 3 + 1, length};
        w.dst = {.dtype = to, .strides = {(length + 1) * to.size(), to.size()}};
        w.src = {.dtype = from, .strides = {length * from.size(), from.size()}};
        check_one(w, {});
        if (from.size() != to.size()) continue;
        // A step that overlapped another would convert some of these elements twice.
        w.same_buffer = true;
        w.src.strides = w.dst.strides;
        check_one(w, {});
      }
    }
  }
}

RUN_ON(ThroughTheCache, "host");

using PastTheCache = Properties;

TEST_P(PastTheCache, StreamedAndPrefetchedCopiesMatchTheReference) {
  check({.dst = Memory::device,
         .src = Memory::device,
         .max_elements = 3'000'000,
         .min_bytes = 8 << 20});
}

TEST_P(PastTheCache, BandedTranspositionsMatchTheReference) {
  check_transpositions(setting("NDCOPY_TEST_ROUNDS", 150) / 2, Route::automatic,
                       [](Dice& dice) { return random_transposition(dice, 8 << 20); });
}

TEST_P(PastTheCache, BandedTranspositionsOfRowsThatAreWholePagesApartMatchTheReference) {
  for (const std::uint32_t size : {1, 2, 4, 8, 16}) {
    // The destination's runs are whole lines at first, and then start at different places in one.
    for (const int64_t rows : {2112, 2111}) {
      Workload w;
      w.dst.dtype = w.src.dtype = nd::DType::record(size);
      w.shape = {4096 / size - 3, rows};
      w.dst.strides = {rows * size, size};
      w.dst.offset = w.src.offset = size;
      for (const int64_t pitch : {4096, 32'768}) {
        w.src.strides = {size, pitch};
        if (pitch == 4096 || size <= 2) check_one(w, {.threads = 2});
      }
    }
  }
}

TEST_P(PastTheCache, BroadcastsOfAColumnOrAScalarMatchTheReference) {
  for (const std::uint32_t size : {1, 2, 3, 4, 8, 16}) {
    for (const int64_t offset : {int64_t{1}, int64_t{size}}) {
      Workload w;
      w.dst.dtype = w.src.dtype = nd::DType::record(size);
      const int64_t length = 1100 / size;
      const bool is_scalar = size % 4 == 0 && offset > 1;
      w.shape = {offset > 1 ? 8000 : 9, length};
      w.dst.strides = {(length + (is_scalar ? 0 : 1)) * size, size};
      w.src.strides = {is_scalar ? 0 : size, 0};
      w.dst.offset = offset;
      check_one(w, {.threads = 2});
    }
  }
}

TEST_P(PastTheCache, RowsBetweenGapsMatchTheReference) {
  const auto check_rows = [&](nd::DType dst, nd::DType src, int64_t length, int64_t offset) {
    const int64_t pitch = (offset + length * dst.size()) / 128 * 128 + 128;
    Workload w;
    w.shape = {(8 << 20) / (length * dst.size()) + 1, length};
    w.dst = {.dtype = dst, .strides = {pitch, dst.size()}, .offset = offset};
    w.src = {.dtype = src, .strides = {length * src.size(), src.size()}};
    check_one(w, {.threads = 1, .route = Route::rows});
  };
  for (const int64_t offset : {0, 24}) {
    // Around where rows are streamed, and where their pages are taken in turn.
    for (const int64_t bytes : {128, 130, 192, 16'384, 16'448, 50'001})
      check_rows(nd::Kind::u8, nd::Kind::u8, bytes, offset);
    for (const int64_t length : {48, 2048, 13'001})
      check_rows(nd::Kind::f32, nd::Kind::f64, length, offset);
    check_rows(nd::Kind::f32, nd::Kind::u8, 20'001, offset);
  }
}

RUN_ON(PastTheCache, "host");

using LargePermutations = Properties;

TEST_P(LargePermutations, OfShortAlignedRowsMatchTheReference) {
  for (const int64_t row : {128, 320}) {
    const int64_t columns = (16 << 20) / row / 301 + 1;
    Workload w;
    w.shape = {301, columns, row / 8};
    w.dst = {.dtype = nd::Kind::u64, .strides = {columns * row, row, 8}, .memory = Memory::device};
    w.src = {.dtype = nd::Kind::u64, .strides = {row, 301 * row, 8}, .memory = Memory::device};
    check_one(w, {});
  }
}

// A GPU sweeps these in strips, of which the last overlaps its neighbour.
TEST_P(LargePermutations, OfTallMatricesMatchTheReference) {
  for (const auto& [kind, columns, beta] :
       {std::tuple{nd::Kind::u16, 96, 0.0}, {nd::Kind::u64, 67, 0.0}, {nd::Kind::f32, 150, 1.0}}) {
    const int64_t size = nd::DType{kind}.size();
    const int64_t rows = ((32 << 20) / size / columns) | 1;
    Workload w;
    w.shape = {columns, rows};
    w.dst = {.dtype = kind, .strides = {rows * size, size}, .memory = Memory::device};
    w.src = {.dtype = kind, .strides = {size, columns * size}, .memory = Memory::device};
    w.beta = beta;
    check_one(w, {});
  }
}

RUN_ON(LargePermutations, ALL_DEVICES);

class AcrossTheLink : public Properties {
 protected:
  void check_route(Memory host, Route route, int64_t max_elements = 60'000) {
    check_both_ways(host, {.dst = {}, .src = {}, .route = route, .max_elements = max_elements});
  }
  void check_tiny_chunks(Memory host, Route route) {
    check_both_ways(
        host, {.dst = {}, .src = {}, .route = route, .max_elements = 6000, .tiny_chunks = true});
  }
};

TEST_P(AcrossTheLink, PinnedCopiesMatchTheReference) {
  check_route(Memory::pinned, Route::automatic);
}
TEST_P(AcrossTheLink, PageableCopiesMatchTheReference) {
  check_route(Memory::pageable, Route::automatic);
}
TEST_P(AcrossTheLink, MappedKernelsMatchTheReference) {
  if (GetParam() == "opencl") GTEST_SKIP() << "OpenCL kernels do not reach host memory";
  check_route(Memory::pinned, Route::mapped);
}

TEST_P(AcrossTheLink, LargeCopiesMatchTheReference) {
  check_route(Memory::pinned, Route::automatic, 2'000'000);
  check_route(Memory::pageable, Route::automatic, 2'000'000);
}

TEST_P(AcrossTheLink, DmaMatchesTheReference) {
  check_route(Memory::pinned, Route::dma, 3000);
  check_route(Memory::pageable, Route::dma, 3000);
}

TEST_P(AcrossTheLink, StagedChunksMatchTheReference) {
  check_route(Memory::pinned, Route::staged, 6000);
  check_tiny_chunks(Memory::pinned, Route::staged);
}

TEST_P(AcrossTheLink, PackedChunksMatchTheReference) {
  check_route(Memory::pinned, Route::packed);
  check_tiny_chunks(Memory::pageable, Route::packed);
}

TEST_P(AcrossTheLink, CombinationsMatchTheReference) {
  const Recipe recipe{
      .dst = {}, .src = {}, .max_elements = 6000, .tiny_chunks = true, .combines = true};
  check_both_ways(Memory::pinned, recipe);
  check_both_ways(Memory::pageable, recipe);
}

RUN_ON(AcrossTheLink, ALL_BUT_THE_HOST);

using BetweenTwoDevices = Properties;

TEST_P(BetweenTwoDevices, CopiesMatchTheReference) {
  const nd::Device other{"emulator:1"};
  for (const Route route : {Route::automatic, Route::relayed}) {
    Recipe recipe{Memory::device, Memory::device, route, 6000};
    recipe.tiny_chunks = route == Route::relayed;
    recipe.dst_device = other;
    check(recipe);
    recipe.combines = route == Route::automatic;
    if (recipe.combines) check(recipe);
    recipe.combines = route == Route::relayed;
    std::swap(recipe.dst_device, recipe.src_device);
    check(recipe);
  }
}

RUN_ON(BetweenTwoDevices, ALL_BUT_THE_HOST);

}  // namespace
