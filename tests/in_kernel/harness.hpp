// What the CPU and the GPU runs of these tests share. GoogleTest would double their compile time.
//
// `cpu.hpp` and `gpu.cuh` each define `run<Typed>(launch, dst, src, body)`. It puts the two images
// in the launch's memories, calls `body(group, dst, src)` on every thread of one group, and returns
// the destination as the first and as the last thread saw it afterwards. The group is an `AnyGroup`
// unless `Typed`, which costs an instantiation of the body for each kind of group.
#pragma once

#include <array>
#include <cstdio>
#include <ndcopy/device/copy.cuh>
#include <string>

namespace ndk = ndcopy::device;

#if defined(__CUDACC__)
#define ON_DEVICE __device__
#else
#define ON_DEVICE
#endif

enum class Memory { global, shared, local };
enum class Threads { thread, tile, warp, block, static_block, grid };

inline constexpr std::array memories{Memory::global, Memory::shared, Memory::local};
inline constexpr std::array groups{Threads::thread, Threads::tile,         Threads::warp,
                                   Threads::block,  Threads::static_block, Threads::grid};

inline constexpr unsigned tile_threads = 8;
/// A `block` is 5 x 3 x 7, which is no multiple of a warp; all other launches have 16 x 2 x 3.
inline constexpr unsigned odd_block_threads = 105;
inline constexpr unsigned block_threads = 96;
inline constexpr unsigned grid_blocks = 3;

struct Launch {
  Threads threads = Threads::block;
  Memory dst = Memory::global;
  Memory src = Memory::global;
  /// The source lies in the destination's image.
  bool one_array = false;
};

struct AnyGroup {
  unsigned rank;
  unsigned count;
  [[nodiscard]] ON_DEVICE unsigned thread_rank() const { return rank; }
  [[nodiscard]] ON_DEVICE unsigned size() const { return count; }
};

inline constexpr int image_bytes = 4096;

struct alignas(16) Image {
  unsigned char bytes[image_bytes];
};

using Outcome = std::array<Image, 2>;

struct Tally {
  int checks = 0;
  int failures = 0;
};
inline Tally tally;

inline void expect(bool holds, const std::string& what) {
  ++tally.checks;
  if (!holds && ++tally.failures <= 20) std::printf("FAILED: %s\n", what.c_str());
}

struct Test {
  const char* name;
  void (*run)();
};

/// Runs the tests whose names contain `filter`, and returns the exit status for all so far.
template <std::size_t Count>
int run_tests(const Test (&tests)[Count], const std::string& filter = "") {
  for (const Test& test : tests) {
    if (std::string{test.name}.find(filter) == std::string::npos) continue;
    const Tally before = tally;
    test.run();
    std::printf("%s: %d of %d checks failed\n", test.name, tally.failures - before.failures,
                tally.checks - before.checks);
    std::fflush(stdout);
  }
  return tally.failures == 0 ? 0 : 1;
}
