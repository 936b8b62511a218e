// The in-kernel copies under HIP: the examples that need no library of CUDA's, a conversion and
// atomics. Exits with 77 without a GPU.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <stdexcept>

#include "../../examples/in_kernel/row_sum.cuh"
#include "../../examples/in_kernel/stencil.cuh"

namespace ndk = ndcopy::device;

constexpr int rows = 32;
constexpr int columns = 64;

struct Arrays {
  alignas(16) float in[rows][columns];
  float stencil[rows][columns];
  float sums[rows];
  __half transposed[columns][rows];
  unsigned char counts[columns];
  long long maxima[columns];
};

/// One block of 128 threads runs this.
__global__ void transpose_and_reduce(Arrays* arrays) {
  const auto block = ndk::this_block<128>();
  alignas(16) __shared__ float tile[rows][columns];
  ndk::copy(block, tile, arrays->in);
  block.sync();
  ndk::copy(block, ndk::view<rows, columns>(&arrays->transposed[0][0], {1, rows}), tile);
  ndk::accumulate(block, ndk::view<rows, columns>(arrays->counts, {0, 1}), tile,
                  ndk::atomic(ndk::Sum{}));
  ndk::accumulate(block, ndk::view<rows, columns>(arrays->maxima, {0, 1}), tile,
                  ndk::atomic(ndk::Max{}));
}

namespace {

void check(hipError_t status) {
  if (status != hipSuccess) throw std::runtime_error(hipGetErrorString(status));
}

/// The values are small whole numbers, so that every type holds them and their sums.
float value_at(int y, int x) {
  const bool is_inside = y >= 0 && y < rows && x >= 0 && x < columns;
  return is_inside ? static_cast<float>((y * 37 + x * x) % 97) : 0;
}

int count_wrong_in_rows(const Arrays& got) {
  int wrong = 0;
  for (int y = 0; y < rows; ++y) {
    float sum = 0;
    for (int x = 0; x < columns; ++x) {
      const float around =
          value_at(y - 1, x) + value_at(y + 1, x) + value_at(y, x - 1) + value_at(y, x + 1);
      wrong += got.stencil[y][x] != around - 4 * value_at(y, x);
      const auto bits = ndcopy::detail::bit_cast<ndcopy::Float16>(got.transposed[x][y]);
      wrong += ndcopy::detail::widen(bits) != value_at(y, x);
      sum += value_at(y, x);
    }
    wrong += got.sums[y] != sum;
  }
  return wrong;
}

int count_wrong_in_columns(const Arrays& got) {
  int wrong = 0;
  for (int x = 0; x < columns; ++x) {
    long long sum = 0;
    long long most = 0;
    for (int y = 0; y < rows; ++y) {
      const auto value = static_cast<long long>(value_at(y, x));
      sum += value;
      most = value > most ? value : most;
    }
    wrong += got.counts[x] != sum % 256 || got.maxima[x] != most;
  }
  return wrong;
}

}  // namespace

int main() try {
  int devices = 0;
  if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) return 77;
  static Arrays arrays{};
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) arrays.in[y][x] = value_at(y, x);
  }
  Arrays* on_device = nullptr;
  check(hipMalloc(&on_device, sizeof(Arrays)));
  check(hipMemcpy(on_device, &arrays, sizeof(Arrays), hipMemcpyDefault));
  laplacian<<<dim3(columns / 32, rows / 16), dim3(8, 16)>>>(on_device->stencil[0], on_device->in[0],
                                                            rows, columns);
  sum_rows<<<rows / 8, 128>>>(on_device->sums, on_device->in[0], rows, columns);
  transpose_and_reduce<<<1, 128>>>(on_device);
  check(hipGetLastError());
  check(hipMemcpy(&arrays, on_device, sizeof(Arrays), hipMemcpyDefault));
  const int wrong = count_wrong_in_rows(arrays) + count_wrong_in_columns(arrays);
  std::printf("%d values wrong\n", wrong);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("FAILED: %s\n", error.what());
  return 1;
}
