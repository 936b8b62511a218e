#include "ndcopy/gather.hpp"

#include <algorithm>

#include "device/handles.hpp"
#include "exec/jobs/copy.hpp"
#include "exec/jobs/indexed.hpp"
#include "exec/trace.hpp"
#include "order/ordering.hpp"
#include "plan/estimate.hpp"
#include "plan/packing.hpp"
#include "plan/select.hpp"
#include "support/allocation_errors.hpp"

namespace ndcopy::detail {
namespace {

/// How much of a mask is looked at in one go.
constexpr int64_t mask_chunk_elements = 16 * mib;

/// Where both arrays are on the host, the device of the indices orders the work.
void place_indices(Gpu* gpu, Ordering ordering, const Options& options, Placement& placement) {
  if (gpu == nullptr || gpu == placement.dst_gpu || gpu == placement.src_gpu) return;
  if (placement.gpu != nullptr && placement.gpu != gpu) {
    fail(ErrorCode::wrong_device,
         "indices are on {} but the copy runs on {}; move them there or to the host", gpu->name(),
         placement.gpu->name());
  }
  placement.gpu = place_among(std::array{gpu}, ordering, options).gpu;
}

/// Whether the call is a small blocking gather from the host, by indices on the host, to a device.
/// A kernel and its indices would cost several times as much as the plain upload of the result.
bool is_small_upload(const IndexedCall& call, const Options& options) {
  const Conditions& conditions = call.placement.conditions;
  return conditions.blocking && conditions.where() == Where::host_device &&
         conditions.host_side() == Side::src && !call.copy.dst.checked &&
         call.sources[1].values() != nullptr && !call.copy.src.skips_negative &&
         options.timer == nullptr &&
         call.copy.count() * call.copy.row.layout.src_size <=
             conditions.machine->link.max_host_gathered_bytes;
}

void gather_then_upload(const ViewData& dst, const ViewData& src, const ViewData& indices, int axis,
                        Ordering ordering, const Options& options) {
  const auto picked = std::make_unique_for_overwrite<std::byte[]>(
      static_cast<std::size_t>(dst.count * src.dtype.size()));
  ViewData from = src;
  from.conjugated = from.negated = from.byte_swapped = false;
  ViewData between{picked.get(), src.dtype, dst.extents, row_major};
  from.device = between.device = Device{};
  copy_indexed(between, nullptr, from, &indices, axis, {nullptr, true}, {.threads = 1});
  between.conjugated = src.conjugated;
  between.negated = src.negated;
  between.byte_swapped = src.byte_swapped;
  copy(dst, between, ordering, options);
}

/// Whether an upload is faster if all of its source crosses, and the device follows the indices.
bool uploads_whole_source(const IndexedCall& call, const ViewData& src, const Options& options) {
  const Conditions& conditions = call.placement.conditions;
  return conditions.where() == Where::host_device && conditions.host_side() == Side::src &&
         !conditions.capturing &&
         is_whole_upload_faster(call.copy, src.count * src.dtype.size(), conditions, options);
}

/// Returns a dense array at `data` that will hold the bytes of `src`, and so has its flags.
ViewData dense_like(const ViewData& src, const void* data, const Device& device) {
  ViewData dense{data, src.dtype, src.extents, row_major};
  dense.device = device;
  dense.conjugated = src.conjugated;
  dense.negated = src.negated;
  dense.byte_swapped = src.byte_swapped;
  return dense;
}

/// `reduce` makes the call's geometry for another source.
void upload_then_index(const std::shared_ptr<IndexedCall>& call, const ViewData& src,
                       FunctionRef<Indexed(const ViewData&)> reduce) {
  const Placement across = call->placement;
  const Trace trace{"indexed", across,
                    [&] { return fmt::format("{}; the whole source crosses", sides_of(across)); }};
  order_gpu_work(across, {}, call->options.timer, [&](const Queue& queue) {
    with_temporary(queue, src.count * src.dtype.size(), [&](uintptr_t address) {
      const ViewData whole =
          dense_like(src, reinterpret_cast<void*>(address), Access::device(&queue.gpu));
      enqueue_auxiliary_copy(whole, src, slot_options(call->options), queue,
                             across.conditions.blocking);
      call->copy = reduce(whole);
      call->placement.conditions.src = Endpoint::on_device(address);
      call->placement.src_gpu = &queue.gpu;
      call->choose_route();
      enqueue_indexed_call(call, queue);
    });
  });
}

}  // namespace

void copy_indexed(const ViewData& dst, const ViewData* dst_indices, const ViewData& src,
                  const ViewData* src_indices, int axis, Ordering ordering,
                  const Options& options) try {
  require_listable(options);
  const auto call = std::make_shared<IndexedCall>();
  const auto reduce = [&](const ViewData& source) {
    return make_indexed(dst, dst_indices, source, src_indices, axis, options);
  };
  const Indexed& copy = call->copy = reduce(src);
  const Problem reach{reach_of(copy), copy.row.op,
                      copy.is_empty() || copy.dst.limit == 0 || copy.src.limit == 0};
  Placement& placement = call->placement = place(reach, dst, src, ordering, options);
  if (copy.is_empty()) return run_nothing(placement, options);
  for (const Side side : {Side::dst, Side::src}) {
    const ViewData* const indices = side == Side::dst ? dst_indices : src_indices;
    if (indices == nullptr) continue;
    if (ordering.blocking && device_of(*indices).is_host()) {
      follow_earlier_work(placement.stream, std::array{placement.dst_gpu, placement.src_gpu});
    }
    call->sources[static_cast<std::size_t>(side)] = {*indices, side, copy.lookup(side)};
  }
  // Where a side has no places, all indices were padding.
  if (reach.empty) return run_nothing(placement, options);

  const Conditions& conditions = placement.conditions;
  for (const Side side : {Side::dst, Side::src}) {
    Gpu* const gpu = call->sources[static_cast<std::size_t>(side)].gpu();
    place_indices(gpu, ordering, options, placement);
    if (gpu != nullptr)
      require_apart(reach.layout, conditions.dst.base,
                    side == Side::dst ? *dst_indices : *src_indices);
  }
  if (is_small_upload(*call, options)) {
    return gather_then_upload(dst, src, *src_indices, axis, ordering, options);
  }
  call->options = options;
  call->is_buffered = needs_buffer(overlap_of(copy, conditions), call->sources);
  if (uploads_whole_source(*call, src, options)) {
    return upload_then_index(call, src, reduce);
  }
  call->choose_route();
  run_indexed_call(call);
} catch (const std::exception&) {
  rethrow_as_error("an indexed copy");
}

Buffer<std::int64_t> indices_of(const ViewData& mask, const Stream* stream) try {
  if (mask.extents.size() != 1) {
    fail(ErrorCode::invalid_argument, "the mask has {} axes; reshape it to one",
         mask.extents.size());
  }
  const Device device = device_of(mask);
  std::vector<int64_t> places;
  std::vector<unsigned char> truths(
      static_cast<std::size_t>(std::min(mask.count, mask_chunk_elements)));
  for (int64_t first = 0; first < mask.count; first += mask_chunk_elements) {
    const int64_t count = std::min(mask_chunk_elements, mask.count - first);
    copy(View{truths.data(), Kind::boolean, {count}}.on({}).raw(),
         mask.slice(std::array{range(first, first + count)}), {stream, true}, {});
    for (int64_t i = 0; i < count; ++i) {
      if (truths[i] != 0) places.push_back(first + i);
    }
  }
  Buffer<std::int64_t> result{device, places.size()};
  copy(result.view().raw(), view(places).on({}).raw(), {stream, true}, {});
  return result;
} catch (const std::exception&) {
  rethrow_as_error("the indices of a mask");
}

}  // namespace ndcopy::detail
