#include "layout/indexed.hpp"

#include <fmt/ranges.h>

#include <cstdlib>
#include <utility>

#include "layout/coefficients.hpp"
#include "support/fail.hpp"
#include "types/kinds.hpp"

namespace ndcopy::detail {
namespace {

void require_indices(const ViewData& indices) {
  const Kind kind = indices.dtype.kind();
  if (kind == Kind::boolean) {
    fail(ErrorCode::invalid_argument,
         "the indices are a mask of bool; turn it into numbers with indices_of");
  }
  if (!is_integer(kind) || indices.extents.size() != 1) {
    fail(ErrorCode::invalid_argument,
         "the indices are {} with extents {}; give integers along one axis", indices.dtype.name(),
         indices.extents);
  }
}

/// Returns the view at index 0 of an axis, even if the axis is empty. If there are no positions,
/// the result is empty.
ViewData row_of(const ViewData& view, int axis, int64_t positions) {
  Indices extents = view.extents;
  extents[axis] = std::min<int64_t>(positions, 1);
  // The strides of an empty view are never checked, and nothing will use them.
  ViewData row = view.count == 0 ? ViewData{view.data, view.dtype, extents, row_major}
                                 : ViewData{view.data, view.dtype, extents, view.strides, 1};
  row.conjugated = view.conjugated;
  row.negated = view.negated;
  row.byte_swapped = view.byte_swapped;
  return row;
}

/// Makes a copy like `model` from a layout whose axis `along` holds the positions. A layout without
/// that axis has one position.
Indexed with_layout(const Indexed& model, Layout layout, int along, bool applies) {
  Indexed copy = model;
  copy.along = along < layout.rank ? layout.axis[along] : Axis{1, 0, 0};
  if (along < layout.rank) layout.erase(along);
  copy.row = step_of(layout, model.row.op, applies);
  return copy;
}

Layout counter_of(const Ordered& ordered) {
  Layout counter = ordered.layout;
  counter.dst_offset = 0;
  for (Axis& a : counter.axes()) a.dst = 0;
  counter.axis[ordered.along].dst = 1;
  return counter;
}

/// An unsigned index of 2^63 or more looks negative once it is converted, but is no padding.
bool has_padding(const ViewData& indices, const Options& options) {
  return options.skip_negative &&
         info_of(indices.dtype.kind()).number_class == NumberClass::signed_integer;
}

void require_countable(const Indexed& copy) {
  const Layout& row = copy.row.layout;
  const Int128 row_bytes = Int128{row.count()} * std::max(row.dst_size, row.src_size);
  if (copy.row.empty || row_bytes * copy.along.extent <= Int128{1} << 62) return;
  fail(ErrorCode::overflow, "{} indices pick more than 2^62 bytes; check their number",
       copy.along.extent);
}

bool converts_first(const Indexed& copy) {
  return !copy.row.op.reads_dst() && copy.row.layout.dst_size < copy.row.layout.src_size;
}

}  // namespace

Indexed Indexed::round(int64_t begin, int64_t positions) const {
  Indexed part = *this;
  part.along.extent = positions;
  part.row.layout.dst_offset += begin * along.dst;
  part.row.layout.src_offset += begin * along.src;
  return part;
}

Indexed make_indexed(const ViewData& dst, const ViewData* dst_indices, const ViewData& src,
                     const ViewData* src_indices, int axis, const Options& options) {
  require_no_coefficients(options, "a copy by indices");
  const int rank = dst.extents.size();
  if (axis < 0 || axis >= rank) {
    fail(ErrorCode::invalid_argument,
         "a view of rank {} has no axis {}; name one from 0 to its rank less 1", rank, axis);
  }
  for (const ViewData* indices : {dst_indices, src_indices}) {
    if (indices != nullptr) require_indices(*indices);
  }
  const auto picked = [&](const ViewData& view, const ViewData* indices) {
    Indices extents = view.extents;
    if (indices != nullptr && axis < extents.size()) extents[axis] = indices->count;
    return extents;
  };
  if (picked(dst, dst_indices) != picked(src, src_indices)) {
    fail(ErrorCode::shape_mismatch,
         "with the indices along axis {}, the destination has extents {} and the source {}; slice "
         "one side, or give as many indices as the other has places",
         axis, picked(dst, dst_indices), picked(src, src_indices));
  }
  make_problem(dst, dst, {});  // This refuses a destination that overlaps itself.
  Indexed copy;
  copy.along.extent = picked(dst, dst_indices)[axis];
  copy.row = make_problem(row_of(dst, axis, copy.along.extent),
                          row_of(src, axis, copy.along.extent), options);
  for (const Side side : {Side::dst, Side::src}) {
    const ViewData& view = side == Side::dst ? dst : src;
    const int64_t stride = view.count != 0 && view.extents[axis] > 1 ? view.strides[axis] : 0;
    const ViewData* const indices = side == Side::dst ? dst_indices : src_indices;
    if (indices == nullptr) {
      copy.along.stride(side) = stride;
    } else {
      copy.lookup(side) = {true, true, view.extents[axis], stride, has_padding(*indices, options)};
    }
  }
  require_countable(copy);
  return copy;
}

Indexed make_indexed_pair(const ViewData& dst, const ViewData& src, int axis,
                          const Options& options) {
  const ViewData one_index{nullptr, Kind::i64, {1}, row_major};
  return make_indexed(dst, &one_index, src, &one_index, axis, options);
}

Indexed with_indices(Indexed pair, const ViewData* dst_indices, const ViewData* src_indices,
                     const Options& options) {
  std::array<int64_t, 2> places{};
  for (const Side side : {Side::dst, Side::src}) {
    const ViewData* const indices = side == Side::dst ? dst_indices : src_indices;
    Lookup& lookup = pair.lookup(side);
    places[static_cast<std::size_t>(side)] = indices != nullptr ? indices->count : lookup.limit;
    if (indices == nullptr) {
      pair.along.stride(side) = std::exchange(lookup, {}).stride;
      continue;
    }
    require_indices(*indices);
    lookup.skips_negative = has_padding(*indices, options);
  }
  if (places[0] != places[1]) {
    fail(ErrorCode::shape_mismatch,
         "the call picks {} places of the destination and {} of the source; give as many indices "
         "as the other side has indices or, without any, places",
         places[0], places[1]);
  }
  pair.along.extent = places[0];
  require_countable(pair);
  return pair;
}

Layout reach_of(const Indexed& copy) {
  Layout layout = copy.row.layout;
  layout.push(copy.dst.steers ? Axis{copy.dst.limit, copy.dst.stride, 0}
                              : Axis{copy.along.extent, copy.along.dst, 0});
  layout.push(copy.src.steers ? Axis{copy.src.limit, 0, copy.src.stride}
                              : Axis{copy.along.extent, 0, copy.along.src});
  return layout;
}

Ordered in_order_of(const Indexed& copy, Side side) {
  Ordered ordered{copy.row.layout, 0};
  Layout& layout = ordered.layout;
  simplify(layout, side);
  const int64_t stride = std::abs(copy.along.stride(side) + copy.lookup(side).stride);
  int place = layout.rank++;
  for (; place > 0 && stride != 0 && layout.axis[place - 1].stride(side) > stride; --place) {
    layout.axis[place] = layout.axis[place - 1];
  }
  layout.axis[place] = copy.along;
  ordered.along = place;
  return ordered;
}

IndexedChunks::IndexedChunks(const Indexed& copy, Side side, int64_t max_elements)
    : whole_(copy),
      ordered_(in_order_of(copy, side)),
      chunks_(ordered_.layout, max_elements),
      counter_(counter_of(ordered_), max_elements) {}

Indexed IndexedChunks::operator[](int64_t index) const {
  if (size() == 1) return whole_;
  Indexed chunk = with_layout(whole_, chunks_[index], ordered_.along, true);
  chunk.first = first_position(index);
  return chunk;
}

int64_t packed_size_of(const Indexed& copy) {
  return copy.row.layout.size(converts_first(copy) ? Side::dst : Side::src);
}

IndexedStages stages_of(const Indexed& copy, Side side) {
  const Ordered ordered = in_order_of(copy, side);
  Layout into = ordered.layout;
  Layout out_of = ordered.layout;
  into.dst_size = out_of.src_size = packed_size_of(copy);
  const int64_t bytes = make_dense(into, Side::dst, false);
  make_dense(out_of, Side::src, false);
  IndexedStages stages{with_layout(copy, into, ordered.along, converts_first(copy)),
                       with_layout(copy, out_of, ordered.along, !converts_first(copy)), bytes};
  for (Lookup* const of_dense_side : {&stages.pack.dst, &stages.unpack.src}) {
    of_dense_side->steers = false;
    of_dense_side->stride = 0;
  }
  return stages;
}

}  // namespace ndcopy::detail
