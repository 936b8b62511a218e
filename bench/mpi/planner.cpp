// The time and memory that one rank of 100,000 needs to find its messages in a halo exchange.
// Needs no MPI: the directory that the ranks would gather is filled in here.
#include <malloc.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "mpi/request.hpp"

namespace {

namespace nd = ndcopy;
using namespace nd::mpi::detail;

constexpr int grid[] = {40, 50, 50};
constexpr int ranks = grid[0] * grid[1] * grid[2];
constexpr int side = 64;

size_t heap_bytes = 0;
size_t peak_heap_bytes = 0;

Request request_of(int rank) {
  const nd::mpi::Halo halo{.extents = {side * grid[0], side * grid[1], side * grid[2]},
                           .origin = {side * (rank / grid[2] / grid[1]),
                                      side * (rank / grid[2] % grid[1]), side * (rank % grid[2])},
                           .before = {1, 1, 1},
                           .after = {1, 1, 1},
                           .periodic = {true, true, true},
                           .corners = true};
  return request_halo(halo, {{nullptr, nd::Kind::f64, {side + 2, side + 2, side + 2}}});
}

Directory gathered() {
  Directory directory;
  directory.axes = 3;
  directory.starts.reserve(ranks);
  directory.numbers.reserve(ranks * request_of(0).entry.size());
  for (int rank = 0; rank < ranks; ++rank) {
    directory.starts.push_back(static_cast<int>(directory.numbers.size()));
    for (const int64_t number : request_of(rank).entry) directory.numbers.push_back(number);
  }
  return directory;
}

void measure() {
  const size_t before = peak_heap_bytes = heap_bytes;
  Pattern pattern;
  std::vector<double> milliseconds;
  {
    const Directory directory = gathered();
    for (int repeat = 0; repeat < 11; ++repeat) {
      pattern = {};
      const auto start = std::chrono::steady_clock::now();
      pattern = request_of(ranks / 2).find_pattern(directory, ranks / 2);
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      milliseconds.push_back(time.count());
    }
  }
  std::ranges::sort(milliseconds);
  std::printf("One rank of %d: %zu neighbours, %.2f ms, %zu B at the peak, %zu B kept\n", ranks,
              pattern.receives.size(), milliseconds[milliseconds.size() / 2],
              peak_heap_bytes - before, heap_bytes - before);
}

}  // namespace

// Not inlined, or GCC takes the pair for a mismatch.
[[gnu::noinline]] void* operator new(size_t bytes) {
  void* const data = std::malloc(bytes);
  if (data == nullptr) throw std::bad_alloc{};
  heap_bytes += malloc_usable_size(data);
  peak_heap_bytes = std::max(peak_heap_bytes, heap_bytes);
  return data;
}

[[gnu::noinline]] void operator delete(void* data) noexcept {
  heap_bytes -= malloc_usable_size(data);
  std::free(data);
}

void operator delete(void* data, size_t /*bytes*/) noexcept { operator delete(data); }

int main() try { measure(); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
