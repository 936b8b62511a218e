// A step of cloud physics on columns in blocks of 128, with 137 levels and 8 variables. Variables 4
// to 8 go up, a kernel changes them, and they come back. It is timed in two ways: in chunks that
// overlap, and one thing after the other with cudaMemcpy2D. Both are checked against the CPU.
//
// Usage: cloud_step [BLOCKS [BLOCKS_PER_CHUNK:SLOTS...]]
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ndcopy/buffer.hpp>
#include <ndcopy/chunk_loop.hpp>
#include <ndcopy/copy.hpp>
#include <string>
#include <vector>

namespace nd = ndcopy;

namespace {

constexpr int columns = 128;
constexpr int levels = 137;
constexpr int variables = 8;
constexpr int first_species = 3;  // Variable 4, counted from 0.
constexpr int species = variables - first_species;
constexpr size_t plane = size_t{columns} * levels;
constexpr int repeats = 9;

/// A quarter of what is at each level of a column falls to the next. Every rounding is explicit, so
/// that the CPU gets the same bits.
__host__ __device__ void let_fall(double* column) {
  double arriving = 0;
  for (int level = 0; level < levels; ++level) {
    const double held = column[level * columns];
    column[level * columns] = fma(0.75, held, arriving);
    arriving = 0.25 * held;
  }
}

/// One block of threads for each species of each block of columns.
__global__ void sediment(double* water) { let_fall(water + blockIdx.x * plane + threadIdx.x); }

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

void launch(double* water, std::int64_t blocks, cudaStream_t stream) {
  sediment<<<static_cast<unsigned>(blocks * species), columns, 0, stream>>>(water);
  check(cudaGetLastError());
}

double first_value(size_t index) { return static_cast<double>(index) + 0.5; }

/// Whether the state is that after one step, in the variables that do not move too.
bool has_stepped(const nd::Buffer<double>& state) {
  std::vector<double> expected(plane);
  for (size_t start = 0; start < state.size(); start += plane) {
    for (size_t k = 0; k < plane; ++k) expected[k] = first_value(start + k);
    if (start / plane % variables >= first_species) {
      for (int column = 0; column < columns; ++column) let_fall(&expected[column]);
    }
    if (!std::equal(expected.begin(), expected.end(), state.data() + start)) return false;
  }
  return true;
}

double median_milliseconds(const std::function<void()>& step) {
  std::vector<double> times(repeats);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    step();
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[repeats / 2];
}

/// Checks a first step, and times some more.
double time_step(nd::Buffer<double>& state, const std::function<void()>& step) {
  for (size_t k = 0; k < state.size(); ++k) state.data()[k] = first_value(k);
  step();
  if (!has_stepped(state)) throw std::runtime_error{"the step gave wrong values"};
  return median_milliseconds(step);
}

/// What the link allows: as many dense bytes each way at once, and no kernel.
double time_link(nd::Device gpu, int blocks) {
  const size_t count = plane * species * blocks;
  nd::Buffer<double> host{gpu, 2 * count, nd::Memory::pinned};
  nd::Buffer<double> device{gpu, 2 * count};
  const nd::Stream up{gpu};
  const nd::Stream down{gpu};
  return median_milliseconds([&] {
    nd::copy_async(device.subview(0, count), host.subview(0, count), up);
    nd::copy(host.subview(count, count), device.subview(count, count), down);
    up.synchronize();
  });
}

double time_in_turn(nd::Device gpu, nd::Buffer<double>& state, int blocks) {
  nd::Buffer<double> water{gpu, plane * species * blocks};
  double* const host = state.data() + plane * first_species;
  constexpr size_t row = plane * species * sizeof(double);
  constexpr size_t pitch = plane * variables * sizeof(double);
  return time_step(state, [&] {
    check(cudaMemcpy2D(water.data(), row, host, pitch, row, blocks, cudaMemcpyHostToDevice));
    launch(water.data(), blocks, nullptr);
    check(cudaMemcpy2D(host, pitch, water.data(), row, row, blocks, cudaMemcpyDeviceToHost));
  });
}

/// Sets `options.blocks` to what the loop has chosen.
double time_in_chunks(nd::Device gpu, nd::Buffer<double>& state, int blocks,
                      nd::ChunkOptions& options) {
  const nd::View all = state.view({columns, levels, variables, blocks}, nd::column_major);
  nd::Field water =
      nd::Field::wrap(gpu, all.slice(nd::all, nd::all, nd::range(first_species, variables)));
  const nd::ChunkLoop loop{{{water, nd::Intent::read_write}}, options};
  options.blocks = loop.blocks_per_chunk();
  return time_step(state, [&] {
    loop.run([&](const nd::Chunk& chunk) {
      launch(chunk[water].data<double>(), chunk.stop() - chunk.start(),
             static_cast<cudaStream_t>(chunk.stream().native()));
    });
  });
}

nd::ChunkOptions parse(const std::string& text) {
  const size_t colon = text.find(':');
  if (colon == std::string::npos) throw std::runtime_error{"write BLOCKS_PER_CHUNK:SLOTS, as 16:4"};
  return {.blocks = std::stoi(text), .slots = std::stoi(text.substr(colon + 1))};
}

}  // namespace

int main(int argc, char** argv) try {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
    std::puts("Skipped: there is no CUDA device");
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    return std::getenv("NDCOPY_TEST_NEEDS_GPU") != nullptr ? 1 : 77;
  }
  const int blocks = argc > 1 ? std::stoi(argv[1]) : 163'840 / columns;
  if (blocks < 1) throw std::runtime_error{"there must be 1 block or more"};
  std::vector<nd::ChunkOptions> variants(1);
  for (int k = 2; k < argc; ++k) variants.push_back(parse(argv[k]));

  const nd::Device gpu{"cuda"};
  nd::Buffer<double> state{gpu, plane * variables * blocks, nd::Memory::pinned};
  std::printf("%d columns on %s\n", blocks * columns, gpu.description().c_str());
  const double in_turn = time_in_turn(gpu, state, blocks);
  std::printf("cudaMemcpy2D, kernel, cudaMemcpy2D: %6.2f ms\n", in_turn);
  const double link = time_link(gpu, blocks);
  std::printf("dense copies, both ways at once:    %6.2f ms, %.3f of that\n", link, link / in_turn);
  for (nd::ChunkOptions& options : variants) {
    const double in_chunks = time_in_chunks(gpu, state, blocks, options);
    std::printf("chunks of %4ld blocks in %2d slots:  %6.2f ms, %.3f of that\n", options.blocks,
                options.slots, in_chunks, in_chunks / in_turn);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
