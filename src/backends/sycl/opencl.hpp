// What SYCL lacks, for queues that run on OpenCL.
#pragma once

#include <functional>
#include <sycl/sycl.hpp>

namespace ndcopy::detail::sycl_module {

/// Makes sure that the work of any queue starts, without waiting for it.
void flush(sycl::queue& queue);

struct UserEvent {
  sycl::event event;
  std::function<void()> complete;
};

/// The context must run on OpenCL.
UserEvent make_user_event(const sycl::context& context);

}  // namespace ndcopy::detail::sycl_module
