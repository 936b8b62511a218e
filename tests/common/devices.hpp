// Fixtures that run a test on each kind of device. CTest labels them by back end.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <ndcopy/ndcopy.hpp>
#include <string>
#include <thread>

namespace nd = ndcopy;

/// Whether a missing back end is a failure: for CUDA, if NDCOPY_TEST_NEEDS_GPU is set, and for
/// HIP, OpenCL and SYCL, if NDCOPY_TEST_NEEDS names them.
inline bool is_needed(const std::string& backend) {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  if (backend == "cuda") return std::getenv("NDCOPY_TEST_NEEDS_GPU") != nullptr;
  const char* const needs = std::getenv("NDCOPY_TEST_NEEDS");
  // NOLINTEND(concurrency-mt-unsafe)
  if (backend != "hip" && backend != "opencl" && backend != "sycl") return true;
  return needs != nullptr && std::string_view{needs}.find(backend) != std::string_view::npos;
}

/// Skips where the device is missing and not needed.
class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      device_ = nd::Device{GetParam()};
    } catch (const nd::Error& error) {
      if (is_needed(GetParam())) throw;
      GTEST_SKIP() << error.what();
    }
  }

  [[nodiscard]] nd::Device device() const { return device_; }

 private:
  nd::Device device_;
};

/// Each `EXPECT_EXIT` runs in a new process, which inherits no threads and no driver.
class InNewProcess : public OnDevice {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    OnDevice::SetUp();
  }
};

#define RUN_ON(suite, ...)                                        \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(__VA_ARGS__), \
                           [](const auto& device) { return device.param; })

#define ALL_BUT_THE_HOST "emulator", "cuda", "hip", "opencl", "sycl"
#define ALL_DEVICES "host", ALL_BUT_THE_HOST

/// The code that `call` throws, or `ok`.
template <class Call>
std::string_view error_of(const Call& call) {
  try {
    call();
  } catch (const nd::Error& error) {
    return to_string(error.code());
  }
  return "ok";
}

#define EXPECT_REFUSED(code, ...) \
  EXPECT_EQ(error_of([&] { static_cast<void>(__VA_ARGS__); }), to_string(nd::ErrorCode::code))

/// A buffer's elements, on the host.
template <class T>
std::vector<T> contents(const nd::Buffer<T>& buffer) {
  std::vector<T> values(buffer.size());
  nd::copy(values, buffer);
  return values;
}

template <class T>
nd::Buffer<T> buffer_with(nd::Device device, const std::vector<T>& values,
                          nd::Memory memory = nd::Memory::device) {
  nd::Buffer<T> buffer{device, values.size(), memory};
  nd::copy(buffer, values);
  return buffer;
}

/// Frees all of a device's scratch, so that a test can count its own. The library's threads may
/// hold blocks of finished work, such as a plan's table, for a moment after a wait has returned.
[[nodiscard]] inline bool release_all_scratch(nd::Device device) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{20};
  while (std::chrono::steady_clock::now() < deadline) {
    nd::release_scratch(device);
    const nd::ScratchUsage usage = nd::scratch_usage(device);
    if (usage.pinned_bytes + usage.device_bytes == 0) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return false;
}

/// `first`, `first + 1`, ...
template <class T>
std::vector<T> counting(size_t count, T first = 0) {
  std::vector<T> values(count);
  for (T& value : values) value = first++;
  return values;
}
