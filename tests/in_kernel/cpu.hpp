// Stands in for a GPU: the threads of a group run one after another.
#pragma once

#include <complex>
#include <cstdint>
#include <cstring>
#include <vector>

#include "harness.hpp"

using Half = ndcopy::Float16;
using BHalf = ndcopy::BFloat16;
using std::complex;

struct Access {
  unsigned thread;
  std::uintptr_t address;
  int bytes;
};

struct Trap {};

struct Machine {
  Image images[2];
  Memory memories[2];
  unsigned thread;
  /// Those of the last run.
  std::vector<Access> accesses;
  int async_bytes;

  [[nodiscard]] bool holds(int image, std::uintptr_t address) const {
    return address - reinterpret_cast<std::uintptr_t>(&images[image]) < sizeof(Image);
  }

  [[nodiscard]] bool is_in(Memory memory, const void* pointer) const {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    return (memories[0] == memory && holds(0, address)) ||
           (memories[1] == memory && holds(1, address));
  }
};
inline Machine machine;

/// Like the hardware's, it copies nothing until it is waited for.
struct Pipeline {
  struct Pending {
    void* dst;
    const void* src;
    std::size_t bytes;
  };
  std::vector<Pending> pending;
};

template <class T>
void memcpy_async(T* dst, const T* src, std::size_t bytes, Pipeline& pipeline) {
  ndk::detail::note_access(dst, alignof(T));
  ndk::detail::note_access(src, alignof(T));
  machine.async_bytes += static_cast<int>(bytes);
  pipeline.pending.push_back({dst, src, bytes});
}

template <class Group, class Dst, class Src>
void copy_async_and_wait(const Group& group, const Dst& dst, const Src& src) {
  Pipeline pipeline;
  ndk::copy_async(group, dst, src, pipeline);
  for (const auto& copy : pipeline.pending) std::memcpy(copy.dst, copy.src, copy.bytes);
}

template <unsigned Size>
struct StaticGroup {
  unsigned rank;
  [[nodiscard]] unsigned thread_rank() const { return rank; }
  static constexpr unsigned size() { return Size; }
};

template <bool Typed, class Body>
void run_thread(Threads threads, AnyGroup group, void* dst, const void* src, const Body& body) {
  if constexpr (Typed) {
    if (threads == Threads::thread) return body(ndk::this_thread(), dst, src);
    if (threads == Threads::tile) return body(StaticGroup<tile_threads>{group.rank}, dst, src);
  }
  body(group, dst, src);
}

template <bool Typed = false, class Body>
Outcome run(const Launch& launch, const Image& dst, const Image& src, const Body& body) {
  constexpr unsigned sizes[] = {
      1, tile_threads, 32, odd_block_threads, block_threads, grid_blocks * block_threads};
  const unsigned size = sizes[static_cast<int>(launch.threads)];
  machine = {{dst, src}, {launch.dst, launch.src}, 0, {}, 0};
  Outcome outcome;
  for (unsigned rank = 0; rank < size; ++rank) {
    if (launch.dst == Memory::local) {
      // Only the first and last threads' own images are looked at.
      if (rank != 0 && rank != size - 1) continue;
      machine.images[0] = dst;
    }
    machine.thread = rank;
    run_thread<Typed>(launch.threads, {rank, size}, &machine.images[0],
                      &machine.images[launch.one_array ? 0 : 1], body);
    if (rank == 0 || (rank == size - 1 && launch.dst != Memory::local)) {
      outcome[0] = machine.images[0];
    }
  }
  outcome[1] = machine.images[0];
  return outcome;
}
