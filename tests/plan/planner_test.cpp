// The routes that a CUDA device gets, from its description alone.
#include <gmock/gmock.h>

#include <cstring>
#include <map>

#include "devices.hpp"
#include "layout/overlap.hpp"
#include "plan/explain.hpp"
#include "plan/gpu/dma_plan.hpp"
#include "plan/gpu/kernel_plan.hpp"
#include "plan/packing.hpp"
#include "plan/select.hpp"
#include "planned.hpp"
#include "processor_time.hpp"
#include "random_copies.hpp"
#include "workload/random.hpp"

namespace ndcopy::detail {
namespace {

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

/// Swaps the two outer axes of a dense array of bytes.
Layout swapped_rows(int64_t row, int64_t dst_inner, int64_t src_inner) {
  Layout bytes;
  bytes.push({row, 1, 1});
  bytes.push({dst_inner, row, row * src_inner});
  bytes.push({src_inner, row * dst_inner, row});
  return bytes;
}

KernelLaunch launch_for(const Layout& bytes) {
  KernelLaunch launch;
  plan_kernel(bytes, {}, default_machine.gpu, address_of(dst_buffer), address_of(src_buffer),
              Route::automatic, launch);
  return launch;
}

TEST(Planner, ShortRowsThatChangeTheirOrderTakeTilesOnlyPastTheCache) {
  EXPECT_EQ(launch_for(swapped_rows(320, 500, 500)).id.family, Family::tiles);
  EXPECT_EQ(launch_for(swapped_rows(320, 100, 100)).id.family, Family::elements);
  EXPECT_EQ(launch_for(swapped_rows(256, 500, 500)).id.family, Family::elements);
  EXPECT_EQ(launch_for(swapped_rows(704, 500, 500)).id.family, Family::elements);
}

TEST(Planner, TilesFetchWidelyOnlyWhatOthersWantSoon) {
  const auto fetches_widely = [](const Layout& bytes) {
    const KernelLaunch launch = launch_for(bytes);
    EXPECT_EQ(launch.id.family, Family::tiles);
    return launch.params.tiles.fetches_widely;
  };
  EXPECT_TRUE(fetches_widely(swapped_rows(4, 4096, 4096)));
  EXPECT_TRUE(fetches_widely(swapped_rows(4, 1 << 17, 2048)));  // The tiles go in strips.
  Layout planes = swapped_rows(4, 1 << 17, 1024);
  planes.axis[2].extent = 128;
  planes.push(
      {8, 65 * mib, 512});  // The source goes on in the next plane, which comes 64 MiB later.
  EXPECT_FALSE(fetches_widely(planes));
  EXPECT_FALSE(fetches_widely(swapped_rows(4, 1024, 1024)));
  Layout slice = swapped_rows(4, 1 << 16, 4096);
  slice.axis[2].extent = 96;  // Most of the source is a gap.
  EXPECT_FALSE(fetches_widely(slice));
}

TEST(Planner, TilesOfATallMatrixSoonReturnToTheLinesOfTheirSource) {
  constexpr int64_t columns = 96;
  for (const int64_t rows : {200'001, 1'000'003, 9'999'999}) {
    const KernelLaunch launch = launch_for(swapped_rows(2, rows, columns));
    const TileParams& p = launch.params.tiles;
    ASSERT_EQ(p.grid_rank, 3) << rows;
    const int64_t tile_elements = int64_t{p.grid[0].step} * p.grid[1].step;
    EXPECT_EQ(p.grid[1].src, 2) << rows;
    EXPECT_LE(p.grid[0].tiles.divisor * tile_elements * 2, mib) << rows;
    // The last strip repeats few tiles.
    EXPECT_LT(p.tiles * tile_elements, rows * columns * 21 / 20) << rows;
  }
  EXPECT_EQ(launch_for(swapped_rows(2, 20'001, columns)).params.tiles.grid_rank, 2);
}

TEST(Planner, IntegersThatDifferOnlyInTheirSignMoveAsTheyAre) {
  const auto is_move = [](const View& dst, Kind from) {
    return make_problem(dst.raw(), View{src_buffer, from, {9}}.raw(), {}).op.is_move();
  };
  const View words{dst_buffer, Kind::u32, {9}};
  EXPECT_TRUE(is_move(words, Kind::i32));
  EXPECT_FALSE(is_move(words.negated(), Kind::i32));
  EXPECT_FALSE(is_move(words, Kind::i16));
  EXPECT_FALSE(is_move(words, Kind::f32));
  EXPECT_FALSE(is_move({dst_buffer, Kind::u8, {9}}, Kind::boolean));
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

TEST(Planner, OnlyALongBlockingDownloadIsPackedIntoMisalignedRows) {
  const Workload interior = row("transfer", "stencil_interior_down_pinned");
  Conditions in_stream;
  in_stream.blocking = false;
  EXPECT_EQ(planned(interior).route, Route::packed);
  EXPECT_EQ(planned(interior, {}, in_stream).route, Route::dma);
  EXPECT_EQ(planned(interior, {.threads = 4}).route, Route::dma);
  Workload few_planes = interior;
  few_planes.shape[0] = 32;
  EXPECT_EQ(planned(few_planes).route, Route::dma);
}

TEST(Planner, ABlockingDownloadIntoPartsOfCacheLinesTakesASmallerRing) {
  const Workload ragged = row("transfer", "xyz_of_xyzq_down_pageable");
  Conditions in_stream;
  in_stream.blocking = false;
  const auto ring = [](const Explanation& e) { return round_up(e.pinned_scratch_bytes, mib); };
  EXPECT_EQ(ring(planned(ragged)), 32 * mib);
  EXPECT_EQ(ring(planned(ragged, {}, in_stream)), 64 * mib);
  EXPECT_EQ(ring(planned(ragged, {.chunk_bytes = 3 * mib})), 48 * mib);
  for (const char* name : {"xyz_of_xyzq_up_pageable", "dense_down_pageable"})
    EXPECT_EQ(ring(planned(row("transfer", name))), 64 * mib) << name;
}

TEST(Planner, FewThreadsLeaveTheWorkToTheDriver) {
  const Workload narrowing = row("transfer", "f64_host_f32_device_up_pinned");
  EXPECT_EQ(planned(narrowing).route, Route::packed);
  EXPECT_EQ(planned(narrowing, {.threads = 4}).route, Route::staged);
  EXPECT_EQ(planned(row("transfer", "ifs_partial_nproma_down_pinned"), {.threads = 4}).route,
            Route::dma);
  EXPECT_EQ(planned(row("transfer", "dense_down_pageable"), {.threads = 1}).route, Route::dma);
}

TEST(Planner, DmaTakesMoreChunksTheFewerThreadsUnpack) {
  const auto reason = [](int threads) {
    return planned(row("transfer", "xyz_of_xyzq_down_pinned"), {.threads = threads}).reason;
  };
  EXPECT_THAT(reason(1), testing::HasSubstr("9 of every 16 chunks cross by DMA alone"));
  EXPECT_THAT(reason(4), testing::HasSubstr("3 of every 16 chunks cross by DMA alone"));
  EXPECT_THAT(reason(16), testing::Not(testing::HasSubstr("DMA alone")));
}

TEST(Planner, ATransferIsEstimatedFromTheLinkAndTheCores) {
  Machine machine;
  machine.link.dma_rate = machine.link.kernel_rate = 0x1p30;
  const auto microseconds = [&](const char* name, int threads) {
    const std::string reason =
        planned(row("transfer", name), {.threads = threads}, {.machine = &machine}).reason;
    return std::stod(reason.substr(reason.find("estimated ") + std::strlen("estimated ")));
  };
  EXPECT_NEAR(microseconds("dense_down_pinned", 16), 1e6 / 8, 100);
  EXPECT_GT(microseconds("xyz_of_xyzq_up_pageable", 1),
            3 * microseconds("xyz_of_xyzq_up_pageable", 4));
}

TEST(Planner, APageableTransferLaunchesOneKernelForEachLeaseOfDeviceScratch) {
  const Workload turned = row("transfer", "fortran_to_c_3d_up_pageable");
  EXPECT_EQ(planned(turned).chunks, 32);
  EXPECT_EQ(planned(turned).kernel_launches, 4);
  EXPECT_EQ(planned(turned).device_scratch_bytes, 32 * mib);
  EXPECT_EQ(planned(turned, {.chunk_bytes = 64 * mib}).kernel_launches, 2);
}

TEST(Planner, OnlyManyThreadsDemoteTheLinesOfARing) {
  const auto plan_of = [](int64_t bytes, Side host, int threads, const Machine& machine) {
    Conditions conditions{.machine = &machine, .threads = threads};
    (host == Side::src ? conditions.dst : conditions.src) = Endpoint::on_device(planned_scratch);
    Schedule schedule;
    plan_copy({run_of(bytes), conditions, {.route = Route::packed}}, schedule);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the host's stage has steps
    const ChunkSteps& steps = schedule.steps->by_stage[host == Side::src ? 0 : 1].value();
    return std::get<HostStep>(steps[0].step).plan;
  };
  Machine machine;
  EXPECT_EQ(plan_of(128 * mib, Side::src, 16, machine).demoted, Side::dst);
  EXPECT_FALSE(plan_of(128 * mib, Side::src, 16, machine).streaming);
  EXPECT_EQ(plan_of(8 * mib, Side::dst, 16, machine).demoted, Side::src);
  EXPECT_FALSE(plan_of(128 * mib, Side::dst, 16, machine).demoted);
  EXPECT_TRUE(plan_of(1 * mib, Side::src, 16, machine).streaming);
  EXPECT_TRUE(plan_of(128 * mib, Side::src, 4, machine).streaming);
  machine.host.demotes_lines = false;
  EXPECT_TRUE(plan_of(128 * mib, Side::src, 16, machine).streaming);
}

TEST(Planner, PackingInStreamOrderLeavesACoreToTheCaller) {
  EXPECT_EQ(packing_threads({.threads = 16, .blocking = true}, {}), 16);
  EXPECT_EQ(packing_threads({.threads = 16, .blocking = false}, {}), 15);
  EXPECT_EQ(packing_threads({.threads = 64, .blocking = false}, {}), 16);
  EXPECT_EQ(packing_threads({.threads = 1, .blocking = false}, {}), 1);
  EXPECT_EQ(packing_threads({.threads = 8, .blocking = false}, {.threads = 8}), 8);
}

TEST(Planner, NoFieldSectionTakesMoreThanFourCalls) {
  int seen = 0;
  for (const Workload& w : table("applications")) {
    if (!w.name.starts_with("field_section_")) continue;
    for (const bool blocking : {true, false}) {
      for (const bool dma_only : {false, true}) {
        const Explanation e = planned(w, {.dma_only = dma_only}, {.blocking = blocking});
        EXPECT_LE(e.driver_copies + e.kernel_launches, 4) << w.describe() << '\n' << e;
      }
    }
    ++seen;
  }
  EXPECT_GE(seen, 32);
}

TEST(Planner, DmaOnlyAndCaptureRuleOutTheirRoutes) {
  const Workload up = row("transfer", "xyz_of_xyzq_up_pinned");
  Conditions capturing;
  capturing.blocking = false;
  capturing.capturing = true;
  EXPECT_EQ(planned(up, {.dma_only = true}).route, Route::packed);
  EXPECT_EQ(planned(up, {.dma_only = true}, capturing).route, Route::dma);
  // DMA writes rows of 12 bytes faster than a kernel does.
  EXPECT_EQ(planned(row("transfer", "xyz_of_xyzq_down_pinned"), {}, capturing).route, Route::dma);
  EXPECT_EQ(planned(row("transfer", "f64_host_f32_device_up_pinned"), {}, capturing).route,
            Route::staged);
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

/// `side` matrices of `side` floats each, which are turned or else have padded rows.
Workload stack(int64_t side, Route route, Memory dst, Memory src) {
  constexpr int64_t columns = 1024;
  const int64_t rows = side / columns;
  Workload w;
  w.shape = {side, rows, columns};
  w.dst.dtype = w.src.dtype = Kind::f32;
  w.dst.memory = dst;
  w.src.memory = src;
  w.dst.strides = w.src.strides = {4 * side, 4 * columns, 4};
  if (route == Route::rows || route == Route::dma) {
    w.src.strides = {8 * side, 8 * columns, 4};
  } else if (route != Route::dense) {
    w.src.strides = {4 * side, 4, 4 * rows};
  }
  w.same_buffer = route == Route::buffered;
  return w;
}

// 4 GiB against 16 PiB: one step for each matrix of that would take a tenth of a second.
constexpr int64_t large_side = 1 << 15;
constexpr int64_t vast_side = 1 << 26;

template <class Work>
void expect_flat_cost(const Work& explain_stack) {
  const auto seconds = [&](int64_t side) {
    return processor_seconds(5, [&] { explain_stack(side); });
  };
  EXPECT_LE(seconds(vast_side), 10 * seconds(large_side) + 1e-3);
  const Explanation large = explain_stack(large_side);
  const Explanation vast = explain_stack(vast_side);
  if (vast.route == Route::buffered) return;  // Its temporary array is as large as the copy.
  EXPECT_LE(vast.pinned_scratch_bytes, std::min(large.pinned_scratch_bytes, 64 * mib));
  EXPECT_LE(vast.device_scratch_bytes, std::min(large.device_scratch_bytes, 64 * mib));
  EXPECT_EQ(vast.pageable_scratch_bytes, 0);
}

TEST(Planner, TimeAndScratchOfNoRouteGrowWithTheArray) {
  const auto expect_of = [](Route route, Memory dst, Memory src) {
    SCOPED_TRACE(stack(large_side, route, dst, src).describe());
    expect_flat_cost([&](int64_t side) {
      Conditions conditions;
      conditions.no_peer_access = route == Route::relayed;
      const Options options{.route = route == Route::buffered ? Route::automatic : route};
      Explanation e = planned(stack(side, route, dst, src), options, conditions);
      EXPECT_EQ(to_string(e.route), to_string(route));
      return e;
    });
  };
  for (const Route route :
       {Route::dense, Route::rows, Route::tiles, Route::elements, Route::buffered}) {
    for (const Memory memory : {Memory::pageable, Memory::device}) expect_of(route, memory, memory);
  }
  for (const Route route : {Route::dma, Route::mapped, Route::staged, Route::packed}) {
    expect_of(route, Memory::device, Memory::pinned);
    expect_of(route, Memory::pinned, Memory::device);
  }
  expect_of(Route::relayed, Memory::device, Memory::device);
}

TEST(Planner, TimeAndScratchOfABatchDoNotGrowWithItsEntries) {
  expect_flat_cost([](int64_t side) {
    const Workload w = stack(side, Route::tiles, Memory::pageable, Memory::pageable);
    const View dst = w.view(w.dst, dst_buffer).on({});
    const View src = w.view(w.src, src_buffer).on({});
    Batch quarters;
    for (int64_t first = 0; first < side; first += side / 4) {
      const auto matrices = range(first, first + side / 4);
      quarters.add(dst.slice(matrices), src.slice(matrices));
    }
    return BatchPlan{quarters}.explain();
  });
}

TEST(Planner, OverlapPastTheWorkLimitIsBufferedOrRefusedAtOnce) {
  // Thirty axes with unrelated strides: to settle any overlap is to solve a subset sum.
  workload::Dice dice{3};
  Workload w;
  w.same_buffer = true;
  w.src.offset = 1;
  for (int k = 0; k < 30; ++k) {
    w.shape.push_back(2);
    w.dst.strides.push_back(int64_t{1} << (55 - k));
    w.src.strides.push_back(dice.between(int64_t{1} << 50, int64_t{1} << 51));
  }
  const View plain = w.view(w.dst, dst_buffer).on({});
  const View tangled = w.view(w.src, dst_buffer).on({});
  const View apart = w.view(w.dst, src_buffer).on({});
  const auto ask = [&] {
    EXPECT_EQ(sides_overlap(make_problem(plain.raw(), tangled.raw(), {}).layout,
                            address_of(plain.data()), address_of(tangled.data())),
              Verdict::undecided);
    EXPECT_EQ(to_string(planned(w).route), to_string(Route::buffered));
    EXPECT_EQ(ndcopy::check(tangled, apart).code(), ErrorCode::overlap_undecided);
    const Batch both{{plain, apart},
                     {w.view(w.dst, src_buffer + (int64_t{1} << 58)).on({}), tangled}};
    EXPECT_REFUSED(overlap_undecided, BatchPlan{both});
  };
  // Four searches of some milliseconds each. A whole one has about 2^30 steps.
  EXPECT_LE(processor_seconds(2, ask), 1);
}

TEST(Planner, OnlyTheNarrowerTypeAndOneCopyOfABroadcastCrossTheLink) {
  Workload w = row("transfer", "f64_host_f32_device_up_pageable");
  w.shape = {1000, 500};
  w.dst.strides = {2000, 4};
  w.src.strides = {0, 8};
  EXPECT_EQ(planned(w).pinned_scratch_bytes, 500 * 4);
}

TEST(Planner, ViewsThatCannotBeToldApartAreBuffered) {
  workload::Dice dice{1};
  Problem problem;
  // Whether some of the source's strides add up to a place in the destination is a subset sum.
  for (int k = 0; k < 30; ++k)
    problem.layout.push({2, int64_t{1} << k, dice.between(int64_t{1} << 54, int64_t{1} << 55)});
  const Conditions conditions{.dst = {.base = uintptr_t{22} << 54}};
  ASSERT_EQ(sides_overlap(problem.layout, conditions.dst.base, 0), Verdict::undecided);
  Schedule schedule;
  plan_copy({problem, conditions, {}}, schedule);
  EXPECT_EQ(to_string(schedule.choice.route), "buffered");
}

TEST(Planner, RoutesFollowTheMachineThatTheyAreGiven) {
  Machine machine;
  const auto route_of = [&](const char* table_name, const char* name) {
    return planned(row(table_name, name), {}, {.machine = &machine}).route;
  };
  EXPECT_EQ(route_of("transfer", "stencil_interior_up_pinned"), Route::dma);
  EXPECT_EQ(route_of("device", "transpose_u8"), Route::tiles);
  machine.link.dma_row_seconds = 1e-6;
  machine.gpu.min_tiled_elements = INT64_MAX;
  EXPECT_EQ(route_of("transfer", "stencil_interior_up_pinned"), Route::mapped);
  EXPECT_EQ(route_of("device", "transpose_u8"), Route::elements);
}

TEST(Planner, TheHostArrangesOnlyASmallUpload) {
  const auto launches_for = [](int64_t side) {
    Workload w;
    w.shape = {side, side};
    w.dst = {.dtype = Kind::f64, .strides = {8 * side, 8}, .memory = Memory::device};
    w.src = {.dtype = Kind::f32, .strides = {4, 4 * side}, .memory = Memory::pageable};
    return planned(w).kernel_launches;
  };
  EXPECT_EQ(launches_for(64), 0);
  EXPECT_EQ(launches_for(65), 1);
}

TEST(Planner, NoPairOfNumberTypesNeedsTheGenericKernel) {
  for (const DType to : all_number_kinds()) {
    for (const DType from : all_number_kinds()) {
      if (from.is_complex() && !to.is_complex()) continue;
      const View dst{dst_buffer, to, {1024, 1024}};
      const View src{src_buffer, from, {1024, 1024}};
      for (const Options& options : {Options{}, Options{.alpha = 2, .beta = 1}}) {
        if (to == Kind::boolean && options.beta != 0.0) continue;
        for (const View& source : {src, src.permute({1, 0})}) {
          const Problem problem = make_problem(dst.raw(), source.raw(), options);
          KernelLaunch launch;
          plan_kernel(problem.layout, problem.op, default_machine.gpu, address_of(dst_buffer),
                      address_of(src_buffer), Route::automatic, launch);
          EXPECT_NE(launch.id.op, OpId::generic) << from.name() << " to " << to.name();
        }
      }
    }
  }
}

KernelLaunch launch_for(const View& dst, const View& src, const Options& options,
                        bool crosses_link = false) {
  Step step;
  plan_kernel_step(
      make_problem(dst.raw(), src.raw(), options), default_machine,
      {.dst = address_of(dst.data()), .src = address_of(src.data()), .crosses_link = crosses_link},
      step);
  return std::get<KernelStep>(step).launch;
}

TEST(Planner, AConversionOfAnOddLengthNeedsNoTiles) {
  const View src{src_buffer, Kind::f32, {1'000'001}};
  for (const DType to : {Kind::u8, Kind::bf16, Kind::f64}) {
    for (const Options& options : {Options{}, Options{.beta = 1}}) {
      EXPECT_EQ(launch_for({dst_buffer, to, {1'000'001}}, src, options).id.family,
                Family::converting_rows);
    }
  }
}

TEST(Planner, KernelsPrefetchADestinationWithGapsButNotAcrossTheLink) {
  const View dst = View{dst_buffer, Kind::f32, {5000, 63}}.slice(all, range(3, 54));
  const View rows{src_buffer, Kind::f32, {5000, 51}};
  const View columns = View{src_buffer, Kind::f32, {51, 5000}}.transpose();
  for (const bool crosses : {false, true}) {
    EXPECT_EQ(launch_for(dst, rows, {}, crosses).params.rows.fetches_ends, !crosses);
    EXPECT_EQ(launch_for(dst, columns, {}, crosses).params.tiles.ragged_pieces != 0, !crosses);
  }
}

TEST(Planner, TheDriverGetsNoPlanesOfPageableMemory) {
  const auto route_for = [](int64_t planes) {
    Workload w;
    w.shape = {planes, 8192 / planes, 1024};
    w.dst = {.dtype = Kind::f32, .strides = {66 * 4104, 4104, 4}, .memory = Memory::pageable};
    w.src = {.dtype = Kind::f32, .strides = {64 * 4096, 4096, 4}, .memory = Memory::device};
    return planned(w, {.threads = 1}, {.blocking = true}).route;
  };
  EXPECT_EQ(route_for(1), Route::dma);
  EXPECT_EQ(route_for(128), Route::packed);
}

TEST(Planner, EachLaunchOfAHugeCopyTakesAllPlanesOfItsInterleavedSource) {
  constexpr int64_t points = int64_t{1} << 30;
  const View planes{dst_buffer, Kind::f32, {4, points}};
  const View interleaved = View{src_buffer, Kind::f32, {points, 4}}.permute({1, 0});
  Step step;
  plan_kernel_step(make_problem(planes.raw(), interleaved.raw(), {}), default_machine,
                   {.dst = address_of(dst_buffer), .src = address_of(src_buffer)}, step);
  const ChunkSteps& chunks = *std::get<std::shared_ptr<const ChunkSteps>>(step);
  ASSERT_GT(chunks.size(), 1);
  for (int64_t i = 0; i < chunks.size(); ++i) {
    EXPECT_EQ(std::get<KernelStep>(chunks[i].step).launch.id.family, Family::tiles) << i;
  }
}

TEST(Planner, EveryChunkFindsAStepForItsExtentsAndAlignment) {
  workload::Dice dice{7};
  for (int round = 0; round < 300; ++round) {
    Layout layout;
    for (int k = 0, rank = static_cast<int>(dice.between(1, 4)); k < rank; ++k) {
      layout.push({dice.between(1, 40), dice.between(1, 999), dice.between(-999, 999)});
    }
    const Chunks chunks{layout, dice.between(1, layout.count())};
    // Each step remembers its example as its planned destination.
    const ChunkSteps steps{
        chunks, {}, [](int64_t example, Step& step) { step.emplace<KernelStep>(example, 0); }};
    std::map<uintptr_t, int64_t> served;
    for (int64_t index = 0; index < chunks.size(); ++index) {
      const ChunkSteps::Found found = steps[index];
      const uintptr_t example = std::get<KernelStep>(found.step).planned_dst;
      Layout moved = chunks[static_cast<int64_t>(example)];
      moved.dst_offset += found.dst_shift;
      moved.src_offset += found.src_shift;
      ASSERT_TRUE(moved == chunks[index]) << describe(layout);
      ASSERT_EQ((found.dst_shift | found.src_shift) % address_period, 0);
      ++served[example];
    }
    for (const ChunkSteps::Entry& entry : steps.entries()) {
      ASSERT_EQ(entry.chunks, served[std::get<KernelStep>(entry.step).planned_dst]);
    }
  }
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
