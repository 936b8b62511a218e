// Runs the example kernels and checks them against plain loops. Exits with 77 without a GPU.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "half_exp.cuh"
#include "row_sum.cuh"
#include "slice.cuh"
#include "stencil.cuh"

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Runs `launch(out, in)` on device copies, and compares the result, and the guards on both sides
/// of it, with `expected`.
template <class T, class Launch>
bool gives(const char* name, const std::vector<T>& input, std::vector<float> expected,
           float tolerance, const Launch& launch) {
  constexpr int guard = 64;
  constexpr float untouched = -7777;
  expected.insert(expected.begin(), guard, static_cast<float>(T{untouched}));
  expected.insert(expected.end(), guard, static_cast<float>(T{untouched}));
  std::vector<T> output(expected.size(), T{untouched});

  T* in = nullptr;
  T* out = nullptr;
  check(cudaMalloc(&in, input.size() * sizeof(T)));
  check(cudaMalloc(&out, output.size() * sizeof(T)));
  check(cudaMemcpy(in, input.data(), input.size() * sizeof(T), cudaMemcpyDefault));
  check(cudaMemcpy(out, output.data(), output.size() * sizeof(T), cudaMemcpyDefault));
  launch(out + guard, in);
  check(cudaGetLastError());
  check(cudaMemcpy(output.data(), out, output.size() * sizeof(T), cudaMemcpyDefault));
  check(cudaFree(in));
  check(cudaFree(out));

  int wrong = 0;
  for (std::size_t i = 0; i < output.size(); ++i) {
    const float error = std::abs(static_cast<float>(output[i]) - expected[i]);
    if (!(error <= tolerance * std::abs(expected[i]))) ++wrong;
  }
  std::printf("%s: %d of %zu values wrong\n", name, wrong, output.size());
  return wrong == 0;
}

/// Whole numbers, so that sums are exact in any order.
std::vector<float> scattered(int count) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7919 % 16381);
  return values;
}

bool slice_works() {
  const auto whole = scattered(7 * 20 * 92);
  std::vector<float> part;
  for (int z = 2; z < 6; ++z) {
    for (int y = 3; y < 16; ++y) {
      for (int x = 5; x < 88; ++x) part.push_back(whole[(z * 20 + y) * 92 + x]);
    }
  }
  return gives("slice", whole, part, 0, [](float* out, float* in) {
    copy_slice<<<3, 100>>>(Volume<float>{out, 4, 13, 83}, Volume<float>{in, 7, 20, 92}, 2, 3, 5);
  });
}

bool row_sum_works() {
  constexpr int rows = 21;
  constexpr int columns = 300;
  const auto matrix = scattered(rows * columns);
  std::vector<float> sums(rows);
  for (int i = 0; i < rows * columns; ++i) sums[i / columns] += matrix[i];
  return gives("row sum", matrix, sums, 0, [](float* out, const float* in) {
    sum_rows<<<(rows + 7) / 8, 128>>>(out, in, rows, columns);
  });
}

bool exp_works() {
  constexpr int count = 7001;
  std::vector<__half> values(count);
  std::vector<float> results(count);
  for (int i = 0; i < count; ++i) {
    values[i] = 34 + static_cast<float>(i * 37 % 571) / 32;
    results[i] = std::exp(static_cast<float>(values[i]) - 42);
  }
  return gives("exp", values, results, 1.0F / 2000,
               [](__half* out, const __half* in) { shifted_exp<<<2, 128>>>(out, in, count); });
}

bool stencil_works() {
  constexpr int rows = 37;
  constexpr int columns = 70;
  const auto grid = scattered(rows * columns);
  const auto at = [&](int y, int x) {
    return y >= 0 && y < rows && x >= 0 && x < columns ? grid[y * columns + x] : 0;
  };
  std::vector<float> points;
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      points.push_back(at(y - 1, x) + at(y + 1, x) + at(y, x - 1) + at(y, x + 1) - 4 * at(y, x));
    }
  }
  return gives("stencil", grid, points, 0, [](float* out, const float* in) {
    laplacian<<<dim3{3, 3}, dim3{8, 16}>>>(out, in, rows, columns);
  });
}

}  // namespace

int main() try {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("No GPU.");
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    return std::getenv("NDCOPY_TEST_NEEDS_GPU") != nullptr ? 1 : 77;
  }
  int failures = 0;
  for (const auto works : {slice_works, row_sum_works, exp_works, stencil_works}) {
    if (!works()) ++failures;
  }
  return failures;
} catch (const std::exception& error) {
  std::printf("CUDA failed: %s\n", error.what());
  return 1;
}
