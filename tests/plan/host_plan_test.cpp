// The routes, tiles and bands that a copy within the host gets, from a description of the host.
#include "plan/host/host_plan.hpp"

#include <gmock/gmock.h>

#include "plan/host/matrix.hpp"
#include "planned.hpp"
#include "random_copies.hpp"
#include "workload/random.hpp"

namespace ndcopy::detail {
namespace {

Problem problem_of(const Workload& w) {
  return make_problem(w.view(w.dst, dst_buffer).raw(), w.view(w.src, src_buffer).raw(),
                      {.conjugate = w.conjugate});
}

std::optional<Matrix> in_bands(const Workload& w) {
  const Problem problem = problem_of(w);
  const uintptr_t dst = address_of(w.view(w.dst, dst_buffer).data());
  return banded_matrix(problem.layout, problem.op.is_move(), dst, 64);
}

TEST(Planner, TheHostSweepsTranspositionsWithLongRunsInBands) {
  for (const char* name : {"transpose_u8", "transpose_odd_f16", "f32_to_f16_transposed"})
    EXPECT_TRUE(in_bands(row("host", name))) << name;
  for (const char* name : {"aos_to_soa_xyz", "small_matrices_5x5", "attention_heads_bf16"})
    EXPECT_FALSE(in_bands(row("host", name))) << name;

  // The property test of bands relies on this.
  workload::Dice dice{1};
  int banded = 0;
  for (int draw = 0; draw < 100; ++draw)
    banded += in_bands(random_transposition(dice, 8 << 20)) ? 1 : 0;
  EXPECT_GT(banded, 50);
}

/// Plans the transposition of a dense source that has `rows` rows.
HostPlan transposition_plan(Kind to, Kind from, int64_t rows, int64_t columns,
                            HostOptions options = {}) {
  const View src = View{src_buffer, from, {rows, columns}}.permute({1, 0});
  const Problem problem = make_problem(View{dst_buffer, to, src.extents()}.raw(), src.raw(), {});
  options.dst = address_of(dst_buffer);
  return plan_host(problem.layout, problem.op, {}, options);
}

bool has_bands(const HostPlan& plan) {
  return plan.tiling && std::holds_alternative<BandedMatrix>(*plan.tiling);
}

TEST(Planner, TranspositionsThroughTheCacheTakeBandsUnlessTheyWidenOrFeedATransfer) {
  using enum Kind;
  EXPECT_TRUE(has_bands(transposition_plan(f32, f32, 200, 300)));
  EXPECT_TRUE(has_bands(transposition_plan(u8, f64, 700, 900)));
  EXPECT_FALSE(has_bands(transposition_plan(f64, u8, 700, 900)));
  EXPECT_FALSE(has_bands(transposition_plan(f32, f32, 200, 300, {.job_bytes = mib})));
  EXPECT_FALSE(has_bands(transposition_plan(f32, f32, 15, 3000)));
  EXPECT_FALSE(has_bands(transposition_plan(u8, f64, 3000, 31)));
  const Problem step = make_problem(View{dst_buffer, c128, {5000}}.raw(),
                                    View{src_buffer, c128, {5000}, {32}}.raw(), {});
  EXPECT_FALSE(has_bands(plan_host(step.layout, step.op, {}, {.wanted = Route::tiles})));

  // The property test of these bands relies on this.
  workload::Dice dice{1};
  int banded = 0;
  for (int draw = 0; draw < 100; ++draw) {
    const Problem problem = problem_of(random_transposition(dice, 1));
    const HostPlan plan = plan_host(problem.layout, problem.op, {}, {.wanted = Route::tiles});
    banded += has_bands(plan) && !plan.streaming ? 1 : 0;
  }
  EXPECT_GT(banded, 40);
}

TEST(Planner, WideElementsAreTransposedOneByOneWhileTheirLinesStayInTheCache) {
  const auto route_for = [](Kind kind, int64_t rows, int64_t columns) {
    return transposition_plan(kind, kind, rows, columns).choice.route;
  };
  EXPECT_EQ(route_for(Kind::f64, 100, 701), Route::rows);
  EXPECT_EQ(route_for(Kind::f64, 5000, 3), Route::rows);
  EXPECT_EQ(route_for(Kind::f32, 100, 701), Route::tiles);
  EXPECT_EQ(route_for(Kind::f64, 701, 101), Route::tiles);
  EXPECT_EQ(route_for(Kind::f64, 100, 512), Route::tiles);
}

TEST(Planner, SmallCachesShrinkTheHostsTilesAndStreamingLimit) {
  const HostModel usual;
  const HostModel small = host_model_for({32 * kib, 8 * mib});
  EXPECT_EQ(small.ragged_tile.max_bytes, 32 * kib);
  EXPECT_EQ(small.aligned_tile.max_bytes, 8 * kib);
  EXPECT_EQ(small.min_streaming_bytes, 2 * mib);
  for (const CacheSizes caches : {CacheSizes{0, -1}, CacheSizes{128 * kib, 300 * mib}}) {
    EXPECT_EQ(host_model_for(caches).ragged_tile.max_bytes, usual.ragged_tile.max_bytes);
    EXPECT_EQ(host_model_for(caches).min_streaming_bytes, usual.min_streaming_bytes);
  }
}

TEST(Planner, AmdsCoresStreamNeitherShortRaggedRowsNorConversionsThatFitTheSharedCache) {
  HostModel amd;
  adapt_to_amd(amd);
  // The copy takes rows of `length` bytes from a source that has gaps between them.
  const auto streams = [](const HostModel& host, Kind from, int64_t length, int64_t bytes) {
    const Indices extents{bytes / length, length};
    const int64_t size = DType{from}.size();
    const View src{src_buffer, from, extents, {(length + 6) * size, size}};
    const Problem problem = make_problem(View{dst_buffer, Kind::u8, extents}.raw(), src.raw(), {});
    return plan_host(problem.layout, problem.op, host, {.dst = address_of(dst_buffer)}).streaming;
  };
  EXPECT_TRUE(streams({}, Kind::u8, 434, 12 * mib));
  EXPECT_TRUE(streams({}, Kind::f32, 3000, 12 * mib));
  EXPECT_FALSE(streams(amd, Kind::u8, 434, 100 * mib));
  EXPECT_FALSE(streams(amd, Kind::u8, 512, 12 * mib));
  EXPECT_TRUE(streams(amd, Kind::u8, 512, 100 * mib));
  EXPECT_TRUE(streams(amd, Kind::u8, 3000, 12 * mib));
  EXPECT_FALSE(streams(amd, Kind::f32, 3000, 100 * mib));
  EXPECT_FALSE(streams(amd, Kind::f32, 30'000, 12 * mib));
  EXPECT_TRUE(streams(amd, Kind::f32, 30'000, 100 * mib));
}

TEST(Planner, ALargeBroadcastOnTheHostTakesNoTiles) {
  for (const int64_t row_stride : {0, 4}) {
    Workload w;
    w.shape = {4096, 4096};
    w.dst.dtype = w.src.dtype = Kind::f32;
    w.dst.strides = {4 * 4096, 4};
    w.src.strides = {row_stride, 0};
    EXPECT_EQ(planned(w).route, Route::rows);
  }
}

TEST(Planner, OnlyALargeOrNarrowStepOnTheHostTakesTiles) {
  const auto route_for = [](DType dtype, int64_t count) {
    Workload w;
    w.shape = {count};
    w.dst = {.dtype = dtype, .strides = {dtype.size()}};
    w.src = {.dtype = dtype, .strides = {2 * dtype.size()}};
    return planned(w).route;
  };
  EXPECT_EQ(route_for(Kind::f32, 100'000), Route::rows);
  EXPECT_EQ(route_for(Kind::u8, 100'000), Route::tiles);
  EXPECT_EQ(route_for(Kind::f32, 10'000'000), Route::tiles);
}

}  // namespace
}  // namespace ndcopy::detail
