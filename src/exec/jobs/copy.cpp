#include "exec/jobs/copy.hpp"

#include <memory>

#include "device/handles.hpp"
#include "exec/executor.hpp"
#include "exec/steps.hpp"
#include "exec/trace.hpp"
#include "host/host_copy.hpp"
#include "ndcopy/buffer.hpp"
#include "order/ordering.hpp"
#include "plan/select.hpp"

namespace ndcopy::detail {
namespace {

const ChunkSteps& steps_of(const StageSteps& steps, std::size_t stage) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a stage that touches an array has steps
  return steps.by_stage[stage].value();
}

/// A plain copy of several stages. Its schedule has the steps for the chunks that it expects.
class CopyJob : public Job {
 public:
  CopyJob(const Schedule& schedule, const Placement& placement, const Options& options)
      : schedule_(schedule), placement_(placement), options_(options), steps_(schedule.steps) {}

  int64_t split(const ChunkLimits& limits) override {
    const Conditions& conditions = placement_.conditions;
    if (steps_->packing && limits != ChunkLimits::expected(schedule_, conditions)) {
      steps_ = plan_chunks(schedule_, *steps_->packing, limits, conditions, options_);
    }
    return steps_->size();
  }

  [[nodiscard]] int64_t packed_bytes(int64_t chunk) const override {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a packed copy is asked
    return steps_->packing.value().bytes_of(steps_->chunks.value()[chunk]);
  }

  [[nodiscard]] int64_t group_bytes(int64_t group) const override {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a copy with groups is asked
    return steps_->packing.value().bytes_of(steps_->groups.value()[group]);
  }

  void enqueue(const StageCall& call, const Queue& queue) override {
    if (steps_->direct && steps_->is_direct(call.chunk)) {
      const ChunkSteps::Found found = (*steps_->direct)[call.chunk];
      return enqueue_step(found.step, placement_.conditions.dst.shifted(found.dst_shift),
                          placement_.conditions.src.shifted(found.src_shift), queue);
    }
    const ChunkSteps::Found found = steps_of(*steps_, call.index)[call.chunk];
    const StageCall own{call.index, call.stage, call.chunk, call.dst.shifted(found.dst_shift),
                        call.src.shifted(found.src_shift)};
    const auto* const transfer = std::get_if<TransferStep>(&found.step);
    if (transfer == nullptr) return enqueue_step(found.step, own.dst, own.src, queue);
    enqueue_copy(**transfer, place_slot_transfer(placement_, call.array_side(), own),
                 slot_options(options_), queue);
  }

  [[nodiscard]] HostStage host_stage(Side side) const override {
    const std::size_t stage = side == Side::src ? 0 : steps_->by_stage.size() - 1;
    auto* const array = reinterpret_cast<std::byte*>(placement_.conditions.endpoint(side).base);
    return {[steps = steps_, stage, side, array](int64_t chunk, std::byte* slot) {
      const ChunkSteps::Found found = steps_of(*steps, stage)[chunk];
      const auto& step = std::get<HostStep>(found.step);
      if (steps->is_direct(chunk))
        return HostTask{step.plan.threads, [](int /*part*/, int /*parts*/) {}};
      const auto copy =
          std::make_shared<const HostCopy>(step.problem.layout, step.problem.op, step.plan,
                                           side == Side::dst ? array + found.dst_shift : slot,
                                           side == Side::src ? array + found.src_shift : slot);
      return HostTask{step.plan.threads, [copy](int part, int parts) { copy->run(part, parts); }};
    }};
  }

 private:
  const Schedule& schedule_;
  const Placement& placement_;
  const Options& options_;
  std::shared_ptr<const StageSteps> steps_;
};

[[gnu::noinline]] void copy_through_temporary(const Schedule& schedule, uintptr_t dst,
                                              uintptr_t src) {
  Buffer<std::byte> temporary{Device{}, static_cast<std::size_t>(schedule.chunk_bytes)};
  const auto step = [&](std::size_t stage) -> const HostStep& {
    return std::get<HostStep>(steps_of(*schedule.steps, stage)[0].step);
  };
  run_step(step(0), address_of(temporary.data()), src);
  run_step(step(1), dst, address_of(temporary.data()));
}

[[gnu::noinline]] void order_and_run(const Schedule& schedule, const Placement& placement,
                                     const Options& options) {
  const Conditions& conditions = placement.conditions;
  // A GPU's stream needs no host step to do nothing.
  const bool is_idle_on_gpu = schedule.stages().empty() && placement.gpu != nullptr;
  if (conditions.where() == Where::host && !is_idle_on_gpu) {
    return order_host_work(placement, options.timer,
                           [schedule, dst = conditions.dst.base, src = conditions.src.base] {
                             copy_on_host(schedule, dst, src);
                           });
  }
  order_gpu_work(placement, options.timer, [&](const Queue& queue) {
    return enqueue_copy(schedule, placement, options, queue);
  });
}

}  // namespace

Waited enqueue_copy(const Schedule& schedule, const Placement& placement, const Options& options,
                    const Queue& queue) {
  if (schedule.steps) {
    CopyJob job{schedule, placement, options};
    return enqueue_job(schedule, job, placement, options, queue);
  }
  // A schedule of one stage needs no scratch, and so runs here with no job.
  if (schedule.stages().empty()) return Waited::no;
  const Conditions& conditions = placement.conditions;
  // The driver reads a pageable source during the call, not in stream order.
  if (conditions.src.memory == Memory::pageable) queue.gpu.wait_within_call(queue.stream);
  enqueue_step(schedule.step, conditions.dst, conditions.src, queue);
  return Waited::no;
}

void copy_on_host(const Schedule& schedule, uintptr_t dst, uintptr_t src) {
  if (const auto* const step = std::get_if<HostStep>(&schedule.step))
    return run_step(*step, dst, src);
  if (schedule.steps) copy_through_temporary(schedule, dst, src);
}

void enqueue_auxiliary_copy(const ViewData& dst, const ViewData& src, const Options& options,
                            const Queue& queue, bool blocking) {
  const Problem problem = make_problem(dst, src, {});
  const Stream stream = Access::stream(&queue.gpu, queue.stream);
  const Placement placement = place(problem, dst, src, {&stream, blocking}, options);
  Schedule schedule;
  plan_copy({problem, placement.conditions, options}, schedule);
  enqueue_copy(schedule, placement, options, queue);
}

void run_copy(const Problem& problem, const Schedule& schedule, const Placement& placement,
              const Options& options) {
  const Trace trace{schedule.choice.route, placement, [&] {
                      return fmt::format("{}; {}; {}", sides_of(placement), schedule.choice.reason,
                                         describe(problem.layout));
                    }};
  if (is_immediate_host_work(placement, options.timer)) {
    return copy_on_host(schedule, placement.conditions.dst.base, placement.conditions.src.base);
  }
  order_and_run(schedule, placement, options);
}

void run_nothing(const Placement& placement, const Options& options) {
  const Problem empty{.empty = true};
  Schedule schedule;
  plan_copy({empty, placement.conditions, options}, schedule);
  run_copy(empty, schedule, placement, options);
}

}  // namespace ndcopy::detail
