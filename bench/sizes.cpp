// ndcopy against the plain CUDA call for the same copy, from 1 KiB to 1 GiB, and two transfers at
// once against one. Prints one JSON object a line. Usage: size_bench [largest size in bytes]
//
// Both calls block, on the legacy stream, and take turns so that drift hits them alike. ndcopy gets
// raw pointers and no plan.
#include <cuda_runtime.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iostream>
#include <ndcopy/ndcopy.hpp>
#include <vector>

#include "race.hpp"

namespace {

namespace nd = ndcopy;
using nd::Memory;
using std::int64_t;

constexpr int64_t row_bytes = 512;
constexpr int64_t pitch = 640;
constexpr size_t both_ways_turns = 21;

struct Direction {
  const char* name;
  Memory dst;
  Memory src;
};

constexpr Direction directions[] = {{"device", Memory::device, Memory::device},
                                    {"pinned up", Memory::device, Memory::pinned},
                                    {"pinned down", Memory::pinned, Memory::device},
                                    {"pageable up", Memory::device, Memory::pageable},
                                    {"pageable down", Memory::pageable, Memory::device}};

nd::Buffer<std::uint8_t> filled(nd::Device gpu, int64_t bytes, Memory memory) {
  nd::Buffer<std::uint8_t> buffer{gpu, static_cast<size_t>(bytes), memory};
  nd::fill(buffer, 0x5a);
  return buffer;
}

void sweep(nd::Device gpu, const Direction& direction, int64_t largest) {
  auto dst = filled(gpu, largest, direction.dst);
  const auto src = filled(gpu, largest / row_bytes * pitch, direction.src);
  for (const bool pitched : {false, true}) {
    for (int64_t bytes = 1024; bytes <= largest; bytes *= 4) {
      const int64_t rows = bytes / row_bytes;
      const auto ours = [&] {
        nd::copy(nd::view(dst.data(), {rows, row_bytes}),
                 nd::view(src.data(), {rows, row_bytes}, {pitched ? pitch : row_bytes, 1}));
      };
      const auto drivers = [&] {
        check(pitched ? cudaMemcpy2DAsync(dst.data(), row_bytes, src.data(), pitch, row_bytes, rows,
                                          cudaMemcpyDefault)
                      : cudaMemcpyAsync(dst.data(), src.data(), bytes, cudaMemcpyDefault));
        check(cudaStreamSynchronize(nullptr));
      };
      const auto [seconds, driver_seconds] = race({ours, drivers});
      fmt::print(
          R"({{"direction": "{}", "layout": "{}", "bytes": {}, "seconds": {:.4g}, "driver_seconds": {:.4g}}})"
          "\n",
          direction.name, pitched ? "pitched" : "dense", bytes, seconds, driver_seconds);
    }
  }
}

void both_ways(nd::Device gpu, int64_t bytes) {
  auto up_dst = filled(gpu, bytes, Memory::device);
  auto down_dst = filled(gpu, bytes, Memory::pinned);
  const auto up_src = filled(gpu, bytes, Memory::pinned);
  const auto down_src = filled(gpu, bytes, Memory::device);
  const nd::Stream up{gpu};
  const nd::Stream down{gpu};
  const auto ours = [&](bool both) {
    nd::copy_async(up_dst, up_src, up);
    if (both) nd::copy(down_dst, down_src, down);
    up.synchronize();
  };
  const auto drivers = [&](bool both) {
    auto* const first = static_cast<cudaStream_t>(up.native());
    auto* const second = static_cast<cudaStream_t>(down.native());
    check(cudaMemcpyAsync(up_dst.data(), up_src.data(), bytes, cudaMemcpyDefault, first));
    if (both) {
      check(cudaMemcpyAsync(down_dst.data(), down_src.data(), bytes, cudaMemcpyDefault, second));
      check(cudaStreamSynchronize(second));
    }
    check(cudaStreamSynchronize(first));
  };
  const auto [alone, together, driver_alone, driver_together] = race(
      {[&] { ours(false); }, [&] { ours(true); }, [&] { drivers(false); }, [&] { drivers(true); }},
      both_ways_turns);
  fmt::print(R"({{"direction": "both", "bytes": {}, "gain": {:.3g}, "driver_gain": {:.3g}}})"
             "\n",
             bytes, 2 * alone / together, 2 * driver_alone / driver_together);
}

}  // namespace

int main(int argc, char** argv) try {
  const int64_t largest = argc > 1 ? std::stoll(argv[1]) : int64_t{1} << 30;
  if (largest < 1024) throw std::invalid_argument{"the largest size must be 1024 bytes or more"};
  const nd::Device gpu{"cuda:0"};
  check(cudaSetDevice(0));
  for (const Direction& direction : directions) sweep(gpu, direction, largest);
  both_ways(gpu, std::min<int64_t>(largest, 1 << 27));
} catch (const std::exception& error) {
  std::cerr << "size_bench: " << error.what() << '\n';
  return 1;
}
