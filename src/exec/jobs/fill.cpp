#include "exec/jobs/fill.hpp"

#include <algorithm>
#include <cstring>

#include "exec/steps.hpp"
#include "exec/trace.hpp"
#include "host/fill.hpp"
#include "order/ordering.hpp"
#include "plan/gpu/kernel_plan.hpp"
#include "support/workers.hpp"

namespace ndcopy::detail {
namespace {

void fill_on_host(const Layout& bytes, std::span<const std::byte> element,
                  const Conditions& conditions) {
  const HostModel& host = conditions.machine->host;
  const uintptr_t dst = conditions.dst.base;
  const std::optional<ShortPattern> pattern = short_pattern_of(element, bytes, dst);
  // A copy from a pattern can write past the cache, which pays for a large array of long rows.
  const int64_t streamed_bytes = std::max(host.min_streaming_bytes, host.unstreamed.output_bytes);
  if (pattern && (bytes.count() < streamed_bytes || bytes.row_length() < host.min_row_bytes)) {
    const int threads = threads_that_pay_now(
        useful_threads(host, bytes.count(), 0, conditions.threads), bytes.count());
    if (threads == 1) return fill_rows(bytes, *pattern, reinterpret_cast<std::byte*>(dst));
    const Chunks chunks{bytes, ceil_div(bytes.count(), threads)};
    return parallel_for(threads, threads, [&](int part) {
      for (int64_t i = chunks.size() * part / threads; i < chunks.size() * (part + 1) / threads;
           ++i) {
        fill_rows(chunks[i], *pattern, reinterpret_cast<std::byte*>(dst));
      }
    });
  }
  const PatternCopies plan{bytes, std::ssize(element)};
  std::vector<std::byte> source;
  for (int64_t i = 0; i < plan.repeats; ++i)
    source.insert(source.end(), element.begin(), element.end());
  for (const Problem& copy : plan.copies) {
    run_step({copy, host, {.dst = dst, .threads = conditions.threads}}, dst,
             address_of(source.data()));
  }
}

void copy_from_pattern(const Layout& bytes, std::span<const std::byte> element,
                       const Conditions& conditions, const Queue& queue) {
  const int64_t size = std::ssize(element);
  const PatternCopies plan{bytes, size};
  const int64_t length = plan.repeats * size;
  const ScratchPool::Lease pattern{queue.gpu.scratch,
                                   {Memory::device, length, length},
                                   queue.stream,
                                   queue.gpu.context.inspect(queue.stream)};
  for (int64_t done = 0; done < size; done += StoreParams::capacity) {
    const int64_t part = std::min<int64_t>(StoreParams::capacity, size - done);
    queue.store(pattern.on_device() + done, element.subspan(done, part), part * plan.repeats);
  }
  const Endpoint source = Endpoint::on_device(pattern.on_device());
  for (const Problem& copy : plan.copies) {
    Step step;
    plan_kernel_step(copy, *conditions.machine, {.dst = conditions.dst.base, .src = source.base},
                     step);
    enqueue_step(step, conditions.dst, source, queue);
  }
}

void fill_on_device(const Layout& bytes, std::span<const std::byte> element,
                    const Conditions& conditions, const Queue& queue) {
  const uintptr_t dst = conditions.dst.base;
  const std::optional<ShortPattern> pattern = short_pattern_of(element, bytes, dst);
  if (!pattern || !conditions.machine->runs_cpp_kernels) {
    return copy_from_pattern(bytes, element, conditions, queue);
  }
  const Context& context = queue.gpu.context;
  std::uint32_t word = 0;
  if (context.module().table->set_words != nullptr && bytes.outer_axes().empty() &&
      pattern->period <= static_cast<int>(sizeof(word)) && conditions.allows_dma() &&
      queue.max_sms == 0) {
    std::memcpy(&word, pattern->bytes.data(), sizeof(word));
    return context.call(&BackendTable::set_words, queue.stream, dst + bytes.dst_offset, word,
                        pattern->period, static_cast<std::size_t>(bytes.count() / pattern->period));
  }
  const Chunks chunks{bytes, max_launch_elements};
  for (int64_t index = 0; index < chunks.size(); ++index) {
    KernelLaunch launch;
    plan_fill_kernel(chunks[index], conditions.machine->gpu, dst, pattern->bytes, launch);
    queue.launch(launch);
  }
}

}  // namespace

void run_fill(const Problem& broadcast, std::span<const std::byte> element,
              const Placement& placement, const Options& options) {
  const Conditions& conditions = placement.conditions;
  const Trace trace{"fill", placement, [&] { return describe(broadcast.layout); }};
  const Layout bytes = filled_bytes(broadcast);
  if (conditions.where() != Where::host) {
    return order_gpu_work(placement, {}, options.timer, [&](const Queue& queue) {
      fill_on_device(bytes, element, conditions, queue);
    });
  }
  if (is_immediate_host_work(placement, options.timer))
    return fill_on_host(bytes, element, conditions);
  order_host_work(placement, options.timer,
                  [bytes, conditions, own = std::vector(element.begin(), element.end())] {
                    fill_on_host(bytes, own, conditions);
                  });
}

}  // namespace ndcopy::detail
