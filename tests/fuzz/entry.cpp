// Gives libFuzzer the target that NDCOPY_FUZZ_TARGET names.
#include <ndcopy/device.hpp>

#include "input.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names

/// Only what is loaded by now counts as coverage.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  static_cast<void>(ndcopy::Device{"emulator"});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::NDCOPY_FUZZ_TARGET({data, size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
