#include "exec/jobs/indexed_call.hpp"

#include "layout/overlap.hpp"
#include "plan/select.hpp"

namespace ndcopy::detail {

void IndexedCall::choose_route() {
  const Conditions& conditions = placement.conditions;
  const bool is_download =
      conditions.where() == Where::host_device && conditions.host_side() == Side::dst;
  const int64_t dst_run = is_download && !copy.dst.steers
                              ? run_bytes(in_order_of(copy, Side::dst).layout, Side::dst)
                              : 0;
  route = select_list_route(
      {ListKind::indexed, copy.row, copy.along.extent, conditions, options, dst_run});
  if (conditions.capturing) {
    // A graph cannot hold work that another device's stream has a part in.
    placement.far_gpu() != nullptr ? refuse_capture_of_list() : require_capturable(schedule());
  }
  const Where where = conditions.where();
  const bool has_conflicts = where != Where::host && copy.dst.steers && copy.row.op.reads_dst() &&
                             sources[0].may_repeat(copy.dst.limit);
  // Not every link to a peer or to the host carries atomic operations.
  const bool is_dst_local =
      where == Where::device && placement.dst_gpu == placement.gpu && !conditions.dst.kernels_only;
  const bool adds_atomically =
      has_conflicts && options.any_order && is_dst_local && !is_buffered &&
      can_add_atomically(copy, options, conditions.machine->gpu, conditions.dst.base_on_device,
                         conditions.src.base_on_device);
  repeats = has_conflicts ? Repeats::in_order : Repeats::none;
  if (adds_atomically) repeats = Repeats::atomically;
}

bool IndexedCall::reads_indices_in_place() const {
  return repeats != Repeats::in_order && sources[0].is_ready_on(*placement.gpu) &&
         sources[1].is_ready_on(*placement.gpu) && schedule().slots == 0;
}

bool IndexedCall::fits_one_launch(int64_t alike) const {
  return placement.conditions.where() != Where::host && repeats != Repeats::in_order &&
         !is_buffered && copy.count() <= max_launch_elements / alike &&
         (copy.along.extent <= max_round_positions ? schedule().slots == 0
                                                   : reads_indices_in_place());
}

Overlap overlap_of(const Indexed& copy, const Conditions& conditions) {
  const Where where = conditions.where();
  const uintptr_t dst = conditions.dst.base;
  const uintptr_t src = conditions.src.base;
  if ((where != Where::host && where != Where::device) ||
      sides_overlap(reach_of(copy), dst, src) == Verdict::no) {
    return Overlap::none;
  }
  const bool is_one_array =
      copy.dst.steers && copy.src.steers && copy.dst.limit == copy.src.limit &&
      copy.dst.stride == copy.src.stride && is_in_place(copy.row.layout, dst, src);
  return is_one_array ? Overlap::same_elements : Overlap::partial;
}

void require_apart(Layout reach, uintptr_t dst, const ViewData& indices) {
  for (Axis& a : reach.axes()) a.src = 0;
  reach.axes().back() = {indices.count, 0, indices.count > 1 ? indices.strides[0] : 0};
  reach.src_size = indices.dtype.size();
  reach.src_offset = 0;
  if (sides_overlap(reach, dst, address_of(indices.data)) == Verdict::no) return;
  fail(ErrorCode::invalid_argument,
       "indices on the device share bytes with the destination; copy them elsewhere first");
}

}  // namespace ndcopy::detail
