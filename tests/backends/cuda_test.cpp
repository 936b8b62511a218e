// The library beside a program's own CUDA calls: foreign memory and streams, graphs and contexts.
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <algorithm>
#include <thread>

#include "devices.hpp"
#include "shutter.hpp"

#define CUDA_OK(call) ASSERT_EQ(call, cudaSuccess)

namespace {

using nd::Memory;
using nd::Route;

constexpr int64_t side = 1024;
constexpr size_t count = side * side;
constexpr size_t bytes = count * sizeof(int);

nd::View square(int* data) { return nd::view(data, {side, side}); }

std::vector<int> transposed(const int* values) {
  std::vector<int> result(count);
  for (size_t i = 0; i < count; ++i) result[i] = values[i % side * side + i / side];
  return result;
}

/// By the runtime, not by the library under test.
std::vector<int> fetched(const int* on_device) {
  std::vector<int> values(count);
  EXPECT_EQ(cudaMemcpy(values.data(), on_device, bytes, cudaMemcpyDefault), cudaSuccess);
  return values;
}

class Native : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    CUDA_OK(cudaStreamCreateWithFlags(&native, cudaStreamNonBlocking));
    CUDA_OK(cudaMalloc(&on_device, bytes));
  }
  void TearDown() override {
    if (IsSkipped()) return;
    CUDA_OK(cudaStreamDestroy(native));
    CUDA_OK(cudaFree(on_device));
  }

  [[nodiscard]] nd::Stream borrowed() const { return nd::Stream::borrow(device(), native); }

  cudaStream_t native = nullptr;
  int* on_device = nullptr;
  std::vector<int> source = counting<int>(count);
};

TEST_P(Native, RawPointersAreClassified) {
  int* managed = nullptr;
  int* pooled = nullptr;
  CUDA_OK(cudaMallocManaged(&managed, bytes));
  CUDA_OK(cudaMallocAsync(&pooled, bytes, nullptr));
  nd::copy(square(on_device), square(source.data()));
  EXPECT_EQ(nd::Plan(square(managed), square(on_device)).explain().route, Route::dense);
  nd::copy(square(managed), square(on_device).transpose());
  nd::copy(square(pooled), square(managed));
  EXPECT_EQ(fetched(pooled), transposed(source.data()));
  CUDA_OK(cudaFree(managed));
  CUDA_OK(cudaFree(pooled));
}

TEST_P(Native, ManagedPooledAndGraphMemoryMayStateItsDevice) {
  int* managed = nullptr;
  int* pooled = nullptr;
  int* of_graph = nullptr;
  const auto stated = [&](int* data) { return square(data).on(device()); };
  CUDA_OK(cudaMallocManaged(&managed, bytes));
  CUDA_OK(cudaMallocAsync(&pooled, bytes, native));
  nd::copy(stated(managed), square(source.data()), borrowed());
  nd::copy(stated(pooled), stated(managed), borrowed());

  cudaGraph_t graph = nullptr;
  CUDA_OK(cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal));
  CUDA_OK(cudaMallocAsync(&of_graph, bytes, native));
  nd::copy_async(stated(of_graph), stated(pooled).transpose(), borrowed());
  nd::copy_async(stated(on_device), stated(of_graph), borrowed());
  CUDA_OK(cudaFreeAsync(of_graph, native));
  CUDA_OK(cudaStreamEndCapture(native, &graph));
  cudaGraphExec_t replay = nullptr;
  CUDA_OK(cudaGraphInstantiate(&replay, graph));
  CUDA_OK(cudaGraphLaunch(replay, native));
  CUDA_OK(cudaStreamSynchronize(native));
  EXPECT_EQ(fetched(on_device), transposed(source.data()));
  CUDA_OK(cudaGraphExecDestroy(replay));
  CUDA_OK(cudaGraphDestroy(graph));
  CUDA_OK(cudaFree(managed));
  CUDA_OK(cudaFree(pooled));
}

TEST_P(Native, GraphKeepsThePooledBlocksThatItUses) {
  nd::warm_up(device());
  const nd::MemoryPool pool{device()};
  nd::Buffer<int> in{device(), count};
  nd::Buffer<int> lent = pool.allocate<int>(1);
  nd::mark_lent(lent);
  cudaGraph_t graph = nullptr;
  CUDA_OK(cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal));
  lent = {};  // Neither this nor the next allocation may end the capture.
  for (int i = 0; i < 2; ++i) {
    nd::Buffer<int> temporary = pool.allocate<int>(count, borrowed());
    nd::copy_async(square(temporary.data()), square(in.data()).transpose(), borrowed());
    nd::copy_async(square(on_device), square(temporary.data()), borrowed());
  }
  EXPECT_REFUSED(not_capturable, nd::Tracked<int>{pool, count, borrowed()});
  CUDA_OK(cudaStreamEndCapture(native, &graph));
  cudaGraphExec_t replay = nullptr;
  CUDA_OK(cudaGraphInstantiate(&replay, graph));
  CUDA_OK(cudaGraphDestroy(graph));

  pool.release();
  EXPECT_EQ(pool.statistics().held_bytes, bytes);
  nd::Buffer<int> other = pool.allocate<int>(count, borrowed());
  nd::copy(other, source);
  nd::copy(in, source);
  CUDA_OK(cudaGraphLaunch(replay, native));
  CUDA_OK(cudaStreamSynchronize(native));
  EXPECT_EQ(fetched(on_device), transposed(source.data()));
  EXPECT_EQ(fetched(other.data()), source);
  CUDA_OK(cudaGraphExecDestroy(replay));
  // The driver lets go of a graph's objects on a thread of its own.
  for (int tries = 0; tries < 5000 && pool.release() == 0; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  EXPECT_EQ(pool.statistics().held_bytes, bytes) << "only the live buffer should be left";
}

TEST_P(Native, PooledBlockThatAnotherThreadFreesWaitsForItsPerThreadStream) {
  nd::warm_up(device());
  const nd::MemoryPool pool{device()};
  const nd::Stream per_thread = nd::Stream::per_thread(device());
  nd::Buffer<int> buffer = pool.allocate<int>(count, per_thread);
  const int* const busy = buffer.data();
  Shutter shutter{per_thread};
  std::jthread{[&] {
    buffer = {};
    EXPECT_NE(pool.allocate<int>(count, per_thread).data(), busy);
  }}.join();
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  per_thread.synchronize();
}

TEST_P(Native, MemoryIsPinnedOnlyIfOneRegistrationCoversIt) {
  nd::Buffer<int> host{nd::Device{}, count};
  nd::copy(host, source);
  CUDA_OK(cudaHostRegister(host.data(), bytes / 2, cudaHostRegisterDefault));
  const auto part = [&](int* data, int64_t first, int64_t length) {
    return nd::view(data + first, {length});
  };
  EXPECT_EQ(
      nd::Plan(part(on_device, 0, count / 2), part(host.data(), 0, count / 2)).explain().route,
      Route::dma);
  EXPECT_EQ(nd::Plan(square(on_device), square(host.data())).explain().route, Route::packed);
  nd::copy(square(on_device), square(host.data()));
  nd::copy(part(on_device, count / 2 - 8, 16), part(host.data(), count / 2 - 8, 16));
  CUDA_OK(cudaHostUnregister(host.data()));
  CUDA_OK(cudaHostRegister(host.data() + count / 2, bytes / 2, cudaHostRegisterDefault));
  nd::copy(part(on_device, count / 2 - 8, 16), part(host.data(), count / 2 - 8, 16));
  nd::copy(part(host.data(), count / 2 - 8, 16), part(on_device, count / 2 - 8, 16));
  CUDA_OK(cudaHostUnregister(host.data() + count / 2));
  EXPECT_EQ(fetched(on_device), source);
  EXPECT_EQ(contents(host), source);
}

TEST_P(Native, PageableSourceIsReadAfterAHostFunctionInABorrowedStream) {
  nd::warm_up(device());
  Shutter shutter{borrowed()};
  CUDA_OK(cudaLaunchHostFunc(
      native, [](void* values) { std::ranges::reverse(*static_cast<std::vector<int>*>(values)); },
      &source));
  nd::copy_async(square(on_device), square(source.data()).transpose(), borrowed());
  EXPECT_TRUE(shutter.is_shut());
  shutter.open();
  CUDA_OK(cudaStreamSynchronize(native));
  EXPECT_EQ(source.back(), 0);
  EXPECT_EQ(fetched(on_device), transposed(source.data()));
}

TEST_P(Native, BlockingCopyFollowsTheLegacyStream) {
  nd::warm_up(device());
  Shutter shutter{nd::Stream::default_of(device())};
  CUDA_OK(cudaLaunchHostFunc(
      nullptr, [](void* values) { std::ranges::reverse(*static_cast<std::vector<int>*>(values)); },
      &source));
  shutter.open_soon();
  nd::copy(square(on_device), square(source.data()));
  EXPECT_EQ(fetched(on_device).back(), 0);
}

TEST_P(Native, CapturedGraphReplaysWithNewDataAndOwnsItsScratch) {
  nd::Buffer<int> in{device(), count, Memory::pinned};
  nd::Buffer<int> out{device(), count, Memory::pinned};
  nd::release_scratch(device());
  cudaGraph_t graph = nullptr;
  CUDA_OK(cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal));
  nd::copy_async(square(on_device), square(in.data()).transpose(), borrowed(),
                 {.route = Route::staged});
  nd::copy_async(square(on_device), square(on_device).flip(0), borrowed());
  nd::fill_async(square(on_device).slice(0, 0), -5, borrowed());
  nd::copy_async(square(out.data()), square(on_device).negated(), borrowed(),
                 {.route = Route::mapped});

  EXPECT_EQ(nd::check(square(on_device), square(source.data()), borrowed()).code(),
            nd::ErrorCode::not_capturable);
  EXPECT_REFUSED(not_capturable,
                 nd::copy_async(square(on_device), square(source.data()), borrowed()));
  EXPECT_REFUSED(not_capturable, nd::copy_async(out, in, borrowed()));
  EXPECT_REFUSED(not_capturable, nd::copy(square(on_device), square(in.data()), borrowed()));
  CUDA_OK(cudaStreamEndCapture(native, &graph));

  cudaGraphExec_t replay = nullptr;
  CUDA_OK(cudaGraphInstantiate(&replay, graph));
  CUDA_OK(cudaGraphDestroy(graph));
  for (int round = 0; round < 3; ++round) {
    nd::release_scratch(device());
    EXPECT_GE(nd::scratch_usage(device()).device_bytes, bytes);
    nd::copy(in, counting<int>(count, round * 1000));
    CUDA_OK(cudaGraphLaunch(replay, native));
    CUDA_OK(cudaStreamSynchronize(native));
    EXPECT_EQ(out.data()[0], 5);
    for (size_t i = 1; i < count; ++i)
      ASSERT_EQ(out.data()[i], -in.data()[i % side * side + side - 1 - i / side]) << i;
  }
  CUDA_OK(cudaGraphExecDestroy(replay));
  // The driver lets go of the scratch on a thread of its own.
  for (int tries = 0; tries < 2000 && nd::scratch_usage(device()).device_bytes != 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    nd::release_scratch(device());
  }
  EXPECT_EQ(nd::scratch_usage(device()).device_bytes, 0);
}

TEST_P(Native, GatesOpenBesideAThreadThatFrees) {
  const std::jthread freer{[](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      void* memory = nullptr;
      CUDA_OK(cudaMalloc(&memory, bytes));
      CUDA_OK(cudaFree(memory));
    }
  }};
  std::vector<int> back(count);
  for (int round = 0; round < 4; ++round) {
    nd::copy_async(square(on_device), square(source.data()).transpose(), borrowed());
    nd::copy_async(square(back.data()), square(on_device), borrowed());
  }
  CUDA_OK(cudaStreamSynchronize(native));
  EXPECT_EQ(back, transposed(source.data()));
}

TEST_P(Native, MoreChunksThanTheDriverQueuesStillArrive) {
  nd::copy_async(square(on_device), square(source.data()).transpose(), borrowed(),
                 {.chunk_bytes = 2048});
  CUDA_OK(cudaStreamSynchronize(native));
  EXPECT_EQ(fetched(on_device), transposed(source.data()));
}

TEST_P(Native, ThreadKeepsItsCurrentContext) {
  using GetCurrent = int (*)(void**);
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  const auto get_current = reinterpret_cast<GetCurrent>(dlsym(driver, "cuCtxGetCurrent"));
  EXPECT_EQ(nd::Device::from_context("cuda", device().native_context()), device());
  std::jthread{[&] {
    nd::copy(square(on_device), square(source.data()).transpose());
    void* current = driver;
    EXPECT_EQ(get_current(&current), 0);
    EXPECT_EQ(current, nullptr);
  }}.join();
  EXPECT_EQ(fetched(on_device), transposed(source.data()));
}

/// A context beside the primary one, such as gfortran's OpenACC makes.
class OtherContext {
 public:
  OtherContext() {
    EXPECT_EQ(call("cuCtxCreate_v2", &handle, 0U, 0), 0);
    EXPECT_EQ(call("cuStreamCreate", &stream, 1U), 0);
    EXPECT_EQ(call("cuCtxPopCurrent_v2", &handle), 0);
  }
  OtherContext(const OtherContext&) = delete;
  OtherContext& operator=(const OtherContext&) = delete;
  ~OtherContext() { EXPECT_EQ(call("cuCtxDestroy_v2", handle), 0); }

  void* handle = nullptr;
  void* stream = nullptr;

 private:
  template <class... Args>
  static int call(const char* name, Args... args) {
    void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    return reinterpret_cast<int (*)(Args...)>(dlsym(driver, name))(args...);
  }
};

TEST_P(Native, AStreamOfAnotherContextOrdersCopies) {
  if (is_under_compute_sanitizer()) GTEST_SKIP() << "the tool lets no work pass a shut stream";
  nd::warm_up(device());
  nd::Event done;
  {
    const OtherContext other;
    const nd::Stream stream = nd::Stream::borrow(device(), other.stream);
    std::vector<int> back(count, -1);
    nd::copy(square(on_device), square(back.data()).transpose(), stream);  // This loads the kernel.
    nd::Timer timer;
    Shutter shutter{stream};
    nd::copy_async(square(on_device), square(source.data()).transpose(), stream, {.timer = &timer});
    nd::copy_async(square(back.data()), square(on_device), stream);
    done = stream.record();
    EXPECT_FALSE(done.ready());
    std::ranges::reverse(source);
    shutter.open();
    done.wait();
    EXPECT_EQ(back, transposed(source.data()));
    EXPECT_GT(timer.seconds(), 0);
    stream.synchronize();
  }
  EXPECT_TRUE(done.ready());
  nd::release_scratch(device());
  EXPECT_EQ(nd::scratch_usage(device()).pinned_bytes, 0);
}

TEST_P(Native, ContextsThatReuseAnAddressAreNewDevices) {
  for (int round = 0; round < 6; ++round) {
    const OtherContext other;
    nd::Buffer<int> buffer{nd::Device::from_context("cuda", other.handle), count};
    nd::copy(buffer.view({side, side}), square(source.data()).transpose());
    EXPECT_EQ(contents(buffer), transposed(source.data()));
  }
}

RUN_ON(Native, "cuda");

}  // namespace
