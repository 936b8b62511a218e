// Between host and device, a kernel on a few SMs reads or writes the pinned memory itself.
#include "plan/routes/transfer.hpp"

namespace ndcopy::detail::mapped_route {
namespace {

Offer offer_copy(const CopyRequest& request) {
  const Transfer transfer{request};
  if (!transfer.may_map()) return {Fit::impossible, "kernels may not touch host memory here"};
  if (!transfer.is_pinned()) return {Fit::impossible, pageable_reason};
  return {Fit::by_time,
          "the copy is small, or the pinned memory is in short pieces, so one kernel does it",
          mapped_seconds(request.problem, request.conditions)};
}

void schedule_copy(const CopyRequest& request, Schedule& schedule) {
  schedule.choice.route = Route::mapped;
  schedule.add(Engine::kernel, Storage::src, Storage::dst);
  plan_kernel_step(request.problem, request.machine(),
                   {.dst = request.conditions.dst.base_on_device,
                    .src = request.conditions.src.base_on_device,
                    .crosses_link = true},
                   schedule.step);
}

bool takes_list(const ListRequest& request) {
  const LinkModel& link = request.machine().link;
  if (!may_map_list(request)) return false;
  if (request.kind == ListKind::batch_entry)
    return !request.is_past(link.mapped_list, Engine::kernel);
  const Layout& row = request.problem.layout;
  const Side host_side = request.conditions.host_side();
  if (request.kind == ListKind::scaled) {
    return row.count() * row.size(host_side) <= link.max_small_bytes ||
           request.conditions.capturing;
  }
  const int64_t run = std::max(row.row_length() * row.size(host_side),
                               host_side == Side::dst ? request.dst_run_bytes : 0);
  const int64_t bytes = row.count() * request.positions * row.src_size;
  const bool stores_single_bytes =
      row.row_length() * row.dst_size == 1 && bytes > link.max_bytewise_list_bytes;
  const bool writes_badly =
      host_side == Side::dst && (request.problem.op.reads_dst() || stores_single_bytes);
  return (run >= link.min_write_bytes && !writes_badly) || request.conditions.capturing ||
         bytes <= link.max_wasteful_list_bytes;
}

void schedule_list(const ListSize& /*size*/, const Conditions& conditions,
                   const Options& /*options*/, Schedule& schedule) {
  schedule.choice.route = Route::mapped;
  schedule.add(Engine::kernel, Storage::src, Storage::dst, conditions.machine->link.max_list_sms);
}

}  // namespace

extern const RouteRecord record{.serves = {Where::host_device},
                                .names = {Route::mapped},
                                .offer_copy = offer_copy,
                                .schedule_copy = schedule_copy,
                                .takes_list = takes_list,
                                .schedule_list = schedule_list};

}  // namespace ndcopy::detail::mapped_route
