#include "plan/gpu/indexed_plan.hpp"

#include <algorithm>
#include <bit>

#include "plan/gpu/kernel_plan.hpp"
#include "plan/gpu/tuned_op.hpp"
#include "types/kinds.hpp"

namespace ndcopy::detail {
namespace {

/// In a shorter row, the words of neighbouring threads would not fill a sector together.
constexpr int64_t min_spread_words = 32;

/// A smaller sum has too few elements to keep a GPU busy if a thread takes several.
constexpr int64_t min_spread_sum_elements = int64_t{1} << 18;

/// Returns the number of indices in the axes before the one numbered `end`.
int64_t count_below(const Layout& layout, int end) {
  int64_t count = 1;
  for (const Axis& a : layout.axes().first(end)) count *= a.extent;
  return count;
}

/// Gives each unit `words` elements along one axis, which shrinks to the number of its units.
void spread_units(Layout& layout, int axis, U32 words, IndexedParams& p) {
  Axis& row = layout.axis[axis];
  const int64_t units = ceil_div(row.extent, words);
  p.words = words;
  p.whole_units = static_cast<U32>(row.extent - (words - 1) * units);
  p.below_row = Divider::of(static_cast<U32>(count_below(layout, axis)));
  p.row = Divider::of(static_cast<U32>(units));
  p.dst_apart = units * row.dst;
  p.src_apart = units * row.src;
  row.extent = units;
}

/// A sum's units lie along the longest axis but the indexed one, if that is long enough for only
/// the last word of a unit to be past its end.
void spread_sum(Layout& layout, int along, const GpuModel& gpu, IndexedParams& p) {
  int longest = along;
  for (int k = 0; k < layout.rank; ++k) {
    if (k != along && (longest == along || layout.axis[k].extent > layout.axis[longest].extent))
      longest = k;
  }
  const int64_t extent = layout.axis[longest].extent;
  int64_t words = summed_words_per_unit(layout.dst_size);
  // Additions to one sector wait for each other, so the threads of a row should fill it at once.
  if (p.atomically)
    words = std::clamp<int64_t>(extent * layout.dst_size / gpu.sector_bytes, 1, words);
  const bool pays = longest != along && layout.count() >= min_spread_sum_elements &&
                    extent >= std::max(words * words, min_spread_words);
  spread_units(layout, longest, pays ? static_cast<U32>(words) : 1, p);
}

/// Whether the kernels of indexed_sums.hpp can do the copy between these bases.
bool has_sum_kernel(const Indexed& copy, const GpuModel& gpu, uintptr_t dst, uintptr_t src) {
  const ElementOp& op = copy.row.op;
  const Layout& row = copy.row.layout;
  const uint64_t bits =
      address_bits(row.axes(), Side::dst, dst + row.dst_offset) |
      address_bits(row.axes(), Side::src, src + row.src_offset) |
      static_cast<uint64_t>(copy.along.dst | copy.along.src | copy.dst.stride | copy.src.stride);
  return gpu.has_kernels_for_all_types && op.combines() && op.dst == op.src && is_plain(op) &&
         !is_8_bit_float(op.dst) && bits % row.dst_size == 0;
}

/// Whether the destination's rows, which are not indexed, consist of whole aligned words.
bool has_whole_words(const Layout& layout, const Lookup& lookup, uintptr_t dst) {
  const Axis& row = layout.axis[0];
  const uint64_t bits = address_bits(layout.axes().subspan(1), Side::dst, dst + layout.dst_offset) |
                        static_cast<uint64_t>(lookup.stride | row.extent * layout.dst_size);
  return row.dst == layout.dst_size && bits % sizeof(U32) == 0;
}

/// Returns the length of the destination's first dense run, with all places of the indexed axis.
int64_t dense_bytes(const Layout& layout, int along, const Lookup& lookup) {
  int64_t bytes = layout.dst_size;
  for (int k = 0; k < layout.rank; ++k) {
    const Axis a = k == along ? Axis{lookup.limit, lookup.stride, 0} : layout.axis[k];
    if (a.dst == bytes) bytes *= a.extent;
  }
  return bytes;
}

}  // namespace

bool can_add_atomically(const Indexed& copy, const Options& options, const GpuModel& gpu,
                        uintptr_t dst, uintptr_t src) {
  // A scaled term would be rounded to 16 bits before it is added, which a sum in order avoids.
  const bool is_exact_half = is_floating(copy.row.op.dst) && options.alpha == 1.0;
  return has_sum_kernel(copy, gpu, dst, src) && options.beta == 1.0 &&
         (copy.row.layout.dst_size >= 4 || is_exact_half);
}

// Steps between near keys stay within a block, and so share a launch.
void for_each_sort_launch(const IndexedParams& params, const Machine& machine,
                          FunctionRef<void(const KernelLaunch&)> launch) {
  const U32 count = params.positions.divisor;
  constexpr U32 block_keys = 2 * sort_pairs_per_block;
  const U32 padded = std::bit_ceil(count);
  // A launch takes three steps between far keys, but OpenCL's only one.
  const U32 reach = machine.runs_cpp_kernels ? 4 : 1;
  KernelLaunch kernel;
  kernel.id = {Family::sort, OpId::generic};
  kernel.blocks = std::max(padded / block_keys, 1U);
  const auto steps = [&](U32 first_size, U32 last_size, U32 farthest, U32 nearest,
                         const IndexArray& from) {
    kernel.shared_bytes = farthest <= sort_pairs_per_block ? block_keys * sizeof(U64) : 0;
    kernel.params.sort = {params.keys, count,    kernel.blocks, first_size,
                          last_size,   farthest, nearest,       from};
    launch(kernel);
  };
  steps(2, std::min(padded, block_keys), sort_pairs_per_block, 1, params.dst_indices);
  for (U32 size = 2 * block_keys; size <= padded; size *= 2) {
    for (U32 distance = size / 2; distance >= block_keys; distance /= 2 * reach)
      steps(size, size, distance, std::max(distance / reach, block_keys), {});
    steps(size, size, sort_pairs_per_block, 1, {});
  }
}

void plan_indexed_kernel(Indexed copy, const GpuModel& gpu, uintptr_t dst, uintptr_t src,
                         KernelLaunch& kernel, Repeats repeats, PairTable pairs) {
  const bool is_move = copy.row.op.is_move();
  const auto strides =
      static_cast<uint64_t>(copy.along.dst | copy.along.src | copy.dst.stride | copy.src.stride);
  const int64_t width = is_move ? alignment_of(strides, move_width(copy.row.layout, dst, src)) : 1;
  copy.row.layout = widened(copy.row.layout, width);
  auto [layout, along] = in_order_of(copy, Side::dst);
  const bool is_sum = has_sum_kernel(copy, gpu, dst, src);
  IndexedParams& p = kernel.params.indexed;
  p.in_order = repeats == Repeats::in_order;
  p.atomically = repeats == Repeats::atomically;
  p.has_whole_words = along > 0 && has_whole_words(layout, copy.dst, dst);
  p.dense_bytes = p.atomically && pairs.address == 0 ? dense_bytes(layout, along, copy.dst) : 0;
  if (is_sum) {
    spread_sum(layout, along, gpu, p);
  } else {
    const bool has_narrow_rows =
        is_move && width < vector_bytes && along > 0 && layout.row_length() >= min_spread_words;
    spread_units(layout, 0, has_narrow_rows ? narrow_words_per_unit(width) : 1, p);
  }
  p.pairs = pairs.address;
  p.units_per_pair = Divider::of(static_cast<U32>(layout.count()));
  layout.push({pairs.count, 0, 0});
  p.dst = dst + layout.dst_offset;
  p.src = src + layout.src_offset;
  p.src_step = copy.along.src;
  p.count = static_cast<U32>(layout.count());
  p.width = static_cast<U32>(width);
  p.inner = Divider::of(static_cast<U32>(count_below(layout, along)));
  p.positions = Divider::of(static_cast<U32>(copy.along.extent));
  p.rank = describe_walk(layout.axes(), p.axes);
  p.dst_indices = {0, 0, copy.dst.limit, copy.dst.stride, 0, copy.dst.skips_negative};
  p.src_indices = {0, 0, copy.src.limit, copy.src.stride, 0, copy.src.skips_negative};
  p.op = copy.row.op;
  kernel.id = {is_move ? Family::indexed_moves : Family::indexed_generic, OpId::generic};
  if (is_sum) kernel.id.family = p.in_order ? Family::indexed_sums : Family::indexed_updates;
  kernel.blocks = static_cast<U32>(
      ceil_div(p.count, int64_t{block_threads} * (is_move ? loads_per_thread : 1)));
  kernel.shared_bytes = 0;
}

void set_operands(const IndexOperands& operands, IndexedParams& params) {
  const auto set = [&](const DeviceIndices& indices, IndexArray& array) {
    array.first = indices.first + operands.first_position * indices.step;
    array.step = indices.step;
    array.width = indices.width;
  };
  set(operands.dst_indices, params.dst_indices);
  set(operands.src_indices, params.src_indices);
  params.keys = operands.keys;
  // A back end may look the address up even if the kernel will not write there.
  params.fault = operands.error_record != 0
                     ? operands.error_record
                     : std::max(operands.dst_indices.first, operands.src_indices.first);
}

}  // namespace ndcopy::detail
