#include "indices.hpp"

#include "copies.hpp"
#include "options.hpp"

namespace core {
namespace {

bool is_integer(nd::Kind kind) {
  using enum nd::Kind;
  return kind == i8 || kind == u8 || kind == i16 || kind == u16 || kind == i32 || kind == u32 ||
         kind == i64 || kind == u64;
}

/// The places at which a mask is true. They are on the host, because memory from a GPU's driver
/// could not be freed without waiting for it. `reading` is the call that has read the mask.
nd::View places_of(nb::handle mask, const Operand& operand, std::int64_t extent, Call& reading,
                   Call& call) {
  const nb::object truths = helper("room_for_mask")(operand.view.size(), extent);
  // A mask on the host is read during the call, whatever the stream.
  Call on_host{nb::none()};
  if (operand.device.is_host()) on_host.read(mask, Role::source);
  Call& copying = operand.device.is_host() ? on_host : reading;
  run_copy(copying, copying.read(truths, Role::destination).view, operand.view, default_options(),
           true);
  return call.read(helper("true_places")(truths), Role::source).view;
}

/// The side's indices as integers. Those on the host are ready to be read.
nd::View read_indices(IndexedSide& side, int axis, Call& call) {
  const nb::handle argument = side.argument;
  const std::int64_t extent = side.extents[axis];
  PyObject* const raw = argument.ptr();
  const bool is_no_array = PyList_Check(raw) || PyTuple_Check(raw) || PyRange_Check(raw) ||
                           PyLong_Check(raw) || PySlice_Check(raw) || argument.is_none();
  const nb::object array = is_no_array ? helper("as_index_array")(argument) : nb::borrow(argument);
  Call reading = call.sibling();
  const Operand operand = reading.read(array, Role::source);
  const nd::Kind kind = operand.view.dtype().kind();
  if ((kind != nd::Kind::boolean && !is_integer(kind)) || operand.view.rank() != 1) {
    raise_error(helper("bad_indices")(operand.dtype, tuple_of(operand.view.extents())));
  }
  if (kind == nd::Kind::boolean) return places_of(array, operand, extent, reading, call);
  if (operand.device.is_host()) {
    // The library reads these during the call, so no later work has to follow that.
    reading.wait_for_earlier_copies();
    side.kept = std::move(reading.kept);
  } else {
    call.merge(std::move(reading));
  }
  return operand.view;
}

}  // namespace

int read_axis(nb::handle axis, int rank) {
  int number = 0;
  const bool is_valid = PyLong_CheckExact(axis.ptr()) && nb::try_cast(axis, number) &&
                        number >= -rank && number < rank;
  if (!is_valid) number = nb::cast<int>(helper("as_axis")(axis, rank));
  return number < 0 ? number + rank : number;
}

void fit_indexed(nd::View& src, const nd::View& dst, int axis) {
  if (src.rank() != dst.rank()) {
    raise_error(helper("unequal_ranks")(tuple_of(dst.extents()), tuple_of(src.extents())));
  }
  nd::Indices extents = dst.extents();
  extents[axis] = src.extents()[axis];
  try {
    broadcast(src, extents);
  } catch (const nd::Error& error) {
    if (error.code() != nd::ErrorCode::shape_mismatch) throw;
    raise_error(helper("unequal_extents")(tuple_of(dst.extents()), tuple_of(src.extents()), axis));
  }
}

// A range is expanded last, after Python has checked that its length can be right.
void read_all_indices(std::array<IndexedSide, 2>& sides, int axis, Call& call) {
  const auto read = [&](IndexedSide& side) { side.indices = read_indices(side, axis, call); };
  for (IndexedSide& side : sides) {
    if (side.argument && !side.has_range()) read(side);
  }
  if (std::ranges::none_of(sides, &IndexedSide::has_range)) return;
  nb::list picks;
  nb::list shapes;
  for (const IndexedSide& side : sides) {
    if (side.has_range()) {
      picks.append(side.argument);
    } else {
      picks.append(side.indices ? nb::cast(side.indices->size()) : nb::object{nb::none()});
    }
    shapes.append(tuple_of(side.extents));
  }
  helper("require_ranges_fit")(picks, shapes, axis);
  for (IndexedSide& side : sides) {
    if (side.has_range()) read(side);
  }
}

}  // namespace core
