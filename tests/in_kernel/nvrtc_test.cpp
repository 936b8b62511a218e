// NVRTC compiles kernels with nothing but the library's include path, and what it makes of static
// shapes is straight-line code with wide accesses and no local memory. Needs no GPU.
// Usage: in_kernel_nvrtc_test INCLUDE_DIRECTORY
#include <nvrtc.h>

#include <cstdio>
#include <string>

namespace {

constexpr const char* source = R"(
#include <ndcopy/device/copy.cuh>
namespace ndk = ndcopy::device;

extern "C" __global__ void transpose(ndcopy::Float16* out, const float* in, int n) {
  __shared__ float memory[32 * 33];
  const auto staged = ndk::view<32, 32>(memory, {33, 1});
  const auto block = ndk::this_block<256>();
  ndk::copy(block, staged, ndk::tile<32, 32>(ndk::view(in, {n, n}), {blockIdx.x * 32, 0}));
  block.sync();
  ndk::copy(block, ndk::view<32, 32>(out, {n, 1}), staged.transpose());
}

extern "C" __global__ void scale(float* data, int pitch) {
  float registers[3][6];
  const auto mine = ndk::view<3, 6>(data + threadIdx.x * 8, {pitch, 1});
  ndk::copy(ndk::this_thread(), registers, mine);
  const auto same = ndk::view<3, 6>(&registers[0][0]).in_registers();
  ndk::transform(ndk::this_thread(), mine, same, [](float x) { return 2 * x; });
}
)";

/// Empty on failure.
std::string compile(const std::string& include_directory) {
  nvrtcProgram program = nullptr;
  if (nvrtcCreateProgram(&program, source, "kernels.cu", 0, nullptr, nullptr) != NVRTC_SUCCESS) {
    return {};
  }
  const std::string include = "-I" + include_directory;
  const char* const options[] = {"-std=c++17", "-arch=sm_80", include.c_str(),
                                 "--ptxas-options=--warn-on-local-memory-usage",
                                 "--ptxas-options=--warning-as-error"};
  std::string text;
  std::size_t size = 0;
  if (nvrtcCompileProgram(program, std::size(options), options) == NVRTC_SUCCESS &&
      nvrtcGetPTXSize(program, &size) == NVRTC_SUCCESS) {
    text.resize(size);
    if (nvrtcGetPTX(program, text.data()) != NVRTC_SUCCESS) text.clear();
  } else if (nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS) {
    std::string log(size, '\0');
    if (nvrtcGetProgramLog(program, log.data()) == NVRTC_SUCCESS) std::puts(log.c_str());
  }
  nvrtcDestroyProgram(&program);
  return text;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string ptx = argc == 2 ? compile(argv[1]) : "";
  int failures = 0;
  const auto expect = [&](bool holds, const char* what) {
    if (!holds) std::printf("FAILED %d: %s\n", ++failures, what);
  };
  const auto has = [&](const char* text) { return ptx.find(text) != std::string::npos; };
  expect(has(".entry transpose") && has(".entry scale"),
         "the kernels compile without local memory");
  expect(has("ld.global.v4.") && has("st.global.v4."), "wide accesses");
  expect(!has("isspacep"), "the memories are known at compile time");
  expect(!has("\tdiv.") && !has("\trem."), "no division");
  // A loop over run-time extents or threads carries this mark.
  expect(!has("nounroll"), "no loop");
  return failures;
}
