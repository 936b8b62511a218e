#include "run/transfer.hpp"

#include "run/pipeline.hpp"
#include "run/ring.hpp"

namespace ndcopy::detail {
namespace {

void run_staged(const Situation& situation, const TransferPlan& plan, const Queue& queue) {
  const int64_t wanted = plan.stages(plan.chunks(plan.max_chunk_bytes)[0]).wire_bytes;
  const ScratchPool::Lease wire{queue.gpu.scratch,
                                {Memory::device, wanted, std::min(wanted, min_scratch_bytes)},
                                queue.stream,
                                queue.gpu.context.inspect(queue.stream)};
  const Chunks chunks = plan.chunks(wire.bytes() >= wanted ? plan.max_chunk_bytes : wire.bytes());
  for (int64_t index = 0; index < chunks.size(); ++index) {
    const Stages stages = plan.stages(chunks[index]);
    if (plan.is_upload()) {
      queue.copy_by_dma(Direction::to_device, stages.host.layout, wire.on_device(),
                        situation.src.base);
      queue.copy_by_kernel(stages.device, situation.dst.base, wire.on_device());
    } else {
      queue.copy_by_kernel(stages.device, wire.on_device(), situation.src.base);
      queue.copy_by_dma(Direction::to_host, stages.host.layout, situation.dst.base,
                        wire.on_device());
    }
  }
}

}  // namespace

bool run_transfer(const Problem& problem, const Situation& situation, const TransferPlan& plan,
                  const Queue& queue) {
  switch (plan.choice.route) {
    case Route::dma:
      // The driver reads a pageable source during the call, not in stream order.
      if (situation.src.memory == Memory::pageable) queue.gpu.settle(queue.stream);
      queue.copy_by_dma(plan.is_upload() ? Direction::to_device : Direction::to_host,
                        problem.layout, situation.dst.base, situation.src.base);
      return false;
    case Route::mapped:
      queue.copy_across_link(problem, situation.dst.base_on_device, situation.src.base_on_device);
      return false;
    case Route::staged: run_staged(situation, plan, queue); return false;
    default: run_pipeline(situation, plan, queue); return situation.blocking;
  }
}

void transfer(const Problem& problem, const Situation& situation, const Options& options,
              const Queue& queue) {
  TransferPlan plan;
  plan_transfer(problem, situation, options, plan);
  run_transfer(problem, situation, plan, queue);
}

}  // namespace ndcopy::detail
