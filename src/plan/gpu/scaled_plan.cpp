// kernels/scaled.hpp explains packs and units.
#include "plan/gpu/scaled_plan.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "plan/gpu/tuned_op.hpp"

namespace ndcopy::detail {
namespace {

/// In a transposition, a warp takes up to this many units along the destination's fastest axis, and
/// goes on along the source's. Both sides then have pieces of whole sectors.
constexpr int64_t max_units_along_dst = 8;
/// The warps of one block go on along the source's fastest axis for up to this many units.
constexpr int64_t max_units_along_src = block_threads / max_units_along_dst;

struct CountedAxis {
  /// Returns the axis that counts groups of `size` indices.
  [[nodiscard]] CountedAxis in_groups_of(int64_t size) const {
    return {extent / size,
            {strides.dst * size, strides.src * size, strides.scale * size, strides.bias * size}};
  }

  int64_t extent;
  ScaledOffsets strides;
};

/// Says what a thread's unit is, and along which axes the units lie.
struct Units {
  int packs = 0;
  ScaledOffsets per_pack{};
  ScaledOffsets per_lane{};
  std::vector<CountedAxis> axes;
};

/// Whether each access of `lanes` elements is aligned to its size.
bool are_aligned(const Units& units, int64_t lanes, const Layout& arrays, ScaledOffsets bits) {
  const auto add = [&](const ScaledOffsets& strides) {
    bits.dst |= strides.dst;
    bits.src |= strides.src;
  };
  add(units.per_pack);
  for (const CountedAxis& a : units.axes) {
    if (a.extent > 1) add(a.strides);
  }
  return bits.dst % (lanes * arrays.dst_size) == 0 && bits.src % (lanes * arrays.src_size) == 0;
}

int64_t greatest_divisor_up_to(int64_t number, int64_t limit) {
  while (number % limit != 0) --limit;
  return limit;
}

/// Puts a part of each side's fastest axis first, so that neighbouring threads are near on both.
void interleave_fastest_axes(std::vector<CountedAxis>& axes, std::size_t of_src) {
  const int64_t along_dst = greatest_divisor_up_to(axes[0].extent, max_units_along_dst);
  int64_t along_src = greatest_divisor_up_to(axes[of_src].extent, max_units_along_src);
  if (along_src * max_units_along_dst < max_units_along_src) along_src = axes[of_src].extent;
  const std::array inner{CountedAxis{along_dst, axes[0].strides},
                         CountedAxis{along_src, axes[of_src].strides}};
  axes[0] = axes[0].in_groups_of(along_dst);
  axes[of_src] = axes[of_src].in_groups_of(along_src);
  axes.insert(axes.begin(), inner.begin(), inner.end());
}

/// Groups single elements into units of packs, whatever their alignment, if the strides allow it.
std::optional<Units> in_packs(Units units, int64_t lanes, const Layout& arrays) {
  const auto axes = arrays.axes();
  const auto fastest = std::ranges::find(axes, arrays.src_size, &Axis::src);
  if (fastest == axes.end() || axes[0].dst != arrays.dst_size || axes[0].extent % lanes != 0) {
    return std::nullopt;
  }
  const auto of_src = static_cast<std::size_t>(fastest - axes.begin());
  units.per_lane = units.axes[0].strides;
  units.axes[0] = units.axes[0].in_groups_of(lanes);
  units.packs = 1;
  if (of_src == 0) return units;

  const int64_t channels = fastest->extent;
  const bool is_interleaved =
      (channels == 3 || channels == 4) && axes[0].src == channels * arrays.src_size;
  if (!is_interleaved && channels % lanes != 0) return std::nullopt;
  units.packs = static_cast<int>(is_interleaved ? channels : lanes);
  units.per_pack = units.axes[of_src].strides;
  units.per_pack.src = is_interleaved ? lanes * arrays.src_size : axes[0].src;
  units.axes[of_src] = units.axes[of_src].in_groups_of(units.packs);
  if (!is_interleaved) interleave_fastest_axes(units.axes, of_src);
  return units;
}

/// Gives each thread several units along one axis, which shrinks to the number of its threads. The
/// slowest axis that leaves few threads short of units serves best, and failing that the longest.
void share_axis(std::vector<CountedAxis>& axes, int64_t per_thread, ScaledParams& p) {
  const auto divides_well = [&](const CountedAxis& a) {
    return round_up(a.extent, per_thread) * 8 <= a.extent * 9;
  };
  const auto found = std::find_if(axes.rbegin(), axes.rend(), divides_well);
  CountedAxis& axis =
      found != axes.rend() ? *found : *std::ranges::max_element(axes, {}, &CountedAxis::extent);
  p.shared_axis = static_cast<int>(&axis - axes.data());
  p.shared_extent = static_cast<U32>(axis.extent);
  axis.extent = ceil_div(axis.extent, per_thread);
  p.per_unit = axis.in_groups_of(axis.extent).strides;
}

}  // namespace

Choice plan_scaled_kernel(Scaled copy, const GpuModel& gpu, const ScaledOffsets& bases,
                          KernelLaunch& launch) {
  simplify(copy, Side::dst);
  const Layout& arrays = copy.arrays;
  ScaledParams& p = launch.params.scaled;
  p.first = copy.first(bases);
  Units units;
  for (int k = 0; k < arrays.rank; ++k)
    units.axes.push_back({arrays.axis[k].extent, copy.strides(k)});

  ElementOp unsaturated = copy.op;
  unsaturated.saturate = false;
  const bool is_generic = !gpu.has_kernels_for_all_types || !is_plain(unsaturated) ||
                          arithmetic_kind(copy.op) != Kind::f32 ||
                          !are_aligned(units, 1, arrays, p.first);
  if (!is_generic) {
    const int64_t lanes = lanes_per_pack(arrays.dst_size, arrays.src_size);
    std::optional<Units> packed = in_packs(units, lanes, arrays);
    if (packed && are_aligned(*packed, lanes, arrays, p.first)) units = std::move(*packed);
  }

  p.per_pack = units.per_pack;
  p.per_lane = units.per_lane;
  p.has_scale = copy.readers[0].has_value();
  p.has_bias = copy.readers[1].has_value();
  p.op = copy.op;
  std::erase_if(units.axes, [](const CountedAxis& a) { return a.extent == 1; });
  if (units.axes.empty()) units.axes.push_back({1, {}});
  share_axis(units.axes, is_generic ? 1 : scaled_units_per_thread(units.packs), p);
  p.count = 1;
  p.rank = 0;
  for (const CountedAxis& a : units.axes) {
    p.axes[p.rank++] = {Divider::of(static_cast<U32>(a.extent)), a.strides};
    p.count *= static_cast<U32>(a.extent);
  }
  launch.blocks = static_cast<U32>(ceil_div(p.count, block_threads));
  launch.shared_bytes = 0;
  if (is_generic) {
    launch.id = {Family::scaled_generic, OpId::generic};
    return {Route::elements, "these types, or their alignment, take the generic kernel"};
  }
  launch.id = {Family::scaled_packs, OpId::combine_by_width, static_cast<U8>(arrays.dst_size),
               static_cast<U8>(arrays.src_size), static_cast<U8>(units.packs)};
  if (units.packs == 0) return {Route::elements, "a side has no runs of whole aligned vectors"};
  if (units.packs == 1) return {Route::rows, "both sides share rows of whole aligned vectors"};
  return {Route::tiles, "each thread transposes a few vectors in its registers"};
}

}  // namespace ndcopy::detail
