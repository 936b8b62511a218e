#include "order/block_uses.hpp"

#include <algorithm>

#include "order/stream_state.hpp"

namespace ndcopy::detail {

BlockUser::BlockUser(const Stream& given) : gpu(Access::gpu(given.device())) {
  if (gpu != nullptr) {
    gpu_stream = given;
    info = gpu->context.inspect(given.native());
  } else if (const HostQueue* const queue = host_queue_of(given)) {
    host_mark = queue->mark();
  }
}

BlockUser BlockUser::now() const {
  if (gpu_stream) return BlockUser{*gpu_stream};
  BlockUser user;
  user.host_mark = host_mark.latest();
  return user;
}

InFlight::Resource& BlockUses::resource_on(Gpu& gpu) {
  const std::scoped_lock lock{mutex_};
  const auto found = std::ranges::find(on_gpus_, &gpu, &OnGpu::gpu);
  return (found != on_gpus_.end() ? *found : on_gpus_.emplace_back(gpu)).resource;
}

void BlockUses::add(const BlockUser& user) {
  if (user.gpu_stream) {
    const InFlight::Use use{user.gpu->in_flight, resource_on(*user.gpu), user.gpu_stream->native(),
                            user.info};
    return;
  }
  if (user.host_mark.passed()) return;
  const std::scoped_lock lock{mutex_};
  on_host_.reserve(on_host_.size() + 1);
  std::erase_if(on_host_, [&](const HostQueue::Mark& mark) {
    return mark.passed() || mark.precedes(user.host_mark);
  });
  on_host_.push_back(user.host_mark);
}

void BlockUses::add_whole_device(Gpu& gpu, const std::shared_ptr<WholeDeviceEvent>& end) {
  gpu.in_flight.add_whole_device_use(resource_on(gpu), end);
}

bool BlockUses::allow(const BlockUser& user, Polling polling) {
  const auto allows_on_host = [&](const HostQueue::Mark& mark) {
    return mark.passed() || mark.precedes(user.host_mark);
  };
  const auto allows_on_gpu = [&](OnGpu& uses) {
    // No work of a lost context runs any more.
    return uses.gpu->context.is_lost() ||
           uses.gpu->in_flight.is_free_for(uses.resource,
                                           uses.gpu == user.gpu ? &user.info : nullptr, polling);
  };
  return std::ranges::all_of(on_host_, allows_on_host) &&
         std::ranges::all_of(on_gpus_, allows_on_gpu);
}

bool BlockUses::will_pass() {
  return std::ranges::all_of(
      on_gpus_, [](const OnGpu& uses) { return uses.gpu->in_flight.will_pass(uses.resource); });
}

}  // namespace ndcopy::detail
