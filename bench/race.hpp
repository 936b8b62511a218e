// What the CUDA benchmarks share.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <stdexcept>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

inline double seconds_of(const std::function<void()>& call) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  call();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The median seconds of each call. They take turns, so that drift hits them alike.
template <size_t N>
std::array<double, N> race(const std::function<void()> (&calls)[N], size_t min_turns = 3) {
  std::array<std::vector<double>, N> times;
  for (double total = 0; times[0].size() < min_turns || (total < 0.02 && times[0].size() < 301);) {
    for (size_t k = 0; k < N; ++k) {
      calls[k]();  // So that none pays for the state in which another leaves the caches.
      total += times[k].emplace_back(seconds_of(calls[k]));
    }
  }
  std::array<double, N> medians{};
  for (size_t k = 0; k < N; ++k) {
    std::ranges::sort(times[k]);
    medians[k] = times[k][times[k].size() / 2];
  }
  return medians;
}
