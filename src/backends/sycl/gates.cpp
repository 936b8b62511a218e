#include "backends/sycl/gates.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <sycl/backend/opencl.hpp>

#include "backends/common/edge.hpp"
#include "backends/common/flags.hpp"
#include "backends/sycl/kernels.hpp"

namespace ndcopy::detail::sycl_module {
namespace {

/// From the loader that the runtime has opened. Linking one could bring in another.
template <class Function>
Function* opencl_function(const char* name) {
  static void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* const function = loader != nullptr ? dlsym(loader, name) : nullptr;
  if (function == nullptr) {
    throw Failure{Result::failure, std::string{"the runtime's OpenCL loader has no "} + name +
                                       "; set NDCOPY_SYCL_POLL=1"};
  }
  return reinterpret_cast<Function*>(function);
}

#define NDCOPY_OPENCL_FUNCTION(name) opencl_function<decltype(name)>(#name)

void await_user_event(Context& context, sycl::queue& queue, std::uint64_t address,
                      std::uint32_t value) {
  static const auto create = NDCOPY_OPENCL_FUNCTION(clCreateUserEvent);
  static const auto set_status = NDCOPY_OPENCL_FUNCTION(clSetUserEventStatus);
  static const auto release_event = NDCOPY_OPENCL_FUNCTION(clReleaseEvent);
  static const auto release_context = NDCOPY_OPENCL_FUNCTION(clReleaseContext);

  const std::shared_ptr<_cl_context> native{sycl::get_native<sycl::backend::opencl>(context.native),
                                            release_context};
  cl_int status = CL_SUCCESS;
  cl_event created = create(native.get(), &status);
  if (status != CL_SUCCESS) {
    throw Failure{Result::failure, "clCreateUserEvent returned " + std::to_string(status)};
  }
  const std::shared_ptr<_cl_event> gate{created, release_event};
  // A failed user event would kill the later commands unseen, so a gate only ever completes.
  Flags::instance().watch(address, value, [gate, &context] {
    const cl_int result = set_status(gate.get(), CL_COMPLETE);
    if (result == CL_SUCCESS) return;
    result_of([&] { context.note_failure("clSetUserEventStatus returned " + std::to_string(result)); });
  });
  launch_marker(queue, {sycl::make_event<sycl::backend::opencl>({created}, context.native)});
}

#undef NDCOPY_OPENCL_FUNCTION

bool polls(const Context& context) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  static const bool asked_to = std::getenv("NDCOPY_SYCL_POLL") != nullptr;
  return asked_to || context.native.get_backend() != sycl::backend::opencl;
}

}  // namespace

void await_flag(Context& context, StreamHandle stream, std::uint64_t address, std::uint32_t value) {
  if (Flags::has_reached(address, value)) return;
  sycl::queue& queue = context.queue(stream);
  polls(context) ? launch_flag_poll(queue, address, value)
                 : await_user_event(context, queue, address, value);
}

void set_flag(Context& context, StreamHandle stream, std::uint64_t address, std::uint32_t value) {
  launch_flag_write(context.queue(stream), address, value);
  context.queue(stream).ext_oneapi_prod();
}

}  // namespace ndcopy::detail::sycl_module
