// Usage: clear_bench
//
// Prints the microseconds that `clear_async` takes beside `cudaMemsetAsync`, in a burst of calls
// that ends with a wait for the stream.
#include <fmt/format.h>

#include <ndcopy/ndcopy.hpp>

#include "race.hpp"

namespace nd = ndcopy;

namespace {

constexpr int calls_per_burst = 200;

void compare(const nd::Stream& stream, std::size_t bytes) {
  nd::Buffer<float> array{stream.device(), bytes / sizeof(float)};
  auto* const native = static_cast<cudaStream_t>(stream.native());
  const auto burst = [&](const auto& call) -> std::function<void()> {
    return [native, call] {
      for (int i = 0; i < calls_per_burst; ++i) call();
      check(cudaStreamSynchronize(native));
    };
  };
  const auto [runtime, ours] =
      race({burst([&] { check(cudaMemsetAsync(array.data(), 0, bytes, native)); }),
            burst([&] { nd::clear_async(array, stream); })},
           15);
  fmt::print("| {} KiB | {:.2f} | {:.2f} |\n", bytes >> 10, runtime * 1e6 / calls_per_burst,
             ours * 1e6 / calls_per_burst);
}

}  // namespace

int main() try {
  const nd::Stream stream{nd::Device{"cuda"}};
  fmt::print("| array | `cudaMemsetAsync`, µs | `clear_async`, µs |\n|---|---|---|\n");
  for (const int shift : {10, 16, 20, 26}) compare(stream, std::size_t{1} << shift);
} catch (const std::exception& error) {
  fmt::print(stderr, "clear_bench: {}\n", error.what());
  return 1;
}
