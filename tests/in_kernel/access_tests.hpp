// The accesses and traps that only the CPU's stand-in can watch.
#pragma once

#include <map>

#include "cpu.hpp"
#include "layout_tests.hpp"

/// How many accesses of each width the last run made to the destination (0) or the source (1).
inline std::map<int, int> widths(int image) {
  std::map<int, int> counts;
  for (const Access& access : machine.accesses) {
    if (machine.holds(image, access.address)) ++counts[access.bytes];
  }
  return counts;
}

inline void uses_the_widest_accesses() {
  using T = std::uint16_t;
  const auto expect_widths = [](const Case& c, const std::map<int, int>& dst,
                                const std::map<int, int>& src, const char* what) {
    check<T, T>(c, {}, CopyCall<2>{}, moved);
    expect(widths(0) == dst && widths(1) == src, what);
  };
  expect_widths(rows_case(2, 64, 72), {{16, 16}}, {{16, 16}}, "aligned rows");
  expect_widths(rows_case(2, 67, 72), {{16, 16}, {2, 6}}, {{16, 16}, {2, 6}}, "odd rows");
  expect_widths(rows_case(2, 64, 68), {{8, 32}}, {{8, 32}}, "a pitch of 8-byte alignment");
  expect_widths(rows_case(2, 64, 72, 18, 34), {{4, 64}}, {{4, 64}}, "4-byte alignment");
  expect_widths(rows_case(2, 64, 72, 16, 33), {{16, 16}}, {{2, 128}}, "a misaligned source");
  expect_widths(rows_case(2, 12, 12), {{16, 3}}, {{16, 3}}, "dense rows merge");
  expect_widths(rows_case(2, 0, 8), {}, {}, "an empty copy");
}

/// In a transposition, neighbouring threads make neighbouring 16-byte accesses to global memory.
inline void coalesces_the_global_side() {
  using T = std::uint16_t;
  const Case c{2, {32, 32}, {16, {32, 1}, {}, {32, 32}}, {16, {1, 32}, {}, {32, 32}}};
  for (const int global : {0, 1}) {
    const Launch launch{Threads::warp, global == 0 ? Memory::global : Memory::shared,
                        global == 0 ? Memory::shared : Memory::global};
    check<T, T>(c, launch, CopyCall<2>{}, moved);
    std::map<unsigned, std::uintptr_t> first;
    for (const Access& access : machine.accesses) {
      if (machine.holds(global, access.address)) first.emplace(access.thread, access.address);
    }
    expect(widths(global) == std::map<int, int>{{16, 128}}, "each pack is moved once");
    for (unsigned thread = 1; thread < 32; ++thread) {
      expect(first[thread] == first[thread - 1] + 16, "neighbouring accesses");
    }
  }
}

inline void reads_nothing_outside_the_array() {
  Case c = rows_case(2, 32, 32);
  c.src.origin[1] = -8;
  c.src.array[0] = 1;
  c.src.array[1] = 16;
  check<Half, Half>(c, {Threads::warp, Memory::shared}, AsyncPaddedCall{}, moved,
                    nearest<Half>(42));
  expect(widths(1) == std::map<int, int>{{16, 2}}, "only the array's 16 elements are read");
  expect(machine.async_bytes == 32, "all of them asynchronously");
}

inline void reaches_past_four_gibibytes() {
  // Clipping leaves only the last of 2^33 columns to a group whose threads take every 2^28th.
  constexpr long long columns = 1LL << 33;
  constexpr unsigned threads = 1U << 28;
  Rgb pixels[3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
  const auto last = ndk::tile(ndk::view<1>(pixels + 1), {1 - columns}, {columns});
  ndk::fill(AnyGroup{threads - 1, threads}, last, Rgb{10, 11, 12});
  const unsigned char expected[] = {1, 2, 3, 10, 11, 12, 7, 8, 9};
  expect(std::memcmp(pixels, expected, sizeof(expected)) == 0, "the last column alone is filled");
}

inline void traps_before_writing() {
  using T = std::uint16_t;
  const auto expect_trap = [](const Case& dst, const Case& src, const char* what) {
    T to[64] = {};
    const T from[64] = {1, 2, 3, 4};
    try {
      ndk::copy(AnyGroup{0, 1}, view_of<2>(to, dst, dst.dst), view_of<2>(from, src, src.src));
      expect(false, what);
    } catch (const Trap&) {
      expect(std::count(to, to + 64, 0) == 64, what);
    }
  };
  const Case fine = rows_case(2, 4, 4, 0, 0);
  expect_trap(fine, rows_case(2, 5, 5, 0, 0), "unequal extents");
  expect_trap(rows_case(2, -1, 4, 0, 0), rows_case(2, -1, 4, 0, 0), "a negative extent");
  expect_trap(rows_case(2, 4, 0, 0, 0), fine, "a destination that repeats elements");
}

inline constexpr Test access_tests[] = {
    {"access: widths", uses_the_widest_accesses},
    {"access: coalescing", coalesces_the_global_side},
    {"access: clipping", reads_nothing_outside_the_array},
    {"access: 64-bit indices", reaches_past_four_gibibytes},
    {"access: traps", traps_before_writing},
};
