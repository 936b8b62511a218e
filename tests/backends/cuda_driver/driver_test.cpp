// The CUDA module against stand-ins for old, incomplete and failing drivers. A process loads one
// driver, so each test's body runs in a new process.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "devices.hpp"
#include "new_process.hpp"
#include "stand_in.hpp"

namespace {

using testing::HasSubstr;

/// Loads a stand-in, as a program that uses CUDA itself would load its driver.
class Driver {
 public:
  explicit Driver(const std::string& name = "whole")
      : library_(dlopen((NDCOPY_DRIVERS "/" + name + "/libcuda.so.1").c_str(), RTLD_NOW)) {}

  StandIn* operator->() const { return function<decltype(stand_in)>("stand_in")(); }

  /// Allocates 16 ints on the first device, without the library.
  [[nodiscard]] nd::View allocate() const {
    CUcontext context = nullptr;
    CUdeviceptr address = 0;
    function<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain")(&context, 0);
    function<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent_v2")(context);
    function<decltype(cuMemAlloc)>("cuMemAlloc_v2")(&address, 16 * sizeof(int));
    return nd::view(reinterpret_cast<int*>(address), {16});
  }

 private:
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_, name));
  }

  void* library_;
};

template <class Call>
std::string message_of(const Call& call) {
  try {
    call();
  } catch (const nd::Error& error) {
    return std::string{to_string(error.code())} + ": " + error.what();
  }
  return "ok";
}

std::string why_no_cuda() { return nd::backends().at(1).why_unavailable; }

void expect_round_trip(const nd::View& on_device) {
  const std::vector<int> values = counting<int>(16, 40);
  std::vector<int> back(16);
  nd::copy(on_device, values);
  nd::copy(back, on_device);
  EXPECT_EQ(back, values);
}

/// The device's memory is refused with the reason, and copies on the host go on.
void expect_refusal(const nd::View& on_device, const std::string& reason) {
  std::vector<int> values(16, -1);
  const auto refusal = testing::AllOf(testing::StartsWith("no_device: "), HasSubstr(reason));
  EXPECT_THAT(message_of([&] { nd::copy(values, on_device); }), refusal);
  EXPECT_THAT(message_of([&] { nd::fill(on_device, 1); }), refusal);
  EXPECT_THAT(message_of([&] { nd::copy_batch({{nd::view(values), on_device}}); }), refusal);
  EXPECT_THAT(message_of([&] { nd::gather(values, counting<int>(16), on_device); }), refusal);
  EXPECT_EQ(values, std::vector(16, -1));
  nd::copy(values, counting<int>(16));
  EXPECT_EQ(values, counting<int>(16));
}

TEST(CudaDriver, CopiesAndTimesWithoutTheNewestFunctions) {
  in_new_process([] {
    const Driver driver;
    const nd::View on_device = driver.allocate();
    expect_round_trip(on_device);
    nd::Timer timer;
    nd::copy(on_device, counting<int>(16), {.timer = &timer});
    EXPECT_EQ(timer.seconds(), 0.25);
  });
}

TEST(CudaDriver, OneThatIsMissingIsNamed) {
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) GTEST_SKIP() << "this machine has a driver";
  EXPECT_THAT(why_no_cuda(), HasSubstr("no NVIDIA driver is installed"));
}

TEST(CudaDriver, OneThatIsLoadedAfterItWasFoundMissingKeepsItsMemoryFromTheHost) {
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) GTEST_SKIP() << "this machine has a driver";
  in_new_process([] {
    EXPECT_REFUSED(no_device, nd::Device{"cuda"});
    expect_refusal(Driver{}.allocate(), "no NVIDIA driver");
  });
}

TEST(CudaDriver, OneThatIsOldIsToldByItsVersion) {
  in_new_process([] {
    const Driver driver{"without_stream_ids"};
    driver->version = 11040;
    expect_refusal(driver.allocate(), "the driver supports CUDA 11");
    EXPECT_THAT(why_no_cuda(), HasSubstr("update the driver"));
  });
}

TEST(CudaDriver, OneThatLacksAFunctionKeepsItsMemoryFromTheHost) {
  in_new_process([] { expect_refusal(Driver{"without_stream_ids"}.allocate(), "cuStreamGetId"); });
  in_new_process([] {
    expect_refusal(Driver{"without_pointer_lookup"}.allocate(), "cuPointerGetAttributes");
  });
}

TEST(CudaDriver, OneThatFailsToStartIsPassedOver) {
  in_new_process([] {
    const Driver driver;
    driver->failing["cuInit"] = CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    EXPECT_THAT(why_no_cuda(), HasSubstr("cuInit returned"));
    EXPECT_THAT(nd::best_device().name(), testing::Not(HasSubstr("cuda")));
  });
}

/// The library is loaded again by a relative path, from a folder with or without the module.
class CopyOfTheLibrary : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void preload(bool with_module) const {
    if (std::getenv("NDCOPY_TEST_RESTARTED") != nullptr) return;  // NOLINT(concurrency-mt-unsafe)
    Dl_info library{};
    ASSERT_NE(dladdr(reinterpret_cast<void*>(&nd::host_threads), &library), 0);
    const std::filesystem::path path = library.dli_fname;
    std::filesystem::create_directory(folder_);
    std::filesystem::copy(path, folder_);
    if (with_module) std::filesystem::copy(path.parent_path() / "libndcopy_cuda.so", folder_);
    // NOLINTBEGIN(concurrency-mt-unsafe)
    setenv("LD_PRELOAD", (folder_ / path.filename()).c_str(), 1);
    setenv("NDCOPY_TEST_RESTARTED", "1", 1);
  }

  ~CopyOfTheLibrary() override {
    unsetenv("LD_PRELOAD");
    unsetenv("NDCOPY_TEST_RESTARTED");
    // NOLINTEND(concurrency-mt-unsafe)
  }

 private:
  std::filesystem::path folder_ = "library-" + std::to_string(getpid());
};

TEST_F(CopyOfTheLibrary, FindsItsModuleAfterTheProcessChangesDirectory) {
  preload(true);
  in_new_process([] {
    std::filesystem::current_path("/");
    expect_round_trip(Driver{}.allocate());
  });
}

TEST_F(CopyOfTheLibrary, WithoutTheModuleKeepsDeviceMemoryFromTheHost) {
  preload(false);
  in_new_process([] { expect_refusal(Driver{}.allocate(), "libndcopy_cuda.so does not exist"); });
}

TEST(CudaDriver, EveryErrorThatEndsTheContextFreesItsWaiters) {
  // The first is an illegal address, and the last stands for the errors of later drivers.
  for (const int error : {700, 226, 721, 810, 911, 998}) {
    in_new_process([&] {
      const Driver driver;
      const nd::Stream stream{nd::Device{"cuda"}};
      const nd::Stream waiter{nd::Device{}};
      driver->is_stalled = true;
      waiter.wait(stream.record());
      driver->fatal_error = static_cast<CUresult>(error);
      EXPECT_THAT(message_of([&] { waiter.synchronize(); }), HasSubstr("the context is lost"));
      EXPECT_THAT(message_of([&] { stream.synchronize(); }), HasSubstr("the context is lost"));
    });
  }
}

TEST(CudaDriver, AnErrorOfOneCallLeavesTheContextUsable) {
  in_new_process([] {
    const Driver driver;
    const nd::View on_device = driver.allocate();
    driver->failing["cuMemcpyHtoDAsync"] = CUDA_ERROR_UNKNOWN;
    EXPECT_REFUSED(backend_failure, nd::copy(on_device, counting<int>(16)));
    driver->failing.clear();
    expect_round_trip(on_device);
  });
}

TEST(CudaDriver, AGpuWithoutKernelsIsPassedOverAndListedWithTheCure) {
  in_new_process([] {
    const Driver driver;
    driver->architectures = {35, NDCOPY_BUILT_ARCHITECTURE};
    EXPECT_EQ(nd::best_device().name(), "cuda:1");
    const std::vector<nd::DeviceListing> devices = nd::backends().at(1).devices;
    EXPECT_THAT(devices.at(0).description, HasSubstr("-DCMAKE_CUDA_ARCHITECTURES=35"));
    EXPECT_THAT(devices.at(1).description, testing::EndsWith("MiB"));
    expect_round_trip(driver.allocate());  // The driver's own copies need no kernel.
  });
}

TEST(CudaDriver, AStreamOfAnotherContextWorksAndOneOfAnotherGpuIsRefused) {
  in_new_process([] {
    const Driver driver;
    driver->architectures = {90, 90};
    const nd::Device gpu{"cuda:0"};
    CUctx_st same_gpu{.device = 0, .id = 1};
    CUctx_st other_gpu{.device = 1, .id = 2};
    CUstream_st near{&same_gpu};
    CUstream_st far{&other_gpu};
    EXPECT_REFUSED(ok, nd::Stream::borrow(gpu, &near).record().wait());
    EXPECT_THAT(message_of([&] { nd::Stream::borrow(gpu, &far); }),
                testing::AllOf(testing::StartsWith("invalid_argument"), HasSubstr("to cuda:1")));
  });
}

TEST(CudaDriver, ANewContextAtAnOldAddressIsAnotherDevice) {
  in_new_process([] {
    const Driver driver;
    CUctx_st context{.id = 1};
    const nd::Device old = nd::Device::from_context("cuda", &context);
    std::optional<nd::Stream> stream{old};
    EXPECT_EQ(nd::Device::from_context("cuda", &context), old);
    context.id = 2;
    const nd::Device fresh = nd::Device::from_context("cuda", &context);
    EXPECT_NE(fresh, old);
    EXPECT_REFUSED(backend_failure, nd::Buffer<int>(old, 16));
    stream.reset();
    EXPECT_EQ(driver->calls["cuStreamDestroy"], 0);  // The stream ended with its context.
    expect_round_trip(nd::Buffer<int>{fresh, 16}.view());
  });
}

// The stand-in runs no kernel, so the copies of the next two tests fail after their allocations.
TEST(CudaDriver, AGpuWithoutMemoryPoolsIsNotAskedForOne) {
  for (const bool has_pools : {true, false}) {
    in_new_process([&] {
      const Driver driver;
      driver->has_memory_pools = has_pools;
      constexpr int64_t count = 65 << 20;
      nd::Buffer<char> buffer{nd::Device{"cuda"}, count};
      EXPECT_REFUSED(backend_failure, nd::copy(buffer, buffer.view().flip(0)));
      EXPECT_EQ(driver->calls["cuMemAllocAsync"], has_pools ? 1 : 0);
      EXPECT_EQ(driver->calls["cuMemAlloc"], has_pools ? 1 : 2);
    });
  }
}

TEST(CudaDriver, ATableThatAGraphDidNotTakeAtFirstIsFreedWithTheGraph) {
  for (const char* function : {"cuUserObjectCreate", "cuGraphRetainUserObject"}) {
    in_new_process([&] {
      const Driver driver;
      const nd::Device gpu{"cuda"};
      CUstream_st capturing{static_cast<CUcontext>(gpu.native_context()), true};
      EXPECT_TRUE(nd::Stream::borrow(gpu, &capturing).is_capturing());
      {
        nd::Batch batch;  // The table of a few entries would travel in the launch's arguments.
        const nd::View to{driver.allocate().data(), nd::Kind::u8, {64}};
        const nd::View from{driver.allocate().data(), nd::Kind::u8, {64}};
        for (int i = 0; i < 64; ++i) batch.add(to.slice(i), from.slice(i));
        const nd::BatchPlan plan{batch};
        driver->failing_once = function;
        EXPECT_REFUSED(backend_failure, plan.run_async(nd::Stream::borrow(gpu, &capturing)));
      }
      nd::release_scratch(gpu);
      EXPECT_GT(nd::scratch_usage(gpu).device_bytes, 0);
      for (const auto& destroy : driver->graph_objects) destroy();
      nd::release_scratch(gpu);
      EXPECT_EQ(nd::scratch_usage(gpu).device_bytes, 0);
    });
  }
}

TEST(CudaDriver, HostMemoryMayStateAGpuThatReachesIt) {
  for (const bool reaches : {true, false}) {
    in_new_process([&] {
      const Driver driver;
      driver->reaches_pageable_memory = reaches;
      std::vector<int> values(16);
      EXPECT_EQ(nd::check(driver.allocate(), nd::view(values).on(nd::Device{"cuda"})).code(),
                reaches ? nd::ErrorCode::ok : nd::ErrorCode::wrong_device);
    });
  }
}

}  // namespace
