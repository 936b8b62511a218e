#include "backends/sycl/gates.hpp"

#include <cstdlib>

#include "backends/common/edge.hpp"
#include "backends/common/flags.hpp"
#include "backends/sycl/kernels.hpp"
#include "backends/sycl/opencl.hpp"

namespace ndcopy::detail::sycl_module {
namespace {

void await_user_event(Context& context, sycl::queue& queue, std::uint64_t address,
                      std::uint32_t value) {
  const UserEvent gate = make_user_event(context.native);
  Flags::instance().watch(address, value, [complete = gate.complete, &context] {
    if (result_of(complete) != Result::ok) result_of([&] { context.note_failure(last_error()); });
  });
  launch_marker(queue, {gate.event});
}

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
  flush(context.queue(stream));
}

}  // namespace ndcopy::detail::sycl_module
