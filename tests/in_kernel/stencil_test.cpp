// Runs the manual's kernel on the CPU, with a real thread for each of a block's.
#include <barrier>
#include <cstdlib>
#include <ndcopy/device/copy.cuh>
#include <thread>
#include <vector>

namespace {

constexpr unsigned threads = 128;

struct Index {
  unsigned x;
  unsigned y;
};

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): CUDA's names
thread_local Index blockIdx;
thread_local Index threadIdx;
#define __global__ static
#define __shared__ static
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)

struct Block {
  static unsigned thread_rank() { return threadIdx.y * 8 + threadIdx.x; }
  static constexpr unsigned size() { return threads; }
  static void sync() {
    static std::barrier barrier{threads};
    barrier.arrive_and_wait();
  }
};

}  // namespace

namespace ndcopy::device {

template <unsigned Threads>
  requires(Threads == threads)
static Block this_block() {
  return {};
}

// Only a group asks, and the kernel gives its group no local memory.
bool detail::is_local(const void* /*pointer*/) { return false; }
bool detail::is_shared(const void* /*pointer*/) { return false; }
void detail::trap() { std::abort(); }
void detail::note_access(const void* /*pointer*/, int /*bytes*/) {}

}  // namespace ndcopy::device

#include "../../examples/in_kernel/stencil.cuh"

int main() {
  constexpr int rows = 21;
  constexpr int columns = 45;
  constexpr int guard = 64;
  std::vector<float> in(rows * columns);
  std::vector<float> out(in.size() + 2 * guard, -1);
  std::vector<float> expected = out;
  float* const sums = &expected[guard];
  for (int i = 0; i < rows * columns; ++i) {
    in[i] = static_cast<float>(i * i % 10007);
    sums[i] = -4 * in[i];
  }
  const auto join = [&](int a, int b) {
    sums[a] += in[b];
    sums[b] += in[a];
  };
  for (int i = 0; i < rows * columns; ++i) {
    if (i % columns != 0) join(i, i - 1);
    if (i >= columns) join(i, i - columns);
  }

  std::vector<std::jthread> team(threads);
  for (unsigned rank = 0; rank < threads; ++rank) {
    team[rank] = std::jthread{[&, rank] {
      threadIdx = {rank % 8, rank / 8};
      for (unsigned block = 0; block < 4; ++block) {
        blockIdx = {block % 2, block / 2};
        laplacian(&out[guard], in.data(), rows, columns);
        Block::sync();  // The blocks take turns with one shared array.
      }
    }};
  }
  team.clear();
  return out == expected ? 0 : 1;
}
