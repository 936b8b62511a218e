// The in-kernel copies on a GPU. Usage: in_kernel_gpu_test [FILTER [RANDOM_ROUNDS]]
#include "gpu.cuh"

#include <cstdlib>

#include "layout_tests.hpp"
#include "mdspan_tests.hpp"
#include "operation_tests.hpp"

/// A trap ends the context, so this test comes last.
void traps_on_unequal_extents() {
  const auto body = [] __device__(AnyGroup group, void* dst, const void* src) {
    ndk::copy(group, ndk::view<4>(static_cast<int*>(dst)),
              ndk::view(static_cast<const int*>(src), {group.size()}));
  };
  try {
    run({}, {}, {}, body);
    expect(false, "the kernel did not trap");
  } catch (const std::runtime_error&) {
    expect(cudaDeviceSynchronize() == cudaErrorLaunchFailure,
           "the kernel failed, but not by a trap");
  }
}

int main(int argc, char** argv) try {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("No GPU.");
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    return std::getenv("NDCOPY_TEST_NEEDS_GPU") != nullptr ? 1 : 77;
  }
  const std::string filter = argc > 1 ? argv[1] : "";
  if (argc > 2) random_rounds = std::stoi(argv[2]);
  run_tests(layout_tests, filter);
  run_tests(operation_tests, filter);
  run_tests(mdspan_tests, filter);
  const int status = run_tests({Test{"trap", traps_on_unequal_extents}}, filter);
  return tally.checks > 0 ? status : 1;
} catch (const std::exception& error) {
  std::printf("FAILED: %s\n", error.what());
  return 1;
}
