// NVRTC compiles kernels with nothing but the library's include path, and what it makes of static
// shapes is straight-line code with wide accesses and no local memory. Needs no GPU.
// It also compiles examples that use the toolkit's headers.
// Usage: in_kernel_nvrtc_test LIBRARY_HEADERS EXAMPLES TOOLKIT_HEADERS...
#include <nvrtc.h>

#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr const char* examples = R"(
#include <half_exp.cuh>
#include <slice.cuh>
)";

constexpr const char* static_shapes = R"(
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

/// The PTX, or nothing on failure.
std::string compile(const char* source, const std::vector<std::string>& directories) {
  nvrtcProgram program = nullptr;
  if (nvrtcCreateProgram(&program, source, "kernels.cu", 0, nullptr, nullptr) != NVRTC_SUCCESS) {
    return {};
  }
  std::vector<const char*> options = {"-std=c++17", "-arch=sm_80",
                                      "--ptxas-options=--warn-on-local-memory-usage",
                                      "--ptxas-options=--warning-as-error"};
  for (const std::string& directory : directories) {
    options.insert(options.end(), {"-I", directory.c_str()});
  }
  std::string text;
  std::size_t size = 0;
  if (nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) ==
          NVRTC_SUCCESS &&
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
  if (argc < 4) return 2;
  const std::string ptx = compile(static_shapes, {argv[1]});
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
  const std::string more = compile(examples, {argv + 1, argv + argc});
  expect(more.find("cp.async.cg.shared.global") != std::string::npos, "copy_async uses cp.async");
  return failures;
}
