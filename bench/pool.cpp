// Usage: pool_bench
//
// Prints the microseconds that it takes to make and free a temporary array in stream order, with a
// pool and with the CUDA runtime: alone, and with a memset queued between the two calls.
#include <fmt/format.h>

#include <ndcopy/ndcopy.hpp>

#include "race.hpp"

namespace nd = ndcopy;

namespace {

constexpr int temporaries_per_turn = 200;

void compare(const nd::Stream& stream, std::size_t bytes, bool with_memset) {
  auto* const native = static_cast<cudaStream_t>(stream.native());
  const nd::MemoryPool pool{stream.device()};
  const auto use = [&](void* data) {
    if (with_memset) check(cudaMemsetAsync(data, 0, 4, native));
  };
  const auto turn = [&](const auto& temporary) -> std::function<void()> {
    return [&stream, temporary] {
      for (int i = 0; i < temporaries_per_turn; ++i) temporary();
      stream.synchronize();
    };
  };
  const auto seconds =
      race({turn([&] {
              void* data = nullptr;
              check(cudaMallocAsync(&data, bytes, native));
              use(data);
              check(cudaFreeAsync(data, native));
            }),
            turn([&] { use(pool.allocate<std::byte>(bytes, stream).data()); }), turn([&] {
              nd::Buffer<std::byte> lent = pool.allocate<std::byte>(bytes, stream);
              nd::mark_lent(lent);
              use(lent.data());
            }),
            turn([&] {
              nd::Tracked<std::byte> tracked{pool, bytes, stream};
              use(tracked.write(stream).view().data());
            })},
           15);
  fmt::print("| {} KiB | {} |", bytes >> 10, with_memset ? "yes" : "no");
  for (const double time : seconds) fmt::print(" {:.2f} |", time * 1e6 / temporaries_per_turn);
  fmt::print("\n");
}

}  // namespace

int main() try {
  const nd::Stream stream{nd::Device{"cuda"}};
  // The runtime's pool is told to keep its memory too, which is its fastest setting.
  cudaMemPool_t runtime_pool = nullptr;
  std::uint64_t keep_all = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&runtime_pool, 0));
  check(cudaMemPoolSetAttribute(runtime_pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  fmt::print(
      "| temporary | memset | `cudaMallocAsync`, µs | a pool's buffer | a lent one | a `Tracked` "
      "|\n"
      "|---|---|---|---|---|---|\n");
  for (const bool with_memset : {false, true}) {
    for (const int shift : {10, 20, 26}) compare(stream, std::size_t{1} << shift, with_memset);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "pool_bench: {}\n", error.what());
  return 1;
}
