// Tiled copies and transposes written with the in-kernel calls, beside hand-written kernels and a
// dense cudaMemcpyAsync. Every result is checked. Usage: in_kernel_bench [SIDE]
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdio>
#include <cuda/pipeline>
#include <functional>
#include <ndcopy/device/copy.cuh>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

namespace ndk = ndcopy::device;

constexpr int threads = 256;
/// The side of the largest tile. The hand-written kernels have no code for edges.
constexpr int side_multiple = 128;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

enum class Style { static_block, cooperative_block, asynchronous };

template <Style Chosen>
__device__ auto block_of() {
  if constexpr (Chosen == Style::cooperative_block) {
    return cooperative_groups::this_thread_block();
  } else {
    return ndk::this_block<threads>();
  }
}

template <class T, int Side, Style Chosen>
__global__ void __launch_bounds__(threads) tiled_copy(T* out, const T* in, int n) {
  alignas(16) __shared__ T staged[Side][Side];
  const auto block = block_of<Chosen>();
  const unsigned y = blockIdx.y * Side;
  const unsigned x = blockIdx.x * Side;
  const auto from = ndk::tile<Side, Side>(ndk::view(in, {n, n}), {y, x});
  if constexpr (Chosen == Style::asynchronous) {
    auto pipeline = cuda::make_pipeline();
    ndk::copy_async(block, staged, from, pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
  } else {
    ndk::copy(block, staged, from);
  }
  block.sync();
  ndk::copy(block, ndk::tile<Side, Side>(ndk::view(out, {n, n}), {y, x}), staged);
}

template <class T, int Side, Style Chosen>
__global__ void __launch_bounds__(threads) tiled_transpose(T* out, const T* in, int n) {
  // One more word in each row spreads a column over the banks.
  constexpr int pitch = Side + 4 / sizeof(T);
  alignas(16) __shared__ T memory[Side * pitch];
  const auto staged = ndk::view<Side, Side>(memory, {pitch, 1});
  const auto block = block_of<Chosen>();
  const unsigned y = blockIdx.x * Side;
  const unsigned x = blockIdx.y * Side;
  ndk::copy(block, staged, ndk::tile<Side, Side>(ndk::view(in, {n, n}), {y, x}));
  block.sync();
  ndk::copy(block, ndk::tile<Side, Side>(ndk::view(out, {n, n}), {x, y}), staged.transpose());
}

/// Runs with any grid.
template <class T>
__global__ void __launch_bounds__(threads) grid_copy(T* out, const T* in, int n) {
  ndk::copy(cooperative_groups::this_grid(), ndk::view(out, {n, n}), ndk::view(in, {n, n}));
}

/// 16-byte accesses on both sides, through shared memory that a transposition swizzles.
template <class T, int Side, bool Transposes>
__global__ void __launch_bounds__(threads) hand_written(T* out, const T* in, int n) {
  constexpr unsigned width = 16 / sizeof(T);
  constexpr unsigned packs = Side / width;
  constexpr unsigned steps = Side * packs / threads;
  __shared__ uint4 staged[Side][packs];
  const std::size_t y = (Transposes ? blockIdx.x : blockIdx.y) * Side;
  const std::size_t x = (Transposes ? blockIdx.y : blockIdx.x) * Side;
  const unsigned pack = threadIdx.x % packs;
#pragma unroll
  for (unsigned step = 0; step < steps; ++step) {
    const unsigned row = (step * threads + threadIdx.x) / packs;
    staged[row][Transposes ? pack ^ (row / width % 8) : pack] =
        reinterpret_cast<const uint4*>(in + (y + row) * n + x)[pack];
  }
  __syncthreads();
#pragma unroll
  for (unsigned step = 0; step < steps; ++step) {
    const unsigned row = (step * threads + threadIdx.x) / packs;
    if constexpr (Transposes) {
      alignas(16) T column[width];
#pragma unroll
      for (unsigned i = 0; i < width; ++i) {
        const uint4* const from = &staged[pack * width + i][(row / width) ^ (pack % 8)];
        column[i] = reinterpret_cast<const T*>(from)[row % width];
      }
      reinterpret_cast<uint4*>(out + (x + row) * n + y)[pack] = *reinterpret_cast<uint4*>(column);
    } else {
      reinterpret_cast<uint4*>(out + (y + row) * n + x)[pack] = staged[row][pack];
    }
  }
}

template <class Bits>
__device__ Bits pattern(std::size_t index) {
  return static_cast<Bits>((index + 1) * 0x9e3779b97f4a7c15ULL >> 32);
}

/// One block for each row.
template <class Bits>
__global__ void write_pattern(Bits* data, std::size_t n) {
  for (std::size_t x = threadIdx.x; x < n; x += threads) {
    data[blockIdx.x * n + x] = pattern<Bits>(blockIdx.x * n + x);
  }
}

template <class Bits>
__global__ void find_errors(const Bits* data, std::size_t n, bool transposed, int* found) {
  const std::size_t y = blockIdx.x;
  for (std::size_t x = threadIdx.x; x < n; x += threads) {
    if (data[y * n + x] != pattern<Bits>(transposed ? x * n + y : y * n + x)) *found = 1;
  }
}

/// The median of 21 runs after 3 to warm up, in milliseconds.
float time_of(const std::function<void()>& launch) {
  cudaEvent_t events[22];
  for (auto& event : events) check(cudaEventCreate(&event));
  for (int run = 0; run < 2; ++run) launch();
  for (const auto& event : events) {
    launch();
    check(cudaEventRecord(event));
  }
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::vector<float> times(21);
  for (int run = 0; run < 21; ++run) {
    check(cudaEventElapsedTime(&times[run], events[run], events[run + 1]));
  }
  for (const auto& event : events) check(cudaEventDestroy(event));
  std::sort(times.begin(), times.end());
  return times[10];
}

template <class T>
struct Kernel {
  const char* name;
  void (*function)(T*, const T*, int);
  int side;
  bool transposes;
};

template <class T, int Side>
void add_kernels(std::vector<Kernel<T>>& kernels) {
  kernels.insert(
      kernels.end(),
      {{"copy, hand-written", hand_written<T, Side, false>, Side, false},
       {"copy", tiled_copy<T, Side, Style::static_block>, Side, false},
       {"copy, thread_block", tiled_copy<T, Side, Style::cooperative_block>, Side, false},
       {"copy_async", tiled_copy<T, Side, Style::asynchronous>, Side, false},
       {"transpose, hand-written", hand_written<T, Side, true>, Side, true},
       {"transpose", tiled_transpose<T, Side, Style::static_block>, Side, true},
       {"transpose, thread_block", tiled_transpose<T, Side, Style::cooperative_block>, Side,
        true}});
}

/// `Bits` is the unsigned integer as large as `T`.
template <class T, class Bits, int... Sides>
void measure(const char* type, int n) {
  std::vector<Kernel<T>> kernels;
  (add_kernels<T, Sides>(kernels), ...);
  kernels.push_back({"copy, grid_group", grid_copy<T>, side_multiple, false});

  const std::size_t bytes = sizeof(T) * n * n;
  T* in = nullptr;
  T* out = nullptr;
  int* found = nullptr;
  check(cudaMalloc(&in, bytes));
  check(cudaMalloc(&out, bytes));
  check(cudaMalloc(&found, sizeof(int)));
  check(cudaMemset(found, 0, sizeof(int)));
  write_pattern<<<n, threads>>>(reinterpret_cast<Bits*>(in), n);
  for (const Kernel<T>& kernel : kernels) {
    const float ceiling =
        time_of([&] { check(cudaMemcpyAsync(out, in, bytes, cudaMemcpyDefault)); });
    check(cudaMemset(out, 0xff, bytes));
    const dim3 grid(n / kernel.side, n / kernel.side);
    const float time = time_of([&] { kernel.function<<<grid, threads>>>(out, in, n); });
    find_errors<<<n, threads>>>(reinterpret_cast<Bits*>(out), n, kernel.transposes, found);
    int wrong = 0;
    check(cudaMemcpy(&wrong, found, sizeof(int), cudaMemcpyDefault));
    if (wrong != 0) throw std::runtime_error(std::string{kernel.name} + " gave wrong values");
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel.function));
    std::printf("| %s | %s | %d | %.2f | %d | %zu |\n", kernel.name, type, kernel.side,
                ceiling / time, attributes.numRegs, attributes.localSizeBytes);
  }
  for (void* memory : std::initializer_list<void*>{in, out, found}) check(cudaFree(memory));
}

}  // namespace

int main(int argc, char** argv) try {
  const int n = argc > 1 ? std::stoi(argv[1]) : 16384;
  if (n <= 0 || n % side_multiple != 0) throw std::runtime_error("SIDE must be a multiple of 128");
  std::puts("| kernel | type | side of a tile | fraction | registers | local bytes |");
  std::puts("|---|---|---|---|---|---|");
  measure<float, unsigned, 32, 64>("f32", n);
  measure<__half, unsigned short, 64, 128>("f16", n);
} catch (const std::exception& error) {
  std::fprintf(stderr, "in_kernel_bench: %s\n", error.what());
  return 1;
}
