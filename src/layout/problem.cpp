#include "layout/problem.hpp"

#include <fmt/ranges.h>

#include "layout/coefficients.hpp"
#include "layout/combination.hpp"
#include "layout/overlap.hpp"
#include "support/fail.hpp"
#include "types/kinds.hpp"

namespace ndcopy::detail {
namespace {

void require_flags_fit(const ViewData& view) {
  const Kind kind = view.dtype.kind();
  if (view.negated && (kind == Kind::record || kind == Kind::boolean)) {
    fail(ErrorCode::unsupported_conversion, "{} cannot be negated; view it as a number",
         view.dtype.name());
  }
  if (view.byte_swapped && kind == Kind::record) {
    fail(ErrorCode::unsupported_conversion,
         "the record {} has no byte order; copy each of its fields as a number", view.dtype.name());
  }
}

void require_convertible(DType dst, DType src) {
  if (dst.kind() == Kind::record || src.kind() == Kind::record) {
    fail(ErrorCode::unsupported_conversion,
         "{} does not convert to {}: a record only moves to a record of its size; view both sides "
         "as one type",
         src.name(), dst.name());
  }
  if (src.is_complex() && !dst.is_complex()) {
    fail(ErrorCode::unsupported_conversion,
         "{} to {} would drop the imaginary part; view the real parts with a stride instead",
         src.name(), dst.name());
  }
}

/// Integers wrap, so those of one size convert without a change of their bits.
bool have_same_bits(DType dst, DType src) {
  return dst == src ||
         (is_integer(dst.kind()) && is_integer(src.kind()) && dst.size() == src.size());
}

/// Flags that cancel or have no effect are cleared, so that equal work has an equal op.
ElementOp make_op(const ViewData& dst, const ViewData& src, const Options& options) {
  require_flags_fit(dst);
  require_flags_fit(src);
  if (dst.dtype != src.dtype) require_convertible(dst.dtype, src.dtype);
  require_conjugable(dst, src, options);
  if (has_coefficients(options)) return scaling_op(dst, src, options);
  if (combines(options)) return combining_op(dst, src, options);
  ElementOp op{.dst = dst.dtype.kind(),
               .src = src.dtype.kind(),
               .swap_src = src.byte_swapped && src.dtype.size() > 1,
               .negate_src = src.negated,
               .conjugate = src.dtype.is_complex() &&
                            options.conjugate != (src.conjugated != dst.conjugated),
               .negate_dst = dst.negated,
               .swap_dst = dst.byte_swapped && dst.dtype.size() > 1,
               .saturate = options.saturate && is_floating(dst.dtype.kind())};
  if (!have_same_bits(dst.dtype, src.dtype)) return op;
  op.saturate = op.saturate && !info_of(op.dst).lacks_infinity;
  op.negate_src = op.negate_src != op.negate_dst;
  op.negate_dst = false;
  if (op.negate_src || op.conjugate || op.saturate) return op;
  if (op.swap_src == op.swap_dst) return {};
  op.swap_src = true;
  op.swap_dst = false;
  return op;
}

void require_distinct_elements(const Layout& layout, const ViewData& dst) {
  const Verdict verdict = overlaps_itself(layout);
  if (verdict == Verdict::yes) {
    fail(ErrorCode::destination_overlaps_itself,
         "elements of the destination share bytes (extents {}, byte strides {}, {} B each); give "
         "each its own memory",
         dst.extents, dst.strides, dst.dtype.size());
  }
  if (verdict == Verdict::undecided) {
    fail(ErrorCode::overlap_undecided,
         "the axes of the destination interleave too intricately to prove its elements distinct "
         "(extents {}, byte strides {}); copy it in slices",
         dst.extents, dst.strides);
  }
}

}  // namespace

void require_conjugable(const ViewData& dst, const ViewData& src, const Options& options) {
  if (!dst.dtype.is_complex_record() && !src.dtype.is_complex_record()) return;
  if (options.conjugate == (src.conjugated != dst.conjugated) || dst.count == 0) return;
  fail(ErrorCode::unsupported_conversion,
       "a complex number of {} B moves as a record, which cannot be conjugated; use complex "
       "numbers of float or double, or copy the real and imaginary parts separately",
       src.dtype.size());
}

Problem make_problem(const ViewData& dst, const ViewData& src, const Options& options) {
  if (dst.extents != src.extents) {
    fail(ErrorCode::shape_mismatch,
         "the destination has extents {} and the source {}; slice, reshape or broadcast one side",
         dst.extents, src.extents);
  }
  Problem problem{Layout{}, make_op(dst, src, options), dst.count == 0};
  if (problem.empty) return problem;

  Layout& layout = problem.layout;
  layout.dst_size = dst.dtype.size();
  layout.src_size = src.dtype.size();
  for (int k = dst.extents.size() - 1; k >= 0; --k) {
    layout.push({dst.extents[k], dst.strides[k], src.strides[k]});
  }
  simplify(layout);
  require_distinct_elements(layout, dst);
  if (problem.op.is_move()) split_into_bytes(layout);
  return problem;
}

Problem move_of(Layout layout, int64_t size) {
  layout.dst_size = layout.src_size = size;
  simplify(layout);
  split_into_bytes(layout);
  return {layout, {}};
}

Problem run_of(int64_t bytes) { return move_of({}, bytes); }

Problem step_of(Layout layout, const ElementOp& op, bool applies) {
  if (!applies || op.is_move()) return move_of(layout, layout.dst_size);
  simplify(layout);
  return {layout, op};
}

}  // namespace ndcopy::detail
