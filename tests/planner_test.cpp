// The routes that a CUDA device gets, from its description alone.
#include <gtest/gtest.h>

#include "plan/decision.hpp"
#include "plan/dma_plan.hpp"
#include "plan/matrix.hpp"
#include "random_copies.hpp"
#include "workload/table.hpp"

namespace ndcopy::detail {
namespace {

using workload::Workload;

std::vector<Workload> table(const std::string& name) {
  return workload::read_table(NDCOPY_WORKLOADS "/" + name + ".tsv", false);
}

Workload row(const std::string& table_name, std::string_view name) {
  for (const Workload& w : table(table_name)) {
    if (w.name == name) return w;
  }
  throw std::out_of_range{std::string{name}};
}

Explanation planned(const Workload& w, Options options = {}, Situation situation = {}) {
  situation.threads = options.threads > 0 ? options.threads : 16;
  const View dst = w.view(w.dst, reinterpret_cast<std::byte*>(uintptr_t{1} << 40));
  const View src =
      w.view(w.src, reinterpret_cast<std::byte*>(uintptr_t{w.same_buffer ? 1U : 2U} << 40));
  situation.dst = {w.dst.memory, address_of(dst.data()), address_of(dst.data())};
  situation.src = {w.src.memory, address_of(src.data()), address_of(src.data())};
  const Problem problem = make_problem(dst.raw(), src.raw(), {.conjugate = w.conjugate});
  return explain(problem, situation, decide(problem, situation, options));
}

void expect_routes(const std::string& table_name,
                   const std::vector<std::pair<const char*, Route>>& routes) {
  for (const auto& [name, route] : routes)
    EXPECT_EQ(to_string(planned(row(table_name, name)).route), to_string(route)) << name;
}

TEST(Planner, CopiesWithinTheDeviceTakeOneCallOnTheExpectedRoute) {
  expect_routes("device", {{"dense", Route::dense},
                           {"dense_misaligned_u8", Route::rows},
                           {"stencil_interior", Route::rows},
                           {"attention_heads_bf16", Route::rows},
                           {"f32_to_bf16", Route::rows},
                           {"rgba_to_rgb_u8", Route::tiles},
                           {"transpose_u8", Route::tiles},
                           {"small_matrices_5x5", Route::tiles},
                           {"qubits_rank25_c64", Route::tiles},
                           {"adjoint_c128", Route::tiles}});
  for (const Workload& w : table("device")) {
    const Explanation e = planned(w);
    EXPECT_EQ(e.driver_copies + e.kernel_launches, 1) << w.name;
    EXPECT_EQ(e.device_scratch_bytes, 0) << w.name;
  }
}

std::optional<Matrix> in_bands(const Workload& w) {
  const View dst = w.view(w.dst, reinterpret_cast<std::byte*>(uintptr_t{1} << 40));
  const View src = w.view(w.src, reinterpret_cast<std::byte*>(uintptr_t{2} << 40));
  const Problem problem = make_problem(dst.raw(), src.raw(), {.conjugate = w.conjugate});
  return banded_matrix(problem.layout, problem.op.is_move(), address_of(dst.data()), 64);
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

TEST(Planner, TransfersTakeTheExpectedRoute) {
  expect_routes("transfer", {{"dense_up_pinned", Route::dma},
                             {"ifs_levels_of_fields_down_pinned", Route::dma},
                             {"stencil_interior_up_pinned", Route::dma},
                             {"fortran_to_c_3d_up_pinned", Route::staged},
                             {"adjoint_c128_down_pinned", Route::staged},
                             {"ifs_partial_nproma_up_pinned", Route::mapped},
                             {"ifs_partial_nproma_down_pinned", Route::packed},
                             {"xyz_of_xyzq_up_pinned", Route::mapped},
                             {"xyz_of_xyzq_down_pinned", Route::packed},
                             {"dense_up_pageable", Route::packed}});
  EXPECT_EQ(planned(row("transfer", "ifs_levels_of_fields_up_pinned")).driver_copies, 1);
  EXPECT_EQ(planned(row("transfer", "dense_down_pageable")).kernel_launches, 0);
}

TEST(Planner, FewThreadsLeaveTheWorkToTheDriver) {
  const Workload narrowing = row("transfer", "f64_host_f32_device_up_pinned");
  EXPECT_EQ(planned(narrowing).route, Route::packed);
  EXPECT_EQ(planned(narrowing, {.threads = 4}).route, Route::staged);
  EXPECT_EQ(planned(row("transfer", "ifs_partial_nproma_down_pinned"), {.threads = 4}).route,
            Route::dma);
  EXPECT_EQ(planned(row("transfer", "dense_up_pageable"), {.threads = 1}).route, Route::dma);
}

TEST(Planner, NoFieldSectionTakesMoreThanFourCalls) {
  int seen = 0;
  for (const Workload& w : table("applications")) {
    if (!w.name.starts_with("field_section_")) continue;
    for (const bool blocking : {true, false}) {
      for (const bool dma_only : {false, true}) {
        const Explanation e = planned(w, {.dma_only = dma_only},
                                      {.dst = {}, .src = {}, .limits = {}, .blocking = blocking});
        EXPECT_LE(e.driver_copies + e.kernel_launches, 4) << w.describe() << '\n' << e;
      }
    }
    ++seen;
  }
  EXPECT_GE(seen, 32);
}

TEST(Planner, DmaOnlyAndCaptureRuleOutTheirRoutes) {
  const Workload up = row("transfer", "xyz_of_xyzq_up_pinned");
  Situation capturing;
  capturing.blocking = false;
  capturing.capturing = true;
  EXPECT_EQ(planned(up, {.dma_only = true}).route, Route::packed);
  EXPECT_EQ(planned(up, {.dma_only = true}, capturing).route, Route::staged);
  EXPECT_EQ(planned(row("transfer", "xyz_of_xyzq_down_pinned"), {}, capturing).route,
            Route::mapped);
  EXPECT_THROW(planned(row("transfer", "dense_up_pageable"), {}, capturing), Error);
  EXPECT_THROW(planned(up, {.dma_only = true, .route = Route::mapped}), Error);
}

TEST(Planner, ScratchIsBoundedWhateverTheSize) {
  Workload w = row("transfer", "adjoint_c128_up_pinned");
  w.shape = {1 << 18, 1 << 18};
  w.dst.strides = {16 << 18, 16};
  w.src.strides = {16, 16 << 18};
  for (const Memory memory : {Memory::pinned, Memory::pageable}) {
    for (const int64_t chunk_bytes : {int64_t{0}, INT64_MAX}) {
      w.src.memory = memory;
      const Explanation e = planned(w, {.chunk_bytes = chunk_bytes});
      EXPECT_GT(e.device_scratch_bytes, 0);
      EXPECT_LE(std::max(e.pinned_scratch_bytes, e.device_scratch_bytes), 64 * mib);
    }
  }
}

TEST(Planner, OnlyTheNarrowerTypeAndOneCopyOfABroadcastCrossTheLink) {
  Workload w = row("transfer", "f64_host_f32_device_up_pageable");
  w.shape = {1000, 500};
  w.dst.strides = {2000, 4};
  w.src.strides = {0, 8};
  EXPECT_EQ(planned(w).pinned_scratch_bytes, 500 * 4);
}

TEST(Planner, BoxesKeepToThePitchesThatTheDriverAccepts) {
  const auto calls = [](Axis row_axis, Axis plane_axis) {
    Layout bytes;
    for (const Axis a : {Axis{16, 1, 1}, row_axis, plane_axis}) bytes.push(a);
    return plan_dma(bytes, 1 << 20).calls();
  };
  EXPECT_EQ(calls({3, 16, 20}, {5, 48, 80}), 1);
  EXPECT_EQ(calls({3, 16, 20}, {5, 48, 68}), 3);         // The plane pitch is no multiple.
  EXPECT_EQ(calls({3, 16, 20}, {5, 48, 0}), 5);          // A broadcast.
  EXPECT_EQ(calls({3, 16, -20}, {5, 48, 2 << 20}), 15);  // Backwards, and past the largest pitch.
}

}  // namespace
}  // namespace ndcopy::detail
