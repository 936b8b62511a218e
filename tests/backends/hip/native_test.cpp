// The library beside a program's own HIP calls: foreign memory, streams and graphs.
#include <gmock/gmock.h>
#include <hip/hip_runtime_api.h>

#include <algorithm>

#include "devices.hpp"
#include "shutter.hpp"

#define HIP_OK(call) ASSERT_EQ(call, hipSuccess)

namespace {

using testing::HasSubstr;

constexpr int64_t side = 512;
constexpr size_t count = side * side;
constexpr size_t bytes = count * sizeof(int);

nd::View square(void* data) { return nd::view(static_cast<int*>(data), {side, side}); }

std::vector<int> transposed(const std::vector<int>& values) {
  std::vector<int> result(count);
  for (size_t i = 0; i < count; ++i) result[i] = values[i % side * side + i / side];
  return result;
}

/// Reads through the runtime, and not through the library under test.
std::vector<int> fetched(const void* data) {
  std::vector<int> values(count);
  EXPECT_EQ(hipMemcpy(values.data(), data, bytes, hipMemcpyDefault), hipSuccess);
  return values;
}

class BesideHip : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    HIP_OK(hipStreamCreateWithPriority(&native, hipStreamNonBlocking, 0));
    HIP_OK(hipMalloc(&on_device, bytes));
  }
  void TearDown() override {
    if (IsSkipped()) return;
    HIP_OK(hipStreamDestroy(native));
    HIP_OK(hipFree(on_device));
  }

  hipStream_t native = nullptr;
  void* on_device = nullptr;
  std::vector<int> values = counting<int>(count);
};

TEST_P(BesideHip, RawPointersAreClassified) {
  void* managed = nullptr;
  HIP_OK(hipMallocManaged(&managed, bytes, hipMemAttachGlobal));
  for (void* const data : {on_device, managed}) {
    nd::copy(square(data), square(values.data()).permute({1, 0}));
    EXPECT_EQ(fetched(data), transposed(values));
    EXPECT_REFUSED(wrong_device, nd::copy(square(on_device), square(data).on(nd::Device{})));
  }
  EXPECT_REFUSED(out_of_bounds, nd::fill(square(static_cast<int*>(on_device) + count / 2), 0));
  EXPECT_EQ(hipGetLastError(), hipSuccess);
  HIP_OK(hipFree(managed));
}

TEST_P(BesideHip, MemoryIsPinnedOnlyIfOneRegistrationCoversIt) {
  EXPECT_FALSE(nd::is_pinned(device(), values));
  HIP_OK(hipHostRegister(values.data(), bytes / 2, hipHostRegisterMapped));
  EXPECT_TRUE(nd::is_pinned(device(), nd::view(values.data() + 7, {side})));
  EXPECT_FALSE(nd::is_pinned(device(), values));
  nd::copy(square(on_device), square(values.data()));
  HIP_OK(hipHostUnregister(values.data()));
  EXPECT_EQ(fetched(on_device), values);
}

TEST_P(BesideHip, PageableSourceIsReadInTheOrderOfABorrowedStream) {
  nd::warm_up(device());
  for (const nd::Stream& stream :
       {nd::Stream::borrow(device(), native), nd::Stream::per_thread(device())}) {
    Shutter shutter{stream};
    nd::copy_async(square(on_device), square(values.data()).permute({1, 0}), stream);
    std::ranges::reverse(values);
    EXPECT_TRUE(shutter.is_shut());
    shutter.open();
    HIP_OK(hipStreamSynchronize(static_cast<hipStream_t>(stream.native())));
    EXPECT_EQ(fetched(on_device), transposed(values));
  }
}

TEST_P(BesideHip, CapturingStreamIsRefusedAndTheCaptureGoesOn) {
  const nd::Stream stream = nd::Stream::borrow(device(), native);
  HIP_OK(hipStreamBeginCapture(native, hipStreamCaptureModeRelaxed));
  EXPECT_TRUE(stream.is_capturing());
  EXPECT_REFUSED(not_capturable, nd::fill_async(square(on_device), 1, stream));
  EXPECT_REFUSED(not_capturable,
                 nd::MemoryPool::default_of(device(), nd::Memory::device).allocate<int>(4, stream));
  hipGraph_t graph = nullptr;
  HIP_OK(hipStreamEndCapture(native, &graph));
  HIP_OK(hipGraphDestroy(graph));
}

TEST_P(BesideHip, OnlyTheLibrarysOwnContextOpensADevice) {
  EXPECT_EQ(nd::Device::from_context("hip", device().native_context()), device());
  EXPECT_REFUSED(invalid_argument, nd::Device::from_context("hip", values.data()));
}

TEST_P(BesideHip, DescriptionSaysThatTheBackEndIsUntried) {
  EXPECT_THAT(device().description(), HasSubstr("never run on AMD's hardware"));
}

RUN_ON(BesideHip, "hip");

}  // namespace
